//! What our JavaScript objects hold.

use bindgen_fut_runtime::description::TypeId;
use bindgen_fut_runtime::{Context, Handle, SharedHandle, Value};

use crate::addon::Addon;
use crate::failure::Result;
use crate::node_api::{ExternalMemory, Js};

/// C doesn't tell an opaque's size. With these guesses, dropping many still brings on a collection.
const OPAQUE_BYTES: usize = 64 << 10;
const OPAQUE_ELEMENT_BYTES: usize = 16;

pub(crate) enum Wrapped {
    Context(Context),
    Handle(Held),
}

/// The inside of a handle object.
pub(crate) struct Held {
    pub(crate) ty: TypeId,
    pub(crate) shared: SharedHandle,
    /// To be released as soon as the handle is consumed or freed.
    pub(crate) memory: ExternalMemory,
}

/// Whether the garbage collector has yet to hear of a value's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    New,
    /// It is part of another handle's. Counting it at each use of a getter would bring on needless collections.
    Counted,
}

impl Addon {
    /// Makes `object` a handle.
    pub(crate) fn wrap_handle<'s>(&self, object: Js<'s>, handle: Handle, memory: Memory) -> Result<Js<'s>> {
        let bytes = if memory == Memory::New { byte_estimate(handle.value(), handle.shape()) } else { 0 };
        let (ty, memory) = (handle.ty(), ExternalMemory::new(object.env, bytes));
        self.tag.wrap(object, Wrapped::Handle(Held { ty, shared: SharedHandle::new(handle), memory }))
    }

    /// The inside of `value`, if it is one of this library's handles.
    pub(crate) fn as_held<'s>(&self, value: Js<'s>) -> Option<&'s Held> {
        match self.tag.contents(value)? {
            Wrapped::Handle(held) => Some(held),
            Wrapped::Context(_) => None,
        }
    }

    pub(crate) fn held<'s>(&self, value: Js<'s>) -> Result<&'s Held> {
        self.as_held(value).ok_or_else(|| value.unexpected(&format!("a handle of `{}`", self.name())))
    }

    pub(crate) fn context<'s>(&self, value: Js<'s>) -> Result<&'s Context> {
        match self.tag.contents(value) {
            Some(Wrapped::Context(context)) => Ok(context),
            _ => Err(value.unexpected(&format!("a context of `{}`", self.name()))),
        }
    }

    /// The context that a parameter named `context` gives, unless it is left out.
    pub(crate) fn optional_context(&self, value: Js<'_>) -> Result<Option<Context>> {
        let context = (!value.is_undefined()).then(|| self.context(value).cloned());
        context.transpose().map_err(|failure| failure.in_parameter("context"))
    }

    fn name(&self) -> &str {
        &self.library.description().name
    }
}

fn byte_estimate(value: &Value<'_>, shape: &[usize]) -> usize {
    match value {
        Value::Array(array) => array.byte_len(),
        Value::Parts(parts) | Value::Variant(_, parts) => {
            parts.iter().map(|part| byte_estimate(part, shape)).fold(0, usize::saturating_add)
        }
        Value::Object(_) if shape.is_empty() => OPAQUE_BYTES,
        Value::Object(_) => shape.iter().copied().fold(OPAQUE_ELEMENT_BYTES, usize::saturating_mul),
        _ => 0,
    }
}
