//! The bytes that a library's `store` writes and its `restore` reads.
//!
//! They are a row of components, each `b`, version 2, a rank, a type in four characters, the dimensions, and the data.

use std::ops::Range;

use crate::value::element_count;
use crate::{Buffer, Error, Result, ScalarType, Shape};

const MARK: [u8; 2] = [b'b', 2];
const HEADER_LEN: usize = 7;

/// One scalar or array among the components.
#[derive(Debug)]
pub(crate) struct Component {
    pub(crate) element: ScalarType,
    pub(crate) shape: Shape,
    data: Range<usize>,
}

/// Well-formed components.
#[derive(Debug)]
pub(crate) struct Components {
    bytes: Buffer,
    pub(crate) list: Vec<Component>,
}

impl Components {
    /// Gives nothing if the bytes are not a whole number of components.
    pub(crate) fn parse(bytes: Buffer) -> Option<Self> {
        let (mut list, mut at) = (Vec::new(), 0);
        while at < bytes.len() {
            let header = bytes.get(at..at + HEADER_LEN).filter(|header| header[..2] == MARK)?;
            let element = ScalarType::from_name(std::str::from_utf8(&header[3..]).ok()?.trim_start())?;
            let start = at + HEADER_LEN + 8 * usize::from(header[2]);
            let (sizes, _) = bytes.get(at + HEADER_LEN..start)?.as_chunks();
            let shape: Shape = sizes.iter().map(|size| usize::from_le_bytes(*size)).collect();
            at = start.checked_add(element_count(&shape).ok()? * element.size()).filter(|&end| end <= bytes.len())?;
            list.push(Component { element, shape, data: start..at });
        }
        Some(Self { bytes, list })
    }

    /// Components of these types and shapes, filled with zeros.
    pub(crate) fn zeroed<'s>(wanted: impl Iterator<Item = (ScalarType, &'s [usize])>) -> Result<Self> {
        let (mut list, mut end) = (Vec::new(), 0usize);
        for (element, shape) in wanted {
            let start = end.saturating_add(HEADER_LEN + 8 * shape.len());
            end = start.saturating_add(element_count(shape)? * element.size());
            list.push(Component { element, shape: shape.into(), data: start..end });
        }
        let mut bytes = Buffer::zeroed(end)?;
        for Component { element, shape, data } in &list {
            let rank = u8::try_from(shape.len()).map_err(|_| Error::Argument("an array's rank is over 255".into()))?;
            let mut header = [&MARK[..], &[rank], format!("{:>4}", element.name()).as_bytes()].concat();
            header.extend(shape.iter().flat_map(|size| size.to_le_bytes()));
            bytes[data.start - header.len()..data.start].copy_from_slice(&header);
        }
        Ok(Self { bytes, list })
    }

    pub(crate) fn data(&self, component: usize) -> &[u8] {
        &self.bytes[self.list[component].data.clone()]
    }

    pub(crate) fn data_mut(&mut self, component: usize) -> &mut [u8] {
        &mut self.bytes[self.list[component].data.clone()]
    }

    pub(crate) fn into_bytes(self) -> Buffer {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_have_upstreams_form_and_cuts_are_noticed() {
        let mut components =
            Components::zeroed([(ScalarType::I16, &[2][..]), (ScalarType::Bool, &[])].into_iter()).unwrap();
        components.data_mut(0).copy_from_slice(&[1, 0, 2, 0]);
        let bytes = components.into_bytes();
        assert_eq!(&bytes[..], b"b\x02\x01 i16\x02\0\0\0\0\0\0\0\x01\0\x02\0b\x02\0bool\0");
        let whole = |len: usize| Components::parse(Buffer::copy_of(&bytes[..len]).unwrap()).is_some();
        assert_eq!((0..=bytes.len()).filter(|&len| whole(len)).collect::<Vec<_>>(), [0, 19, 27]);
    }
}
