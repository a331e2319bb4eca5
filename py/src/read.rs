//! From Python objects to the runtime's values.

use std::borrow::Cow;

use bindgen_fut_runtime::description::{Field, Kind, Param, TypeId};
use bindgen_fut_runtime::{Arguments, Consumed, Context, ScalarType, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::array::{Dimensions, Source, items_of, read_items, reserve};
use crate::binding::Binding;
use crate::handle::{Handle, Node};
use crate::loan::Loans;
use crate::number::read_scalar;
use crate::refusal::{Read, wrong_type, wrong_value};

/// Reads the arguments of one call.
pub(crate) struct Reader<'a, 'py> {
    py: Python<'py>,
    binding: &'a Binding,
    loans: &'a Loans<'py>,
    handles: Arguments<'a>,
    /// Whether the argument being read is consumed.
    consuming: bool,
    /// Those of its tensors that are borrowed.
    cuda_devices: Vec<i32>,
}

impl<'a, 'py> Reader<'a, 'py> {
    #[inline]
    pub(crate) fn new(py: Python<'py>, binding: &'a Binding, loans: &'a Loans<'py>, context: Option<Context>) -> Self {
        let handles = Arguments::new(&binding.library, context);
        Self { py, binding, loans, handles, consuming: false, cuda_devices: Vec::new() }
    }

    #[inline]
    pub(crate) fn argument(
        &mut self,
        name: &str,
        ty: TypeId,
        consumed: bool,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<Value<'a>> {
        self.consuming = consumed;
        let value = self.value(ty, object);
        while let Some(device) = self.cuda_devices.pop() {
            self.handles.require_cuda_device(name, device);
        }
        value.map_err(|refusal| refusal.in_argument(self.py, self.binding, name))
    }

    /// Consumes the handles that were read as consumed, and gives the context.
    pub(crate) fn finish(self) -> PyResult<Context> {
        let (context, consumed) = self.finish_call(&[], &[])?;
        consumed.confirm();
        Ok(context)
    }

    /// Takes those handles for a call, unless that would refuse these values.
    #[inline]
    pub(crate) fn finish_call(self, params: &[Param], values: &[Value<'_>]) -> PyResult<(Context, Consumed)> {
        let Self { py, binding, handles, .. } = self;
        let default = || binding.default_context.get(py, &binding.library).map(Cow::into_owned);
        handles.finish_call(params, values, default).map_err(|error| binding.exception(py, error))
    }

    fn value(&mut self, ty: TypeId, object: &Bound<'py, PyAny>) -> Read<Value<'a>> {
        let (binding, library) = (self.binding, &self.binding.library);
        let described = library.ty(ty);
        if let Kind::Scalar(scalar) = described.kind {
            return read_scalar(binding, scalar, object).map(Value::Scalar);
        }
        if let Ok(handle) = object.cast::<Handle>() {
            if let Some(node) = &handle.get().node {
                let fits = node.ty == ty && std::ptr::eq(handle.get().binding.get(), binding);
                return if fits { self.node(node) } else { self.refuse(ty, object) };
            }
            let value = self.handles.handle(ty, &handle.get().shared, self.consuming);
            match value.map_err(|error| binding.exception(self.py, error))? {
                Some(value) => return Ok(value),
                // An array of other scalars is converted like anyone's array.
                None if library.scalar_array(ty).is_some() => {}
                None => return self.refuse(ty, object),
            }
        }
        match (&described.kind, library.scalar_array(ty)) {
            (_, Some((element, rank))) => self.scalars(element, rank, object),
            (Kind::Tuple(types), _) => self.tuple(ty, types, object),
            (Kind::Record(fields), _) => self.record(ty, fields, object),
            (Kind::Sum(_), _) => match self.instance(ty, object)? {
                Some((tag, payload)) => Ok(Value::Variant(tag, payload)),
                None => self.refuse(ty, object),
            },
            (Kind::Array { element, rank, columns }, _) => self.opaques(*element, *rank, columns, object),
            (Kind::Scalar(_) | Kind::Opaque(_), _) => self.refuse(ty, object),
        }
    }

    /// The fields of a node of this library.
    pub(crate) fn node(&mut self, node: &Node) -> Read<Value<'a>> {
        let (Kind::Record(fields) | Kind::Array { columns: fields, .. }) = &self.binding.library.ty(node.ty).kind
        else {
            unreachable!("a node is made only of a type with fields")
        };
        let parts = node.parts.bind(self.py).iter();
        let read = |(field, part): (&Field, _)| {
            self.value(field.ty, &part).map_err(|it| it.within(format_args!(".{}", field.name)))
        };
        fields.iter().zip(parts).map(read).collect::<Read<_>>().map(Value::Parts)
    }

    fn refuse(&self, ty: TypeId, object: &Bound<'py, PyAny>) -> Read<Value<'a>> {
        let (module, ty) = (&self.binding.library.description().name, self.binding.library.ty(ty));
        match (&ty.class, &ty.kind) {
            (Some(class), Kind::Record(_)) => wrong_type(format_args!("{module}.{class} or a dict"), object),
            (Some(class), _) => wrong_type(format_args!("{module}.{class}"), object),
            (None, _) => wrong_type(format_args!("a tuple of type {}", ty.futhark), object),
        }
    }

    fn scalars(&mut self, element: ScalarType, rank: usize, object: &Bound<'py, PyAny>) -> Read<Value<'a>> {
        if let Some(value) = self.loans.borrow_on_cuda(self.binding, element, rank, object)? {
            if let Value::Cuda(array) = &value {
                self.cuda_devices.push(array.device());
            }
            return Ok(value);
        }
        Ok(Value::Host(match Source::of(self.binding, self.loans, element, rank, object)? {
            Source::Memory(array) => array,
            Source::Items(items) => read_items(self.binding, element, rank, &items)?,
        }))
    }

    fn tuple(&mut self, ty: TypeId, types: &[TypeId], object: &Bound<'py, PyAny>) -> Read<Value<'a>> {
        let Some(items) = items_of(object) else { return self.refuse(ty, object) };
        if items.len() != types.len() {
            return wrong_value(format!("expected a tuple of length {}, not {}", types.len(), items.len()));
        }
        let read = |(at, item)| self.value(types[at], &item).map_err(|it| it.within(format_args!("[{at}]")));
        items.iter().enumerate().map(read).collect::<Read<_>>().map(Value::Parts)
    }

    fn record(&mut self, ty: TypeId, fields: &[Field], object: &Bound<'py, PyAny>) -> Read<Value<'a>> {
        if let Ok(dict) = object.cast_exact() {
            return self.fields(fields, dict);
        }
        if let Some((_, parts)) = self.instance(ty, object)? {
            return Ok(Value::Parts(parts));
        }
        match self.binding.simplify(intern!(self.py, "as_fields"), (object,))?.cast() {
            Ok(dict) => self.fields(fields, dict),
            Err(_) => self.refuse(ty, object),
        }
    }

    /// The variant and parts of a plain record or sum, if the object has one of the type's classes.
    fn instance(&mut self, ty: TypeId, object: &Bound<'py, PyAny>) -> Read<Option<(usize, Vec<Value<'a>>)>> {
        let (py, binding) = (self.py, self.binding);
        for (tag, form) in binding.forms[ty].iter().enumerate() {
            if object.is_instance(form.class.bind(py))? {
                let parts = part_types(&binding.library.ty(ty).kind, tag).into_iter().zip(&form.attributes);
                let read = |(ty, name): (_, &Py<PyString>)| {
                    self.value(ty, &object.getattr(name)?).map_err(|it| it.within(format_args!(".{name}")))
                };
                return Ok(Some((tag, parts.map(read).collect::<Read<_>>()?)));
            }
        }
        Ok(None)
    }

    /// A record's fields or an array's columns, by their names in Python or else in Futhark.
    fn fields(&mut self, fields: &[Field], dict: &Bound<'py, PyDict>) -> Read<Value<'a>> {
        let refuse = |fault: String| {
            let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
            Err(PyTypeError::new_err(format!("{fault}; the fields are {}", names.join(", "))).into())
        };
        let mut given = vec![None; fields.len()];
        for (key, value) in dict {
            let name = key.extract::<&str>().ok();
            let at = fields.iter().position(|field| Some(field.name.as_str()) == name);
            let Some(at) = at.or_else(|| fields.iter().position(|field| Some(field.futhark.as_str()) == name)) else {
                return refuse(format!("there is no field {}", key.repr()?));
            };
            if given[at].replace(value).is_some() {
                return refuse(format!("the field '{}' is given twice", fields[at].name));
            }
        }
        let read = |(field, value): (&Field, Option<_>)| match value {
            Some(value) => self.value(field.ty, &value).map_err(|it| it.within(format_args!(".{}", field.name))),
            None => refuse(format!("the field '{}' is missing", field.name)),
        };
        fields.iter().zip(given).map(read).collect::<Read<_>>().map(Value::Parts)
    }

    /// An array of anything but scalars, from columns or from rows.
    fn opaques(
        &mut self,
        element: TypeId,
        rank: usize,
        columns: &[Field],
        object: &Bound<'py, PyAny>,
    ) -> Read<Value<'a>> {
        if !columns.is_empty() {
            let table = self.binding.simplify(intern!(self.py, "as_columns"), (object,))?;
            if let Ok(table) = table.cast() {
                return self.fields(columns, table);
            }
        }
        let (mut dimensions, mut rows) = (Dimensions::new(rank), Vec::new());
        self.rows(element, 0, object, &mut dimensions, &mut rows)?;
        Ok(Value::Rows(dimensions.into_shape(), rows))
    }

    fn rows(
        &mut self,
        element: TypeId,
        depth: usize,
        object: &Bound<'py, PyAny>,
        dimensions: &mut Dimensions,
        rows: &mut Vec<Value<'a>>,
    ) -> Read<()> {
        if depth == dimensions.rank {
            reserve(rows, 1)?;
            rows.push(self.value(element, object)?);
            return Ok(());
        }
        let items = self.binding.simplify(intern!(self.py, "as_rows"), (object,))?;
        let Ok(items) = items.cast::<PyTuple>() else {
            let (brackets, name) = ("[]".repeat(dimensions.rank - depth), &self.binding.library.ty(element).futhark);
            return wrong_type(format_args!("an array of type {brackets}{name}"), object);
        };
        dimensions.agree(depth, items.len())?;
        items.iter().enumerate().try_for_each(|(at, item)| {
            self.rows(element, depth + 1, &item, dimensions, rows).map_err(|it| it.within(format_args!("[{at}]")))
        })
    }
}

/// The types of a sum's payload in this variant, or else of the type's fields, items or columns.
pub(crate) fn part_types(kind: &Kind, tag: usize) -> Vec<TypeId> {
    match kind {
        Kind::Sum(variants) => variants.get(tag).map(|variant| variant.payload.clone()).unwrap_or_default(),
        other => other.parts(),
    }
}
