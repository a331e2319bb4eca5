//! The second step in taking arguments: borrowing buffers and consuming handles, while no JavaScript runs.

use bindgen_fut_runtime::description::Param;
use bindgen_fut_runtime::{Arguments, Consumed, Context, HostArray, Value};
use smallvec::SmallVec;

use crate::addon::Addon;
use crate::failure::{Failure, Result};
use crate::node_api::Bytes;
use crate::read::Given;
use crate::scalars::convert_elements;
use crate::wrapped::{Held, Pledge};

/// The arguments of one call.
pub(crate) type List<T> = SmallVec<[T; 4]>;

/// What was given for one parameter.
pub(crate) struct Argument<'s> {
    pub(crate) name: &'s str,
    pub(crate) consumed: bool,
    pub(crate) given: Given<'s>,
}

/// The arguments of an async call.
pub(crate) struct Owned {
    pub(crate) values: Vec<Value<'static>>,
    pub(crate) consumed: Consumed,
}

impl Addon {
    /// Runs `action` on the arguments where they lie, in `context` or else that of their handles.
    ///
    /// Those for an entry's `params` are checked against them before any is consumed.
    ///
    /// Being `Send`, `action` holds no means to run JavaScript.
    #[inline]
    pub(crate) fn with_borrowed<T>(
        &self,
        context: Option<Context>,
        params: &[Param],
        arguments: &[Argument<'_>],
        action: impl FnOnce(&Context, &mut [Value<'_>], Consumed) -> bindgen_fut_runtime::Result<T> + Send,
    ) -> Result<(Context, T)> {
        let (mut taker, mut values) = (Taker::new(self, context), List::new());
        for argument in arguments {
            // SAFETY: the values end with this function, which runs no JavaScript.
            values.push(unsafe { taker.argument(argument)? });
        }
        let (context, consumed) = taker.handles.finish_call(params, &values, || self.default_context())?;
        let outcome = action(&context, &mut values, consumed);
        taker.consumed.iter().filter(|held| !held.shared.is_live()).for_each(|held| held.release_memory());
        Ok((context, outcome?))
    }

    /// The arguments with copies of their buffers, for a call that goes on while JavaScript runs.
    pub(crate) fn owned(
        &self,
        context: Option<Context>,
        params: &[Param],
        arguments: &[Argument<'_>],
    ) -> Result<(Context, Owned, Vec<Pledge>)> {
        let mut taker = Taker::new(self, context);
        // SAFETY: what each value borrows is copied at once.
        let values = arguments.iter().map(|argument| Ok(unsafe { taker.argument(argument)? }.into_owned()?));
        let values: Vec<_> = values.collect::<Result<_>>()?;
        let (context, consumed) = taker.handles.finish_call(params, &values, || self.default_context())?;
        Ok((context, Owned { values, consumed }, taker.consumed.into_iter().filter_map(Held::pledge).collect()))
    }
}

struct Taker<'a> {
    handles: Arguments<'a>,
    consumed: Vec<&'a Held>,
}

impl<'a> Taker<'a> {
    #[inline]
    fn new(addon: &'a Addon, context: Option<Context>) -> Self {
        Self { handles: Arguments::new(&addon.library, context), consumed: Vec::new() }
    }

    /// # Safety
    /// No JavaScript runs while the value is in use.
    #[inline]
    unsafe fn argument(&mut self, argument: &Argument<'a>) -> Result<Value<'a>> {
        if let Given::Scalar(scalar) = argument.given {
            return Ok(Value::Scalar(scalar));
        }
        // SAFETY: as the caller promises.
        unsafe { self.value(&argument.given, argument.consumed) }.map_err(|it| it.in_parameter(argument.name))
    }

    /// # Safety
    /// As for [`Self::argument`].
    unsafe fn value(&mut self, given: &Given<'a>, consumed: bool) -> Result<Value<'a>> {
        // SAFETY: as the caller promises.
        let mut all =
            |parts: &[Given<'a>]| parts.iter().map(|part| unsafe { self.value(part, consumed) }).collect::<Result<_>>();
        Ok(match given {
            Given::Scalar(scalar) => Value::Scalar(*scalar),
            Given::Parts(parts) => Value::Parts(all(parts)?),
            Given::Variant(tag, payload) => Value::Variant(*tag, all(payload)?),
            Given::Rows(shape, rows) => Value::Rows(shape.clone(), all(rows)?),
            Given::Copied(array) => Value::Host(array.clone()),
            // SAFETY: as the caller promises.
            Given::Typed(array, element, shape) => Value::Host(match unsafe { array.bytes()? } {
                Bytes::InPlace(bytes) => convert_elements(bytes, array.element, *element, shape)?,
                Bytes::Copied(copy) if array.element == *element => HostArray::from_buffer(*element, shape, copy)?,
                Bytes::Copied(copy) => convert_elements(&copy, array.element, *element, shape)?.into_owned()?,
            }),
            Given::Handle(held) => {
                self.consumed.extend(consumed.then_some(*held));
                let value = self.handles.handle(held.ty, &held.shared, consumed)?;
                value.ok_or_else(|| Failure::Internal("a handle has another library's tag".into()))?
            }
        })
    }
}
