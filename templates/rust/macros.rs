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
{% if member.plain %}typed::value({{ member.source }}){% else %}typed::arg("{{ member.name }}", {{ member.source }})?{% endif -%}
{% if !loop.last %}, {% endif -%}
{% endfor -%}
{% endmacro %}

{% macro derives(class) -%}
#[derive({{ class.derives }})]
{% if let Some(condition) = class.serde -%}
#[cfg_attr({{ condition }}, derive(typed::serde::Serialize, typed::serde::Deserialize), serde(crate = "typed::serde"))]
{% endif -%}
{% endmacro %}

{% macro serde_name(class, member) -%}
{% if let Some(condition) = class.serde %}{% if member.name != member.futhark %}
    #[cfg_attr({{ condition }}, serde(rename = {{ member.futhark|fmt("{:?}") }}))]
{%- endif %}{% endif -%}
{% endmacro %}
