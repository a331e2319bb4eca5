//! How a value crosses into a routine, out of a branch, or from one iteration to the next.

use super::Lowering;
use super::view::View;
use crate::backend::code::{Kind, Value};
use crate::backend::layout::Layout;
use crate::ir::{Atom, Type};

/// A scalar crosses as itself. An array is its block and then its *fields*: an address, dimensions, and any strides.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub ty: Type,
    pub is_strided: bool,
}

impl Form {
    pub fn of(atom: impl Into<Atom>, types: &[Type], layout: &Layout) -> Self {
        let atom = atom.into();
        Self { ty: atom.ty(types), is_strided: layout.is_strided(atom) }
    }

    pub fn dense(self) -> Self {
        Self { is_strided: false, ..self }
    }

    pub fn is_array(self) -> bool {
        self.ty.rank > 0
    }

    pub fn field_kinds(self) -> impl Iterator<Item = Kind> {
        let first = if self.is_array() { Kind::Address(self.ty.element) } else { Kind::Scalar(self.ty.element) };
        [first].into_iter().chain(std::iter::repeat_n(Kind::I64, self.ty.rank * (1 + usize::from(self.is_strided))))
    }

    pub fn kinds(forms: &[Self]) -> Vec<Kind> {
        forms.iter().flat_map(|it| it.is_array().then_some(Kind::Block).into_iter().chain(it.field_kinds())).collect()
    }
}

/// A value that has crossed, with a reference if it is an array.
pub(super) type Arrival = (Option<Value>, View);

impl Lowering<'_, '_> {
    pub(super) fn fields(&mut self, form: Form, view: &View) -> Vec<Value> {
        if !form.is_array() {
            return vec![view.value()];
        }
        let strides = if form.is_strided { &view.strides[..] } else { &[] };
        [&[self.address(view)], &view.dims[..], strides].concat()
    }

    pub(super) fn view_of_fields(&mut self, form: Form, fields: &[Value]) -> View {
        let (element, (dims, strides)) = (form.ty.element, fields[1..].split_at(form.ty.rank));
        match form {
            _ if !form.is_array() => View::scalar(element, fields[0]),
            Form { is_strided: true, .. } => View::strided(element, fields[0], dims.to_vec(), strides.to_vec()),
            Form { is_strided: false, .. } => self.dense(element, fields[0], dims.to_vec()),
        }
    }

    /// `blocks` has a reference for each array.
    pub(super) fn pack(
        &mut self,
        forms: &[Form],
        views: &[View],
        mut blocks: impl Iterator<Item = Value>,
    ) -> Vec<Value> {
        let mut values = Vec::new();
        for (&form, view) in forms.iter().zip(views) {
            values.extend(form.is_array().then(|| blocks.next().expect("a taken array has a reference")));
            values.extend(self.fields(form, view));
        }
        values
    }

    pub(super) fn unpack(&mut self, forms: &[Form], values: Vec<Value>) -> Vec<Arrival> {
        let mut values = values.into_iter();
        let arrival = |&form: &Form| {
            let block = if form.is_array() { values.next() } else { None };
            let fields: Vec<Value> = values.by_ref().take(form.field_kinds().count()).collect();
            (block, self.view_of_fields(form, &fields))
        };
        forms.iter().map(arrival).collect()
    }

    pub(super) fn load_cells(&mut self, cells: Value, first: usize, forms: &[Form]) -> Vec<Arrival> {
        let values = Form::kinds(forms).into_iter().zip(first..).map(|(kind, at)| self.code.load_cell(cells, at, kind));
        let values = values.collect();
        self.unpack(forms, values)
    }

    pub(super) fn store_cells(&mut self, cells: Value, first: usize, forms: &[Form], values: Vec<Value>) {
        for ((kind, value), at) in Form::kinds(forms).into_iter().zip(values).zip(first..) {
            self.code.store_cell(cells, at, kind, value);
        }
    }
}
