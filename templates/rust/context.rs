/// A place where the library's entries run and its arrays live.
///
/// Clones are the same context. Any thread may use it, and its calls take turns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    inner: runtime::Context,
}

impl ::core::convert::AsRef<runtime::Context> for Context {
    fn as_ref(&self) -> &runtime::Context {
        &self.inner
    }
}

impl Context {
    /// Starts a context with Futhark's default settings.
    pub fn new() -> Result<Self> {
        Self::with_config(&Config::new())
    }

    /// Starts a context.
    pub fn with_config(config: &Config) -> Result<Self> {
        unsafe extern "C" {
            #[link_name = "{{ symbol }}"]
            static API: runtime::ffi::Api;
        }
        // SAFETY: the description and the C table were generated together.
        static LIBRARY: typed::Linked = typed::Linked::new(|| unsafe { runtime::Library::new(include_str!("library.json"), &API) });
        Ok(Self { inner: runtime::Context::new(&LIBRARY.clone()?, config)? })
    }

    /// Copies a value from another context into this one.
    pub fn adopt<T: futhark::Data>(&self, value: &T) -> Result<T> {
        typed::adopt(&self.inner, value)
    }

    /// Waits for calls on other threads and for the device. Every call already waits for its own work.
    pub fn sync(&self) -> Result<()> {
        self.inner.sync()
    }

    /// Gives back the memory that the context keeps for reuse.
    pub fn clear_caches(&self) -> Result<()> {
        self.inner.clear_caches()
    }

    /// Futhark's report of peak memory and, with profiling on, of the timings since the last report.
    pub fn report(&self) -> Result<::std::string::String> {
        self.inner.report()
    }

    /// Stops recording timings.
    pub fn pause_profiling(&self) -> Result<()> {
        self.inner.set_profiling_paused(true)
    }

    /// Records timings again.
    pub fn resume_profiling(&self) -> Result<()> {
        self.inner.set_profiling_paused(false)
    }

    /// Refuses calls from now on. Handles stay readable, and the context's resources go with the last of them.
    pub fn close(&self) {
        self.inner.close();
    }

    /// Whether the context has been closed.
    pub fn is_closed(&self) -> bool {
        self.inner.is_closed()
    }
{% for entry in entries %}
{% call print::docs(entry.docs, "    ") %}{% endcall %}
{%- if entry.scalar_call.is_some() %}    #[inline]
{% endif %}    pub fn {{ entry.name }}(&self{% call print::params(entry.params) %}{% endcall %}) -> Result<{{ entry.result }}> {
        {%- if let Some(call) = entry.scalar_call %}
        // SAFETY: the slots are the outputs of this entry's C function, and then its arguments.
        unsafe { typed::call_scalars(&self.inner, {{ call.function }}, [{{ call.slots|join(", ") }}]) }
        {%- else %}
        typed::call(&self.inner, {{ loop.index0 }}, [{% call print::values(entry.params) %}{% endcall %}])
        {%- endif %}
    }
{% endfor -%}
}
