//! Naming the types that need a class.

use std::collections::HashSet;

use bindgen_fut_runtime::description::{Kind, Type, TypeId};

use super::{Case, Scope};

/// Whether a type has a class in the host.
fn needs_class(types: &[Type], ty: TypeId) -> bool {
    match types[ty].kind {
        Kind::Scalar(_) | Kind::Tuple(_) => false,
        Kind::Array { element, .. } => !matches!(types[element].kind, Kind::Scalar(_)),
        Kind::Record(_) | Kind::Sum(_) | Kind::Opaque(_) => true,
    }
}

fn array_suffix(rank: usize) -> String {
    if rank == 1 { "Array".to_owned() } else { format!("Array{rank}") }
}

/// Splits the brackets, with any sizes in them, off the front of a type.
fn strip_brackets(mut text: &str) -> (usize, &str) {
    let mut rank = 0;
    while let Some((_, rest)) = text.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
        (rank, text) = (rank + 1, rest.trim_start());
    }
    (rank, text)
}

/// Whether the text is a name, perhaps with arguments, and not a structure written out.
fn is_name(text: &str) -> bool {
    let mut depth = 0usize;
    let has_structure = text.chars().any(|c| {
        depth = match c {
            '(' | '{' | '[' => depth + 1,
            ')' | '}' | ']' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0 && matches!(c, ':' | '|' | ',')
    });
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && !has_structure
}

/// Joins the words of a type's text: `option ([n]f32)` gives `OptionF32Array`. Size arguments give nothing.
fn spell_text(text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '\'' | '.');
    let (mut words, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (rank, after) = strip_brackets(rest);
        let (word, after) = after.split_at(after.find(|c| !is_word(c)).unwrap_or(after.len()));
        if !word.is_empty() {
            words.push(word.to_owned());
            words.extend((rank > 0).then(|| array_suffix(rank)));
        }
        rest = if rank == 0 && word.is_empty() { &after[after.ceil_char_boundary(1)..] } else { after };
    }
    Case::Pascal.spell(&words.join("_"))
}

/// The class name that a manifest's key asks for, if the key is a name.
///
/// Brackets don't tell an array's rank, or even that it is one: Futhark 0.25.27 calls the elements of `[][]p` `[]p`.
fn from_key(key: &str, kind: &Kind) -> Option<String> {
    let (brackets, text) = strip_brackets(key);
    let text = text.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).unwrap_or(text);
    is_name(text).then(|| match kind {
        Kind::Array { rank, .. } if brackets > 0 => spell_text(text) + &array_suffix(*rank),
        Kind::Opaque(_) if brackets > 0 => spell_text(text) + &array_suffix(brackets),
        _ => spell_text(text),
    })
}

/// A name from a type's structure, where every type before it has been named.
fn from_structure(types: &[Type], ty: TypeId) -> String {
    let part = |ty: TypeId| types[ty].class.clone().unwrap_or_else(|| from_structure(types, ty));
    let joined = |names: Vec<&str>| Case::Pascal.spell(&names.join("_"));
    match &types[ty].kind {
        Kind::Scalar(scalar) => Case::Pascal.spell(scalar.name()),
        Kind::Tuple(items) if items.is_empty() => "Unit".to_owned(),
        Kind::Tuple(items) => items.iter().map(|&item| part(item)).collect(),
        Kind::Record(fields) => joined(fields.iter().map(|field| field.futhark.as_str()).collect()),
        Kind::Sum(variants) => joined(variants.iter().map(|variant| variant.futhark.as_str()).collect()),
        Kind::Array { element, rank, .. } => part(*element).trim_end_matches('_').to_owned() + &array_suffix(*rank),
        Kind::Opaque(key) => match strip_brackets(key) {
            (0, text) => spell_text(text),
            (rank, text) => spell_text(text) + &array_suffix(rank),
        },
    }
}

/// Sets the class and aliases of each type that needs them. `keys` are the manifest's names for each type, in order.
pub(crate) fn name_classes(types: &mut [Type], keys: &[Vec<&str>], scope: &mut Scope) {
    let (mut owners, mut wanted) = (Vec::new(), Vec::<(&str, String)>::new());
    for ty in (0..types.len()).filter(|&ty| needs_class(types, ty)) {
        let mut seen = HashSet::new();
        for &key in &keys[ty] {
            if let Some(name) = from_key(key, &types[ty].kind)
                && seen.insert(name.clone())
            {
                owners.push(ty);
                wanted.push((key, name));
            }
        }
    }
    let named_keys: Vec<&str> = wanted.iter().map(|&(key, _)| key).collect();
    for ((ty, name), key) in owners.into_iter().zip(scope.assign(wanted)).zip(named_keys) {
        let ty = &mut types[ty];
        if ty.class.is_some() {
            ty.aliases.push(name);
            continue;
        }
        ty.class = Some(name);
        ty.futhark =
            if matches!(ty.kind, Kind::Record(_) | Kind::Sum(_)) { strip_brackets(key).1 } else { key }.to_owned();
    }
    // Names that we make up yield to the program's own. Arrays come last, as they are named after their elements.
    for arrays in [false, true] {
        let unnamed = |&ty: &TypeId| {
            needs_class(types, ty)
                && types[ty].class.is_none()
                && matches!(types[ty].kind, Kind::Array { .. }) == arrays
        };
        let owners: Vec<TypeId> = (0..types.len()).filter(unnamed).collect();
        let names = scope.assign(owners.iter().map(|&ty| (keys[ty][0], from_structure(types, ty))).collect());
        owners.into_iter().zip(names).for_each(|(ty, name)| types[ty].class = Some(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_are_names_give_class_names() {
        let (record, grid) = (Kind::Record(Vec::new()), Kind::Array { element: 0, rank: 2, columns: Vec::new() });
        for (key, kind, name) in [
            ("geo.t", &record, "GeoT"),
            ("option i32", &record, "OptionI32"),
            ("option ([n]f32)", &record, "OptionF32Array"),
            ("both (i32, bool)", &record, "BothI32Bool"),
            ("columns [3]", &record, "Columns"),
            ("[]cell", &record, "Cell"),
            ("[][]particle", &grid, "ParticleArray2"),
            ("[]readings", &grid, "ReadingsArray2"),
            ("[][](option i32)", &grid, "OptionI32Array2"),
            ("board", &grid, "Board"),
        ] {
            assert_eq!(from_key(key, kind).as_deref(), Some(name));
        }
        for key in
            ["{x: f32}", "#a | #b", "left:i32 | right:", "only:", "[](a, b)", "[](#a | #b)", "", "[", "((a), (b))"]
        {
            assert_eq!(from_key(key, &grid), None, "{key}");
        }
    }
}
