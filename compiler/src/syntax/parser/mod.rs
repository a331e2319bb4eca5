//! From tokens to syntax trees, by recursive descent. This file has the means of moving through the tokens.

mod atom;
mod binding;
mod declaration;
mod expr;
mod pattern;
mod types;

use super::ast::{Attribute, Declaration, Ident, Name, Path, Spec};
use super::lexer;
use super::token::{Kind, Token, Tokens};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::{FileId, Span};

/// How deeply a program may nest, which bounds the recursion of every stage.
const NESTING_LIMIT: usize = 2000;

/// `import "path"`.
pub struct Import {
    pub path: String,
    pub span: Span,
}

/// The declarations of a file, and the imports that they refer to by number.
pub fn parse_file(file: FileId, text: &str) -> Result<(Vec<Declaration>, Vec<Import>)> {
    let mut parser = Parser::new(file, text)?;
    parser.skip_file_doc();
    Ok((parser.declarations(Kind::End)?, parser.imports))
}

/// A file that has only the inside of a module type.
pub fn parse_specs(file: FileId, text: &str) -> Result<Vec<Spec>> {
    Parser::new(file, text)?.specs(Kind::End)
}

struct Parser<'t> {
    text: &'t str,
    input: Tokens,
    next: usize,
    imports: Vec<Import>,
    /// How many constructs enclose the next token.
    depth: usize,
    /// The greatest depth in the current [`Parser::chain`].
    deepest: usize,
    /// Whether a `:` belongs to a slice, and so starts no ascription.
    in_index: bool,
}

impl<'t> Parser<'t> {
    fn new(file: FileId, text: &'t str) -> Result<Self> {
        let input = lexer::lex(file, text)?;
        Ok(Self { text, input, next: 0, imports: Vec::new(), depth: 0, deepest: 0, in_index: false })
    }

    fn token(&self, ahead: usize) -> Token {
        self.input.tokens[(self.next + ahead).min(self.input.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    fn text(&self, ahead: usize) -> &'t str {
        let span = self.token(ahead).span;
        &self.text[span.start as usize..span.end as usize]
    }

    /// The span of the next token.
    fn here(&self) -> Span {
        self.token(0).span
    }

    fn previous(&self) -> Token {
        self.input.tokens[self.next.saturating_sub(1)]
    }

    /// From `start` through the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    fn at(&self, kind: Kind) -> bool {
        self.kind(0) == kind
    }

    fn at_symbol(&self, symbol: &str) -> bool {
        self.at(Kind::Symbol) && self.text(0) == symbol
    }

    /// Whether the next token is a `[` with no space before it.
    fn at_index(&self) -> bool {
        self.at(Kind::OpenBracket) && self.previous().span.end == self.here().start
    }

    /// Takes the next token, which is not the end.
    fn advance(&mut self) -> Span {
        self.next += 1;
        self.previous().span
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        self.next += usize::from(found);
        found
    }

    fn eat_symbol(&mut self, symbol: &str) -> bool {
        self.at_symbol(symbol) && self.eat(Kind::Symbol)
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(&format!("`{}`", kind.spelling()))) }
    }

    /// Takes a token that the one at `opener` calls for.
    fn expect_for(&mut self, kind: Kind, opener: Span) -> Result<()> {
        self.expect(kind).map_err(|error| self.pointing_back(error, opener))
    }

    /// Shows where an unfinished construct began, unless that is on the line already shown.
    fn pointing_back(&self, error: Diagnostic, opener: Span) -> Diagnostic {
        if !self.text[opener.start as usize..self.here().start as usize].contains('\n') {
            return error;
        }
        error.related(opener, format!("to go with this `{}`", &self.text[opener.start as usize..opener.end as usize]))
    }

    /// The error for a next token that is not `what`.
    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.kind(0) {
            Kind::End => "the end of the file".to_owned(),
            Kind::Doc => "a doc comment".to_owned(),
            Kind::String(_) => "a string".to_owned(),
            kind if kind.is_keyword() => format!("the keyword `{}`", self.text(0)),
            _ => format!("`{}`", self.text(0)),
        };
        let error = Diagnostic::new(self.here(), format!("expected {what}, found {found}"));
        match self.kind(0) {
            Kind::Doc => error.hint("`-- |` belongs before a declaration; start any other comment with just `--`"),
            Kind::Symbol if self.text(0).starts_with("->") || self.text(0).starts_with("=-") => {
                error.hint("symbols that touch are read as one operator, so put a space between them")
            }
            _ => error,
        }
    }

    /// Takes the next token as a name.
    fn take_ident(&mut self) -> Ident {
        Ident { name: self.text(0).into(), span: self.advance() }
    }

    fn name(&mut self) -> Result<Ident> {
        if self.at(Kind::Name) { Ok(self.take_ident()) } else { Err(self.expected("a name")) }
    }

    /// Takes the next token, a constructor.
    fn take_constructor(&mut self) -> Ident {
        Ident { name: self.text(0)[1..].into(), span: self.advance() }
    }

    fn is_field(&self, ahead: usize) -> bool {
        match self.kind(ahead) {
            Kind::Literal(_) => self.text(ahead).bytes().all(|byte| byte.is_ascii_digit()),
            kind => kind == Kind::Name,
        }
    }

    fn field(&mut self) -> Result<Ident> {
        if !self.is_field(0) {
            return Err(self.expected("a field's name or number"));
        }
        let text = self.text(0);
        let zeros = text.len() - text.trim_start_matches('0').len();
        Ok(Ident { name: text[zeros.min(text.len() - 1)..].into(), span: self.advance() })
    }

    /// `a.b.c`.
    fn path(&mut self) -> Result<Path> {
        let mut path = vec![self.name()?];
        while self.at(Kind::Dot) && self.kind(1) == Kind::Name {
            self.check_depth(path.len())?;
            self.advance();
            path.push(self.take_ident());
        }
        Ok(path)
    }

    /// Takes the opening bracket that is next, items with commas between or after them, and `close`.
    fn list<T>(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|parser, open| {
            if parser.eat(close) {
                return Ok(Vec::new());
            }
            let first = item(parser)?;
            parser.rest_of_list(first, open, close, item)
        })
    }

    fn rest_of_list<T>(
        &mut self,
        first: T,
        open: Span,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![first];
        while self.eat(Kind::Comma) && !self.at(close) {
            items.push(item(self)?);
        }
        if self.eat(close) {
            return Ok(items);
        }
        Err(self.pointing_back(self.expected(&format!("`,` or `{}`", close.spelling())), open))
    }

    /// Takes the opening bracket that is next, and gives its span to `inside`, which takes the rest.
    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self, Span) -> Result<T>) -> Result<T> {
        let was_in_index = std::mem::replace(&mut self.in_index, false);
        let result = self.nested(|parser| {
            let open = parser.advance();
            inside(parser, open)
        });
        self.in_index = was_in_index;
        result
    }

    /// Any number of `#[attribute]`.
    fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.at(Kind::Attribute) {
            attributes.push(self.attribute()?);
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Result<Attribute> {
        let open = self.advance();
        let attribute = self.attribute_body()?;
        self.expect_for(Kind::CloseBracket, open)?;
        Ok(attribute)
    }

    fn attribute_body(&mut self) -> Result<Attribute> {
        if !self.is_field(0) {
            return Err(self.expected("an attribute"));
        }
        let name = self.field()?.name;
        let arguments = self.at(Kind::OpenParen).then(|| self.list(Kind::CloseParen, Self::attribute_body));
        Ok(Attribute { name, arguments: arguments.transpose()? })
    }

    /// Parses one level further down.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        self.check_depth(self.depth)?;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses a construct with no brackets of its own. It shares its level with parentheses around it.
    fn nested_form<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.previous().kind == Kind::OpenParen { parse(self) } else { self.nested(parse) }
    }

    /// Parses something like `a + b + c`, where each link pushes all that is before it one level down.
    fn chain<T>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Result<T>,
        goes_on: impl Fn(&Self) -> bool,
        link: impl Fn(&mut Self, T) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut whole = first(self)?;
        // The first link shares its level with the brackets around the chain.
        let mut levels = 0;
        while goes_on(self) {
            self.deepest += levels;
            self.check_depth(self.deepest)?;
            whole = link(self, whole)?;
            levels = 1;
        }
        self.deepest = self.deepest.max(outer);
        Ok(whole)
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth <= NESTING_LIMIT {
            return Ok(());
        }
        Err(Diagnostic::new(self.here(), format!("this is nested more deeply than the limit of {NESTING_LIMIT}"))
            .hint("give names to some of the inner parts"))
    }
}

/// The fields of the record that a tuple is.
fn numbered<T>(items: Vec<T>, span: impl Fn(&T) -> Span) -> Vec<(Ident, T)> {
    let field = |(at, item): (usize, T)| (Ident { name: Name::from(at.to_string()), span: span(&item) }, item);
    items.into_iter().enumerate().map(field).collect()
}
