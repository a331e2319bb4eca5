//! Consumption for languages that can't move a value.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::description::{Kind, Param, TypeId};
use crate::lower::{check_columns, wrong_context};
use crate::{Context, Error, Handle, Library, Result, Value};

/// A handle as a garbage-collected object holds it: it may be consumed or freed while references to it remain.
#[derive(Clone, Debug)]
pub struct SharedHandle(Arc<Mutex<Result<Handle, Gone>>>);

#[derive(Clone, Copy, Debug)]
enum Gone {
    Consumed,
    Freed,
}

impl Gone {
    fn error(self) -> Error {
        Error::Consumed(match self {
            Self::Consumed => "the value was consumed by an earlier call; use what that call returned".into(),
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

    /// Consumes the handle.
    pub fn take(&self) -> Result<Handle> {
        self.end(Gone::Consumed)
    }

    /// Lets go of the value now. Doing so twice is harmless.
    pub fn free(&self) {
        _ = self.end(Gone::Freed);
    }

    fn end(&self, how: Gone) -> Result<Handle> {
        let mut state = self.lock();
        let how = state.as_ref().err().copied().unwrap_or(how);
        std::mem::replace(&mut *state, Err(how)).map_err(Gone::error)
    }
}

/// Tracks the handles among one call's arguments: the context that they name, and which of them the call consumes.
///
/// No handle is consumed until every argument has been accepted.
#[derive(Debug)]
pub struct Arguments<'l> {
    library: &'l Arc<Library>,
    context: Option<Context>,
    consumed: Vec<SharedHandle>,
    /// The parameter and the device of each array that is borrowed on one.
    cuda_devices: Vec<(String, i32)>,
}

impl<'l> Arguments<'l> {
    /// Starts on a call in `context`, or else in whichever its handles belong to.
    #[inline]
    pub fn new(library: &'l Arc<Library>, context: Option<Context>) -> Self {
        Self { library, context, consumed: Vec::new(), cuda_devices: Vec::new() }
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
            self.consumed.push(shared.clone());
        }
        Ok(Some(handle.into_value()))
    }

    /// Settles on an open context, with `default` for a call that names none, and consumes the handles. It consumes
    /// nothing if the call would refuse these `values` for ragged rows, unequal columns or the wrong device.
    #[inline(always)]
    pub fn finish_call(
        self,
        params: &[Param],
        values: &[Value<'_>],
        default: impl FnOnce() -> Result<Context>,
    ) -> Result<Context> {
        let context = self.context.map_or_else(default, Ok)?;
        context.check_open()?;
        for (parameter, device) in &self.cuda_devices {
            context.check_cuda_device(*device).map_err(|error| error.in_parameter(parameter))?;
        }
        if !self.consumed.is_empty() {
            for (param, value) in params.iter().zip(values) {
                check_regular(&context, param.ty, value).map_err(|error| error.in_parameter(&param.name))?;
            }
        }
        for handle in self.consumed {
            // It is already gone if it was given twice, and then the call sees that its memory is shared.
            _ = handle.take();
        }
        Ok(context)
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
