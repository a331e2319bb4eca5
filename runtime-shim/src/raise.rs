//! From the C objects that a function gives to values.

use smallvec::smallvec;

use crate::description::{CTypeId, Ops, Passing, RecordOps, Structure};
use crate::ffi::{Slot, pointer_in, slot_of};
use crate::object::{read, shape_of};
use crate::session::{Session, Slots};
use crate::value::element_count;
use crate::{Array, Error, HostArray, Object, Result, Scalar, Value};

impl Passing {
    pub(crate) fn c_type(self) -> Option<CTypeId> {
        match self {
            Self::Scalar(_) => None,
            Self::Object(c_type) => Some(c_type),
        }
    }
}

impl Session<'_> {
    /// Makes a value of an output. What it holds of a caller's buffer is copied.
    ///
    /// # Safety
    /// `slot` is a scalar or a temporary, as `passing` says. With `fresh`, an array or opaque shares no memory.
    #[inline]
    pub(crate) unsafe fn raise(&mut self, passing: Passing, slot: Slot, fresh: bool) -> Result<Value<'static>> {
        match passing {
            Passing::Scalar(ty) => Ok(Value::Scalar(Scalar::from_word(ty, slot))),
            // SAFETY: as the caller promises.
            Passing::Object(c_type) => unsafe { self.raise_object(c_type, slot, fresh) },
        }
    }

    /// # Safety
    /// As for [`Self::raise`].
    unsafe fn raise_object(&mut self, c_type: CTypeId, object: Slot, fresh: bool) -> Result<Value<'static>> {
        let library = self.library;
        let kind_of = |c_type| &library.ty(library.structure_of(c_type)).kind;
        // SAFETY: each arm uses the functions of the object's own C type.
        unsafe {
            let Ops::Opaque { structure, .. } = library.ops(c_type) else {
                return self.raise_array(c_type, object, fresh).map(Value::Array);
            };
            match structure {
                Structure::BareUnit => Ok(Value::Parts(Vec::new())),
                Structure::Record(record) | Structure::Array { columns: Some(record), .. } => {
                    self.project(record, object)
                }
                Structure::Sum { .. } if library.ty(library.structure_of(c_type)).plain => {
                    self.destruct(c_type, object).map(|(tag, payload)| Value::Variant(tag, payload))
                }
                Structure::Array { elements, .. } if kind_of(elements.element).is_unit() => {
                    shape_of(self, c_type, object).map(Value::Units)
                }
                Structure::Sum { .. } | Structure::Array { .. } | Structure::Unknown => {
                    self.raise_opaque(c_type, object, fresh).map(Value::Object)
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::raise`].
    unsafe fn raise_array(&mut self, c_type: CTypeId, object: Slot, fresh: bool) -> Result<Array> {
        let ops = self.library.array_ops(c_type)?;
        // SAFETY: as the caller promises. Memory on loan is a host array that outlives the temporaries, and the object
        // covers a prefix of it.
        unsafe {
            let (true, Some(values_raw)) = (self.is_on_loan(c_type, object), ops.values_raw) else {
                return Array::claim(self, c_type, object, fresh);
            };
            let shape = shape_of(self, c_type, object)?;
            let len = element_count(&shape)? * ops.element.size();
            let bytes = std::slice::from_raw_parts(pointer_in(read(self, values_raw, object)), len);
            let copy = self.upload(c_type, &HostArray::from_bytes(ops.element, &shape, bytes)?)?;
            Array::claim(self, c_type, copy, true)
        }
    }

    /// # Safety
    /// As for [`Self::raise`].
    unsafe fn raise_opaque(&mut self, c_type: CTypeId, object: Slot, fresh: bool) -> Result<Object> {
        // SAFETY: as the caller promises, and the copy is restored from what its own type stored.
        unsafe {
            if !self.is_on_loan(c_type, object) {
                return Object::claim(self, c_type, object, fresh);
            }
            if let Some(mend) = self.library.description().c_types[c_type].mend {
                self.invoke(mend, &mut [object])?;
            }
            let bytes = self.store(slot_of(self.engine()), c_type, object)?;
            let copy = self.restore(c_type, &bytes)?;
            Object::claim(self, c_type, copy, true)
        }
    }

    /// # Safety
    /// `object` is an object of the C type that `record` belongs to.
    unsafe fn project(&mut self, record: &RecordOps, object: Slot) -> Result<Value<'static>> {
        let fields = record.fields.iter().map(|&(project, passing)| {
            let mut slots = [0, object];
            // SAFETY: a projection writes one field, which may share memory with others.
            unsafe {
                self.produce(project, &mut slots, [passing.c_type()].into_iter())?;
                self.raise(passing, slots[0], false)
            }
        });
        fields.collect::<Result<_>>().map(Value::Parts)
    }

    /// The variant and payload of a sum.
    ///
    /// # Safety
    /// `object` is an object of `c_type`.
    pub(crate) unsafe fn destruct(&mut self, c_type: CTypeId, object: Slot) -> Result<(usize, Vec<Value<'static>>)> {
        let Ops::Opaque { structure: Structure::Sum { variant, variants }, .. } = self.library.ops(c_type) else {
            return Err(self.library.mismatch(self.library.structure_of(c_type)));
        };
        // SAFETY: `variant` reads the tag, which C keeps in a signed byte.
        let tag = usize::from(unsafe { read(self, *variant, object) } as u8);
        let ops = variants.get(tag).ok_or_else(|| Error::Program(format!("a sum has the unknown variant {tag}")))?;
        let mut slots: Slots = smallvec![0; ops.payload.len()];
        slots.push(object);
        // SAFETY: this is the destructor of the variant that the sum holds, and it writes that variant's payload.
        unsafe {
            self.produce(ops.destruct, &mut slots, ops.payload.iter().map(|passing| passing.c_type()))?;
            let payload = ops.payload.iter().zip(slots).map(|(&passing, slot)| self.raise(passing, slot, false));
            Ok((tag, payload.collect::<Result<_>>()?))
        }
    }
}
