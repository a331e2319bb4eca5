{% macro docs(lines, indent) -%}
{% for line in lines.iter() %}{% if !line.is_empty() %}{{ indent }}{{ line }}{% endif %}
{% endfor -%}
{% endmacro %}

{% macro params(members) -%}
{% for it in members.iter() %}{% if !loop.first %}, {% endif %}{{ it.name }}: {{ it.input }}{% endfor -%}
{% endmacro %}

{% macro properties(members, indent) -%}
{% for it in members.iter() -%}
{{ indent }}@{{ names.builtin("property") }}
{{ indent }}def {{ it.name }}(self) -> {{ it.ty }}: ...
{% endfor -%}
{% endmacro %}

{% macro context(indent) -%}
{{ indent }}@{{ names.builtin("property") }}
{{ indent }}def context(self) -> _Context: ...
{% endmacro %}

{% macro form(form, indent) -%}
{% if form.plain -%}
{{ indent }}@{{ names.module("dataclasses") }}.dataclass(frozen=True, slots=True{% if form.by_name %}, kw_only=True{% endif %})
{% endif -%}
{{ indent }}@{{ names.module("typing") }}.final
{{ indent }}class {{ form.name }}{% if let Some(base) = form.base %}({{ base }}){% endif %}:
{% let inner = format!("{indent}    ") -%}
{% call docs(form.docs, inner) %}{% endcall %}
{%- if form.plain -%}
{% for it in form.members %}{% if loop.first %}
{% endif %}{{ inner }}{{ it.name }}: {{ it.ty }}
{% endfor -%}
{% if self::receiver("self", form.members) != "self" -%}
{{ inner }}def __init__(__dataclass_self__{% if form.by_name %}, *{% endif %}{% for it in form.members %}, {{ it.name }}: {{ it.ty }}{% endfor %}) -> None: ...
{% endif -%}
{% else %}
{{ inner }}__match_args__ = ({% for it in form.members if !form.by_name %}"{{ it.name }}",{% if !loop.last %} {% endif %}{% endfor %})
{{ inner }}def __new__({{ self::receiver("cls", form.members) }}, /, {% if form.by_name %}*, {% endif %}{% call params(form.members) %}{% endcall %}{% if !form.members.is_empty() %}, {% endif %}{% if !form.by_name %}*, {% endif %}context: Context | None = None) -> {{ names.module("typing") }}.Self: ...
{% call properties(form.members, inner) %}{% endcall -%}
{% call context(inner) %}{% endcall -%}
{% endif -%}
{% endmacro %}
