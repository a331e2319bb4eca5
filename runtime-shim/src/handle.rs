//! Values that live in a context, and what can be done with them outside a call.

use std::fmt;
use std::sync::Arc;

use smallvec::smallvec;

use crate::description::{CTypeId, Field, Kind, Passing, TypeId};
use crate::ffi::Slot;
use crate::lower::{Use, check_columns, wrong_context};
use crate::session::{Session, Slots};
use crate::value::{element_count, index_at, position};
use crate::{Context, Error, Object, Result, Value, stored};

/// A value with its type and the context that it belongs to.
///
/// Reading one works even after its context is closed. Its parts come back as bare values of the same context.
#[derive(Clone)]
pub struct Handle {
    context: Context,
    ty: TypeId,
    value: Value<'static>,
}

impl Handle {
    /// Wraps a result, or a part of another handle.
    pub fn new(context: Context, ty: TypeId, value: Value<'static>) -> Self {
        Self { context, ty, value }
    }

    /// Builds a value from host data and other values of `context`. Host arrays are copied, and handles shared.
    pub fn build(context: &Context, ty: TypeId, mut value: Value<'_>) -> Result<Self> {
        context.check_open()?;
        context.stack_rows(ty, &mut value)?;
        Ok(Self::new(context.clone(), ty, context.settle(ty, value)?))
    }

    /// Opens what [`Self::to_bytes`] wrote for a type of the same structure.
    pub fn from_bytes(context: &Context, ty: TypeId, bytes: &[u8]) -> Result<Self> {
        context.check_open()?;
        let value =
            context.unpack(ty, &stored::decode(context.library(), ty, bytes)?).map_err(|error| match error {
                Error::Argument(cause) => Error::Stored(format!("the stored value is damaged: {cause}")),
                other => other,
            })?;
        Ok(Self::new(context.clone(), ty, value))
    }

    /// The value in our stored format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        stored::encode(self.context.library(), self.ty, &self.context.pack(self.ty, &self.value)?)
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its type in that context's library.
    pub fn ty(&self) -> TypeId {
        self.ty
    }

    /// The value. An array of scalars is a [`Value::Array`].
    pub fn value(&self) -> &Value<'static> {
        &self.value
    }

    /// The value, without this reference to it.
    pub fn into_value(self) -> Value<'static> {
        self.value
    }

    /// As [`Value::byte_len`].
    pub fn byte_len(&self) -> usize {
        self.value.byte_len()
    }

    fn mismatch(&self) -> Error {
        self.context.library().mismatch(self.ty)
    }

    /// A field of a record, or a column of an array of records.
    pub fn part(&self, at: usize) -> Result<Value<'static>> {
        let Value::Parts(parts) = &self.value else { return Err(self.mismatch()) };
        parts.get(at).cloned().ok_or_else(|| self.mismatch())
    }

    /// The position of a sum's variant, and its payload.
    pub fn variant(&self) -> Result<(usize, Vec<Value<'static>>)> {
        match &self.value {
            Value::Variant(tag, payload) => Ok((*tag, payload.clone())),
            Value::Object(object) => {
                let mut session = object.session()?;
                object.mark_shared();
                // SAFETY: the object is live in the session's C context.
                unsafe { session.destruct(object.c_type(), object.address()) }
            }
            _ => Err(self.mismatch()),
        }
    }

    /// The dimensions of an array. Anything else has none.
    pub fn shape(&self) -> &[usize] {
        match self.context.library().ty(self.ty).kind {
            Kind::Array { rank, .. } => self.value.shape().get(..rank).unwrap_or_default(),
            _ => &[],
        }
    }

    /// A copy of one element of an array.
    pub fn get(&self, index: &[usize]) -> Result<Value<'static>> {
        position(self.shape(), index)?;
        let Kind::Array { element, columns, .. } = &self.context.library().ty(self.ty).kind else {
            return Err(self.mismatch());
        };
        match &self.value {
            Value::Array(array) => array.get(index).map(Value::Scalar),
            Value::Units(_) => Ok(Value::Parts(Vec::new())),
            // With no inner arrays, reading each column is quicker than zipping them for C to index.
            Value::Parts(parts) if self.context.library().ty(*element).plain => {
                let column = |(field, part): (&Field, &Value<'static>)| {
                    Self::new(self.context.clone(), field.ty, part.clone()).get(index)
                };
                columns.iter().zip(parts).map(column).collect::<Result<_>>().map(Value::Parts)
            }
            _ => self.get_through_c(index),
        }
    }

    fn c_type(&self) -> Result<CTypeId> {
        match &self.value {
            Value::Object(object) if object.ty() == self.ty => Ok(object.c_type()),
            _ => self.context.library().c_type_of(self.ty),
        }
    }

    fn get_through_c(&self, index: &[usize]) -> Result<Value<'static>> {
        let c_type = self.c_type()?;
        let ops = self.context.library().element_ops(c_type)?;
        let mut session = self.context.session_for(&self.value)?;
        // SAFETY: the value outlives the session. `get` checked the bounds, and `index` copies the element out.
        unsafe {
            let mut slots: Slots = smallvec![0, session.lower(Passing::Object(c_type), &self.value, Use::Read)?];
            slots.extend(index.iter().map(|&at| at as Slot));
            session.produce(ops.index, &mut slots, [Some(ops.element)].into_iter())?;
            session.raise(Passing::Object(ops.element), slots[0], true)
        }
    }

    /// Copies of all the elements of an array, in row-major order.
    pub fn elements(&self) -> impl Iterator<Item = Result<Value<'static>>> {
        let count = element_count(self.shape()).unwrap_or(0);
        (0..count).map(|at| self.get(&index_at(self.shape(), at)))
    }

    /// Checks that [`Self::set`] would take `element`, so that a host need not consume the array to find out.
    pub fn check_set(&self, index: &[usize], element: &Value<'_>) -> Result<()> {
        position(self.shape(), index)?;
        let library = self.context.library();
        if library.ty(library.structure_of(library.element_ops(self.c_type()?)?.element)).plain {
            return Ok(());
        }
        // Its arrays have the right shapes if it can stand beside the element that it replaces.
        let shape = (0..index.len()).map(|axis| if axis == 0 { 2 } else { 1 }).collect();
        match Self::build(&self.context, self.ty, Value::Rows(shape, vec![self.get(index)?, element.clone()])) {
            // `set` may have another way.
            Ok(_) | Err(Error::Unsupported(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// An array of records or other opaques with one element replaced. If the library has `set`, that happens in
    /// place where nothing shares the memory; an older library's array is rebuilt.
    pub fn set(self, index: &[usize], mut element: Value<'_>) -> Result<Self> {
        self.context.check_open()?;
        let (at, c_type) = (position(self.shape(), index)?, self.c_type()?);
        let library = self.context.library();
        let ops = library.element_ops(c_type)?;
        let element_type = library.structure_of(ops.element);
        // C's `set` would compare the shapes of unused variants too.
        let set =
            ops.set.filter(|_| !library.has_unused_arrays(element_type) && !matches!(self.value, Value::Units(_)));
        let Some(set) = set else {
            let mut rows: Vec<Value<'_>> = self.elements().collect::<Result<_>>()?;
            rows[at] = element;
            return Self::build(&self.context, self.ty, Value::Rows(self.shape().into(), rows));
        };
        self.context.stack_rows(element_type, &mut element)?;
        let mut session = self.context.open_session()?;
        // SAFETY: both values outlive the session, and we own the array, which `set` overwrites with a copy of the
        // element. The bounds are checked.
        let value = unsafe {
            let array = session.lower(Passing::Object(c_type), &self.value, Use::Consume)?;
            let mut slots: Slots = smallvec![array, session.lower(Passing::Object(ops.element), &element, Use::Read)?];
            slots.extend(index.iter().map(|&at| at as Slot));
            session.invoke(set, &mut slots).map_err(|error| match error {
                Error::Program(message) => Error::Argument(message),
                other => other,
            })?;
            match &self.value {
                Value::Object(object) if object.address() == array => self.value.clone(),
                _ => session.raise(Passing::Object(c_type), array, true)?,
            }
        };
        drop(session);
        Ok(Self { value, ..self })
    }
}

impl Context {
    /// Copies a value into this context from another of the same library. An array of scalars may come from any.
    pub fn adopt(&self, value: &Value<'static>) -> Result<Value<'static>> {
        self.check_open()?;
        let each = |parts: &[Value<'static>]| parts.iter().map(|part| self.adopt(part)).collect::<Result<_>>();
        match value {
            Value::Array(array) => {
                self.upload(self.library().array_type(array.element(), array.shape().len())?, &array.to_host()?)
            }
            Value::Object(object) if Arc::ptr_eq(object.context().library(), self.library()) => {
                self.copy_object(object)
            }
            Value::Object(_) => {
                Err(Error::Context("the value belongs to another library; store it and open it".into()))
            }
            Value::Parts(parts) => each(parts).map(Value::Parts),
            Value::Variant(tag, payload) => Ok(Value::Variant(*tag, each(payload)?)),
            other => Ok(other.clone()),
        }
    }

    /// Locks the context, closed or not, to read `value` where it is.
    pub(crate) fn session_for(&self, value: &Value<'_>) -> Result<Session<'_>> {
        self.session(value.find_object(&|object| object.context() == self).map(Object::engine))
    }

    /// Checks a value that has no rows against its type, and moves its host arrays into the context.
    fn settle(&self, ty: TypeId, value: Value<'_>) -> Result<Value<'static>> {
        let library = self.library();
        let each = |types: &[TypeId], parts: Vec<Value<'_>>| -> Result<Vec<_>> {
            if types.len() != parts.len() {
                return Err(library.mismatch(ty));
            }
            types.iter().zip(parts).map(|(&ty, part)| self.settle(ty, part)).collect()
        };
        let kind = &library.ty(ty).kind;
        match (kind, value) {
            (_, value) if value.find_object(&|object| object.context() != self).is_some() => Err(wrong_context()),
            (Kind::Scalar(element), Value::Scalar(scalar)) if scalar.ty() == *element => Ok(Value::Scalar(scalar)),
            (Kind::Tuple(_) | Kind::Record(_), Value::Parts(parts)) => each(&kind.parts(), parts).map(Value::Parts),
            (Kind::Sum(variants), Value::Variant(tag, payload)) if tag < variants.len() => {
                Ok(Value::Variant(tag, each(&variants[tag].payload, payload)?))
            }
            (Kind::Array { rank, .. }, Value::Parts(columns)) => {
                check_columns(library, library.c_type_of(ty)?, *rank, &columns)?;
                each(&kind.parts(), columns).map(Value::Parts)
            }
            (Kind::Array { .. }, Value::Host(array)) => self.upload(ty, &array),
            (Kind::Array { .. }, Value::Cuda(array)) => self.copy_from_cuda(ty, &array).map(Value::Array),
            (Kind::Array { rank, .. }, Value::Units(shape)) if shape.len() == *rank => Ok(Value::Units(shape)),
            (_, Value::Array(array)) if array.ty() == ty => Ok(Value::Array(array)),
            (_, Value::Object(object)) if object.ty() == ty => Ok(Value::Object(object)),
            _ => Err(library.mismatch(ty)),
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.context.library().ty(self.ty).futhark;
        match self.shape() {
            [] => write!(formatter, "<{name}>"),
            shape => write!(formatter, "<{name} of shape {shape:?}>"),
        }
    }
}
