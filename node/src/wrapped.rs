//! What our JavaScript objects hold.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use bindgen_fut_runtime::description::TypeId;
use bindgen_fut_runtime::{Context, Handle, SharedHandle};

use crate::addon::Addon;
use crate::failure::{Failure, Result};
use crate::node_api::{ExternalMemory, Js};

/// What an open context counts as. It keeps as much memory for reuse as its largest call took, which we don't hear of,
/// so only a few may be dropped between collections.
pub(crate) const CONTEXT_BYTES: usize = 24 << 20;

pub(crate) enum Wrapped {
    Context { context: Context, memory: Cell<Option<ExternalMemory>> },
    Handle(Held),
}

/// The inside of a handle object.
pub(crate) struct Held {
    pub(crate) ty: TypeId,
    pub(crate) shared: SharedHandle,
    memory: RefCell<Option<Rc<ExternalMemory>>>,
}

impl Held {
    /// To be called as soon as the handle is consumed or freed.
    pub(crate) fn release_memory(&self) {
        self.memory.take();
    }

    /// For an async call that has taken the handle, and may outlive this object.
    pub(crate) fn pledge(&self) -> Option<Pledge> {
        Some(Pledge { shared: self.shared.clone(), memory: Rc::downgrade(self.memory.borrow().as_ref()?) })
    }
}

/// The memory of a handle that an async call has taken. It counts until the call ends, and still if that gives it back.
pub(crate) struct Pledge {
    shared: SharedHandle,
    memory: Weak<ExternalMemory>,
}

impl Pledge {
    /// To be called when the call has ended.
    pub(crate) fn settle(self) {
        // Any other holder is a handle to a part of the value.
        if !self.shared.is_live() && self.memory.strong_count() == 1 {
            self.memory.upgrade().inspect(|memory| memory.release());
        }
    }
}

/// Whether the garbage collector has yet to hear of a value's memory.
#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    New,
    /// It is part of this handle's, and counts until the last of the two goes. Counting it again at each use of a
    /// getter would bring on needless collections.
    PartOf(&'a Held),
}

impl Addon {
    /// Makes `object` a handle.
    pub(crate) fn wrap_handle<'s>(&self, object: Js<'s>, handle: Handle, memory: Memory<'_>) -> Result<Js<'s>> {
        object.env.reclaim()?;
        let memory = RefCell::new(match memory {
            Memory::New => Some(Rc::new(ExternalMemory::new(object.env, handle.byte_len()))),
            Memory::PartOf(whole) => whole.memory.borrow().clone(),
        });
        self.tag.wrap(object, Wrapped::Handle(Held { ty: handle.ty(), shared: SharedHandle::new(handle), memory }))
    }

    /// Makes `object` stand for a context.
    pub(crate) fn wrap_context<'s>(&self, object: Js<'s>, context: Context, is_new: bool) -> Result<Js<'s>> {
        object.env.reclaim()?;
        let memory = Cell::new(is_new.then(|| ExternalMemory::new(object.env, CONTEXT_BYTES)));
        self.tag.wrap(object, Wrapped::Context { context, memory })
    }

    /// To be called when the context that `object` stands for has been closed.
    pub(crate) fn release_context_memory(&self, object: Js<'_>) {
        if let Some(Wrapped::Context { memory, .. }) = self.tag.contents(object) {
            memory.take();
        }
    }

    /// The inside of `value`, if it is one of this library's handles. What belongs to another library is refused.
    pub(crate) fn as_held<'s>(&self, value: Js<'s>) -> Result<Option<&'s Held>> {
        match self.tag.look_inside(value) {
            Some(Ok(Wrapped::Handle(held))) => Ok(Some(held)),
            Some(Ok(Wrapped::Context { .. })) | None => Ok(None),
            Some(Err(_)) => Err(self.foreign("handle", "; move values with `toBytes` and `fromBytes`")),
        }
    }

    pub(crate) fn held<'s>(&self, value: Js<'s>) -> Result<&'s Held> {
        self.as_held(value)?.ok_or_else(|| value.unexpected(&format!("a handle of `{}`", self.name())))
    }

    pub(crate) fn context<'s>(&self, value: Js<'s>) -> Result<&'s Context> {
        match self.tag.look_inside(value) {
            Some(Ok(Wrapped::Context { context, .. })) => Ok(context),
            Some(Err(_)) => Err(self.foreign("context", "")),
            _ => Err(value.unexpected(&format!("a context of `{}`", self.name()))),
        }
    }

    /// The context that a parameter named `context` gives, unless it is left out.
    pub(crate) fn optional_context(&self, value: Js<'_>) -> Result<Option<Context>> {
        let context = (!value.is_undefined()).then(|| self.context(value).cloned());
        context.transpose().map_err(|failure| failure.in_parameter("context"))
    }

    /// The other may have the same name, if a program was loaded twice.
    #[cold]
    fn foreign(&self, expected: &str, advice: &str) -> Failure {
        Failure::Type(format!("expected a {expected} of `{}`, but got one of another module{advice}", self.name()))
    }

    fn name(&self) -> &str {
        &self.library.description().name
    }
}
