//! Reads a definition as Futhark 0.27 does, or else as 0.25 did. Most published programs were written for that.

use std::path::Path;

use super::context::Context;
use super::definition::{self, Checked};
use super::divergence;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::SourceFile;
use crate::syntax::ast::FunctionBinding;
use crate::typed::Name;

/// A set of rules. Each has those of the ones before it, and one more from Futhark 0.25.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    #[default]
    Current,
    /// A name inside its own definition means the earlier binding, if there is one.
    EarlierName,
    /// A loop keeps the size of its initial value if that is still open. A variable whose type hides sizes can be
    /// given to a function such as `copy`, which has no arrays of it.
    LooseSizes,
    /// A local function is polymorphic in the types of data that its body leaves open.
    GeneralLocals,
}

/// Which dialect to take for a definition that fits several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preference {
    /// Futhark 0.27.
    #[default]
    Newest,
    /// Futhark 0.25 if that gives another type, since a definition that is right by itself may not suit its users.
    OlderTypes,
    /// Futhark 0.25.
    Older,
}

/// Checks a top-level value in the first dialect that it fits.
pub fn value(cx: &mut Context, binding: &FunctionBinding, preference: Preference) -> Result<Checked> {
    use Dialect::*;
    let order: &[Dialect] = match preference {
        _ if cx.in_prelude => &[Current],
        Preference::Newest => &[Current, EarlierName, LooseSizes, GeneralLocals],
        Preference::OlderTypes | Preference::Older => &[LooseSizes, GeneralLocals, EarlierName, Current],
    };
    let mut errors = Vec::new();
    for &dialect in order {
        match attempt(cx, binding, dialect) {
            Ok(checked) => return Ok(settle(cx, binding, checked, preference)),
            Err(error) if cx.overgrown.is_some() => return Err(error),
            Err(error) => errors.push((dialect, error)),
        }
    }
    // Of the two meanings of its own name, the one that got further is more likely the one that was meant.
    errors.retain(|(dialect, _)| *dialect <= EarlierName);
    let furthest = errors.into_iter().rev().max_by_key(|(_, error)| error.span());
    Err(furthest.expect("every order has the current dialect").1)
}

fn attempt(cx: &mut Context, binding: &FunctionBinding, dialect: Dialect) -> Result<Checked> {
    let mark = cx.scope.mark();
    cx.dialect = dialect;
    let outcome = definition::value(cx, binding);
    cx.dialect = Dialect::Current;
    cx.scope.leave(mark);
    outcome
}

/// Chooses between recursion and the earlier binding where both fit, and gives the warnings.
fn settle(cx: &mut Context, binding: &FunctionBinding, mut checked: Checked, preference: Preference) -> Checked {
    let (name, mut is_told) = (&binding.name.name, cx.in_own_file);
    if preference != Preference::Newest
        && checked.earlier_use.is_some()
        && let Ok(recursive) = attempt(cx, binding, Dialect::Current)
        && !divergence::recursion_never_returns(&recursive.definition, cx)
    {
        let [one, other] = [&checked, &recursive].map(|it| cx.names.show(&it.value.scheme.ty));
        if preference == Preference::OlderTypes && one == other {
            checked = recursive;
        }
        is_told = true;
    }
    if checked.definition.is_recursive
        && cx.scope.term(name).is_some()
        && let Ok(earlier) = attempt(cx, binding, Dialect::EarlierName)
    {
        if divergence::recursion_never_returns(&checked.definition, cx) {
            checked = earlier;
        } else {
            let message = format!("this `{name}` is recursion, as in Futhark 0.27");
            let warning = Diagnostic::new(earlier.earlier_use, message)
                .note(format!("Futhark 0.25 took it for the earlier `{name}`, which also fits here"))
                .hint(format!("if recursion is meant, rename the function; if not, {}", respelling(name)));
            cx.warnings.push(warning);
        }
    }
    if let Some(span) = checked.earlier_use.filter(|_| is_told) {
        let warning = Diagnostic::new(span, format!("this `{name}` is taken for the earlier one, as in Futhark 0.25"))
            .note("Futhark 0.27 takes a name inside its own definition for recursion")
            .hint(format!("to suit both, {}", respelling(name)));
        cx.warnings.push(warning);
    }
    cx.warnings.append(&mut checked.warnings);
    checked
}

fn respelling(name: &Name) -> String {
    let is_operator = !name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let (module, whole) = if is_operator { ("i32", format!("({name})")) } else { ("m", name.to_string()) };
    format!("name its module, as in `{module}.{name}`, or use an alias from above, as in `local def earlier = {whole}`")
}

/// Whether a file is the user's to change. A package is in `lib/HOST/USER/NAME`.
pub fn is_own_file(file: &SourceFile) -> bool {
    let folders: Vec<_> = Path::new(&file.name).parent().into_iter().flatten().collect();
    !file.in_prelude && !folders.windows(2).any(|pair| pair[0] == "lib" && Path::new(pair[1]).extension().is_some())
}
