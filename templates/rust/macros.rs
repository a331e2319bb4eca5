{% macro docs(lines, indent) -%}
{% for line in lines.iter() -%}
{{ indent }}///{% if !line.is_empty() %} {{ line }}{% endif %}
{% endfor -%}
{% endmacro %}

{% macro params(members) -%}
{% for member in members.iter() %}, {{ member.name }}: {{ member.input }}{% endfor -%}
{% endmacro %}

{% macro values(members) -%}
{% for member in members.iter() -%}
{% if member.plain %}typed::value({{ member.name }}){% else %}typed::arg("{{ member.name }}", {{ member.name }})?{% endif -%}
{% if !loop.last %}, {% endif -%}
{% endfor -%}
{% endmacro %}
