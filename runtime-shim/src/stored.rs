//! Our format for stored values, which `docs/stored-values.md` specifies.

use std::fmt::Write;

use crate::description::{Kind, TypeId};
use crate::packed::Packed;
use crate::value::element_count;
use crate::{Error, Library, Result, ScalarType, Shape};

const MAGIC: &[u8; 8] = b"\x89FUTVAL\n";
const VERSION: u32 = 1;
const CHECKSUM_LEN: usize = 4;
/// Unused variants, units and empty rows take no bytes here, but memory or time once they are open. A value with much
/// of those is padded, so that a few bytes can never ask for a great deal.
const MOST_WEIGHT_PER_BYTE: usize = 1024;

/// Spells out a type's structure, with no name that could change while the structure doesn't.
fn write_structure(library: &Library, ty: TypeId, text: &mut String) {
    let list = |text: &mut String, types: &[TypeId]| {
        text.push('(');
        for (at, &item) in types.iter().enumerate() {
            text.push_str(if at == 0 { "" } else { "," });
            write_structure(library, item, text);
        }
        text.push(')');
    };
    match &library.ty(ty).kind {
        Kind::Scalar(element) => text.push_str(element.name()),
        Kind::Tuple(items) => list(text, items),
        Kind::Record(fields) => {
            for (at, field) in fields.iter().enumerate() {
                _ = write!(text, "{}{}:", if at == 0 { '{' } else { ',' }, field.futhark);
                write_structure(library, field.ty, text);
            }
            text.push('}');
        }
        Kind::Sum(variants) => {
            for (at, variant) in variants.iter().enumerate() {
                _ = write!(text, "{}#{}", if at == 0 { '<' } else { '|' }, variant.futhark);
                list(text, &variant.payload);
            }
            text.push('>');
        }
        Kind::Array { element, rank, .. } => {
            text.push_str(&"[]".repeat(*rank));
            write_structure(library, *element, text);
        }
        Kind::Opaque(name) => _ = write!(text, "opaque({name})@{}", library.description().fingerprint),
    }
}

fn structure(library: &Library, ty: TypeId) -> String {
    let mut text = String::new();
    write_structure(library, ty, &mut text);
    text
}

/// What `packed` costs a context, which has room for every variant in every row. `outer` are the dimensions above it.
fn weight(library: &Library, ty: TypeId, packed: &Packed, outer: &[usize]) -> Result<usize> {
    let rows = element_count(outer)?;
    let fields = |types: &[TypeId], fields: &Packed| match fields {
        Packed::Fields(parts) if !parts.is_empty() => types
            .iter()
            .zip(parts)
            .try_fold(0usize, |sum, (&ty, part)| Ok(sum.saturating_add(weight(library, ty, part, outer)?))),
        _ => Ok(rows),
    };
    match (&library.ty(ty).kind, packed) {
        (_, Packed::Foreign(_)) => Ok(0),
        (Kind::Scalar(element), _) => Ok(rows * element.size()),
        (Kind::Sum(variants), Packed::Variants { payloads, .. }) => variants
            .iter()
            .zip(payloads)
            .try_fold(rows, |sum, (variant, payload)| Ok(sum.saturating_add(fields(&variant.payload, payload)?))),
        (Kind::Array { element, .. }, Packed::Arrays { shape, elements, .. }) => {
            let all = [outer, shape].concat();
            let inner = weight(library, *element, elements, &all)?;
            (outer.len()..all.len()).try_fold(inner, |sum, rank| Ok(sum.saturating_add(element_count(&all[..rank])?)))
        }
        (kind, _) => fields(&kind.parts(), packed),
    }
}

/// How many zeros follow a value that ends at the offset `end`.
fn padding(library: &Library, ty: TypeId, packed: &Packed, end: usize) -> Result<usize> {
    Ok((weight(library, ty, packed, &[])? / MOST_WEIGHT_PER_BYTE).saturating_sub(end))
}

pub(crate) fn encode(library: &Library, ty: TypeId, packed: &Packed) -> Result<Vec<u8>> {
    let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    write_counted(structure(library, ty).as_bytes(), &mut bytes);
    write_rows(packed, &mut bytes);
    let padding = padding(library, ty, packed, bytes.len())?;
    let no_room = |_| Error::OutOfMemory(format!("there is no memory to store a value that needs {padding} bytes"));
    bytes.try_reserve_exact(padding + CHECKSUM_LEN).map_err(no_room)?;
    bytes.resize(bytes.len() + padding, 0);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

fn write_counted(data: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend(data.len().to_le_bytes());
    bytes.extend_from_slice(data);
}

fn write_rows(packed: &Packed, bytes: &mut Vec<u8>) {
    match packed {
        Packed::Scalars(data) => {
            // With room for the checksum, a large array is not moved again.
            bytes.reserve(data.len() + CHECKSUM_LEN);
            bytes.extend_from_slice(data);
        }
        Packed::Fields(fields) => fields.iter().for_each(|field| write_rows(field, bytes)),
        Packed::Variants { tags, payloads } => {
            bytes.extend_from_slice(tags);
            payloads.iter().for_each(|payload| write_rows(payload, bytes));
        }
        Packed::Arrays { shape, elements, .. } => {
            bytes.extend(shape.iter().flat_map(|size| size.to_le_bytes()));
            write_rows(elements, bytes);
        }
        Packed::Foreign(data) => write_counted(data, bytes),
    }
}

/// Checks all but the value itself. Gives the structure that the bytes name, and a reader at the value.
fn open<'a>(library: &'a Library, bytes: &'a [u8]) -> Result<(&'a [u8], Reader<'a>)> {
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(Error::Stored("these bytes are not a stored Futhark value".into()));
    };
    let (rest, checksum) = rest.split_last_chunk().ok_or_else(|| damaged("it is cut short"))?;
    if crc32fast::hash(&bytes[..bytes.len() - CHECKSUM_LEN]) != u32::from_le_bytes(*checksum) {
        return Err(damaged("its checksum is wrong, so it was cut short or changed"));
    }
    let mut reader = Reader { library, rest };
    let version = u32::from_le_bytes(reader.fixed()?);
    if version != VERSION {
        return Err(Error::Stored(format!(
            "the value is stored in format {version}, but this package reads {VERSION}; generate it with a newer bindgen-fut"
        )));
    }
    Ok((reader.counted()?, reader))
}

impl Library {
    /// The type of a stored array of scalars, for a host that has one class for them all.
    pub fn stored_array_type(&self, bytes: &[u8]) -> Result<TypeId> {
        let (found, _) = open(self, bytes)?;
        let is_it = |&ty: &TypeId| self.scalar_array(ty).is_some() && structure(self, ty).as_bytes() == found;
        (0..self.description().types.len()).find(is_it).ok_or_else(|| {
            let (found, name) = (shown(found), &self.description().name);
            Error::Stored(format!("the stored value has type {found}, which is no array of scalars that `{name}` uses"))
        })
    }
}

pub(crate) fn decode(library: &Library, ty: TypeId, bytes: &[u8]) -> Result<Packed> {
    let ((found, mut reader), expected) = (open(library, bytes)?, structure(library, ty));
    if found != expected.as_bytes() {
        let found = shown(found);
        let hint = if library.ty(ty).foreign { "; an opaque opens only in the build that stored it" } else { "" };
        return Err(Error::Stored(format!("the stored value has type {found}, not {expected}{hint}")));
    }
    let packed = reader.rows(ty, 1)?;
    let end = bytes.len() - CHECKSUM_LEN - reader.rest.len();
    let padding = padding(library, ty, &packed, end).map_err(|_| damaged("a shape is too large"))?;
    match reader.rest.split_at_checked(padding) {
        None => Err(damaged("its shapes are too large for its length")),
        Some((zeros, [])) if zeros.iter().all(|&byte| byte == 0) => Ok(packed),
        Some(_) => Err(damaged("there are bytes after its end")),
    }
}

/// A structure from outside, made fit for a message.
fn shown(structure: &[u8]) -> String {
    const MOST_SHOWN: usize = 1000;
    let more = if structure.len() > MOST_SHOWN { "..." } else { "" };
    String::from_utf8_lossy(&structure[..structure.len().min(MOST_SHOWN)]).replace(char::is_control, "?") + more
}

fn damaged(cause: &str) -> Error {
    Error::Stored(format!("the stored value is damaged: {cause}"))
}

struct Reader<'a> {
    library: &'a Library,
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| damaged("it is cut short"))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    fn counted(&mut self) -> Result<&'a [u8]> {
        let len = usize::from_le_bytes(self.fixed()?);
        self.take(len)
    }

    fn fields(&mut self, types: &[TypeId], rows: usize) -> Result<Packed> {
        types.iter().map(|&ty| self.rows(ty, rows)).collect::<Result<_>>().map(Packed::Fields)
    }

    /// `rows` is an element count that `element_count` has allowed.
    fn rows(&mut self, ty: TypeId, rows: usize) -> Result<Packed> {
        match &self.library.ty(ty).kind {
            _ if self.library.packs_whole(ty) => Ok(Packed::Foreign(self.counted()?.to_vec())),
            Kind::Scalar(element) => {
                let data = self.take(rows * element.size())?;
                if *element == ScalarType::Bool && data.iter().any(|&byte| byte > 1) {
                    return Err(damaged("a bool is neither 0 nor 1"));
                }
                Ok(Packed::Scalars(data.to_vec()))
            }
            Kind::Sum(variants) => {
                let (tags, mut counts) = (self.take(rows)?, vec![0; variants.len()]);
                for &tag in tags {
                    *counts.get_mut(usize::from(tag)).ok_or_else(|| damaged("a sum has an unknown variant"))? += 1;
                }
                let payloads = variants.iter().zip(counts).map(|(variant, rows)| self.fields(&variant.payload, rows));
                Ok(Packed::Variants { tags: tags.to_vec(), payloads: payloads.collect::<Result<_>>()? })
            }
            Kind::Array { element, rank, .. } => {
                let shape = (0..*rank).map(|_| self.fixed().map(usize::from_le_bytes)).collect::<Result<Shape>>()?;
                let count =
                    element_count(&[&[rows], &shape[..]].concat()).map_err(|_| damaged("a shape is too large"))?;
                Ok(Packed::Arrays { rows, shape, elements: self.rows(*element, count)?.into() })
            }
            kind => self.fields(&kind.parts(), rows),
        }
    }
}
