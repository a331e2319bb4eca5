//! The model, as the items of a Rust module.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use bindgen_fut_runtime::ScalarType;
use bindgen_fut_runtime::description::{Entry, Field, FunctionId, Kind, Type, TypeId, Variant};

use super::{CONVENTION, docs};
use crate::model::Model;
use crate::naming::Scope;
use crate::{Error, Result};

/// The longest tuple that the runtime's traits cover.
const MAX_TUPLE: usize = 32;
/// The longest tuple that the standard library's traits cover.
const MAX_STD_TUPLE: usize = 12;

#[derive(Template)]
#[template(path = "rust/bindings.rs")]
struct Bindings<'m> {
    symbol: String,
    backend: &'static str,
    registered: &'m [String],
    entries: Vec<Function<'m>>,
    classes: Vec<Class<'m>>,
    carriers: Vec<Carrier<'m>>,
}

struct Function<'m> {
    name: &'m str,
    docs: Vec<String>,
    params: Vec<Member<'m>>,
    result: String,
    tuning_params: &'m [String],
    scalar_call: Option<ScalarCall>,
}

/// How to call an entry that takes and gives only scalars.
struct ScalarCall {
    function: FunctionId,
    slots: Vec<String>,
}

impl ScalarCall {
    fn of(entry: &Entry) -> Option<Self> {
        let arguments = entry.params.iter().map(|param| format!("typed::slot({})", param.name));
        let slots = entry.outputs.iter().map(|_| "0".to_owned()).chain(arguments);
        entry.is_scalar().then(|| Self { function: entry.function, slots: slots.collect() })
    }
}

/// A parameter, field or column.
struct Member<'m> {
    name: &'m str,
    futhark: &'m str,
    /// The type that it is.
    ty: String,
    /// The type of a parameter that takes it.
    input: String,
    /// The expression for its argument.
    source: String,
    plain: bool,
}

struct Class<'m> {
    id: TypeId,
    name: &'m str,
    aliases: &'m [String],
    docs: Vec<String>,
    derives: String,
    /// The condition, for `cfg_attr`, on which it has serde's traits.
    serde: Option<&'static str>,
    body: Body<'m>,
}

enum Body<'m> {
    Struct { fields: Vec<Member<'m>> },
    Enum(Enum<'m>),
    Record(Fields<'m>),
    Sum(Enum<'m>),
    Array { element: String, rank: usize, columns: Fields<'m> },
    Opaque,
}

struct Fields<'m> {
    members: Vec<Member<'m>>,
    /// The constructor's name for the context, which no member has.
    context: String,
    /// The struct in which they are given, unless they are a tuple's items or there is only one.
    carrier: Option<String>,
}

impl Fields<'_> {
    /// The parameters that take them. `bound` is added to each type that is a trait.
    fn params(&self, bound: &str) -> String {
        let input = |it: &Member<'_>| format!("{}{}", it.input, if it.plain { "" } else { bound });
        let list = |item: &dyn Fn(&Member<'_>) -> String| Vec::from_iter(self.members.iter().map(item)).join(", ");
        match &self.carrier {
            Some(carrier) => format!("fields: futhark::{carrier}<{}>", list(&input)),
            None => list(&|it| format!("{}: {}", it.name, input(it))),
        }
    }
}

/// A struct that gives a record's fields, or the columns of an array of those records, by name. Futhark sorts fields, so
/// their positions are not those that the program shows.
struct Carrier<'m> {
    name: String,
    aliases: Vec<String>,
    record: &'m str,
    fields: &'m [Field],
}

/// By the type of the record. Those that are never built from parts have none.
fn carriers<'m>(model: &'m Model<'_>) -> BTreeMap<TypeId, Carrier<'m>> {
    let (types, mut scope) = (&model.description.types, CONVENTION.scope(&[]));
    let elements = types.iter().filter_map(|ty| match &ty.kind {
        Kind::Array { element, columns, .. } if !columns.is_empty() => Some(*element),
        _ => None,
    });
    let elements = BTreeSet::from_iter(elements);
    let mut name_for = |class: &str| scope.claim(format!("{}Fields", class.trim_end_matches('_')));
    let carrier = |(id, record)| match model.ty(id) {
        Type { kind: Kind::Record(fields), plain, aliases, .. }
            if fields.len() > 1 && (!plain || elements.contains(&id)) =>
        {
            let (name, aliases) = (name_for(record), aliases.iter().map(|alias| name_for(alias)).collect());
            Some((id, Carrier { name, aliases, record, fields }))
        }
        _ => None,
    };
    model.classes().into_iter().filter_map(carrier).collect()
}

struct Enum<'m> {
    name: String,
    variants: Vec<Case<'m>>,
}

struct Case<'m> {
    name: &'m str,
    futhark: &'m str,
    payload: Vec<String>,
}

impl Enum<'_> {
    fn has_payload(&self) -> bool {
        self.variants.iter().any(|variant| !variant.payload.is_empty())
    }
}

impl Case<'_> {
    fn list(&self, item: impl Fn(usize) -> String) -> String {
        (0..self.payload.len()).map(item).collect::<Vec<_>>().join(", ")
    }

    fn in_parentheses(&self, item: impl Fn(usize) -> String) -> String {
        if self.payload.is_empty() { String::new() } else { format!("({})", self.list(item)) }
    }

    fn pattern(&self) -> String {
        self.in_parentheses(|at| format!("v{at}"))
    }

    fn values(&self) -> String {
        self.list(|at| format!("typed::value(v{at})"))
    }

    fn reads(&self) -> String {
        self.in_parentheses(|_| "parts.read()?".to_owned())
    }
}

/// What the standard library can derive for a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Derivable {
    Nothing,
    PartialEq,
    Eq,
}

struct Builder<'m> {
    model: &'m Model<'m>,
    classes: Scope,
    carriers: BTreeMap<TypeId, Carrier<'m>>,
    serde: Serde,
    /// By type.
    derivable: Vec<Derivable>,
}

/// When plain types have serde's traits.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Serde {
    Never,
    Always,
    /// With the crate's feature `serde`.
    AsFeature,
}

pub(super) fn template<'m>(model: &'m Model<'_>, serde: Serde) -> Result<impl Template + 'm> {
    let description = &model.description;
    if let Some(long) = description.types.iter().find(|ty| matches!(&ty.kind, Kind::Tuple(it) if it.len() > MAX_TUPLE))
    {
        let name = &long.futhark;
        return Err(Error::new(format!("Rust bindings take tuples of up to {MAX_TUPLE} items; make {name} a record")));
    }
    let mut builder =
        Builder { model, classes: model.class_scope(), carriers: carriers(model), serde, derivable: Vec::new() };
    for ty in &description.types {
        builder.derivable.push(if ty.plain || ty.class.is_none() {
            builder.derivable(&ty.kind)
        } else {
            Derivable::Eq
        });
    }
    Ok(Bindings {
        symbol: model.api_symbol(),
        backend: description.backend.name(),
        registered: &description.registered,
        entries: description.entries.iter().map(|entry| builder.function(entry)).collect(),
        classes: model.classes().into_iter().map(|(id, name)| builder.class(id, name)).collect(),
        carriers: builder.carriers.into_values().collect(),
    })
}

impl<'m> Builder<'m> {
    fn derivable(&self, kind: &Kind) -> Derivable {
        let parts = match kind {
            Kind::Scalar(scalar) if scalar.is_float() => return Derivable::PartialEq,
            Kind::Tuple(items) if items.len() > MAX_STD_TUPLE => return Derivable::Nothing,
            Kind::Sum(variants) => variants.iter().flat_map(|variant| variant.payload.clone()).collect(),
            other => other.parts(),
        };
        parts.into_iter().map(|part| self.derivable[part]).min().unwrap_or(Derivable::Eq)
    }

    fn spell(&self, ty: TypeId) -> String {
        let ty = self.model.ty(ty);
        match (&ty.class, &ty.kind) {
            (Some(class), _) => class.clone(),
            (_, Kind::Scalar(ScalarType::F16)) => "futhark::f16".to_owned(),
            (_, Kind::Scalar(scalar)) => scalar.name().to_owned(),
            (_, Kind::Array { element, rank, .. }) => format!("Array<{}, {rank}>", self.spell(*element)),
            (_, tuple) => {
                format!("({})", tuple.parts().iter().map(|&it| self.spell(it)).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn member(&self, name: &'m str, futhark: &'m str, id: TypeId, consumed: bool) -> Member<'m> {
        let (ty, plain) = (self.spell(id), self.model.ty(id).plain);
        let input = match (plain, consumed) {
            (true, _) => ty.clone(),
            (false, false) => format!("impl futhark::Arg<{ty}>"),
            (false, true) => format!("impl futhark::Consumable<{ty}>"),
        };
        Member { name, futhark, ty, input, source: name.to_owned(), plain }
    }

    fn function(&self, entry: &'m Entry) -> Function<'m> {
        let summary = if entry.doc.is_empty() { "Calls a Futhark entry." } else { "" };
        Function {
            name: &entry.name,
            docs: docs::lines(&entry.doc, summary, &entry.signature),
            params: entry.params.iter().map(|it| self.member(&it.name, &it.name, it.ty, it.consumed)).collect(),
            result: self.spell(entry.result),
            tuning_params: &entry.tuning_params,
            scalar_call: ScalarCall::of(entry),
        }
    }

    /// The fields of `record`, or the columns of an array of those.
    fn fields(&self, record: TypeId, fields: &'m [Field]) -> Fields<'m> {
        let mut scope = CONVENTION.scope(&[]);
        scope.assign(fields.iter().map(|field| ("", field.name.clone())).collect());
        let mut members: Vec<_> = fields.iter().map(|it| self.member(&it.name, &it.futhark, it.ty, false)).collect();
        let carrier = self.carriers.get(&record);
        // A column and its field may be escaped differently, but they are in the same order.
        for (member, field) in members.iter_mut().zip(carrier.map_or(&[][..], |it| it.fields)) {
            member.source = format!("fields.{}", field.name);
        }
        Fields { members, context: scope.claim("ctx".to_owned()), carrier: carrier.map(|it| it.name.clone()) }
    }

    fn variants(&self, name: String, variants: &'m [Variant]) -> Enum<'m> {
        let payload = |variant: &Variant| variant.payload.iter().map(|&ty| self.spell(ty)).collect();
        let variants = variants.iter().map(|it| Case { name: &it.name, futhark: &it.futhark, payload: payload(it) });
        Enum { name, variants: variants.collect() }
    }

    fn class(&mut self, id: TypeId, name: &'m str) -> Class<'m> {
        let ty = self.model.ty(id);
        let (summary, body) = match &ty.kind {
            Kind::Record(fields) if ty.plain => ("A record.", Body::Struct { fields: self.fields(id, fields).members }),
            Kind::Record(fields) => ("A handle to a record.", Body::Record(self.fields(id, fields))),
            Kind::Sum(variants) if ty.plain => ("A sum.", Body::Enum(self.variants(name.to_owned(), variants))),
            Kind::Sum(variants) => {
                let name = self.classes.claim(format!("{}Variant", name.trim_end_matches('_')));
                ("A handle to a sum.", Body::Sum(self.variants(name, variants)))
            }
            Kind::Array { element, rank, columns } => {
                let (element, columns) = (self.spell(*element), self.fields(*element, columns));
                ("A handle to an array.", Body::Array { element, rank: *rank, columns })
            }
            _ => ("A handle to a value whose structure the library doesn't describe.", Body::Opaque),
        };
        let derives = match (ty.plain, self.derivable(&ty.kind)) {
            (false, Derivable::Nothing) => "Clone",
            (false, _) => "Clone, Debug",
            (true, Derivable::Nothing) => "Clone, Copy",
            (true, Derivable::PartialEq) => "Clone, Copy, Debug, PartialEq",
            (true, Derivable::Eq) => "Clone, Copy, Debug, PartialEq, Eq, Hash",
        };
        let serde = match self.serde {
            _ if !ty.plain || self.derivable(&ty.kind) == Derivable::Nothing => None,
            Serde::Never => None,
            Serde::Always => Some("true"),
            Serde::AsFeature => Some(r#"feature = "serde""#),
        };
        let docs = docs::lines(&ty.doc, if ty.doc.is_empty() { summary } else { "" }, &ty.futhark);
        Class { id, name, aliases: &ty.aliases, docs, derives: derives.to_owned(), serde, body }
    }
}
