impl {{ class.name }} {
    /// Builds one from a variant, sharing the memory of its arrays.
    pub fn new(ctx: &Context, variant: {{ sum.name }}) -> Result<Self> {
        Ok(Self { handle: runtime::Handle::build(&ctx.inner, {{ class.id }}, typed::value(variant))? })
    }

    /// Its variant and payload, copying no array.
    pub fn unpack(&self) -> Result<{{ sum.name }}> {
        typed::variant(&self.handle)
    }
}

/// What a [`{{ class.name }}`] holds.
{% include "rust/enum.rs" %}
