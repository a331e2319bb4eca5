//! The arrays that differ between the lanes of a vector.
//!
//! One that an iteration makes is *private*: it gets a last axis for the lanes, so that an element of all of them is
//! one load. A part that starts at another place in each lane is *shifted*, and is gathered from. Either has one shape
//! in all lanes, but for a *ragged* slice, which can only be copied into another.

use super::estimate::{Estimate, Extent};
use super::shapes::{Shape, UNEVEN};
use super::variation::{Analyser, GATHER, TYPICAL_LANES, TYPICAL_TRIPS, Variation, Verdict, is_short_row};
use crate::backend::layout::Storage;
use crate::ir::{Atom, Index, Op, Sweep, Var, cost};

/// What it costs to move one element of all lanes between their rows and a private array.
const TRANSPOSITION: f64 = 12.0;

/// What is known of an array that is bound inside the sweep.
#[derive(Clone, Debug)]
pub struct Inner {
    shape: Shape,
    is_private: bool,
    is_shifted: bool,
    is_ragged: bool,
    /// The variable that its memory was made for, and how many divergent branches are around that.
    root: Var,
    depth: usize,
}

/// A size that isn't known is left out.
fn elements_in(shape: &Shape) -> Estimate {
    shape.iter().flatten().fold(1.0.into(), |product, size| &product * size)
}

impl Analyser<'_> {
    fn inner(&self, array: Atom) -> Inner {
        let (root, rank) = (array.as_var().unwrap_or(Var(0)), array.ty(self.setting.types).rank);
        self.arrays.get(&root).filter(|_| rank > 0).cloned().unwrap_or_else(|| {
            let size = |axis| (!self.inside.contains(&root)).then(|| Extent::Axis(root, axis).into());
            Inner {
                shape: (0..rank).map(size).collect(),
                is_private: false,
                is_shifted: false,
                is_ragged: false,
                root,
                depth: 0,
            }
        })
    }

    pub(super) fn shape(&self, array: Atom) -> Shape {
        self.inner(array).shape
    }

    /// Fails if an array is ragged.
    pub(super) fn expect_even(&self, array: Atom) -> Verdict {
        if self.inner(array).is_ragged { Err(UNEVEN) } else { Ok(()) }
    }

    /// Whether its elements or its length differ between lanes.
    pub fn varies(&self, array: Atom) -> bool {
        array
            .as_var()
            .and_then(|var| self.arrays.get(&var))
            .is_some_and(|it| it.is_private || it.is_shifted || it.is_ragged)
    }

    /// Whether it is an array that the lanes bind.
    pub fn is_inner(&self, var: Var) -> bool {
        self.arrays.contains_key(&var)
    }

    pub(super) fn is_plainly_private(&self, array: Atom) -> bool {
        array.as_var().and_then(|var| self.arrays.get(&var)).is_some_and(|it| it.is_private && !it.is_shifted)
    }

    fn define(&mut self, var: Var, inner: Inner) {
        self.has_changed |= inner.is_private && self.analysis.private.insert(var) && self.analysis.common.remove(&var);
        self.arrays.insert(var, inner);
    }

    fn private(&self, root: Var, shape: Shape) -> Inner {
        Inner { shape, is_private: true, is_shifted: false, is_ragged: false, root, depth: self.divergent_branches }
    }

    /// Notes the memory of a new private array, and gives how many elements it has.
    fn reserve(&mut self, like: Atom, shape: &Shape) -> Verdict<Estimate> {
        if shape.contains(&None) {
            return Err("the size of an array in it is not known beforehand");
        }
        let elements = elements_in(shape);
        self.analysis.census.private_bytes += &elements * self.element(like).size() as f64;
        Ok(elements)
    }

    fn make(&mut self, var: Var, shape: Shape) -> Verdict<Estimate> {
        let elements = self.reserve(var.into(), &shape)?;
        if self.setting.layout.storage(var) == Storage::Usual {
            self.charge(cost::NEW_ARRAY, cost::NEW_ARRAY);
        }
        self.define(var, self.private(var, shape));
        Ok(elements)
    }

    /// Charges for copying a scalar or an array to a private one. One lane alone does so at `scalar` for each element.
    fn copy(&mut self, source: Atom, scalar: f64) {
        let Inner { shape, is_shifted, .. } = self.inner(source);
        let elements = elements_in(&shape);
        self.charge_each(&elements, scalar, if is_shifted { GATHER as f64 } else { 2.0 });
    }

    /// An operand that must have private memory of its own, for which it is copied if it has none.
    pub(super) fn take(&mut self, array: Atom) -> Verdict<Shape> {
        self.expect_even(array)?;
        let Inner { shape, is_private, depth, .. } = self.inner(array);
        if is_private && depth < self.divergent_branches {
            return Err("only some of its iterations change an array");
        }
        if !self.is_plainly_private(array) {
            self.reserve(array, &shape)?;
            self.charge(0, cost::NEW_ARRAY);
            self.copy(array, 0.0);
        }
        Ok(shape)
    }

    /// Any operation that gives one array, and has no loop.
    pub(super) fn array(&mut self, result: Var, op: &Op) -> Verdict {
        let is_virtual = matches!(self.setting.layout.storage(result), Storage::Virtual | Storage::Zeros);
        match *op {
            Op::Index { array, ref indices } => {
                let (mut inner, mut shape) = (self.inner(array), Vec::new());
                for &index in indices {
                    let (Index::At(start) | Index::Range { start, .. }) = index;
                    inner.is_shifted |= self.of(start) != Variation::Uniform;
                    if let Index::Range { count, stride, .. } = index {
                        self.size(stride)?;
                        let is_ragged =
                            self.of(count) != Variation::Uniform && self.setting.types[result.0 as usize].rank == 1;
                        inner.is_ragged |= is_ragged;
                        shape.push(if is_ragged { None } else { self.size(count)? });
                    }
                }
                inner.shape.splice(..indices.len(), shape);
                self.define(result, inner);
            }
            Op::Transpose(array) => {
                let mut inner = self.inner(array);
                inner.shape.swap(0, 1);
                self.define(result, inner);
            }
            Op::FromAccumulator(array) => self.define(result, self.inner(array)),
            Op::Iota(count) | Op::Replicate { count, .. } => {
                let value = if let Op::Replicate { value, .. } = *op { value } else { Atom::TRUE };
                let mut inner = self.inner(value);
                inner.shape.insert(0, self.size(count)?);
                if is_virtual {
                    inner.is_private |= self.of(value) != Variation::Uniform;
                    self.define(result, inner);
                } else {
                    let elements = self.make(result, inner.shape)?;
                    self.charge_each(&elements, 0.25, if inner.is_shifted { GATHER as f64 } else { 2.0 });
                }
            }
            Op::Stack(ref rows) => {
                let shape = [vec![Some((rows.len() as f64).into())], self.inner(rows[0]).shape].concat();
                if self.setting.layout.storage(result) == Storage::Table {
                    self.define(result, Inner { is_private: false, ..self.private(result, shape) });
                } else {
                    self.make(result, shape)?;
                    rows.iter().for_each(|&row| self.copy(row, 1.0));
                }
            }
            Op::Concat(first, second) => {
                let (mut shape, more) = (self.inner(first).shape, self.inner(second).shape.remove(0));
                shape[0] = shape[0].take().zip(more).map(|(these, those)| these + those);
                self.make(result, shape)?;
                [first, second].into_iter().for_each(|part| self.copy(part, 0.25));
            }
            Op::Copy(array) => {
                self.make(result, self.inner(array).shape)?;
                self.copy(array, 0.25);
            }
            Op::Reshape { array, ref shape } => {
                self.take(array)?;
                let shape = self.sizes(shape)?;
                self.define(result, self.private(result, shape));
            }
            Op::ToAccumulator(array) => {
                let shape = self.take(array)?;
                self.define(result, self.private(result, shape));
            }
            Op::Update { array, ref indices, value } => self.update(result, array, indices, value)?,
            Op::Accumulate { accumulator, ref indices, .. } => self.accumulate(result, accumulator, indices),
            _ => return Err("it has an opaque value"),
        }
        Ok(())
    }

    fn update(&mut self, result: Var, array: Atom, indices: &[Index], value: Atom) -> Verdict {
        let is_accumulator = array.ty(self.setting.types).is_accumulator;
        if is_accumulator && !self.varies(array) {
            if self.is_array(value) || self.is_divergent || !self.is_contiguous(array, indices) {
                return Err("it updates an array");
            }
            self.charge(1, 2);
            self.analysis.census.has_stores = true;
            self.define(result, self.inner(array));
            return Ok(());
        }
        // The part that is written is analysed as if it were read.
        self.array(result, &Op::Index { array, indices: indices.to_vec() })?;
        let is_scattered =
            indices.iter().any(|&(Index::At(start) | Index::Range { start, .. })| self.of(start) != Variation::Uniform);
        let is_ragged = self.inner(result.into()).is_ragged;
        let elements = if is_ragged { TYPICAL_TRIPS.into() } else { elements_in(&self.inner(value).shape) };
        self.charge_each(&elements, 0.0, if is_ragged { GATHER as f64 } else { 0.0 });
        self.charge_each(&elements, 0.0, if is_scattered { 2.0 * GATHER as f64 } else { 0.0 });
        self.copy(value, 1.0);
        let inner =
            if is_accumulator { self.inner(array) } else { self.take(array).map(|it| self.private(result, it))? };
        self.define(result, inner);
        Ok(())
    }

    /// Lanes that may share an element of an accumulator from outside add to it one after another.
    fn accumulate(&mut self, result: Var, accumulator: Atom, indices: &[Index]) {
        let is_one_place = indices.iter().filter_map(|it| it.as_at()).all(|at| self.of(at) == Variation::Uniform);
        let vector = match self.varies(accumulator) {
            true if is_one_place => 3,
            true => 3 * GATHER,
            false if is_one_place => TYPICAL_LANES,
            false if self.is_contiguous(accumulator, indices) && !self.is_divergent => 3,
            false => 2 * GATHER,
        };
        self.charge(3, vector);
        self.analysis.census.has_stores |= !self.varies(accumulator);
        self.define(result, self.inner(accumulator));
    }

    /// Defines a variable that gets the first of several arrays that may arrive.
    pub(super) fn enter(&mut self, var: Var, first: Atom) -> Verdict {
        let inner = match self.setting.types[var.0 as usize].is_accumulator {
            true => self.inner(first),
            false => self.take(first).map(|shape| self.private(var, shape))?,
        };
        self.define(var, inner);
        Ok(())
    }

    /// Another array that may arrive at a variable.
    pub(super) fn arrive(&mut self, var: Var, other: Atom) -> Verdict {
        match self.setting.types[var.0 as usize].is_accumulator {
            true if self.inner(var.into()).root == self.inner(other).root => Ok(()),
            true => Err("a branch or loop in it chooses between the arrays that it updates"),
            false => {
                self.expect_one_shape([var.into(), other]);
                self.take(other).map(drop)
            }
        }
    }

    /// Defines a new array, which gets some lanes from each of the others.
    pub(super) fn blend<const N: usize>(&mut self, var: Var, sources: [Atom; N]) -> Verdict {
        self.shapes.count_on();
        self.make(var, self.shape(sources[0]))?;
        for source in sources {
            self.expect_one_shape([var.into(), source]);
            self.copy(source, 0.0);
        }
        Ok(())
    }

    /// The outputs of a sweep inside the lanes.
    pub(super) fn outputs(&mut self, results: &[Var], sweep: &Sweep) -> Verdict {
        for ((&result, output), &row) in sweep.outputs_in(results).iter().zip(&sweep.outputs).zip(sweep.rows()) {
            if !output.is_exact {
                return Err("the shape of an array in it is not known before it is made");
            }
            let shape = self.sizes(&[&[sweep.count], &output.row_shape[..]].concat())?;
            let is_placed = self.setting.layout.storage(result) == Storage::Placed;
            if !self.is_array(row) && self.of(row) == Variation::Uniform && !is_placed {
                self.charge(cost::NEW_ARRAY, cost::NEW_ARRAY);
                self.analysis.common.insert(result);
                self.define(result, Inner { is_private: false, ..self.private(result, shape) });
                continue;
            }
            let elements = self.make(result, shape)?;
            if row.as_var().is_none_or(|row| self.setting.layout.storage(row) != Storage::Placed) {
                self.charge_each(&elements, 1.0, if self.inner(row).is_shifted { GATHER as f64 } else { 2.0 });
            }
        }
        Ok(())
    }

    /// Has a load read a private copy of the iteration's row, if loops go over that row again and again, or
    /// make an array of it, which shows that it is short enough to keep.
    pub(super) fn stage(&mut self, result: Var, array: Atom, indices: &[Index]) -> bool {
        let (ty, is_outside) =
            (array.ty(self.setting.types), array.as_var().is_some_and(|it| !self.inside.contains(&it)));
        let is_uniform = |index: &Index| index.as_at().is_some_and(|at| self.of(at) == Variation::Uniform);
        let is_own_row = self.index.is_some_and(|index| indices[0] == Index::At(index.into()))
            && indices[1..].iter().all(is_uniform);
        let is_mapped = self.maps + 1 >= ty.rank && !self.setting.layout.is_strided(array);
        let is_staged =
            is_own_row && is_outside && !ty.is_accumulator && ty.rank > 1 && (self.loops >= ty.rank || is_mapped);
        if is_staged {
            self.analysis.staged_loads.insert(result);
            self.analysis.staged.extend((!self.analysis.staged.contains(&array)).then_some(array));
        } else {
            self.analysis.staged_loads.remove(&result);
        }
        is_staged
    }

    /// Charges for copying the rows that are staged.
    pub fn stage_rows(&mut self) -> Verdict {
        for array in self.analysis.staged.clone() {
            let elements = self.reserve(array, &self.inner(array).shape.split_off(1))?;
            self.charge(0, cost::NEW_ARRAY);
            let each = if self.setting.layout.is_strided(array) { GATHER as f64 } else { TRANSPOSITION };
            self.charge_each(&elements, 0.0, each);
        }
        Ok(())
    }

    /// Charges for writing a row of the outermost sweep that is an array, one lane after another.
    pub fn write_out(&mut self, row: Atom) -> Verdict {
        let shape = self.take(row)?;
        let elements = elements_in(&shape);
        let length = elements.as_constant().filter(|&length| is_short_row(self.element(row), length as usize));
        self.charge_each(&elements, 0.0, length.map_or(TRANSPOSITION, |length| length / 2.0));
        Ok(())
    }
}
