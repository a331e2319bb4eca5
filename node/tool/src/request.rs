//! From the arguments of `load` to a recipe.

use std::str::FromStr;

use bindgen_fut::{Backend, CompileOptions, Recipe, Warnings};
use bindgen_fut_node::{Call, Failure, Js, Result, Setter, flag, read_options, text};

/// What source text is called, unless it has a `name`.
const DEFAULT_NAME: &str = "program";

const WARNINGS: [(&str, Warnings); 3] = [("show", Warnings::Show), ("hide", Warnings::Hide), ("deny", Warnings::Deny)];

#[derive(Default)]
struct Options {
    source: Option<String>,
    name: Option<String>,
    /// `Some(None)` asks for the JIT by name.
    backend: Option<Option<Backend>>,
    library: Option<String>,
    compile: CompileOptions,
}

/// The setter that gives a field the value of an expression.
macro_rules! set {
    ($($field:ident).+ = |$value:ident| $new:expr) => {
        |mut options, $value| {
            options.$($field).+ = $new;
            Ok(options)
        }
    };
}

const OPTIONS: &[(&str, Setter<Options>)] = &[
    ("source", set!(source = |value| Some(text(value)?))),
    ("name", set!(name = |value| Some(name(value)?))),
    ("backend", set!(backend = |value| Some(backend(value)?))),
    ("compiler", set!(compile.compiler = |value| Some(text(value)?.into()))),
    ("library", set!(library = |value| Some(text(value)?))),
    ("entries", set!(compile.entries = |value| value.list(text)?)),
    ("safe", set!(compile.safe = |value| flag(value)?)),
    ("optimise", set!(compile.unoptimised = |value| !flag(value)?)),
    ("explain", set!(compile.explain = |value| flag(value)?)),
    ("vendors", set!(compile.dispatch.vendors = |value| value.list(parsed)?)),
    ("symbols", set!(compile.dispatch.symbols = |value| Some(text(value)?.into()))),
    ("fallbacks", set!(compile.dispatch.fallbacks = |value| value.list(parsed)?)),
    ("warnings", set!(compile.warnings = |value| choice(value, &WARNINGS)?)),
];

fn name(value: Js<'_>) -> Result<String> {
    match text(value)? {
        name if name.is_empty() || name.ends_with('/') => Err(Failure::range(format!("{name:?} names no file"))),
        name => Ok(name),
    }
}

fn parsed<T: FromStr<Err = String>>(value: Js<'_>) -> Result<T> {
    text(value)?.parse().map_err(Failure::range)
}

fn choice<T: Copy>(value: Js<'_>, choices: &[(&str, T)]) -> Result<T> {
    let given = text(value)?;
    choices.iter().find(|&&(name, _)| name == given).map(|&(_, chosen)| chosen).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Failure::range(format!("{given:?} is not one of {names:?}"))
    })
}

fn backend(value: Js<'_>) -> Result<Option<Backend>> {
    // ISPC needs a compiler of its own, so its libraries come only by their manifests.
    let through_c = Backend::ALL.into_iter().filter(|&it| it != Backend::Ispc).map(|it| (it.name(), Some(it)));
    choice(value, &Vec::from_iter([("jit", None)].into_iter().chain(through_c)))
}

/// The call has a path or `undefined`, and then the options.
pub(crate) fn read(call: &Call<'_>) -> Result<Recipe> {
    let refuse = |message: &str| Err(Failure::Type(message.into()));
    let Options { source, name, backend, library, compile } =
        read_options(call.argument(1)?, OPTIONS, Options::default(), "`load`")?;
    let recipe = match (call.argument(0)?.as_string(), source, name) {
        (Some(path), None, None) => Recipe::of_file(path),
        (None, Some(source), name) => Recipe::of_text(name.as_deref().unwrap_or(DEFAULT_NAME), source),
        (Some(_), ..) => return refuse("the options `source` and `name` take the place of a path"),
        (None, None, _) => return refuse("`load` needs a path, a file URL, or an object with a `source`"),
    };
    let (jit_only, backend) = (backend == Some(None), backend.flatten());
    let recipe = Recipe { backend, jit_only, library: library.map(Into::into), compile, ..recipe };
    recipe.conflict().map_or(Ok(recipe), refuse)
}
