//! The first step in taking arguments: walking JavaScript's values by their Futhark types.
//!
//! Any property may be a getter that detaches a buffer or frees a handle which we have already passed. So this step
//! only notes where those are, and [`crate::arguments`] looks inside them once no more JavaScript will run.

use bindgen_fut_runtime::description::{Field, Kind, TypeId, Variant};
use bindgen_fut_runtime::{HostArray, Scalar, ScalarType, Shape};

use crate::addon::Addon;
use crate::failure::{Failure, Result};
use crate::node_api::{Js, TypedArray};
use crate::scalars::read_scalar;
use crate::wrapped::Held;

/// An argument that has been read. It mirrors the runtime's `Value`.
pub(crate) enum Given<'s> {
    Scalar(Scalar),
    Parts(Vec<Given<'s>>),
    Variant(usize, Vec<Given<'s>>),
    Rows(Shape, Vec<Given<'s>>),
    Copied(HostArray<'static>),
    /// With the type of element and the shape that it should have.
    Typed(TypedArray<'s>, ScalarType, Shape),
    Handle(&'s Held),
}

impl Addon {
    #[inline]
    pub(crate) fn read<'s>(&self, ty: TypeId, value: Js<'s>) -> Result<Given<'s>> {
        match ScalarType::ALL.get(ty) {
            Some(&scalar) => read_scalar(value, scalar).map(Given::Scalar),
            None => self.read_compound(ty, value),
        }
    }

    fn read_compound<'s>(&self, ty: TypeId, value: Js<'s>) -> Result<Given<'s>> {
        // This is the usual argument, and needs no look for a handle's tag.
        if let Some((element, 1)) = self.library.scalar_array(ty)
            && let Some(array) = value.as_typed_array()
        {
            return Ok(Given::Typed(array, element, Shape::from_elem(array.len, 1)));
        }
        let wanted = self.library.ty(ty);
        if let Some(held) = self.as_held(value)? {
            if held.ty == ty {
                return Ok(Given::Handle(held));
            }
            let found = &self.library.ty(held.ty).futhark;
            return Err(Failure::Type(format!("expected {}, but got a handle of type {found}", wanted.futhark)));
        }
        let unexpected = |form: &str| Err(value.unexpected(&format!("{form} of type {}", wanted.futhark)));
        match &wanted.kind {
            Kind::Tuple(items) => self.read_items(items, value).map(Given::Parts),
            Kind::Record(fields) if value.is_record() => self.read_fields(fields, value),
            Kind::Record(_) => unexpected("an object"),
            Kind::Sum(variants) if value.is_record() => self.read_variant(variants, value),
            Kind::Sum(_) => unexpected("a {tag, payload}"),
            Kind::Array { element, rank, columns } => self.read_array(ty, *element, *rank, columns, value),
            Kind::Scalar(_) | Kind::Opaque(_) => unexpected("a handle"),
        }
    }

    fn read_items<'s>(&self, types: &[TypeId], value: Js<'s>) -> Result<Vec<Given<'s>>> {
        let expected = || format!("an array of length {}", types.len());
        match value.array_len() {
            None => return Err(value.unexpected(&expected())),
            Some(len) if len != types.len() => {
                return Err(Failure::Type(format!("expected {}, but got one of length {len}", expected())));
            }
            Some(_) => {}
        }
        let item = |at, ty| self.read(ty, value.element(at)?).map_err(|failure| failure.at(format_args!("item {at}")));
        types.iter().enumerate().map(|(at, &ty)| item(at, ty)).collect()
    }

    /// Reads the fields of a record, or the columns of an array of records.
    pub(crate) fn read_fields<'s>(&self, fields: &[Field], object: Js<'s>) -> Result<Given<'s>> {
        let field = |field: &Field| {
            let mut value = object.get(&field.name)?;
            // Every object inherits functions, under names such as `toString`.
            let is_missing = value.is_undefined() || value.is_function();
            if is_missing && fields.iter().all(|other| other.name != field.futhark) {
                value = object.get(&field.futhark)?;
            }
            self.read(field.ty, value).map_err(|failure| failure.at(format_args!("field `{}`", field.name)))
        };
        fields.iter().map(field).collect::<Result<_>>().map(Given::Parts)
    }

    fn read_variant<'s>(&self, variants: &[Variant], object: Js<'s>) -> Result<Given<'s>> {
        let tag = object.get("tag")?;
        let name = tag.as_string().ok_or_else(|| tag.unexpected("a string").at(format_args!("`tag`")))?;
        let Some(at) = variants.iter().position(|variant| variant.name == name) else {
            let known: Vec<&str> = variants.iter().map(|variant| variant.name.as_str()).collect();
            return Err(Failure::Type(format!("the tag {name:?} is not one of {known:?}")));
        };
        let (types, payload) = (&variants[at].payload, object.get("payload")?);
        if types.is_empty() && payload.is_undefined() {
            return Ok(Given::Variant(at, Vec::new()));
        }
        let payload = self.read_items(types, payload).map_err(|it| it.at(format_args!("payload of {name:?}")))?;
        Ok(Given::Variant(at, payload))
    }
}
