    /// Builds one from its parts. It shares the memory of handles, and copies other arrays.
    pub fn new({{ fields.context }}: &Context, {{ fields.params("") }}) -> Result<Self> {
        let parts = runtime::Value::Parts(vec![{% call print::values(fields.members) %}{% endcall %}]);
        Ok(Self { handle: runtime::Handle::build(&{{ fields.context }}.inner, {{ class.id }}, parts)? })
    }
    {%- for field in fields.members %}

    /// Reads `{{ field.futhark }}`, copying no array.
    pub fn {{ field.name }}(&self) -> Result<{{ field.ty }}> {
        typed::part(&self.handle, {{ loop.index0 }})
    }
    {%- endfor %}
