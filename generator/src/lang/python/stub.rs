//! The model, as the stub that type checkers and editors read.

use askama::Template;
use bindgen_fut_runtime::description::{Entry, Field, Kind, TypeId, Variant};

use super::CONVENTION;
use super::names::Names;
use crate::Result;
use crate::lang::common;
use crate::model::Model;

#[derive(Template)]
#[template(path = "python/package.pyi")]
struct Stub<'m> {
    module: &'m str,
    backend: &'static str,
    names: &'m Names<'m>,
    exported: Vec<&'m str>,
    classes: Vec<Class<'m>>,
    entries: Vec<Function<'m>>,
}

struct Function<'m> {
    name: &'m str,
    docs: Vec<String>,
    params: Vec<Member>,
    result: String,
}

/// A parameter, a field, a column or a part of a payload.
struct Member {
    name: String,
    /// The type that it is.
    ty: String,
    /// The type of a parameter that takes it.
    input: String,
}

struct Class<'m> {
    name: &'m str,
    aliases: &'m [String],
    docs: Vec<String>,
    body: Body<'m>,
}

enum Body<'m> {
    Record(Form<'m>),
    /// `base` is what the variants call the sum: an alias, if one of them has its name.
    Sum {
        plain: bool,
        variants: Vec<Form<'m>>,
        base: String,
    },
    Array {
        element: String,
        row: String,
        element_input: String,
        input: String,
        columns: Vec<Member>,
    },
    Opaque,
}

/// The class of a record or of a variant.
struct Form<'m> {
    name: &'m str,
    base: Option<String>,
    docs: Vec<String>,
    plain: bool,
    /// Whether its members can't be given by position.
    by_name: bool,
    members: Vec<Member>,
}

pub(super) fn render(model: &Model<'_>) -> Result<String> {
    let (description, names) = (&model.description, Names::new(model));
    let builder = Builder { model, names: &names };
    let classes = description.types.iter().flat_map(|ty| ty.class.iter().chain(&ty.aliases));
    let mut exported: Vec<&str> =
        classes.chain(description.entries.iter().map(|it| &it.name)).map(|it| &**it).collect();
    exported.extend(CONVENTION.classes);
    exported.sort_unstable();
    common::render(&Stub {
        module: &description.name,
        backend: description.backend.name(),
        names: &names,
        exported,
        classes: model.classes().into_iter().map(|(id, name)| builder.class(id, name)).collect(),
        entries: description.entries.iter().map(|entry| builder.function(entry)).collect(),
    })
}

/// A method's first parameter. No member is named `futhark`.
fn receiver(usual: &'static str, members: &[Member]) -> &'static str {
    if members.iter().any(|member| member.name == usual) { "futhark" } else { usual }
}

/// The lines of a docstring with `doc` and then Futhark `code`, in which no text can end the string.
fn docstring(doc: &str, code: &str) -> Vec<String> {
    let text = format!("{doc}\n\nFuthark: {code}").trim_start().replace('\\', r"\\").replace('"', r#"\""#);
    let end = if doc.is_empty() { "" } else { "\n" };
    format!("\"\"\"{text}{end}\"\"\"").lines().map(str::to_owned).collect()
}

struct Builder<'m> {
    model: &'m Model<'m>,
    names: &'m Names<'m>,
}

impl<'m> Builder<'m> {
    fn member(&self, name: &str, ty: TypeId) -> Member {
        Member { name: name.to_owned(), ty: self.names.output(ty), input: self.names.input(ty) }
    }

    fn fields(&self, fields: &[Field]) -> Vec<Member> {
        fields.iter().map(|field| self.member(&field.name, field.ty)).collect()
    }

    fn function(&self, entry: &'m Entry) -> Function<'m> {
        Function {
            name: &entry.name,
            docs: docstring(&entry.doc, &entry.signature),
            params: entry.params.iter().map(|param| self.member(&param.name, param.ty)).collect(),
            result: self.names.output(entry.result),
        }
    }

    fn sum(&self, name: &str, plain: bool, variants: &'m [Variant]) -> Body<'m> {
        let base = if variants.iter().any(|it| it.name == name) { format!("_{name}") } else { name.to_owned() };
        let form = |variant: &'m Variant| Form {
            name: &variant.name,
            base: Some(base.clone()),
            docs: docstring("", &format!("#{}", variant.futhark)),
            plain,
            by_name: false,
            members: variant.payload.iter().enumerate().map(|(at, &ty)| self.member(&format!("_{at}"), ty)).collect(),
        };
        Body::Sum { plain, variants: variants.iter().map(form).collect(), base }
    }

    fn class(&self, id: TypeId, name: &'m str) -> Class<'m> {
        let (ty, names) = (self.model.ty(id), self.names);
        let (docs, plain) = (docstring(&ty.doc, &ty.futhark), ty.plain);
        let body = match &ty.kind {
            Kind::Record(fields) => {
                let base = (!plain).then(|| "futhark.Handle".to_owned());
                let (members, by_name) = (self.fields(fields), fields.len() > 1);
                Body::Record(Form { name, base, docs: docs.clone(), plain, by_name, members })
            }
            Kind::Sum(variants) => self.sum(name, plain, variants),
            Kind::Array { element, rank, columns } => Body::Array {
                element: names.output(*element),
                row: names.row(*element, *rank),
                element_input: names.input(*element),
                input: names.input(id),
                columns: self.fields(columns),
            },
            _ => Body::Opaque,
        };
        Class { name, aliases: &ty.aliases, docs, body }
    }
}
