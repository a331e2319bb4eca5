//! Resolving a manifest's types to their structures and their C functions.

use std::collections::HashMap;

use bindgen_fut_manifest::{self as manifest, ArrayType, Checked, Fault, OpaqueType};
use bindgen_fut_runtime::ScalarType;
use bindgen_fut_runtime::description::{
    ArrayOps, CType, CTypeId, ElementOps, Field, FunctionId, Kind, Ops, Passing, RecordOps, Structure, Type, TypeId,
    Variant, VariantOps,
};

use super::{CFunction, CParam, Owner, Returns, text};
use crate::Backend;
use crate::c::CLibrary;
use crate::naming::{Convention, name_classes};

/// The model while it is being built. C types are numbered in the manifest's `type_order`.
pub(super) struct Resolver<'m> {
    pub(super) manifest: &'m Checked,
    pub(super) convention: &'static Convention,
    backend: Backend,
    c: Option<&'m CLibrary>,
    pub(super) types: Vec<Type>,
    pub(super) c_types: Vec<CType>,
    pub(super) functions: Vec<CFunction<'m>>,
    structures: HashMap<Kind, TypeId>,
    keys: HashMap<&'m str, (CTypeId, CParam<'m>)>,
    /// The entry or type being resolved.
    pub(super) owner: Owner<'m>,
    faults: Vec<Fault>,
}

/// A reference to a type, resolved.
pub(super) struct Used<'m> {
    pub(super) ty: TypeId,
    pub(super) passing: Passing,
    pub(super) param: CParam<'m>,
}

/// The keys that both kinds of opaque array have.
struct Elements<'m> {
    elemtype: &'m str,
    rank: u8,
    index: &'m str,
    shape: &'m str,
    new: Option<&'m str>,
    set: Option<&'m str>,
}

macro_rules! elements_of {
    ($array:expr) => {{
        let (new, set) = ($array.new.as_deref(), $array.set.as_deref());
        Elements { elemtype: &$array.elemtype, rank: $array.rank, index: &$array.index, shape: &$array.shape, new, set }
    }};
}

impl<'m> Resolver<'m> {
    pub(super) fn resolve(
        manifest: &'m Checked,
        backend: Backend,
        c: Option<&'m CLibrary>,
        convention: &'static Convention,
    ) -> Result<Self, Vec<Fault>> {
        let mut resolver = Self {
            manifest,
            convention,
            backend,
            c,
            types: Vec::new(),
            c_types: Vec::new(),
            functions: Vec::new(),
            structures: HashMap::with_capacity(manifest.types.len()),
            keys: HashMap::with_capacity(manifest.types.len()),
            owner: Owner::Type(""),
            faults: Vec::new(),
        };
        for scalar in ScalarType::ALL {
            resolver.intern(Kind::Scalar(scalar));
        }
        manifest.type_order().iter().for_each(|key| resolver.add_type(key));
        if !resolver.faults.is_empty() {
            return Err(resolver.faults);
        }
        let mut keys = vec![Vec::new(); resolver.types.len()];
        manifest.types.keys().for_each(|key| keys[resolver.used(key).ty].push(key.as_str()));
        name_classes(&mut resolver.types, &keys, &mut convention.scope(convention.classes));
        for ty in 0..resolver.types.len() {
            let spelled = resolver.spell(ty);
            resolver.types[ty].futhark = text::line(&spelled);
        }
        Ok(resolver)
    }

    /// How Futhark writes a type: by its name, if that is what its class has, and else by its parts.
    pub(super) fn spell(&self, ty: TypeId) -> String {
        let (Type { futhark, kind, .. }, of) = (&self.types[ty], |ty: TypeId| &self.types[ty].futhark);
        let tight = |ty: TypeId| match self.types[ty].kind {
            Kind::Record(_) | Kind::Sum(_) if of(ty).contains(' ') && !of(ty).starts_with('{') => {
                format!("({})", of(ty))
            }
            _ => of(ty).clone(),
        };
        let list = |items: Vec<String>, separator| items.join(separator);
        match kind {
            _ if !futhark.is_empty() => futhark.clone(),
            Kind::Scalar(scalar) => scalar.name().to_owned(),
            Kind::Tuple(items) => format!("({})", list(items.iter().map(|&item| of(item).clone()).collect(), ", ")),
            Kind::Record(fields) => {
                format!(
                    "{{{}}}",
                    list(fields.iter().map(|it| format!("{}: {}", it.futhark, of(it.ty))).collect(), ", ")
                )
            }
            Kind::Sum(variants) => {
                let variant = |it: &Variant| {
                    it.payload.iter().fold(format!("#{}", it.futhark), |text, &ty| text + " " + &tight(ty))
                };
                list(variants.iter().map(variant).collect(), " | ")
            }
            Kind::Array { element, rank, .. } => "[]".repeat(*rank) + &tight(*element),
            Kind::Opaque(key) => key.clone(),
        }
    }

    /// The one type of this structure.
    pub(super) fn intern(&mut self, kind: Kind) -> TypeId {
        if let Some(&ty) = self.structures.get(&kind) {
            return ty;
        }
        let parts = match &kind {
            Kind::Sum(variants) => variants.iter().flat_map(|variant| variant.payload.clone()).collect(),
            Kind::Array { element, .. } => vec![*element],
            other => other.parts(),
        };
        let plain = !matches!(kind, Kind::Array { .. } | Kind::Opaque(_)) && self.all_plain(parts.iter().copied());
        let foreign = matches!(kind, Kind::Opaque(_)) || parts.iter().any(|&part| self.types[part].foreign);
        self.structures.insert(kind.clone(), self.types.len());
        let (futhark, doc, aliases) = Default::default();
        self.types.push(Type { futhark, class: None, aliases, doc, plain, foreign, kind, c_type: None });
        self.types.len() - 1
    }

    fn all_plain(&self, mut types: impl Iterator<Item = TypeId>) -> bool {
        types.all(|ty| self.types[ty].plain)
    }

    /// Looks up a scalar, or a key that has already been added.
    pub(super) fn used(&self, name: &str) -> Used<'m> {
        if let Some(scalar) = ScalarType::from_name(name) {
            return Used { ty: scalar as TypeId, passing: Passing::Scalar(scalar), param: CParam::scalar(scalar) };
        }
        let (c_type, param) = self.keys[name];
        Used { ty: self.c_types[c_type].ty, passing: Passing::Object(c_type), param }
    }

    pub(super) fn function(
        &mut self,
        name: &'m str,
        returns: Returns<'m>,
        params: impl Into<Box<[CParam<'m>]>>,
    ) -> FunctionId {
        self.functions.push(CFunction { name, owner: self.owner, returns, params: params.into() });
        self.functions.len() - 1
    }

    fn add_type(&mut self, key: &'m str) {
        self.owner = Owner::Type(key);
        let definition = &self.manifest.types[key];
        let this = CParam::pointer(definition.ctype());
        let (free, (kind, ops), doc) = match definition {
            manifest::Type::Array(array) => (&array.ops.free, self.array(array, this), String::new()),
            manifest::Type::Opaque(opaque) => {
                (&opaque.ops.free, self.opaque(key, opaque, this), text::doc(&opaque.doc))
            }
        };
        let (free, id) = (self.function(free, Returns::Status, [this]), self.intern(kind));
        let ty = &mut self.types[id];
        ty.c_type.get_or_insert(self.c_types.len());
        if ty.doc.is_empty() {
            ty.doc = doc;
        }
        self.keys.insert(key, (self.c_types.len(), this));
        self.c_types.push(CType { ty: id, free, counts: None, mend: None, ops });
    }

    fn array(&mut self, ArrayType { elemtype, rank, ops, .. }: &'m ArrayType, this: CParam<'m>) -> (Kind, Ops) {
        let element = ScalarType::from_name(elemtype).expect("the schema allows only scalars");
        let (scalar, rank, on_host) = (CParam::scalar(element), usize::from(*rank), !self.backend.is_gpu());
        let made = || Returns::Object(this);
        let ops = ArrayOps {
            element,
            rank,
            new: self.function(&ops.new, made(), CParam::with_indices([scalar.address()], rank)),
            shape: self.shape_function(&ops.shape, this),
            values: self.function(&ops.values, Returns::Status, [this, scalar.address()]),
            index: ops.index.as_ref().map(|name| self.index_function(name, this, scalar, rank)),
            new_raw: (ops.new_raw.as_ref().filter(|_| on_host))
                .map(|name| self.function(name, made(), CParam::with_indices([CParam::RAW_MEMORY], rank))),
            new_on_cuda: (ops.new_raw.as_ref().filter(|_| self.backend == Backend::Cuda))
                .map(|name| self.function(name, made(), CParam::with_indices([CParam::CUDA_ADDRESS], rank))),
            values_raw: (ops.values_raw.as_ref().filter(|_| on_host))
                .map(|name| self.function(name, Returns::Value(CParam::RAW_MEMORY), [this])),
        };
        (Kind::Array { element: element as TypeId, rank, columns: Vec::new() }, Ops::Array(ops))
    }

    fn shape_function(&mut self, name: &'m str, this: CParam<'m>) -> FunctionId {
        self.function(name, Returns::Value(CParam::scalar(ScalarType::I64).address()), [this])
    }

    fn index_function(&mut self, name: &'m str, this: CParam<'m>, element: CParam<'m>, rank: usize) -> FunctionId {
        self.function(name, Returns::Status, CParam::with_indices([element.output(), this], rank))
    }

    fn opaque(&mut self, key: &str, opaque: &'m OpaqueType, this: CParam<'m>) -> (Kind, Ops) {
        let (kind, structure) = if let Some(record) = &opaque.record {
            (self.record_kind(&record.fields), Structure::Record(self.record_ops(&record.new, &record.fields, this)))
        } else if let Some(sum) = &opaque.sum {
            self.sum(sum, this)
        } else if let Some(array) = &opaque.record_array {
            self.opaque_array(&elements_of!(array), Some((&array.zip, &array.fields)), this)
        } else if let Some(array) = &opaque.opaque_array {
            self.opaque_array(&elements_of!(array), None, this)
        } else if self.is_bare_unit(key) {
            (Kind::Tuple(Vec::new()), Structure::BareUnit)
        } else {
            (Kind::Opaque(key.to_owned()), Structure::Unknown)
        };
        let params = [this, CParam::pointer("void **"), CParam::pointer("size_t *")];
        let store = self.function(&opaque.ops.store, Returns::Stored, params);
        let restore = self.function(&opaque.ops.restore, Returns::Object(this), [CParam::pointer("void *")]);
        (kind, Ops::Opaque { store, restore, structure })
    }

    /// Until 0.25.35 unit has no structure in the manifest, so an alias of it looks like any unknown opaque.
    fn is_bare_unit(&self, key: &str) -> bool {
        let version = self.manifest.compiler_version();
        let since =
            |first| version.is_some_and(|it| it.number >= first && !(it.prerelease && it.number.1 == first.1 + 1));
        let tag = self.manifest.types[key].struct_tag().unwrap_or_default();
        matches!(key, "()" | "{}")
            || match self.c.and_then(|c| c.members(tag)) {
                // Once records are listed, only unit is an unlisted struct of one bool.
                Some(members) => members == ["bool v0"] && (since((0, 21, 13)) || self.lists_records()),
                // From 0.25.19 every other type is listed.
                None => since((0, 25, 19)),
            }
    }

    fn lists_records(&self) -> bool {
        self.manifest.types.values().any(|ty| matches!(ty, manifest::Type::Opaque(opaque) if opaque.record.is_some()))
    }

    fn fields(&self, fields: &[manifest::Field], reserved: &'static [&'static str]) -> Vec<Field> {
        let names = self.convention.scope(reserved).spell_all(self.convention.case, fields.iter().map(|it| &*it.name));
        let field =
            |(it, name): (&manifest::Field, _)| Field { name, futhark: text::line(&it.name), ty: self.used(&it.ty).ty };
        fields.iter().zip(names).map(field).collect()
    }

    fn record_kind(&self, fields: &[manifest::Field]) -> Kind {
        let types = fields.iter().map(|field| self.used(&field.ty).ty);
        if fields.len() != 1 && fields.iter().enumerate().all(|(at, field)| field.name == at.to_string()) {
            return Kind::Tuple(types.collect());
        }
        let Convention { plain_fields, handle_fields, .. } = self.convention;
        Kind::Record(self.fields(fields, if self.all_plain(types) { plain_fields } else { handle_fields }))
    }

    fn record_ops(&mut self, new: &'m str, fields: &'m [manifest::Field], this: CParam<'m>) -> RecordOps {
        let used: Vec<Used> = fields.iter().map(|field| self.used(&field.ty)).collect();
        let params: Vec<CParam> = [this.output()].into_iter().chain(used.iter().map(|it| it.param)).collect();
        let new = self.function(new, Returns::Status, params);
        let project = |(field, used): (&'m manifest::Field, Used<'m>)| {
            (self.function(&field.project, Returns::Status, [used.param.output(), this]), used.passing)
        };
        RecordOps { new, fields: fields.iter().zip(used).map(project).collect() }
    }

    fn sum(&mut self, sum: &'m manifest::Sum, this: CParam<'m>) -> (Kind, Structure) {
        let futhark_names = sum.variants.iter().map(|variant| variant.name.as_str());
        let names = match self.convention.variant_case {
            Some(case) => self.convention.scope(self.convention.variants).spell_all(case, futhark_names),
            None => futhark_names.map(text::line).collect(),
        };
        let variant = self.function(&sum.variant, Returns::Value(CParam::INT), [this]);
        let resolve = |(it, name): (&'m manifest::Variant, String)| {
            let used: Vec<Used> = it.payload.iter().map(|ty| self.used(ty)).collect();
            let taken: Vec<_> = [this.output()].into_iter().chain(used.iter().map(|it| it.param)).collect();
            let given: Vec<_> = used.iter().map(|it| it.param.output()).chain([this]).collect();
            let ops = VariantOps {
                construct: self.function(&it.construct, Returns::Status, taken),
                destruct: self.function(&it.destruct, Returns::Status, given),
                payload: used.iter().map(|it| it.passing).collect(),
            };
            (Variant { name, futhark: text::line(&it.name), payload: used.iter().map(|it| it.ty).collect() }, ops)
        };
        let (kinds, variants) = sum.variants.iter().zip(names).map(resolve).unzip();
        (Kind::Sum(kinds), Structure::Sum { variant, variants })
    }

    fn opaque_array(
        &mut self,
        array: &Elements<'m>,
        columns: Option<(&'m str, &'m [manifest::Field])>,
        this: CParam<'m>,
    ) -> (Kind, Structure) {
        let (Used { ty: element, param, .. }, rank) = (self.used(array.elemtype), usize::from(array.rank));
        let mut indexed =
            |name, first, second| self.function(name, Returns::Status, CParam::with_indices([first, second], rank));
        let new = array.new.map(|name| indexed(name, this.output(), param.address()));
        let set = array.set.map(|name| indexed(name, this, param));
        let (shape, index) =
            (self.shape_function(array.shape, this), self.index_function(array.index, this, param, rank));
        let elements = ElementOps { element: self.keys[array.elemtype].0, rank, shape, index, new, set };
        let fields = columns.map_or_else(Vec::new, |(_, fields)| self.fields(fields, self.convention.columns));
        self.check_columns(element, rank, &fields, if columns.is_some() { "record_array" } else { "opaque_array" });
        let columns = columns.filter(|_| !fields.is_empty()).map(|(zip, fields)| self.record_ops(zip, fields, this));
        (Kind::Array { element, rank, columns: fields }, Structure::Array { elements, columns })
    }

    /// Each column must be its field, with the array's dimensions in front.
    fn check_columns(&mut self, element: TypeId, rank: usize, columns: &[Field], key: &str) {
        let (path, kind) = (self.owner.path().key(key), &self.types[element].kind);
        let names: Vec<String> = match kind {
            Kind::Record(fields) => fields.iter().map(|field| field.futhark.clone()).collect(),
            other => (0..other.parts().len()).map(|at| at.to_string()).collect(),
        };
        if !names.iter().eq(columns.iter().map(|column| &column.futhark)) {
            let message =
                format!("the array must be a `record_array` whose fields are those of its elements: {names:?}");
            return self.faults.push(path.fault(message));
        }
        let as_array = |ty: TypeId| match self.types[ty].kind {
            Kind::Array { element, rank, .. } => (element, rank),
            _ => (ty, 0),
        };
        for (at, (field, column)) in kind.parts().into_iter().zip(columns).enumerate() {
            let (inner, inner_rank) = as_array(field);
            if as_array(column.ty) != (inner, rank + inner_rank) {
                let message =
                    format!("the column must hold the elements' field, and so have rank {}", rank + inner_rank);
                self.faults.push(path.key("fields").index(at).key("type").fault(message));
            }
        }
    }
}
