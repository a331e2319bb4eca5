//! Reading values of known types into a context.

use bindgen_fut_runtime::description::{Field, Kind, TypeId, Variant};
use bindgen_fut_runtime::{Context, Handle, Scalar, ScalarType, Value};

use super::{Data, Reader, type_of};
use crate::Result;

/// Reads a value of each type, which must be all that there is.
pub fn read_values(
    mut reader: Reader<'_>,
    context: &Context,
    types: impl ExactSizeIterator<Item = TypeId>,
) -> Result<Vec<Value<'static>>> {
    let mut values = Vec::with_capacity(types.len());
    for ty in types {
        let start = reader;
        let value = Typed(context).value(&mut reader, ty)?;
        values.push(Handle::build(context, ty, value).map_err(|cause| start.error(cause))?.into_value());
    }
    match reader.peek() {
        None => Ok(values),
        Some(_) => Err(reader.error(format_args!("there are more values than the {} expected", values.len()))),
    }
}

#[derive(Clone, Copy)]
struct Typed<'c>(&'c Context);

impl Typed<'_> {
    fn value<'a>(self, reader: &mut Reader<'a>, ty: TypeId) -> Result<Value<'a>> {
        let library = self.0.library();
        let (kind, start) = (&library.ty(ty).kind, *reader);
        if let Some((element, rank)) = library.scalar_array(ty) {
            return Ok(Value::Host(exactly(reader, element, rank)?));
        }
        match (kind, reader.peek()) {
            (Kind::Scalar(element), _) => {
                Ok(Value::Scalar(Scalar::read(*element, exactly(reader, *element, 0)?.bytes(), 0)))
            }
            (Kind::Tuple(items), Some(b'(')) => self.tuple(reader, items),
            (Kind::Record(fields), Some(b'{')) => self.record(reader, fields),
            (Kind::Sum(variants), Some(b'#' | b'(')) => self.variant(reader, variants),
            (Kind::Array { element, rank, .. }, _) if has_structured_elements(start) => {
                self.rows(reader, *element, *rank)
            }
            (_, None) if kind.is_unit() => Ok(Value::Parts(Vec::new())),
            _ if kind.is_unit() => exactly(reader, ScalarType::Bool, 0).map(|_| Value::Parts(Vec::new())),
            (Kind::Array { element, rank, .. }, _) if library.ty(*element).kind.is_unit() => {
                Ok(Value::Units(exactly(reader, ScalarType::Bool, *rank)?.shape().into()))
            }
            _ if !kind.parts().is_empty() => {
                kind.parts().into_iter().map(|ty| self.value(reader, ty)).collect::<Result<_>>().map(Value::Parts)
            }
            _ => {
                let wanted = |_| start.expected(format_args!("a value of type {}", library.ty(ty).futhark));
                let bytes = exactly(reader, ScalarType::U8, 1).map_err(wanted)?;
                Ok(Handle::from_bytes(self.0, ty, bytes.bytes()).map_err(|cause| start.error(cause))?.into_value())
            }
        }
    }

    fn tuple<'a>(self, reader: &mut Reader<'a>, items: &[TypeId]) -> Result<Value<'a>> {
        let mut parts = Vec::new();
        for (at, &ty) in items.iter().enumerate() {
            reader.expect(if at == 0 { b'(' } else { b',' })?;
            parts.push(self.value(reader, ty)?);
        }
        if items.is_empty() {
            reader.expect(b'(')?;
        }
        reader.expect(b')').map(|()| Value::Parts(parts))
    }

    fn record<'a>(self, reader: &mut Reader<'a>, fields: &[Field]) -> Result<Value<'a>> {
        let (start, mut parts) = (*reader, vec![None; fields.len()]);
        reader.expect(b'{')?;
        reader.list(b'}', |reader| {
            let (place, name) = (*reader, reader.name()?);
            let at = fields.iter().position(|field| field.futhark == name).filter(|&at| parts[at].is_none());
            let at = at.ok_or_else(|| place.error(format_args!("the field `{name}` is unknown or given twice")))?;
            reader.expect(b'=')?;
            parts[at] = Some(self.value(reader, fields[at].ty)?);
            Ok(())
        })?;
        let missing = |field: &Field| start.error(format_args!("the record lacks the field `{}`", field.futhark));
        let parts = parts.into_iter().zip(fields).map(|(part, field)| part.ok_or_else(|| missing(field)));
        parts.collect::<Result<_>>().map(Value::Parts)
    }

    fn variant<'a>(self, reader: &mut Reader<'a>, variants: &[Variant]) -> Result<Value<'a>> {
        let (in_parentheses, place) = (reader.eat(b'('), *reader);
        reader.expect(b'#')?;
        let name = reader.name()?;
        let tag = variants.iter().position(|variant| variant.futhark == name);
        let tag = tag.ok_or_else(|| place.error(format_args!("the type has no variant `#{name}`")))?;
        let payload = variants[tag].payload.iter().map(|&ty| self.value(reader, ty)).collect::<Result<_>>()?;
        if in_parentheses {
            reader.expect(b')')?;
        }
        Ok(Value::Variant(tag, payload))
    }

    fn rows<'a>(self, reader: &mut Reader<'a>, element: TypeId, rank: usize) -> Result<Value<'a>> {
        let mut rows = Vec::new();
        let shape = match reader.eat_word("empty") {
            true => reader.enclosed(b'(', b')')?.sizes()?,
            false => reader.nested(rank, &mut |reader| self.value(reader, element).map(|row| rows.push(row)))?,
        };
        Ok(Value::Rows(shape, rows))
    }
}

/// Tells an array of records, tuples or sums from its first column, which has scalars.
fn has_structured_elements(mut reader: Reader<'_>) -> bool {
    if reader.eat_word("empty") {
        return reader.eat(b'(') && reader.sizes().is_ok() && reader.scalar_type().is_err();
    }
    while reader.eat(b'[') {}
    matches!(reader.peek(), Some(b'(' | b'{' | b'#'))
}

fn exactly<'a>(reader: &mut Reader<'a>, element: ScalarType, rank: usize) -> Result<Data<'a>> {
    let (start, wanted) = (*reader, || format!("a value of type {}{element}", "[]".repeat(rank)));
    if reader.peek().is_none() {
        return Err(reader.expected(wanted()));
    }
    let data = reader.data(Some(element))?;
    if (data.element(), data.shape().len()) != (element, rank) {
        return Err(start.error(format_args!("expected {}, found one of type {}", wanted(), type_of(&data))));
    }
    Ok(data)
}
