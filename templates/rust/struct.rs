{% call print::derives(class) %}{% endcall -%}
pub struct {{ class.name }} {
    {%- for field in fields %}
    /// The field `{{ field.futhark }}`.{% call print::serde_name(class, field) %}{% endcall %}
    pub {{ field.name }}: {{ field.ty }},
    {%- endfor %}
}

impl typed::Named for {{ class.name }} {}

impl futhark::Data for {{ class.name }} {
    fn into_value(self) -> runtime::Value<'static> {
        runtime::Value::Parts(vec![{% for field in fields %}typed::value(self.{{ field.name }}){% if !loop.last %}, {% endif %}{% endfor %}])
    }

    fn from_value(context: &runtime::Context, value: runtime::Value<'static>) -> Result<Self> {
        let mut parts = typed::Parts::of(context, value)?;
        Ok(Self { {% for field in fields %}{{ field.name }}: parts.read()?{% if !loop.last %}, {% endif %}{% endfor %} })
    }
}
