//! Indices, slices and updates, with their bounds checks in exact integers.

use super::Machine;
use super::datum::Datum;
use super::syntax::Axis;

/// The rows that one axis takes.
pub enum Selection {
    One(usize),
    Several(Vec<usize>),
}

/// The positions in a slice of an axis, if it is valid. An empty one may lie anywhere.
fn slice(size: i128, [start, end, stride]: [Option<i128>; 3]) -> Option<Vec<usize>> {
    let stride = Some(stride.unwrap_or(1)).filter(|&it| it != 0)?;
    let (first, beyond) = if stride > 0 { (0, size) } else { (size - 1, -1) };
    let (start, end) = (start.unwrap_or(first), end.unwrap_or(beyond));
    let distance = (end - start) * stride.signum();
    if distance < 0 || distance > 0 && end < -1 {
        return None;
    }
    let count = (distance + stride.abs() - 1) / stride.abs();
    (0..count).map(|step| position(start + step * stride, size)).collect()
}

pub fn position(index: i128, size: i128) -> Option<usize> {
    (0..size).contains(&index).then_some(index as usize)
}

pub fn read(array: &Datum, selections: &[Selection]) -> Datum {
    match selections {
        [] => array.clone(),
        [Selection::One(at), rest @ ..] => read(array.array().row(*at), rest),
        [Selection::Several(places), rest @ ..] => {
            let rows = places.iter().map(|&at| read(array.array().row(at), rest)).collect();
            Datum::of_rows(rows, &read(&array.array().sample, rest))
        }
    }
}

/// Copies whatever another value shares.
pub fn write(target: &mut Datum, selections: &[Selection], new: &Datum) {
    let (Some((first, rest)), Datum::Array(array)) = (selections.split_first(), &mut *target) else {
        return *target = new.clone();
    };
    let rows = &mut std::rc::Rc::make_mut(array).rows;
    match first {
        Selection::One(at) => write(&mut rows[*at], rest, new),
        Selection::Several(places) => {
            places.iter().zip(&new.array().rows).for_each(|(&at, new)| write(&mut rows[at], rest, new));
        }
    }
}

impl Machine<'_> {
    /// A part of an array, or the array with `new` for that part. `numbers` has what is written in the brackets.
    pub(super) fn index(
        &mut self,
        array: &Datum,
        axes: &[Axis],
        numbers: &[Datum],
        new: Option<&Datum>,
    ) -> Option<Datum> {
        let (mut left, mut inner, mut is_valid) = (numbers.iter().map(Datum::whole), array, true);
        let select = |axis: &Axis| {
            let size = inner.array().rows.len() as i128;
            inner = &inner.array().sample;
            let selection = match axis {
                Axis::At => position(left.next().unwrap(), size).map(Selection::One),
                Axis::Slice(written) => {
                    slice(size, written.map(|it| it.then(|| left.next().unwrap()))).map(Selection::Several)
                }
            };
            is_valid &= selection.is_some();
            selection.unwrap_or(if *axis == Axis::At { Selection::One(0) } else { Selection::Several(Vec::new()) })
        };
        let selections: Vec<Selection> = axes.iter().map(select).collect();
        if !is_valid {
            self.fail(out_of_bounds(array, axes, numbers));
        }
        let Some(new) = new else {
            let part = read(array, &selections);
            return self.spend(if axes.iter().all(|&it| it == Axis::At) { 0 } else { part.weight() }).map(|()| part);
        };
        let mut updated = array.clone();
        if is_valid {
            write(&mut updated, &selections, new);
        }
        self.spend(new.weight() + array.array().rows.len() / 4).map(|()| updated)
    }
}

fn out_of_bounds(array: &Datum, axes: &[Axis], numbers: &[Datum]) -> String {
    // An index of any type is read as an `i64`.
    let mut numbers = numbers.iter().map(|it| (it.whole() as i64).to_string());
    let show = |axis: &Axis| match axis {
        Axis::At => numbers.next().unwrap(),
        Axis::Slice(written) => {
            let parts = written.map(|it| if it { numbers.next().unwrap() } else { String::new() });
            parts[..2 + usize::from(written[2])].join(":")
        }
    };
    let sizes: String = array.shape()[..axes.len()].iter().map(|size| format!("[{size}]")).collect();
    format!("Index [{}] out of bounds for an array of shape {sizes}", Vec::from_iter(axes.iter().map(show)).join(", "))
}
