//! Arrays of scalars in host memory.

use std::alloc::{Layout, alloc_zeroed};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::convert::convert_all;
use crate::value::{check_count, checked_count, copy_shape, element_count, index_at};
use crate::{Array, Element, Error, Result, Scalar, ScalarType, Shape};

/// Bytes that are aligned for every scalar. Running out of memory for them is an error, not an abort.
#[derive(Debug, Default)]
pub struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Result<Self> {
        Ok(Self { words: zeroed_vec(len.div_ceil(8))?, len })
    }

    /// Zeros for an array of this shape.
    pub fn for_array(element: ScalarType, shape: &[usize]) -> Result<Self> {
        Self::zeroed(element_count(shape)? * element.size())
    }

    /// A copy of `bytes`.
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &as_bytes(&self.words)[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the words cover `len` bytes, and any bytes make a valid word.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.len) }
    }
}

/// `len` zeros, from pages that the system need not touch yet.
pub(crate) fn zeroed_vec<T: Element>(len: usize) -> Result<Vec<T>> {
    let no_room = || Error::OutOfMemory(format!("there is no memory for {len} elements of type {}", T::TYPE));
    if len == 0 {
        return Ok(Vec::new());
    }
    let layout = Layout::array::<T>(len).map_err(|_| no_room())?;
    // SAFETY: the layout is not empty.
    let pointer = unsafe { alloc_zeroed(layout) };
    if pointer.is_null() {
        return Err(no_room());
    }
    // SAFETY: this is the allocation that a `Vec` of `len` elements makes, and zero is a value of every scalar.
    Ok(unsafe { Vec::from_raw_parts(pointer.cast(), len, len) })
}

fn as_bytes<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: scalars have no padding, so all their bytes are initialised.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

/// Whatever owns the bytes of a [`HostArray`].
trait Owner: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl Owner for Buffer {
    fn bytes(&self) -> &[u8] {
        self
    }
}

impl<T: Element> Owner for Vec<T> {
    fn bytes(&self) -> &[u8] {
        as_bytes(self)
    }
}

#[derive(Clone)]
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Owned(Arc<dyn Owner>),
    /// Always one whose memory the host can read.
    Viewed(Array),
}

/// A row-major array of scalars that C can safely read: aligned, as long as its shape says, with bools 0 or 1.
#[derive(Clone)]
pub struct HostArray<'a> {
    element: ScalarType,
    shape: Shape,
    bytes: Bytes<'a>,
}

impl<'a> HostArray<'a> {
    /// Borrows Rust scalars.
    pub fn from_slice<T: Element>(shape: &[usize], elements: &'a [T]) -> Result<Self> {
        check_count(shape, elements.len())?;
        Ok(Self { element: T::TYPE, shape: shape.into(), bytes: Bytes::Borrowed(as_bytes(elements)) })
    }

    /// Takes Rust scalars.
    pub fn from_vec<T: Element>(shape: &[usize], elements: Vec<T>) -> Result<Self> {
        check_count(shape, elements.len())?;
        Ok(Self { element: T::TYPE, shape: shape.into(), bytes: Bytes::Owned(Arc::new(elements)) })
    }

    /// Borrows another language's memory, or copies it if it is misaligned or holds bools other than 0 and 1.
    pub fn from_bytes(element: ScalarType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        match Self::borrowed(element, shape, bytes) {
            Some(array) => Ok(array),
            None => Self::from_buffer(element, shape, Buffer::copy_of(bytes)?),
        }
    }

    /// As [`Self::from_bytes`], where that neither copies nor fails.
    #[inline]
    pub fn borrowed(element: ScalarType, shape: &[usize], bytes: &'a [u8]) -> Option<Self> {
        let odd_bools = element == ScalarType::Bool && bytes.iter().fold(0, |seen, byte| seen | byte) > 1;
        // Sizes are powers of two, and a mask is much quicker than a division.
        let is_aligned = bytes.as_ptr().addr() & (element.size() - 1) == 0;
        let fits = checked_count(shape).is_some_and(|count| count * element.size() == bytes.len());
        (fits && is_aligned && !odd_bools).then(|| Self {
            element,
            shape: copy_shape(shape),
            bytes: Bytes::Borrowed(bytes),
        })
    }

    /// Takes a buffer that the caller has filled.
    pub fn from_buffer(element: ScalarType, shape: &[usize], mut buffer: Buffer) -> Result<Self> {
        check_length(element, shape, &buffer)?;
        if element == ScalarType::Bool {
            buffer.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(Self { element, shape: shape.into(), bytes: Bytes::Owned(Arc::new(buffer)) })
    }

    /// Views an array in place, if the host can read its memory.
    pub(crate) fn view(array: &Array) -> Option<Self> {
        array.as_bytes()?;
        Some(Self { element: array.element(), shape: array.shape().into(), bytes: Bytes::Viewed(array.clone()) })
    }

    /// The type of its elements.
    pub fn element(&self) -> ScalarType {
        self.element
    }

    /// Its dimensions.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, which stay at this address for as long as any clone lives.
    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Owned(owner) => owner.bytes(),
            Bytes::Viewed(array) => array.as_bytes().unwrap_or_default(),
        }
    }

    /// The same numbers as another type, by the rule of [`Scalar::convert`].
    pub fn convert(self, element: ScalarType) -> Result<Self> {
        if element == self.element {
            return Ok(self);
        }
        let (source, mut target) = (self.bytes(), Buffer::for_array(element, &self.shape)?);
        if let Err(at) = convert_all(self.element, source, element, &mut target) {
            let (number, index) = (Scalar::read(self.element, source, at).number(), index_at(&self.shape, at));
            return Err(Error::Argument(format!("{number} at index {index:?} is not a value of type {element}")));
        }
        Self::from_buffer(element, &self.shape, target)
    }

    /// The same array, copied if it was borrowed.
    pub fn into_owned(self) -> Result<HostArray<'static>> {
        let bytes = match self.bytes {
            Bytes::Borrowed(bytes) => {
                return HostArray::from_buffer(self.element, &self.shape, Buffer::copy_of(bytes)?);
            }
            Bytes::Owned(owner) => Bytes::Owned(owner),
            Bytes::Viewed(array) => Bytes::Viewed(array),
        };
        Ok(HostArray { element: self.element, shape: self.shape, bytes })
    }
}

fn check_length(element: ScalarType, shape: &[usize], bytes: &[u8]) -> Result<()> {
    if !bytes.len().is_multiple_of(element.size()) {
        return Err(Error::Argument(format!("{} bytes are not a whole number of {element} elements", bytes.len())));
    }
    check_count(shape, bytes.len() / element.size())
}

impl fmt::Debug for HostArray<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "HostArray({:?} {})", self.shape, self.element)
    }
}

/// An array's elements, in memory that nothing else refers to, so that a host may write to it.
#[derive(Debug)]
pub struct UniqueMemory(pub(crate) Unique);

#[derive(Debug)]
pub(crate) enum Unique {
    Copied(Buffer),
    /// Unshared, in host memory, and never again seen as an array.
    Taken(Array),
}

impl UniqueMemory {
    /// The elements. They stay at this address when `self` moves.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Unique::Copied(buffer) => buffer,
            // SAFETY: C allocated these bytes for this array alone, and we hold its only handle.
            Unique::Taken(array) => unsafe { std::slice::from_raw_parts_mut(array.data(), array.byte_len()) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_memory_is_borrowed_only_if_c_can_read_it() {
        let words = Buffer::copy_of(&[1, 0, 2, 0, 3, 0]).unwrap();
        let aligned = HostArray::from_bytes(ScalarType::I16, &[2], &words[..4]).unwrap();
        assert_eq!(aligned.bytes().as_ptr(), words.as_ptr());
        let shifted = HostArray::from_bytes(ScalarType::I16, &[2], &words[1..5]).unwrap();
        assert_eq!((shifted.bytes(), shifted.bytes().as_ptr().addr() % 2), (&words[1..5], 0));
        assert_eq!(HostArray::from_bytes(ScalarType::Bool, &[6], &words).unwrap().bytes(), [1, 0, 1, 0, 1, 0]);
        assert!(HostArray::from_bytes(ScalarType::I32, &[1], &words).is_err());
    }

    #[test]
    fn a_lossy_conversion_names_the_element() {
        let array = HostArray::from_slice(&[2, 2], &[1i64, 2, 300, 4]).unwrap();
        let error = array.convert(ScalarType::U8).unwrap_err();
        assert_eq!(error.to_string(), "300 at index [1, 0] is not a value of type u8");
    }

    #[test]
    fn an_impossible_allocation_is_an_error() {
        assert!(matches!(Buffer::zeroed(1 << 62), Err(Error::OutOfMemory(_))));
    }
}
