impl typed::ArrayOf<{{ rank }}> for {{ class.name }} {
    type Element = {{ element }};
}

impl {{ class.name }} {
    /// Copies elements, in row-major order, into a context.
    pub fn from_slice(ctx: &Context, shape: [usize; {{ rank }}], elements: &[{{ element }}]) -> Result<Self> {
        Ok(Self { handle: typed::from_slice(&ctx.inner, {{ class.id }}, &shape, elements)? })
    }

    /// The size of each dimension, outermost first.
    pub fn shape(&self) -> [usize; {{ rank }}] {
        typed::shape(&self.handle)
    }

    /// A copy of one element.
    pub fn get(&self, index: [usize; {{ rank }}]) -> Result<{{ element }}> {
        typed::get(&self.handle, &index)
    }

    /// The array with one element replaced. No other value changes.
    pub fn set(self, index: [usize; {{ rank }}], element: {{ element }}) -> Result<Self> {
        Ok(Self { handle: self.handle.set(&index, typed::value(element))? })
    }

    /// A copy of the elements in row-major order.
    pub fn to_vec(&self) -> Result<::std::vec::Vec<{{ element }}>> {
        typed::to_vec(&self.handle)
    }
    {%- if !fields.members.is_empty() %}

    /// An argument made of columns, which are neither copied nor checked until it is used.
    pub fn from_columns<'a>({{ fields.params(" + 'a") }}) -> Result<futhark::Columns<'a, Self>> {
        Ok(futhark::Columns::new(vec![{% call print::values(fields.members) %}{% endcall %}]))
    }

{% include "rust/fields.rs" %}
    {%- endif %}
}
