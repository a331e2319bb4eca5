#[derive(Clone, Debug)]
pub struct {{ class.name }} {
    handle: runtime::Handle,
}

impl typed::Named for {{ class.name }} {}

impl futhark::Data for {{ class.name }} {
    fn into_value(self) -> runtime::Value<'static> {
        self.handle.into_value()
    }

    fn from_value(context: &runtime::Context, value: runtime::Value<'static>) -> Result<Self> {
        Ok(Self { handle: runtime::Handle::new(context.clone(), {{ class.id }}, value) })
    }
}

impl {{ class.name }} {
    /// Opens a stored value.
    pub fn from_bytes(ctx: &Context, bytes: &[u8]) -> Result<Self> {
        Ok(Self { handle: runtime::Handle::from_bytes(&ctx.inner, {{ class.id }}, bytes)? })
    }

    /// Stores the value, for any language and back end to open.
    pub fn to_bytes(&self) -> Result<::std::vec::Vec<u8>> {
        self.handle.to_bytes()
    }
}
