//! Finds the parts of the prelude that a program has no word for. Checking them would be most of a short compile.

use rustc_hash::FxHashSet;

use super::ast::{DeclarationKind, FunctionBinding, Program};
use super::lexer;
use super::token::Kind;
use crate::source::{FileId, Sources, Span};

/// The prelude's top-level declarations whose names are neither in the program's own files nor in any declaration
/// that those reach. A word counts whatever it means where it stands, so too few may be found, but never too many.
pub fn unreached(program: &Program, sources: &Sources) -> FxHashSet<Span> {
    let (mut mentioned, mut unreached) = (FxHashSet::default(), FxHashSet::default());
    // Once a file of the prelude is a module, a module type can take members from it that the program never names.
    let in_prelude = |id: &FileId| sources.file(*id).in_prelude;
    if program.files.iter().any(|file| !in_prelude(&file.id) && file.imports.iter().any(in_prelude)) {
        return unreached;
    }
    // A name is declared before it is used, so one pass from the end is enough.
    for file in program.files.iter().rev() {
        let source = sources.file(file.id);
        for declaration in file.declarations.iter().rev() {
            let span = declaration.span;
            if source.in_prelude && name(&declaration.kind).is_some_and(|name| !mentioned.contains(name)) {
                unreached.insert(span);
                continue;
            }
            let text = &source.text[span.start as usize..span.end as usize];
            let tokens = lexer::lex(file.id, text).expect("the declaration was parsed").tokens;
            let words = tokens.iter().filter(|token| matches!(token.kind, Kind::Name | Kind::Symbol));
            mentioned.extend(words.map(|word| &text[word.span.start as usize..word.span.end as usize]));
        }
    }
    unreached
}

fn name(declaration: &DeclarationKind) -> Option<&str> {
    match declaration {
        DeclarationKind::Value { binding: FunctionBinding { name, .. }, .. }
        | DeclarationKind::Module { name, .. }
        | DeclarationKind::Signature { name, .. } => Some(&name.name),
        DeclarationKind::Type(binding) => Some(&binding.name.name),
        DeclarationKind::Open(_) => None,
    }
}
