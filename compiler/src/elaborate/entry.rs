//! Entry points: the check of their arguments' sizes, their code, and the types that the outside sees.

use std::rc::Rc;

use super::Elaborator;
use super::formulas::Sizes;
use super::frame::FrameId;
use super::shape::Shape;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{self, ApiKind, ApiParam, ApiType, Atom};
use crate::typed::{
    self, Attribute, Definition, Name, PatternKind, ResultType, Size, Type, TypeArg, TypeParam, VarId, Written,
    is_tuple,
};

/// The bindings that we generate tell this failure from others by its first words.
pub(super) const WRONG_SIZES: &str = "entry point arguments have invalid sizes";

/// A parameter of the definition, or of the function that it gives.
struct Param<'t> {
    id: Option<VarId>,
    name: String,
    ty: &'t Type,
    is_consumed: bool,
}

fn show_attribute(Attribute { name, arguments }: &Attribute) -> String {
    match arguments {
        Some(arguments) => format!("{name}({})", arguments.iter().map(show_attribute).collect::<Vec<_>>().join(", ")),
        None => name.to_string(),
    }
}

impl Elaborator<'_> {
    fn params<'t>(&self, definition: &'t Definition) -> (Vec<Param<'t>>, &'t ResultType) {
        let param = |id: Option<VarId>, ty, is_consumed| Param {
            id,
            name: id.map_or("_", |id| &self.names.vars[id.0 as usize].0).to_owned(),
            ty,
            is_consumed,
        };
        let own = definition.function.params.iter().map(|typed::Param { pattern, consumed }| {
            param(if let PatternKind::Var(id) = pattern.kind { Some(id) } else { None }, &pattern.ty, consumed.any())
        });
        let (mut params, mut result) = (own.collect::<Vec<_>>(), &definition.function.result);
        while let Type::Function(function) = &result.ty {
            params.push(param(function.name, &function.param, function.consumed.any()));
            result = &function.result;
        }
        (params, result)
    }

    pub(super) fn entry(&mut self, entry: &typed::Entry, root: FrameId) -> Result<ir::Entry> {
        let definition = &entry.definition;
        self.code.span = definition.span;
        let (params, result) = self.params(definition);
        let shapes: Vec<Shape> = params.iter().map(|param| self.shape(param.ty, root, false)).collect();
        let layouts: Vec<(Value, Vec<ir::Type>)> = shapes.iter().map(|shape| shape.leaf_types(root)).collect();
        let types: Vec<ir::Type> = layouts.iter().flat_map(|(_, types)| types.clone()).collect();
        // Gives the arguments, in a frame that binds every parameter and size.
        let receive = |this: &mut Self, mut leaves: &[Atom]| {
            let take = |(like, types): &(Value, Vec<ir::Type>)| {
                like.with_leaves(leaves.split_off(..types.len()).unwrap_or_default())
            };
            let arguments: Vec<Value> = layouts.iter().map(take).collect();
            let frame = this.enter(&definition.function, &definition.type_params, root, &arguments);
            for (param, argument) in params.iter().zip(&arguments) {
                param.id.inspect(|&id| this.frames.bind(frame, id, argument.clone()));
                this.read_params(param.ty, argument, &definition.type_params, frame);
            }
            (arguments, frame)
        };

        let (mut validate, _) = self.function(&format!("validate {}", entry.name), &types, |this, leaves| {
            let (arguments, frame) = receive(this, leaves);
            for (param, argument) in params.iter().zip(&arguments) {
                let message =
                    format!("{WRONG_SIZES}: `{}` has an array of size {{}} where its type needs {{}}", param.name);
                let shape = this.shape(param.ty, frame, true);
                this.require_shape(argument, &shape, &message);
            }
            Ok(Value::UNIT)
        })?;
        validate.lambda.body.results.clear();
        let (function, _) = self.function(&format!("entry {}", entry.name), &types, |this, leaves| {
            let (arguments, frame) = receive(this, leaves);
            let size = |param: &TypeParam| match *param {
                TypeParam::Size(id) => TypeArg::Size(Size::Var(id)),
                TypeParam::Type(id) => TypeArg::Type(Type::Named(id, Rc::new([]))),
            };
            let callee =
                this.variable(definition.id, &definition.type_params.iter().map(size).collect::<Vec<_>>(), frame)?;
            this.apply(&callee, arguments)
        })?;

        let mut sizes = Sizes::default();
        let (of_sizes, _) = self.function("sizes", &types, |this, leaves| {
            let (_, frame) = receive(this, leaves);
            let inputs: Vec<Shape> = params.iter().map(|param| this.shape(param.ty, frame, true)).collect();
            sizes = Sizes::new(&inputs, &this.shape(&result.ty, frame, true));
            Ok(Value::UNIT)
        })?;

        let api_param = |(at, (param, shape)): (usize, (&Param<'_>, &Shape))| {
            let ty = self.api_type(shape, Some(param.ty), entry.written_params.get(at).and_then(Option::as_deref))?;
            Ok(ApiParam { name: param.name.clone(), ty, is_consumed: param.is_consumed })
        };
        let api_params = params.iter().zip(&shapes).enumerate().map(api_param).collect::<Result<_>>()?;
        let result_shape = self.shape(&result.ty, root, false);
        let fresh = match (&result_shape, &result.ty) {
            (Shape::Record(fields), _) if !fields.is_empty() && is_tuple(fields.iter().map(|(name, _)| name)) => {
                (0..fields.len()).map(|at| result.fresh.field(at).any()).collect()
            }
            _ => vec![result.fresh.any()],
        };
        Ok(ir::Entry {
            name: entry.name.to_string(),
            doc: entry.doc.clone(),
            attributes: definition.attributes.iter().map(show_attribute).collect(),
            signature: self.signature(definition, &params, result),
            shapes: sizes.formulas(&self.program, &of_sizes),
            derived: None,
            params: api_params,
            result: self.api_type(&result_shape, Some(&result.ty), entry.written_result.as_deref())?,
            fresh,
            validate: self.add_function(validate),
            function: self.add_function(function),
        })
    }

    fn signature(&self, definition: &Definition, params: &[Param<'_>], result: &ResultType) -> String {
        let bracketed = |id: &VarId| format!("[{}]", self.names.vars[id.0 as usize].0);
        let star = |is_starred: bool| if is_starred { "*" } else { "" };
        let sizes = definition
            .type_params
            .iter()
            .filter_map(|param| if let TypeParam::Size(id) = param { Some(bracketed(id)) } else { None });
        let params =
            params.iter().map(|it| format!("({}: {}{})", it.name, star(it.is_consumed), self.names.show(it.ty)));
        let exists: String = result.exists.iter().map(bracketed).collect();
        let exists = if exists.is_empty() { exists } else { format!("?{exists}.") };
        let result = format!(": {exists}{}{}", star(result.fresh == typed::Stars::All), self.names.show(&result.ty));
        sizes.chain(params).chain([result]).collect::<Vec<_>>().join(" ")
    }

    /// A type takes its name from its annotation, or else from the abstract type that it is.
    fn api_type(&self, shape: &Shape, ty: Option<&Type>, written: Option<&Written>) -> Result<ApiType> {
        let (mut name, doc) = match (written, ty) {
            (Some(Written::Named { text, doc, .. }), _) => (Some(text.clone()), doc.clone()),
            (_, Some(Type::Named(id, arguments))) if arguments.iter().all(|it| matches!(it, TypeArg::Size(_))) => {
                (Some(self.names.types[id.0 as usize].0.to_string()), String::new())
            }
            _ => (None, String::new()),
        };
        let mut written = written;
        while let Some(Written::Named { definition, .. }) = written {
            written = definition.as_deref();
        }
        fn find<'a, T>(list: &'a [(Name, T)], name: &Name) -> Option<&'a T> {
            list.iter().find(|(it, _)| it == name).map(|(_, found)| found)
        }
        let kind = match shape {
            Shape::Scalar(scalar) => ApiKind::Scalar(*scalar),
            Shape::Array(_, inner) => {
                let ty = if let Some(Type::Array(_, inner)) = ty { Some(&**inner) } else { None };
                let inner = self.api_type(
                    inner,
                    ty,
                    if let Some(Written::Array(inner)) = written { Some(inner) } else { None },
                )?;
                match inner.kind {
                    ApiKind::Array { rank, element } => ApiKind::Array { rank: rank + 1, element },
                    _ => ApiKind::Array { rank: 1, element: inner.into() },
                }
            }
            Shape::Record(fields) => {
                let field = |(name, shape): &(Name, Shape)| {
                    let ty = if let Some(Type::Record(types)) = ty { find(types, name) } else { None };
                    let written = if let Some(Written::Record(fields)) = written { find(fields, name) } else { None };
                    Ok((name.to_string(), self.api_type(shape, ty, written.map(|it| &**it))?))
                };
                ApiKind::Record(fields.iter().map(field).collect::<Result<_>>()?)
            }
            Shape::Sum(variants) => {
                let variant = |(name, shapes): &(Name, Vec<Shape>)| {
                    let types = if let Some(Type::Sum(types)) = ty { find(types, name) } else { None };
                    let written = if let Some(Written::Sum(variants)) = written { find(variants, name) } else { None };
                    let part = |(at, shape): (usize, _)| {
                        self.api_type(
                            shape,
                            types.and_then(|it| it.get(at)),
                            written.and_then(|it| Some(&**it.get(at)?)),
                        )
                    };
                    Ok((name.to_string(), shapes.iter().enumerate().map(part).collect::<Result<_>>()?))
                };
                ApiKind::Sum(variants.iter().map(variant).collect::<Result<_>>()?)
            }
            Shape::Function(_) => {
                return Err(self.error("an entry point can't take or give a function, even inside an abstract type"));
            }
        };
        let innermost = if let ApiKind::Array { element, .. } = &kind { &element.kind } else { &kind };
        let is_primitive = matches!(innermost, ApiKind::Scalar(_));
        name.take_if(|_| is_primitive);
        Ok(ApiType { name, doc: if is_primitive { String::new() } else { doc }, kind })
    }
}
