//! The words of the language.

use std::rc::Rc;

use super::ast::Literal;
use crate::scalar::Scalar;
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of one file, of which the last is [`Kind::End`].
#[derive(Debug, Default)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    pub literals: Vec<(Literal, Option<Scalar>)>,
    pub strings: Vec<Rc<[u8]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// `#name`.
    Constructor,
    /// An operator other than `=` and `->`.
    Symbol,
    /// An index into [`Tokens::literals`].
    Literal(u32),
    /// An index into [`Tokens::strings`].
    String(u32),
    /// `-- |` and the comment lines under it.
    Doc,
    End,

    Assert,
    Case,
    Def,
    Do,
    Else,
    Entry,
    For,
    If,
    Import,
    In,
    Include,
    Let,
    Local,
    Loop,
    Match,
    Module,
    Open,
    Then,
    Type,
    Underscore,
    Val,
    While,
    With,

    Arrow,
    Attribute,
    Backslash,
    Backtick,
    CloseBrace,
    CloseBracket,
    CloseParen,
    Coerce,
    Colon,
    Comma,
    Dot,
    DotDot,
    DownTo,
    Equals,
    Hole,
    OpenBrace,
    OpenBracket,
    OpenParen,
    Question,
    Quote,
    Through,
    Tilde,
    UpTo,
}

pub const KEYWORDS: [(&str, Kind); 23] = [
    ("assert", Kind::Assert),
    ("case", Kind::Case),
    ("def", Kind::Def),
    ("do", Kind::Do),
    ("else", Kind::Else),
    ("entry", Kind::Entry),
    ("for", Kind::For),
    ("if", Kind::If),
    ("import", Kind::Import),
    ("in", Kind::In),
    ("include", Kind::Include),
    ("let", Kind::Let),
    ("local", Kind::Local),
    ("loop", Kind::Loop),
    ("match", Kind::Match),
    ("module", Kind::Module),
    ("open", Kind::Open),
    ("then", Kind::Then),
    ("type", Kind::Type),
    ("_", Kind::Underscore),
    ("val", Kind::Val),
    ("while", Kind::While),
    ("with", Kind::With),
];

/// Each comes before any that is a prefix of it.
pub const PUNCTUATION: [(&str, Kind); 23] = [
    ("(", Kind::OpenParen),
    (")", Kind::CloseParen),
    ("[", Kind::OpenBracket),
    ("]", Kind::CloseBracket),
    (",", Kind::Comma),
    (":>", Kind::Coerce),
    (":", Kind::Colon),
    ("...", Kind::Through),
    ("..<", Kind::UpTo),
    ("..>", Kind::DownTo),
    ("..", Kind::DotDot),
    (".", Kind::Dot),
    ("{", Kind::OpenBrace),
    ("}", Kind::CloseBrace),
    ("\\", Kind::Backslash),
    ("`", Kind::Backtick),
    ("'", Kind::Quote),
    ("~", Kind::Tilde),
    ("#[", Kind::Attribute),
    ("???", Kind::Hole),
    ("?", Kind::Question),
    ("=", Kind::Equals),
    ("->", Kind::Arrow),
];

impl Kind {
    /// How it is written, or nothing if it has many spellings.
    pub fn spelling(self) -> &'static str {
        KEYWORDS.iter().chain(&PUNCTUATION).find(|(_, kind)| *kind == self).map_or("", |(text, _)| text)
    }

    pub fn is_keyword(self) -> bool {
        KEYWORDS.iter().any(|(_, kind)| *kind == self)
    }
}
