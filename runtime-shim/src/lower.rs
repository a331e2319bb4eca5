//! From values to the C objects that a function takes.

use smallvec::smallvec;

use crate::components::Components;
use crate::description::{CTypeId, Kind, Ops, Passing, RecordOps, Structure};
use crate::ffi::{Slot, slot_of};
use crate::session::{Session, Slots};
use crate::value::check_count;
use crate::{Array, Error, HostArray, Library, Object, Result, ScalarType, Value};

/// What a function does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// It reads it, and returns no array.
    Read,
    /// It reads it, and its results may share its memory.
    Share,
    /// It may write to it. The caller owns the value and drops it afterwards.
    Consume,
}

impl Session<'_> {
    /// Gives the slot for an argument: a scalar, one of the value's own objects, or a temporary.
    ///
    /// # Safety
    /// `value` outlives the session's temporaries, and `usage` is true of the function that gets the slot.
    #[inline]
    pub(crate) unsafe fn lower(&mut self, passing: Passing, value: &Value<'_>, usage: Use) -> Result<Slot> {
        match (passing, value) {
            (Passing::Scalar(ty), Value::Scalar(scalar)) if scalar.ty() == ty => Ok(scalar.word()),
            (Passing::Scalar(ty), _) => Err(Error::mismatch(ty.name())),
            // SAFETY: as the caller promises.
            (Passing::Object(c_type), _) => unsafe { self.lower_object(c_type, value, usage) },
        }
    }

    /// # Safety
    /// As for [`Self::lower`].
    unsafe fn lower_object(&mut self, c_type: CTypeId, value: &Value<'_>, usage: Use) -> Result<Slot> {
        let library = self.library;
        let mismatch = || library.mismatch(library.structure_of(c_type));
        let structure = match (library.ops(c_type), value) {
            (Ops::Array(_), Value::Array(array)) => return self.lower_array(c_type, array, usage),
            // SAFETY: as the caller promises.
            (Ops::Array(_), Value::Host(array)) => return unsafe { self.lower_host(c_type, array, usage) },
            (Ops::Array(_), Value::Cuda(array)) if usage == Use::Consume => return self.copy_on_cuda(c_type, array),
            // SAFETY: the array outlives the temporaries, as the caller promises.
            (Ops::Array(_), Value::Cuda(array)) => return unsafe { self.borrow_on_cuda(c_type, array) },
            (Ops::Array(_), _) => return Err(mismatch()),
            (Ops::Opaque { .. }, Value::Object(object)) => return self.lower_opaque(c_type, object, usage),
            (Ops::Opaque { structure, .. }, _) => structure,
        };
        // SAFETY: as the caller promises; each constructor gets the parts that its description lists.
        unsafe {
            match (structure, value) {
                (Structure::BareUnit, Value::Parts(parts)) if parts.is_empty() => self.units(c_type, &[]),
                (Structure::Record(record), Value::Parts(parts)) => self.lower_record(c_type, record, parts, usage),
                (Structure::Sum { variants, .. }, Value::Variant(tag, payload)) => {
                    let variant = variants.get(*tag).ok_or_else(mismatch)?;
                    self.construct(c_type, variant.construct, variant.payload.iter().copied(), payload, usage)
                }
                (Structure::Array { elements, columns: Some(record) }, Value::Parts(columns)) => {
                    check_columns(library, c_type, elements.rank, columns)?;
                    self.lower_record(c_type, record, columns, usage)
                }
                (Structure::Array { elements, .. }, Value::Units(shape))
                    if shape.len() == elements.rank
                        && library.ty(library.structure_of(elements.element)).kind.is_unit() =>
                {
                    self.units(c_type, shape)
                }
                (Structure::Array { elements, .. }, Value::Rows(shape, rows)) if shape.len() == elements.rank => {
                    self.lower_rows(c_type, shape, rows)
                }
                _ => Err(mismatch()),
            }
        }
    }

    fn check_owner(&self, c_type: CTypeId, object: &Object) -> Result<()> {
        if object.context() != self.context {
            return Err(wrong_context());
        }
        let ty = self.library.structure_of(c_type);
        if object.ty() == ty { Ok(()) } else { Err(self.library.mismatch(ty)) }
    }

    /// Whether C can be given the object itself.
    fn can_pass(&mut self, c_type: CTypeId, object: &Object, usage: Use) -> bool {
        if object.c_type() != c_type || object.engine() != slot_of(self.engine()) {
            return false;
        }
        match usage {
            Use::Read => true,
            Use::Share => {
                object.mark_shared();
                true
            }
            Use::Consume => object.is_unshared(self),
        }
    }

    fn lower_array(&mut self, c_type: CTypeId, array: &Array, usage: Use) -> Result<Slot> {
        self.check_owner(c_type, &array.object)?;
        if self.can_pass(c_type, &array.object, usage) {
            return Ok(array.object.address());
        }
        if self.context.cuda_device().is_some() {
            return array.copy_on_cuda(self, c_type);
        }
        let elements = array.to_host_in(self)?;
        self.upload(c_type, &elements)
    }

    fn lower_opaque(&mut self, c_type: CTypeId, object: &Object, usage: Use) -> Result<Slot> {
        self.check_owner(c_type, object)?;
        if self.can_pass(c_type, object, usage) {
            return Ok(object.address());
        }
        let bytes = object.store(self)?;
        // SAFETY: within one library, C types of equal structure have the same components.
        unsafe { self.restore(c_type, &bytes) }
    }

    /// # Safety
    /// As for [`Self::lower`].
    unsafe fn lower_host(&mut self, c_type: CTypeId, array: &HostArray<'_>, usage: Use) -> Result<Slot> {
        if usage != Use::Consume {
            // SAFETY: the array outlives the temporaries, and is not consumed. Only `construct` passes it on to
            // anything but an entry, and never as `Use::Read`.
            if let Some(object) = unsafe { self.lend(c_type, array, usage == Use::Share)? } {
                return Ok(object);
            }
        }
        self.upload(c_type, array)
    }

    /// # Safety
    /// As for [`Self::lower`].
    unsafe fn lower_record(
        &mut self,
        c_type: CTypeId,
        ops: &RecordOps,
        parts: &[Value<'_>],
        usage: Use,
    ) -> Result<Slot> {
        // SAFETY: as the caller promises, and `new` takes the fields.
        unsafe { self.construct(c_type, ops.new, ops.fields.iter().map(|&(_, passing)| passing), parts, usage) }
    }

    /// # Safety
    /// As for [`Self::lower`], and `function` makes a `c_type` from arguments passed as in `passings`.
    unsafe fn construct(
        &mut self,
        c_type: CTypeId,
        function: usize,
        passings: impl ExactSizeIterator<Item = Passing>,
        parts: &[Value<'_>],
        usage: Use,
    ) -> Result<Slot> {
        if passings.len() != parts.len() {
            return Err(self.library.mismatch(self.library.structure_of(c_type)));
        }
        let mut slots: Slots = smallvec![0];
        for (passing, part) in passings.zip(parts) {
            // A constructor adds a reference to each part, so a caller's buffer needs a count.
            let usage = if usage == Use::Read && matches!(part, Value::Host(_)) { Use::Share } else { usage };
            // SAFETY: as the caller promises.
            let slot = unsafe { self.lower(passing, part, usage)? };
            if usage == Use::Consume && passing.c_type().is_some() {
                self.consumed_parts.push(slot);
            }
            slots.push(slot);
        }
        // SAFETY: the slots were lowered for this function.
        unsafe { self.produce(function, &mut slots, [Some(c_type)].into_iter())? };
        Ok(slots[0])
    }

    /// Unit and its arrays have no constructor, and are stored as bools.
    ///
    /// # Safety
    /// `c_type` is unit, or an array of unit of this rank.
    unsafe fn units(&mut self, c_type: CTypeId, shape: &[usize]) -> Result<Slot> {
        let bytes = Components::zeroed([(ScalarType::Bool, shape)].into_iter())?.into_bytes();
        // SAFETY: as the caller promises.
        unsafe { self.restore(c_type, &bytes) }
    }

    /// Builds an array with the library's own `new`, which copies the elements.
    ///
    /// # Safety
    /// `rows` outlive the session's temporaries, and `shape` has the rank of `c_type`.
    unsafe fn lower_rows(&mut self, c_type: CTypeId, shape: &[usize], rows: &[Value<'_>]) -> Result<Slot> {
        check_count(shape, rows.len())?;
        let ops = self.library.element_ops(c_type)?;
        let new = ops.new.ok_or_else(|| {
            let name = &self.library.ty(self.library.structure_of(c_type)).futhark;
            Error::Unsupported(format!("this library can't build a {name} from elements; use Futhark 0.25.36 or later"))
        })?;
        // SAFETY: as the caller promises.
        let elements = rows.iter().map(|row| unsafe { self.lower_object(ops.element, row, Use::Share) });
        let elements = elements.collect::<Result<Vec<Slot>>>()?;
        let mut slots: Slots = smallvec![0, slot_of(elements.as_ptr())];
        slots.extend(shape.iter().map(|&size| size as Slot));
        // SAFETY: there is an element for each position of the shape.
        unsafe { self.produce(new, &mut slots, [Some(c_type)].into_iter())? };
        Ok(slots[0])
    }
}

pub(crate) fn wrong_context() -> Error {
    Error::Context("the value belongs to another context; copy it over with `adopt`".into())
}

/// Checks that the columns of an array of records agree on their outer dimensions.
pub(crate) fn check_columns(library: &Library, c_type: CTypeId, rank: usize, columns: &[Value<'_>]) -> Result<()> {
    let ty = library.structure_of(c_type);
    let Kind::Array { columns: fields, .. } = &library.ty(ty).kind else { return Err(library.mismatch(ty)) };
    let mut shapes = fields.iter().zip(columns).map(|(field, column)| (&field.name, column.shape().get(..rank)));
    let Some((first, Some(expected))) = shapes.next() else { return Err(library.mismatch(ty)) };
    match shapes.find(|&(_, shape)| shape != Some(expected)) {
        None => Ok(()),
        Some((other, shape)) => Err(Error::Argument(format!(
            "the column `{first}` has shape {expected:?}, but `{other}` has {:?}",
            shape.unwrap_or_default()
        ))),
    }
}
