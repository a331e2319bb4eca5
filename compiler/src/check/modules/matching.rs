//! Whether a module has all that a signature asks for, and the items that make it a module of that signature.

use std::mem::discriminant;
use std::rc::Rc;

use super::Checker;
use crate::check::context::{Context, Role};
use crate::check::definition::needed_lifting;
use crate::check::env::{Abstract, Functor, Module, Scheme, Signature, Term, TypeBinding, Value, sorted};
use crate::check::query::witnesses;
use crate::check::rewrite::{Replacement, Substitution, own_args};
use crate::check::scope::with_suggestion;
use crate::check::sizes::{Sizing, Undetermined};
use crate::check::types::Inference;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{
    Definition, Function, FunctionType, Item, Lifting, Link, Name, Size, Stars, Type, TypeParam, VarId,
};

/// A member as the signature wants it, and as the module has it.
struct Pair<'m, T> {
    /// The modules around it, each with a dot.
    inside: Rc<str>,
    name: &'m str,
    wanted: &'m T,
    given: &'m T,
}

impl<T> Pair<'_, T> {
    fn path(&self) -> String {
        format!("{}{}", self.inside, self.name)
    }
}

#[derive(Default)]
struct Pairs<'m> {
    types: Vec<Pair<'m, Rc<TypeBinding>>>,
    values: Vec<Pair<'m, Value>>,
    functors: Vec<Pair<'m, Functor>>,
}

impl Checker<'_> {
    /// Defines the ids of `signature` by the members of `module`.
    pub(super) fn ascribe(&mut self, module: &Module, signature: &Signature, span: Span) -> Result<()> {
        self.realise(module, signature, true, span).map(drop)
    }

    /// Matches a functor's argument. Returns what the parameter's ids stand for, and the links that give them that.
    pub(super) fn pass(
        &mut self,
        module: &Module,
        signature: &Signature,
        span: Span,
    ) -> Result<(Substitution, Vec<Link>)> {
        self.realise(module, signature, false, span)
    }

    fn realise(
        &mut self,
        module: &Module,
        signature: &Signature,
        keeps_ids: bool,
        span: Span,
    ) -> Result<(Substitution, Vec<Link>)> {
        let mut pairs = Pairs::default();
        pair_up(&signature.module, module, "".into(), &mut pairs, span)?;
        pairs.values.sort_by_key(|pair| pair.wanted.id);
        let (mut meaning, mut links) = (Substitution::default(), Vec::new());
        for open in &signature.abstracts {
            let given = type_at(module, &open.path).ok_or_else(|| missing("type", &open.path.join("."), span))?;
            check_realisation(&self.cx, open, given, span)?;
            check_holds_no_function(&self.cx, open, given, span)?;
            let id = if keeps_ids { open.id } else { self.cx.new_type(open.path.join(".").into(), given.lifting) };
            self.items.push(Item::Type(id, given.definition.clone()));
            links.push(Link::Type { to: open.id, from: id });
            meaning.types.insert(open.id, Replacement::Defined(given.clone()));
        }
        let mut ids = Vec::new();
        for Pair { wanted, given, .. } in &pairs.values {
            let id = if keeps_ids { wanted.id } else { self.cx.copy_var(wanted.id, Role::GLOBAL) };
            // A size must stay the very variable that the module's own types mention.
            let is_same = wanted.scheme.params.is_empty() && given.scheme.params.is_empty();
            meaning.sizes.insert(wanted.id, Size::Var(if is_same { given.id } else { id }));
            links.push(Link::Value { to: wanted.id, from: id });
            ids.push(id);
        }
        for pair in pairs.types.iter().filter(|pair| pair.wanted.declares.is_none()) {
            let wanted = self.substitute_type(&meaning, pair.wanted);
            check_abbreviation(&mut self.cx, pair, &wanted, span)?;
        }
        for (pair, id) in pairs.values.iter().zip(ids) {
            let (scheme, unknown) = self.substitute_scheme(&meaning, &pair.wanted.scheme);
            if !unknown.is_empty() {
                return Err(Diagnostic::new(
                    span,
                    format!("the constant `{}` can't be of a type that hides sizes", pair.path()),
                )
                .hint("make it a function of `()`"));
            }
            let definition = adapt_value(&mut self.cx, id, pair, scheme, span)?;
            self.items.push(Item::Value(Rc::new(definition)));
        }
        for Pair { wanted, given, .. } in pairs.functors {
            let id = if keeps_ids { wanted.id } else { self.new_functor() };
            let real = self.substitute_functor(&meaning, wanted);
            self.adapt_functor(id, given, &real, span)?;
            links.push(Link::Functor { to: wanted.id, from: id });
            meaning.functors.insert(wanted.id, id);
        }
        Ok((meaning, links))
    }
}

fn missing(what: &str, path: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the module lacks the {what} `{path}`, which its module type asks for"))
}

fn pair_up<'m>(
    wanted: &'m Module,
    given: &'m Module,
    inside: Rc<str>,
    pairs: &mut Pairs<'m>,
    span: Span,
) -> Result<()> {
    let (wanted, given) = match (wanted, given) {
        (Module::Plain(wanted), Module::Plain(given)) => (wanted, given),
        (Module::Functor(wanted), Module::Functor(given)) => {
            pairs.functors.push(Pair { inside, name: "", wanted, given });
            return Ok(());
        }
        _ => {
            let module =
                inside.strip_suffix('.').map_or("the module".to_owned(), |path| format!("the module `{path}`"));
            let fault =
                if let Module::Plain(_) = wanted { "is parametric, and must not be" } else { "must be parametric" };
            return Err(Diagnostic::new(span, format!("{module} {fault}")));
        }
    };
    for (name, wanted) in sorted(&wanted.types) {
        let lacking = || with_suggestion(missing("type", &format!("{inside}{name}"), span), name, given.types.keys());
        pairs.types.push(Pair {
            inside: inside.clone(),
            name,
            wanted,
            given: given.types.get(name).ok_or_else(lacking)?,
        });
    }
    for (name, term) in sorted(&wanted.terms) {
        match (term, given.terms.get(name)) {
            (Term::Value(wanted), Some(Term::Value(given))) => {
                pairs.values.push(Pair { inside: inside.clone(), name, wanted, given })
            }
            (Term::Module(wanted), Some(Term::Module(given))) => {
                pair_up(wanted, given, format!("{inside}{name}.").into(), pairs, span)?
            }
            _ => {
                let what = if let Term::Value(_) = term { "value" } else { "module" };
                let spare = given.terms.keys().filter(|other| !wanted.terms.contains_key(*other));
                return Err(with_suggestion(missing(what, &format!("{inside}{name}"), span), name, spare));
            }
        }
    }
    Ok(())
}

fn type_at<'m>(module: &'m Module, path: &[Name]) -> Option<&'m Rc<TypeBinding>> {
    match (module, path) {
        (Module::Plain(env), [name]) => env.types.get(name),
        (Module::Plain(env), [name, rest @ ..]) => match env.terms.get(name)? {
            Term::Module(inner) => type_at(inner, rest),
            Term::Value(_) => None,
        },
        _ => None,
    }
}

/// Checks what a type has in common with its spec, whether that is abstract or not.
fn check_head(
    cx: &Context,
    path: &str,
    params: &[TypeParam],
    lifting: Lifting,
    given: &TypeBinding,
    span: Span,
) -> Result<()> {
    let show = |params: &[TypeParam], lifting: Lifting| {
        let mark = |lifting: Lifting| ["", "~", "^"][lifting as usize];
        params.iter().fold(format!("type{} {path}", mark(lifting)), |text, param| match *param {
            TypeParam::Size(id) => format!("{text} [{}]", cx.name(id)),
            TypeParam::Type(id) => format!("{text} '{}{}", mark(cx.lifting(id)), cx.names.types[id.0 as usize].0),
        })
    };
    let fault = if !params.iter().map(discriminant).eq(given.definition.params.iter().map(discriminant)) {
        "has other parameters"
    } else if given.lifting > lifting {
        "is more lifted"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(span, format!("the type `{path}` {fault} than in the module type"))
        .note(format!("expected: {}", show(params, lifting)))
        .note(format!("found:    {}", show(&given.definition.params, given.lifting))))
}

/// A `with` can put a function behind a name that was declared without `^`, but no such abstract type can stand for it.
fn check_holds_no_function(cx: &Context, open: &Abstract, given: &TypeBinding, span: Span) -> Result<()> {
    if needed_lifting(cx, &given.definition.body) < Lifting::Full || cx.lifting(open.id) == Lifting::Full {
        return Ok(());
    }
    Err(Diagnostic::new(span, format!("the type `{}` may hold a function", open.path.join(".")))
        .hint("declare it with `type^` in the module type"))
}

/// Checks that a type can be what an abstract type stands for.
pub fn check_realisation(cx: &Context, open: &Abstract, given: &TypeBinding, span: Span) -> Result<()> {
    let path = open.path.join(".");
    check_head(cx, &path, &open.params, cx.lifting(open.id), given, span)?;
    for &param in &given.definition.params {
        match param {
            TypeParam::Size(id) if !witnesses(&given.definition.body.ty, id) => {
                let message = format!("the size `{}` of the type `{path}` is not that of any array", cx.name(id));
                return Err(Diagnostic::new(span, message)
                    .note("an abstract type's sizes must be ones that can be read off a value"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_abbreviation(cx: &mut Context, pair: &Pair<Rc<TypeBinding>>, wanted: &TypeBinding, span: Span) -> Result<()> {
    let (path, params) = (pair.path(), &wanted.definition.params);
    check_head(cx, &path, params, Lifting::Full, pair.given, span)?;
    let given = cx.expand(&pair.given.definition, &own_args(params));
    let error = Diagnostic::new(span, format!("the type `{path}` is not as the module type defines it"))
        .note(format!("expected: {}", cx.names.show_result(&wanted.definition.body)))
        .note(format!("found:    {}", cx.names.show_result(&given)));
    // Existential sizes are compared as those of functions' results are.
    let [a, b] = [wanted.definition.body.clone(), given].map(|result| {
        Type::Function(Rc::new(FunctionType {
            name: None,
            param: Type::Record(Rc::new([])),
            consumed: Stars::None,
            result,
        }))
    });
    let mut inference = Inference::new(cx);
    let outcome = inference.expect(&a, &b, span, String::new).and_then(|()| {
        let mut sizing = Sizing::new(inference);
        sizing.expect(&a, &b, span, String::new).and_then(|()| sizing.expect(&b, &a, span, String::new))
    });
    outcome.map_err(|_| error)
}

/// Defines `id` as a module's value, at the type that a signature gives it.
fn adapt_value(cx: &mut Context, id: VarId, pair: &Pair<Value>, wanted: Scheme, span: Span) -> Result<Definition> {
    let given = pair.given;
    let message = || format!("`{}` doesn't have the type that the module type gives it", pair.path());
    let places = [
        (cx.span(pair.wanted.id), "the module type asks for it here"),
        (cx.span(given.id), "the module has it from here"),
    ];
    let locate = |error: Diagnostic| places.iter().fold(error, |error, &(span, label)| error.related(span, label));
    wanted.implicit.iter().for_each(|&id| cx.set_role(id, Role::GLOBAL));
    let mut inference = Inference::new(cx);
    let (skeleton, type_args) = inference.instantiate(&given.scheme, false, span);
    inference.expect(&wanted.ty, &skeleton, span, message).map_err(locate)?;
    inference.settle(None)?;
    let mut sizing = Sizing::new(inference);
    sizing.compares_freshness = given.result_is_written;
    let body = sizing.instantiate(given.id, &given.scheme, &type_args, span);
    sizing.expect(&wanted.ty, &body.ty, span, message).map_err(locate)?;
    let mut function = Function { params: Vec::new(), result: wanted.ty.into(), result_is_written: true, body };
    sizing.finish_function(&mut function, Undetermined::Zero)?;
    Ok(Definition {
        id,
        type_params: wanted.params,
        function: Rc::new(function),
        attributes: Vec::new(),
        is_recursive: false,
        span,
    })
}
