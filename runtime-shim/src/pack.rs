//! Between values in a context and their packed form.

use crate::components::Components;
use crate::description::{Kind, Passing, TypeId};
use crate::ffi::slot_of;
use crate::layout::{Layout, unknown_layout};
use crate::lower::{Use, check_columns, wrong_context};
use crate::packed::Packed;
use crate::value::{check_count, element_count};
use crate::{Buffer, Context, Error, HostArray, Library, Object, Result, Scalar, Shape, Value};

impl Context {
    /// Packs one value.
    pub(crate) fn pack(&self, ty: TypeId, value: &Value<'_>) -> Result<Packed> {
        let mut packed = Packed::empty(self.library(), ty);
        self.push(ty, value, &mut packed)?;
        Ok(packed)
    }

    /// Adds a row.
    fn push(&self, ty: TypeId, value: &Value<'_>, packed: &mut Packed) -> Result<()> {
        let library = self.library();
        let each = |types: &mut dyn ExactSizeIterator<Item = TypeId>, values: &[Value<'_>], packed: &mut Packed| {
            let (Packed::Fields(parts), true) = (packed, types.len() == values.len()) else {
                return Err(library.mismatch(ty));
            };
            types.zip(values).zip(parts).try_for_each(|((ty, value), part)| self.push(ty, value, part))
        };
        match (&library.ty(ty).kind, value, packed) {
            (_, _, packed) if library.packs_whole(ty) => {
                packed.append(Packed::Foreign(self.store(ty, value)?.to_vec()))
            }
            (Kind::Scalar(element), Value::Scalar(scalar), Packed::Scalars(bytes)) if scalar.ty() == *element => {
                bytes.extend_from_slice(&scalar.word().to_le_bytes()[..element.size()]);
                Ok(())
            }
            (Kind::Tuple(items), Value::Parts(values), packed) => each(&mut items.iter().copied(), values, packed),
            (Kind::Record(fields), Value::Parts(values), packed) => {
                each(&mut fields.iter().map(|it| it.ty), values, packed)
            }
            (Kind::Sum(variants), Value::Variant(tag, values), Packed::Variants { tags, payloads })
                if *tag < variants.len() =>
            {
                tags.push(*tag as u8);
                each(&mut variants[*tag].payload.iter().copied(), values, &mut payloads[*tag])
            }
            (Kind::Sum(_), Value::Object(_), packed) => packed.append(self.gather(ty, ty, value)?),
            (Kind::Array { element, rank, .. }, _, packed) => {
                packed.append(self.pack_array(ty, *element, *rank, value)?)
            }
            _ => Err(library.mismatch(ty)),
        }
    }

    fn pack_array(&self, ty: TypeId, element: TypeId, rank: usize, value: &Value<'_>) -> Result<Packed> {
        let library = self.library();
        let shape = value.shape().get(..rank).ok_or_else(|| library.mismatch(ty))?;
        let scalars = |array: &HostArray<'_>| {
            let fits = library.scalar_array(ty) == Some((array.element(), array.shape().len()));
            fits.then(|| Packed::Scalars(array.bytes().to_vec())).ok_or_else(|| library.mismatch(ty))
        };
        let elements = match (value, &library.ty(element).kind) {
            (Value::Host(array), _) => scalars(array)?,
            (Value::Cuda(array), _) => scalars(&self.copy_from_cuda(ty, array)?.to_host()?)?,
            (Value::Array(array), _) if array.context() != self => return Err(wrong_context()),
            (Value::Array(array), _) => scalars(&array.to_host()?)?,
            (Value::Units(_), kind) if kind.is_unit() => Packed::Fields(Vec::new()),
            (Value::Object(_), Kind::Sum(_)) => self.gather(ty, element, value)?,
            (Value::Rows(_, rows), _) => {
                check_count(shape, rows.len())?;
                let mut elements = Packed::empty(library, element);
                rows.iter().try_for_each(|row| self.push(element, row, &mut elements))?;
                elements
            }
            (Value::Parts(columns), Kind::Record(_) | Kind::Tuple(_)) => {
                check_columns(library, library.c_type_of(ty)?, rank, columns)?;
                let (types, rows) = (library.ty(ty).kind.parts(), element_count(shape)?);
                if types.len() != columns.len() {
                    return Err(library.mismatch(ty));
                }
                let fields = types.into_iter().zip(columns).map(|(ty, column)| match self.pack(ty, column)? {
                    Packed::Arrays { shape, elements, .. } if shape.len() > rank => {
                        Ok(Packed::Arrays { rows, shape: shape[rank..].into(), elements })
                    }
                    Packed::Arrays { elements, .. } => Ok(*elements),
                    _ => Err(library.mismatch(ty)),
                });
                Packed::Fields(fields.collect::<Result<_>>()?)
            }
            _ => return Err(library.mismatch(ty)),
        };
        Ok(Packed::array(shape, elements))
    }

    /// The library's own bytes for an opaque value.
    fn store(&self, ty: TypeId, value: &Value<'_>) -> Result<Buffer> {
        let c_type = match value {
            Value::Object(object) if object.context() == self && object.ty() == ty => object.c_type(),
            _ => self.library().c_type_of(ty)?,
        };
        let mut session = self.session_for(value)?;
        // SAFETY: the value outlives the session, and `store` only reads the object that was lowered for its type.
        unsafe {
            let object = session.lower(Passing::Object(c_type), value, Use::Read)?;
            session.store(slot_of(session.engine()), c_type, object)
        }
    }

    /// The sums in `value`, which is one `sum` or an array of them.
    fn gather(&self, ty: TypeId, sum: TypeId, value: &Value<'_>) -> Result<Packed> {
        let components = Components::parse(self.store(ty, value)?).ok_or_else(unknown_layout)?;
        self.layout(sum)?.gather(&components, value.shape())
    }

    /// The reverse of [`Self::gather`].
    fn scatter(&self, ty: TypeId, sum: TypeId, packed: &Packed, outer: &[usize]) -> Result<Value<'static>> {
        let bytes = self.layout(sum)?.scatter(packed, outer)?.into_bytes();
        // SAFETY: the components have the types and ranks that the library stores, shapes that agree, and valid tags.
        unsafe { self.restore(ty, &bytes) }
    }

    /// # Safety
    /// As for `Session::restore`.
    pub(crate) unsafe fn restore(&self, ty: TypeId, bytes: &[u8]) -> Result<Value<'static>> {
        let (c_type, mut session) = (self.library().c_type_of(ty)?, self.session(None)?);
        // SAFETY: as the caller promises, and `restore` copies.
        unsafe {
            let object = session.restore(c_type, bytes)?;
            session.raise(Passing::Object(c_type), object, true)
        }
    }

    /// The layout of a sum type, confirmed on first use by storing a blank value of it.
    pub(crate) fn layout(&self, sum: TypeId) -> Result<&Layout> {
        let library = self.library();
        if let Some(layout) = library.layouts[sum].get() {
            return Ok(layout);
        }
        // A closed context may have nothing left to build the sample in.
        let own = self.is_closed().then(|| Self::new(library, &self.0.config)).transpose()?;
        let context = own.as_ref().unwrap_or(self);
        let mut blank = blank_value(library, sum);
        context.stack_rows(sum, &mut blank)?;
        let sample = Components::parse(context.store(sum, &blank)?);
        let layout = sample.and_then(|sample| Layout::confirm(library, sum, &sample)).ok_or_else(unknown_layout)?;
        Ok(library.layouts[sum].get_or_init(|| layout))
    }

    /// Makes a value of one packed row.
    pub(crate) fn unpack(&self, ty: TypeId, packed: &Packed) -> Result<Value<'static>> {
        let library = self.library();
        let each = |types: &[TypeId], parts: &[Packed]| -> Result<Vec<_>> {
            types.iter().zip(parts).map(|(&ty, part)| self.unpack(ty, part)).collect()
        };
        match (&library.ty(ty).kind, packed) {
            (_, Packed::Foreign(bytes)) => {
                let damaged = || Error::Stored("the stored value is damaged: its opaque is cut short".into());
                Components::parse(Buffer::copy_of(bytes)?).ok_or_else(damaged)?;
                // SAFETY: foreign bytes come from this library's `store`, which a stored value's checksum and
                // fingerprint vouch for. Nothing more can be checked without the structure.
                unsafe { self.restore(ty, bytes) }
            }
            (Kind::Scalar(element), Packed::Scalars(bytes)) => Ok(Value::Scalar(Scalar::read(*element, bytes, 0))),
            (Kind::Sum(variants), Packed::Variants { tags, payloads }) => {
                let tag = usize::from(tags[0]);
                let mut unused = payloads.iter().enumerate().filter(|&(at, _)| at != tag);
                match &payloads[tag] {
                    Packed::Fields(parts) if unused.all(|(_, payload)| payload.has_only_blank_shapes()) => {
                        Ok(Value::Variant(tag, each(&variants[tag].payload, parts)?))
                    }
                    _ => self.scatter(ty, ty, packed, &[]),
                }
            }
            (_, Packed::Arrays { shape, elements, .. }) => self.unpack_array(ty, shape, elements),
            (kind, Packed::Fields(parts)) => each(&kind.parts(), parts).map(Value::Parts),
            _ => Err(library.mismatch(ty)),
        }
    }

    fn unpack_array(&self, ty: TypeId, shape: &[usize], elements: &Packed) -> Result<Value<'static>> {
        let library = self.library();
        let Kind::Array { element, columns, .. } = &library.ty(ty).kind else { return Err(library.mismatch(ty)) };
        match (&library.ty(*element).kind, elements) {
            (Kind::Scalar(element), Packed::Scalars(bytes)) => {
                self.upload(ty, &HostArray::from_bytes(*element, shape, bytes)?)
            }
            (Kind::Sum(_), _) => self.scatter(ty, *element, elements, shape),
            (kind, _) if kind.is_unit() => element_count(shape).map(|_| Value::Units(shape.into())),
            (_, Packed::Fields(fields)) => {
                let columns = columns.iter().zip(fields).map(|(column, field)| match field {
                    Packed::Arrays { shape: inner, elements, .. } => {
                        self.unpack_array(column.ty, &[shape, inner].concat(), elements)
                    }
                    _ => self.unpack_array(column.ty, shape, field),
                });
                columns.collect::<Result<_>>().map(Value::Parts)
            }
            _ => Err(library.mismatch(ty)),
        }
    }

    /// Copies a host array into the context.
    pub(crate) fn upload(&self, ty: TypeId, array: &HostArray<'_>) -> Result<Value<'static>> {
        let (c_type, mut session) = (self.library().c_type_of(ty)?, self.session(None)?);
        let object = session.upload(c_type, array)?;
        // SAFETY: the temporary was just copied into memory of its own.
        unsafe { session.raise(Passing::Object(c_type), object, true) }
    }

    /// Replaces each [`Value::Rows`] inside `value` with the array that it describes.
    pub(crate) fn stack_rows(&self, ty: TypeId, value: &mut Value<'_>) -> Result<()> {
        let library = self.library();
        let kind = &library.ty(ty).kind;
        let (types, parts) = match (kind, &mut *value) {
            _ if library.ty(ty).plain => return Ok(()),
            (Kind::Sum(variants), Value::Variant(tag, parts)) => {
                (variants.get(*tag).ok_or_else(|| library.mismatch(ty))?.payload.clone(), parts)
            }
            (_, Value::Parts(parts)) => (kind.parts(), parts),
            (Kind::Array { element, .. }, Value::Rows(..)) => {
                *value = self.stack(ty, *element, value)?;
                return Ok(());
            }
            _ => return Ok(()),
        };
        types.into_iter().zip(parts).try_for_each(|(ty, part)| self.stack_rows(ty, part))
    }

    /// Packing comes first because, unlike the library's `new`, it lets `#none` stand beside `#some xs`.
    fn stack(&self, ty: TypeId, element: TypeId, rows: &mut Value<'_>) -> Result<Value<'static>> {
        let library = self.library();
        if !library.ty(ty).foreign {
            match self.pack(ty, rows).and_then(|packed| self.unpack(ty, &packed)) {
                Err(Error::Unsupported(_)) => {}
                stacked => return stacked,
            }
        }
        if let Value::Rows(_, rows) = rows {
            rows.iter_mut().try_for_each(|row| self.stack_rows(element, row))?;
        }
        let (passing, mut session) = (Passing::Object(library.c_type_of(ty)?), self.session(None)?);
        // SAFETY: the rows outlive the session, and the array that `new` makes is a copy of them.
        unsafe {
            let object = session.lower(passing, rows, Use::Share)?;
            session.raise(passing, object, true)
        }
    }

    /// Copies a C object from any context of this library.
    pub(crate) fn copy_object(&self, object: &Object) -> Result<Value<'static>> {
        let bytes = object.store(&mut object.session()?)?;
        // SAFETY: the caller checked that the library is the same, so the type stored these bytes itself.
        unsafe { self.restore(object.ty(), &bytes) }
    }
}

/// A value of zeros, empty arrays and first variants.
fn blank_value(library: &Library, ty: TypeId) -> Value<'static> {
    let each = |types: &[TypeId]| types.iter().map(|&ty| blank_value(library, ty)).collect();
    match &library.ty(ty).kind {
        Kind::Scalar(element) => Value::Scalar(Scalar::from_word(*element, 0)),
        Kind::Sum(variants) => Value::Variant(0, each(&variants[0].payload)),
        Kind::Array { rank, .. } => Value::Rows(Shape::from_elem(0, *rank), Vec::new()),
        kind => Value::Parts(each(&kind.parts())),
    }
}
