//! Arrays of scalars from Python's buffers and lists.

use bindgen_fut_runtime::{Buffer, HostArray, ScalarType, Shape};
use pyo3::exceptions::PyMemoryError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::binding::Binding;
use crate::loan::Loans;
use crate::number::read_scalar;
use crate::refusal::{Read, wrong_type, wrong_value};

/// The items of a list or tuple as they are now, since reading one may run code that changes a list.
pub(crate) fn items_of<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyTuple>> {
    object.cast::<PyList>().map(PyListMethods::to_tuple).or_else(|_| object.cast::<PyTuple>().cloned()).ok()
}

/// The shape of nested sequences, as far as they have been read.
pub(crate) struct Dimensions {
    pub(crate) rank: usize,
    known: Shape,
}

impl Dimensions {
    pub(crate) fn new(rank: usize) -> Self {
        Self { rank, known: Shape::new() }
    }

    /// Notes the length of a sequence at this depth, which must be that of those before it.
    pub(crate) fn agree(&mut self, depth: usize, len: usize) -> Read<()> {
        match self.known.get(depth) {
            None => self.known.push(len),
            Some(&first) if first == len => {}
            Some(first) => return wrong_value(format!("it has length {len}, but the first row has length {first}")),
        }
        Ok(())
    }

    /// The dimensions below an empty sequence are zero.
    pub(crate) fn into_shape(mut self) -> Shape {
        self.known.resize(self.rank, 0);
        self.known
    }
}

/// Makes room in a vector. Rows that share their items can ask for far more than the caller has used.
pub(crate) fn reserve<T>(vector: &mut Vec<T>, more: usize) -> PyResult<()> {
    vector.try_reserve(more).map_err(|_| PyMemoryError::new_err("there is no memory for the array"))
}

/// Where an array's elements are.
pub(crate) enum Source<'a, 'py> {
    Memory(HostArray<'a>),
    Items(Bound<'py, PyTuple>),
}

impl<'a, 'py> Source<'a, 'py> {
    #[inline]
    pub(crate) fn of(
        binding: &Binding,
        loans: &'a Loans<'py>,
        element: ScalarType,
        rank: usize,
        object: &Bound<'py, PyAny>,
    ) -> Read<Self> {
        let ready = |object: &Bound<'py, PyAny>| -> PyResult<_> {
            Ok(loans
                .borrow(binding, element, rank, object)?
                .map(Self::Memory)
                .or_else(|| items_of(object).map(Self::Items)))
        };
        if let Some(source) = ready(object)? {
            return Ok(source);
        }
        let simpler = binding.simplify(intern!(object.py(), "as_array"), (object, rank, element.is_float()))?;
        let refuse = || wrong_type(format_args!("an array of type {}{element}", "[]".repeat(rank)), object);
        ready(&simpler)?.map_or_else(refuse, Ok)
    }
}

/// Reads nested lists number by number. NumPy would first give them one type, and so round a large integer that stands
/// beside a float.
pub(crate) fn read_items(
    binding: &Binding,
    element: ScalarType,
    rank: usize,
    items: &Bound<'_, PyTuple>,
) -> Read<HostArray<'static>> {
    let mut lists = Lists { binding, element, dimensions: Dimensions::new(rank), bytes: Vec::new() };
    lists.add_items(0, items)?;
    let shape = lists.dimensions.into_shape();
    let array = Buffer::copy_of(&lists.bytes).and_then(|buffer| HostArray::from_buffer(element, &shape, buffer));
    Ok(array.map_err(|error| binding.exception(items.py(), error))?)
}

struct Lists<'b> {
    binding: &'b Binding,
    element: ScalarType,
    dimensions: Dimensions,
    bytes: Vec<u8>,
}

impl Lists<'_> {
    fn add_items(&mut self, depth: usize, items: &Bound<'_, PyTuple>) -> Read<()> {
        self.dimensions.agree(depth, items.len())?;
        let add = |(at, item)| self.add(depth + 1, &item).map_err(|it| it.within(format_args!("[{at}]")));
        items.iter().enumerate().try_for_each(add)
    }

    fn add(&mut self, depth: usize, object: &Bound<'_, PyAny>) -> Read<()> {
        let (binding, element, rank) = (self.binding, self.element, self.dimensions.rank - depth);
        if rank == 0 {
            return self.append(&read_scalar(binding, element, object)?.word().to_le_bytes()[..element.size()]);
        }
        let loans = Loans::default();
        match Source::of(binding, &loans, element, rank, object)? {
            Source::Items(items) => self.add_items(depth, &items),
            Source::Memory(row) => {
                (depth..).zip(row.shape()).try_for_each(|(depth, &len)| self.dimensions.agree(depth, len))?;
                self.append(row.bytes())
            }
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Read<()> {
        reserve(&mut self.bytes, bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}
