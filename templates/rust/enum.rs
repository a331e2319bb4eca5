{% call print::derives(class) %}{% endcall -%}
pub enum {{ sum.name }} {
    {%- for variant in sum.variants %}
    /// The variant `#{{ variant.futhark }}`.{% call print::serde_name(class, variant) %}{% endcall %}
    {{ variant.name }}{% if !variant.payload.is_empty() %}({{ variant.payload|join(", ") }}){% endif %},
    {%- endfor %}
}

impl typed::Named for {{ sum.name }} {}

impl futhark::Data for {{ sum.name }} {
    fn into_value(self) -> runtime::Value<'static> {
        match self {
            {%- for variant in sum.variants %}
            Self::{{ variant.name }}{{ variant.pattern() }} => runtime::Value::Variant({{ loop.index0 }}, vec![{{ variant.values() }}]),
            {%- endfor %}
        }
    }

    fn from_value(context: &runtime::Context, value: runtime::Value<'static>) -> Result<Self> {
        let {% if sum.has_payload() %}mut {% endif %}parts = typed::Parts::of(context, value)?;
        match parts.tag {
            {%- for variant in sum.variants %}
            {{ loop.index0 }} => Ok(Self::{{ variant.name }}{{ variant.reads() }}),
            {%- endfor %}
            _ => Err(parts.unknown_variant()),
        }
    }
}
