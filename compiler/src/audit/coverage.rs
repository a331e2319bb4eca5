//! Whether patterns match every value of their type, found by searching for a value that none of them matches.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::typed::{Expr, Literal, Name, Pattern, PatternKind, Type, is_tuple};

/// Checks the cases of the `match` at `span`.
pub fn exhaustive(ty: &Type, cases: &[(Pattern, Expr)], span: Span) -> Result<()> {
    match unmatched(ty, cases.iter().map(|(pattern, _)| pattern)) {
        None => Ok(()),
        Some(example) => Err(Diagnostic::new(span, format!("this `match` has no case for `{example}`"))
            .hint("add that case, or end with `case _`")),
    }
}

/// Checks a pattern that has no other to fall back on.
pub fn irrefutable(pattern: &Pattern) -> Result<()> {
    match unmatched(&pattern.ty, [pattern].into_iter()) {
        None => Ok(()),
        Some(example) => Err(Diagnostic::new(pattern.span, format!("this pattern doesn't match `{example}`"))
            .hint("only the cases of a `match` may have patterns that can fail")),
    }
}

fn unmatched<'p>(ty: &'p Type, patterns: impl Iterator<Item = &'p Pattern>) -> Option<String> {
    search(vec![ty], patterns.map(|pattern| vec![constraint(pattern)]).collect())?.pop()
}

/// What one case asks of each of the values still to be chosen. The next to be chosen is the last.
type Row<'p> = Vec<Option<&'p PatternKind>>;

/// None for a pattern that plainly matches anything.
fn constraint(pattern: &Pattern) -> Option<&PatternKind> {
    match &pattern.kind {
        PatternKind::Wildcard | PatternKind::Var(_) => None,
        PatternKind::Record(fields) if fields.iter().all(|field| constraint(field).is_none()) => None,
        kind => Some(kind),
    }
}

/// The outermost part of a value.
#[derive(Clone, Copy)]
enum Head<'p> {
    Record(&'p [(Name, Type)]),
    Constructor(&'p Name, &'p [Type]),
    Bool(bool),
}

/// A value for each of `types`, as text, such that no row matches them all.
fn search<'p>(mut types: Vec<&'p Type>, mut rows: Vec<Row<'p>>) -> Option<Vec<String>> {
    if rows.is_empty() {
        return Some(vec!["_".to_owned(); types.len()]);
    }
    if rows.iter().any(|row| row.iter().all(Option::is_none)) {
        return None;
    }
    let ty = types.pop()?;
    let asked: Vec<&PatternKind> = rows.iter().filter_map(|row| *row.last()?).collect();
    let heads = match ty {
        Type::Record(fields) => vec![Head::Record(fields)],
        Type::Sum(variants) => variants.iter().map(|(name, payload)| Head::Constructor(name, payload)).collect(),
        Type::Scalar(Scalar::Bool) => vec![Head::Bool(false), Head::Bool(true)],
        _ => Vec::new(),
    };
    // A value that no case asks for is the hardest to match, so if there is one, no other needs trying.
    let stranger = match heads.iter().find(|head| !asked.iter().any(|kind| head.parts_of(kind).is_some())) {
        _ if asked.is_empty() => "_".to_owned(),
        Some(head) => head.show(vec!["_".to_owned(); head.part_types().len()]),
        None if heads.is_empty() => other_number(&asked),
        None => return heads.into_iter().find_map(|head| search_under(head, types.clone(), &rows)),
    };
    rows.retain_mut(|row| matches!(row.pop(), Some(None)));
    let mut values = search(types, rows)?;
    values.push(stranger);
    Some(values)
}

/// Goes on with the search, having chosen the head of the next value.
fn search_under<'p>(head: Head<'p>, mut types: Vec<&'p Type>, rows: &[Row<'p>]) -> Option<Vec<String>> {
    let others = types.len();
    types.extend(head.part_types().into_iter().rev());
    let specialize = |row: &Row<'p>| {
        let parts = row[others].map_or(Some(&[][..]), |kind| head.parts_of(kind))?;
        let mut row: Row = row[..others].iter().copied().chain(parts.iter().rev().map(constraint)).collect();
        row.resize(types.len(), None);
        Some(row)
    };
    let rows = rows.iter().filter_map(specialize).collect();
    let mut values = search(types, rows)?;
    let parts = values.drain(others..).rev().collect();
    values.push(head.show(parts));
    Some(values)
}

/// The least whole number from 0 up that is not among the literals.
fn other_number(asked: &[&PatternKind]) -> String {
    let whole = |kind: &&PatternKind| match kind {
        PatternKind::Literal(Literal::Integer(value)) => Some(*value),
        PatternKind::Literal(Literal::Float(value)) => Some(*value as i128),
        _ => None,
    };
    let taken: FxHashSet<i128> = asked.iter().filter_map(whole).collect();
    (0..).take_while(|number| taken.contains(number)).count().to_string()
}

impl<'p> Head<'p> {
    fn part_types(self) -> Vec<&'p Type> {
        match self {
            Self::Record(fields) => fields.iter().map(|(_, ty)| ty).collect(),
            Self::Constructor(_, payload) => payload.iter().collect(),
            Self::Bool(_) => Vec::new(),
        }
    }

    /// The patterns inside `kind`, if it has this head.
    fn parts_of(self, kind: &PatternKind) -> Option<&[Pattern]> {
        match (self, kind) {
            (Self::Record(_), PatternKind::Record(fields)) => Some(fields),
            (Self::Constructor(name, _), PatternKind::Constructor(other, payload)) if name == other => Some(payload),
            (Self::Bool(value), PatternKind::Literal(Literal::Bool(other))) if value == *other => Some(&[]),
            _ => None,
        }
    }

    fn show(self, parts: Vec<String>) -> String {
        match self {
            Self::Record(fields) if is_tuple(fields.iter().map(|(name, _)| name)) => format!("({})", parts.join(", ")),
            Self::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().zip(parts).map(|((name, _), part)| format!("{name} = {part}")).collect();
                format!("{{{}}}", fields.join(", "))
            }
            Self::Constructor(name, _) => parts.iter().fold(format!("#{name}"), |text, part| {
                let has_payload = part.starts_with('#') && part.contains(' ');
                text + &if has_payload { format!(" ({part})") } else { format!(" {part}") }
            }),
            Self::Bool(value) => value.to_string(),
        }
    }
}
