//! Consumption for languages that can't move a value.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::description::{Kind, Param, TypeId};
use crate::lower::{check_columns, wrong_context};
use crate::{Context, Error, Handle, Library, Object, Result, Value};

/// A handle as a garbage-collected object holds it: it may be consumed or freed while references to it remain.
#[derive(Clone, Debug)]
pub struct SharedHandle(Arc<Mutex<Result<Handle, Gone>>>);

#[derive(Clone, Copy, Debug)]
enum Gone {
    /// It comes back if its call is refused, unless it has been freed meanwhile.
    Consumed {
        is_freed: bool,
    },
    Freed,
}

impl Gone {
    fn error(self) -> Error {
        Error::Consumed(match self {
            Self::Consumed { .. } => "the value was consumed by an earlier call; use what that call returned".into(),
            Self::Freed => "the value has been freed".into(),
        })
    }
}

impl SharedHandle {
    /// Shares a handle.
    #[inline]
    pub fn new(handle: Handle) -> Self {
        Self(Arc::new(Mutex::new(Ok(handle))))
    }

    /// One that holds nothing, as if it had been freed.
    pub fn empty() -> Self {
        Self(Arc::new(Mutex::new(Err(Gone::Freed))))
    }

    fn lock(&self) -> MutexGuard<'_, Result<Handle, Gone>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Another reference to the value, which stays valid whatever then happens to this handle.
    pub fn get(&self) -> Result<Handle> {
        self.lock().clone().map_err(Gone::error)
    }

    /// Looks at the value, more cheaply than through [`Self::get`]. `look` must be quick, and not use this handle.
    #[inline]
    pub fn with<T>(&self, look: impl FnOnce(&Handle) -> T) -> Result<T> {
        self.lock().as_ref().map(look).map_err(|gone| gone.error())
    }

    /// Whether it is neither consumed nor freed.
    pub fn is_live(&self) -> bool {
        self.lock().is_ok()
    }

    /// Consumes the handle.
    pub fn take(&self) -> Result<Handle> {
        self.end(Gone::Consumed { is_freed: false })
    }

    /// Lets go of the value now. Doing so twice is harmless.
    pub fn free(&self) {
        _ = self.end(Gone::Freed);
    }

    fn end(&self, how: Gone) -> Result<Handle> {
        let mut state = self.lock();
        let how = match (&*state, how) {
            (Err(Gone::Consumed { .. }), Gone::Freed) => Gone::Consumed { is_freed: true },
            (Err(earlier), _) => *earlier,
            (Ok(_), _) => how,
        };
        std::mem::replace(&mut *state, Err(how)).map_err(Gone::error)
    }

    fn give_back(&self, handle: Handle) {
        let mut state = self.lock();
        if matches!(*state, Err(Gone::Consumed { is_freed: false })) {
            *state = Ok(handle);
        }
    }
}

/// The handles that a call has taken. Dropping this gives them back, unless the entry has run.
#[derive(Debug, Default)]
pub struct Consumed {
    /// Each with the value that was taken from it.
    handles: Vec<(SharedHandle, Option<Handle>)>,
    pub(crate) is_final: Cell<bool>,
}

impl Consumed {
    /// Consumes them for good, for an operation that is not a call.
    pub fn confirm(self) {
        self.is_final.set(true);
    }

    /// How many references it has to an object. Nothing reads through them once the entry has run.
    pub(crate) fn references_to(&self, object: &Object) -> usize {
        self.handles.iter().filter_map(|(_, handle)| handle.as_ref()).map(|it| it.value().references_to(object)).sum()
    }
}

impl Drop for Consumed {
    #[inline]
    fn drop(&mut self) {
        if !self.is_final.get() {
            while let Some((shared, handle)) = self.handles.pop() {
                handle.into_iter().for_each(|handle| shared.give_back(handle));
            }
        }
    }
}

/// Tracks the handles among one call's arguments: the context that they name, and which of them the call consumes.
///
/// No handle is consumed until every argument has been accepted.
#[derive(Debug)]
pub struct Arguments<'l> {
    library: &'l Arc<Library>,
    context: Option<Context>,
    consumed: Consumed,
    /// The parameter and the device of each array that is borrowed on one.
    cuda_devices: Vec<(String, i32)>,
}

impl<'l> Arguments<'l> {
    /// Starts on a call in `context`, or else in whichever its handles belong to.
    #[inline]
    pub fn new(library: &'l Arc<Library>, context: Option<Context>) -> Self {
        Self { library, context, consumed: Consumed::default(), cuda_devices: Vec::new() }
    }

    /// Notes that the argument of this parameter holds a [`Value::Cuda`] on this device.
    pub fn require_cuda_device(&mut self, parameter: &str, device: i32) {
        self.cuda_devices.push((parameter.to_owned(), device));
    }

    /// The value of a handle that stands where a `ty` is expected, or nothing if it has another type.
    pub fn handle(&mut self, ty: TypeId, shared: &SharedHandle, consumed: bool) -> Result<Option<Value<'static>>> {
        let handle = shared.get()?;
        if !Arc::ptr_eq(handle.context().library(), self.library) {
            return Ok(None);
        }
        let context = self.context.get_or_insert_with(|| handle.context().clone());
        if handle.ty() != ty {
            return Ok(None);
        }
        if context != handle.context() {
            return Err(wrong_context());
        }
        if consumed {
            self.consumed.handles.push((shared.clone(), None));
        }
        Ok(Some(handle.into_value()))
    }

    /// Settles on an open context, with `default` for a call that names none, and takes the handles. It takes
    /// nothing if the call would refuse these `values` for ragged rows, unequal columns or the wrong device.
    #[inline(always)]
    pub fn finish_call(
        mut self,
        params: &[Param],
        values: &[Value<'_>],
        default: impl FnOnce() -> Result<Context>,
    ) -> Result<(Context, Consumed)> {
        let context = self.context.map_or_else(default, Ok)?;
        context.check_open()?;
        for (parameter, device) in &self.cuda_devices {
            context.check_cuda_device(*device).map_err(|error| error.in_parameter(parameter))?;
        }
        if !self.consumed.handles.is_empty() {
            for (param, value) in params.iter().zip(values) {
                check_regular(&context, param.ty, value).map_err(|error| error.in_parameter(&param.name))?;
            }
        }
        for (shared, taken) in &mut self.consumed.handles {
            // It is already gone if it was given twice, and then the call sees that its memory is shared.
            *taken = shared.take().ok();
        }
        Ok((context, self.consumed))
    }
}

/// Checks that the rows, and the columns, of each array that the host describes in `value` agree in shape.
fn check_regular(context: &Context, ty: TypeId, value: &Value<'_>) -> Result<()> {
    let library = context.library();
    let kind = &library.ty(ty).kind;
    let (types, parts) = match (kind, value) {
        _ if library.ty(ty).plain => return Ok(()),
        (Kind::Sum(variants), Value::Variant(tag, payload)) if *tag < variants.len() => {
            (variants[*tag].payload.clone(), payload)
        }
        (Kind::Array { rank, .. }, Value::Parts(columns)) => {
            check_columns(library, library.c_type_of(ty)?, *rank, columns)?;
            (kind.parts(), columns)
        }
        (_, Value::Parts(parts)) => (kind.parts(), parts),
        (_, Value::Rows(..)) if !library.ty(ty).foreign => {
            return match context.pack(ty, value) {
                // The call has another way to build these.
                Ok(_) | Err(Error::Unsupported(_)) => Ok(()),
                Err(error) => Err(error),
            };
        }
        _ => return Ok(()),
    };
    types.into_iter().zip(parts).try_for_each(|(ty, part)| check_regular(context, ty, part))
}
