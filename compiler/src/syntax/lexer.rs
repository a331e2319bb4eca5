//! From text to tokens.

use super::ast::Literal;
use super::literal::{self, Fault};
use super::token::{KEYWORDS, Kind, PUNCTUATION, Token, Tokens};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::{FileId, Span};

pub fn lex(file: FileId, text: &str) -> Result<Tokens> {
    let mut lexer = Lexer::default();
    let span = |start: usize, length: usize| Span { file, start: start as u32, end: (start + length) as u32 };
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let length = if rest.starts_with("--") && !rest.starts_with(DOC) {
            line_length(rest)
        } else {
            let (kind, length) = lexer
                .token(first, rest)
                .map_err(|Fault { at, message }| Diagnostic::new(span(start + at.start, at.len()), message))?;
            lexer.found.tokens.push(Token { kind, span: span(start, length) });
            length
        };
        rest = rest[length..].trim_start();
    }
    // An error at the end of the file is best shown just after the last thing in it.
    let end = lexer.found.tokens.last().map_or(0, |token| token.span.end as usize);
    lexer.found.tokens.push(Token { kind: Kind::End, span: span(end, 0) });
    Ok(lexer.found)
}

/// The text of a [`Kind::Doc`] without its comment marks.
pub fn doc_text(comment: &str) -> String {
    let lines = comment.lines().enumerate().map(|(at, line)| {
        let line = &line.trim()[if at == 0 { DOC.len() } else { "--".len() }..];
        line.strip_prefix(' ').unwrap_or(line)
    });
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

const DOC: &str = "-- |";

#[derive(Default)]
struct Lexer {
    found: Tokens,
}

impl Lexer {
    /// The kind and length of the token that `rest` starts with.
    fn token(&mut self, first: char, rest: &str) -> Result<(Kind, usize), Fault> {
        if starts_name(first) {
            let word = &rest[..name_length(rest)];
            let kind = match word {
                "true" | "false" => self.literal(Literal::Bool(word == "true"), None),
                _ => KEYWORDS.iter().find(|(text, _)| *text == word).map_or(Kind::Name, |(_, kind)| *kind),
            };
            return Ok((kind, word.len()));
        }
        if first.is_ascii_digit() {
            // In `a.0.1` the digits are two fields.
            let is_field = self.found.tokens.last().is_some_and(|token| token.kind == Kind::Dot);
            let text = if is_field { &rest[..length_while(rest, |c| c.is_ascii_digit())] } else { rest };
            let (value, suffix, length) = literal::number(text)?;
            return Ok((self.literal(value, suffix), length));
        }
        if rest.starts_with(DOC) {
            return Ok((Kind::Doc, doc_length(rest)));
        }
        if starts_symbol(first) {
            let symbol = &rest[..length_while(rest, |c| starts_symbol(c) || c == '.')];
            let kind = match symbol {
                "=" => Kind::Equals,
                "->" => Kind::Arrow,
                _ => Kind::Symbol,
            };
            return Ok((kind, symbol.len()));
        }
        if first == '"' {
            let (text, length) = literal::string(rest)?;
            self.found.strings.push(text.into_bytes().into());
            return Ok((Kind::String(self.found.strings.len() as u32 - 1), length));
        }
        if first == '\''
            && let Some((character, length)) = literal::character(rest)?
        {
            return Ok((self.literal(Literal::Integer(u32::from(character).into()), None), length));
        }
        if first == '#' && rest[1..].starts_with(starts_name) {
            return Ok((Kind::Constructor, 1 + name_length(&rest[1..])));
        }
        match PUNCTUATION.iter().find(|(text, _)| rest.starts_with(text)) {
            Some((text, kind)) => Ok((*kind, text.len())),
            None if first == '#' => Err(Fault::new(0..1, "expected a constructor's name or `[` right after `#`")),
            None => Err(Fault::new(
                0..first.len_utf8(),
                format!("the character `{}` has no meaning in Futhark", first.escape_debug()),
            )),
        }
    }

    fn literal(&mut self, value: Literal, suffix: Option<Scalar>) -> Kind {
        self.found.literals.push((value, suffix));
        Kind::Literal(self.found.literals.len() as u32 - 1)
    }
}

pub fn length_while(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn starts_symbol(c: char) -> bool {
    matches!(c, '+' | '-' | '*' | '/' | '%' | '=' | '!' | '>' | '<' | '|' | '&' | '^')
}

fn name_length(text: &str) -> usize {
    length_while(text, |c| c.is_alphanumeric() || c == '_' || c == '\'')
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

fn doc_length(text: &str) -> usize {
    let lines = text.split('\n').take_while(|line| line.trim_start().starts_with("--"));
    lines.map(|line| line.len() + 1).sum::<usize>() - 1
}
