//! From text to a tree. Types are not inferred: a number with no suffix is an `i64` or an `f64`.

use super::lexer::{Token, is_word, tokens};
use super::scalar::{self, I64, truth};
use super::syntax::{Axis, Function, Id, Kind, Node, Pattern, Program, Slot};
use super::{Type, bulk};

/// From the loosest.
const LEVELS: [&str; 10] =
    ["with", "..<", "||", "&&", "== != < <= > >=", "& ^ |", "<< >> >>>", "+ -", "* / % // %%", "**"];
const KEYWORDS: [&str; 11] = ["let", "def", "in", "if", "then", "else", "loop", "for", "while", "do", "with"];

type Result<T> = std::result::Result<T, String>;

struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    at: usize,
    program: Program,
    scope: Vec<(&'t str, Slot)>,
}

/// Reads some `def`s, each of which ends with `in`, and an expression. The `inputs` get the first slots.
pub fn parse<'t>(text: &'t str, inputs: &[&'t str]) -> Result<Program> {
    let mut parser = Parser { tokens: tokens(text), at: 0, program: Program::default(), scope: Vec::new() };
    inputs.iter().for_each(|name| _ = parser.bind(name));
    parser.expression()?;
    parser.expect("").map(|()| parser.program)
}

fn without_type(name: &str) -> &str {
    name.split_once('.').filter(|it| Type::named(it.0).is_some()).map_or(name, |it| it.1)
}

fn level(operator: &str) -> Option<usize> {
    LEVELS.iter().position(|it| it.split(' ').any(|it| it == without_type(operator)))
}

fn literal(text: &str) -> Option<Kind> {
    let (digits, suffix) = text.split_at(text.find(['i', 'u', 'f']).unwrap_or(text.len()));
    let ty = Type::named(suffix).unwrap_or(if digits.contains('.') { Type::Float(64) } else { I64 });
    Some(Kind::Literal(digits.parse().map(|it| ty.integer(it)).or_else(|_| digits.parse().map(|it| ty.real(it))).ok()?))
}

fn on_scalars(name: &str) -> Function {
    Function::Scalar { name: name.to_owned(), arity: scalar::arity(name) }
}

fn builtin(name: &str) -> Option<Kind> {
    let Some((ty, member)) = name.split_once('.') else {
        let function = || Some(Kind::Function(Function::Bulk(bulk::named(name)?)));
        return name.parse().ok().map(|it| Kind::Literal(truth(it))).or_else(function);
    };
    let ty = Type::named(ty)?;
    Some(Kind::Function(match member {
        "lowest" => return Some(Kind::Literal(ty.lowest())),
        "highest" => return Some(Kind::Literal(ty.highest())),
        "nan" => return Some(Kind::Literal(ty.real(f64::NAN))),
        "sum" => Function::Total("+", ty.integer(0)),
        "product" => Function::Total("*", ty.integer(1)),
        "minimum" => Function::Total("min", ty.highest()),
        "maximum" => Function::Total("max", ty.lowest()),
        _ if Type::named(member).is_some() => Function::Convert(ty),
        _ => on_scalars(member),
    }))
}

impl<'t> Parser<'t> {
    fn peek(&self, ahead: usize) -> &'t str {
        self.tokens.get(self.at + ahead).map_or("", |it| it.text)
    }

    fn next(&mut self) -> &'t str {
        self.at += 1;
        self.tokens.get(self.at - 1).map_or("", |it| it.text)
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek(0) == text;
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(format!("expected `{text}`, not `{}`", self.peek(0))) }
    }

    /// An expression that follows this word.
    fn after(&mut self, text: &str) -> Result<Id> {
        self.expect(text).and_then(|()| self.expression())
    }

    /// Whether the next token is this one, with no space before it.
    fn touches(&self, text: &str) -> bool {
        self.peek(0) == text && self.tokens[self.at].start == self.tokens[self.at - 1].end()
    }

    /// A node from the token at `first` to the last one that was read.
    fn add(&mut self, first: usize, kind: Kind, parts: Vec<Id>) -> Id {
        let span = self.tokens[first].start..self.tokens[self.at - 1].end();
        self.program.nodes.push(Node { kind, parts, span });
        self.program.root()
    }

    fn bind(&mut self, name: &'t str) -> Slot {
        self.scope.push((name, self.program.slots));
        self.program.slots += 1;
        self.program.slots - 1
    }

    /// Items with commas between them, up to a closing bracket.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(close).map(|()| items)
    }

    /// Gives the sizes that are written in a type.
    fn ty(&mut self) -> Vec<Option<&'t str>> {
        let mut sizes = Vec::new();
        self.eat("*");
        while self.eat("[") {
            let words: Vec<&str> =
                std::iter::from_fn(|| Some(self.next()).filter(|it| !["]", ""].contains(it))).collect();
            sizes.push(words.first().copied().filter(|it| words.len() == 1 && literal(it).is_none()));
        }
        self.next();
        sizes
    }

    /// The names that it binds are added to `names`, and are not yet in scope.
    fn pattern(&mut self, names: &mut Vec<(&'t str, Slot)>) -> Result<Pattern> {
        let mut slot_for = |this: &mut Self, name| {
            this.bind(name);
            names.extend(this.scope.pop());
            this.program.slots - 1
        };
        if !self.eat("(") {
            let name = self.next();
            return Ok(Pattern::Name(slot_for(self, name)));
        }
        let mut items = self.list(")", |this| this.typed_pattern(names))?;
        Ok(if items.len() == 1 { items.remove(0) } else { Pattern::Tuple(items) })
    }

    /// A size that a type names is bound again if it is known, which changes nothing.
    fn typed_pattern(&mut self, names: &mut Vec<(&'t str, Slot)>) -> Result<Pattern> {
        let pattern = self.pattern(names)?;
        let sizes = if self.eat(":") { self.ty() } else { Vec::new() };
        let slots: Vec<_> = sizes.into_iter().map(|size| size.map(|it| self.bind(it))).collect();
        names.extend(self.scope.drain(self.scope.len() - slots.iter().flatten().count()..));
        Ok(if slots.is_empty() { pattern } else { Pattern::Sized(pattern.into(), slots) })
    }

    fn skip_size_parameters(&mut self) {
        while self.eat("[") {
            self.at += 2;
        }
    }

    /// Parameters up to a mark or a type, and the body after that mark.
    fn lambda(&mut self, first: usize, mark: &str) -> Result<Id> {
        let (mut params, mut names, outer, slots) = (Vec::new(), Vec::new(), self.scope.len(), self.program.slots);
        self.skip_size_parameters();
        while ![mark, ":", ""].contains(&self.peek(0)) {
            params.push(self.pattern(&mut names)?);
        }
        if self.eat(":") {
            self.ty();
        }
        self.scope.extend(names);
        let body = self.after(mark)?;
        self.scope.truncate(outer);
        let restored = if mark == "=" { slots..self.program.slots } else { 0..0 };
        Ok(self.add(first, Kind::Function(Function::Lambda { params, restored }), vec![body]))
    }

    fn expression(&mut self) -> Result<Id> {
        let (first, value) = (self.at, self.operators(0)?);
        if !self.eat(":") && !self.eat(":>") {
            return Ok(value);
        }
        self.ty();
        Ok(self.add(first, Kind::Same, vec![value]))
    }

    fn operators(&mut self, least: usize) -> Result<Id> {
        let (first, mut left) = (self.at, self.operand()?);
        while let Some(own) = level(self.peek(0)).filter(|&it| it >= least) {
            let (operator, mut parts) = (without_type(self.next()), vec![left]);
            let mut kind = Kind::Infix(operator.to_owned());
            if operator == "with" {
                kind = Kind::Update(self.axes(&mut parts)?);
                self.expect("=")?;
            }
            parts.push(self.operators(own + 1)?);
            left = self.add(first, kind, parts);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Id> {
        let (first, outer, mut names) = (self.at, self.scope.len(), Vec::new());
        let (kind, parts) = match self.next() {
            "\\" => return self.lambda(first, "->"),
            "if" => (Kind::If, vec![self.expression()?, self.after("then")?, self.after("else")?]),
            "def" => {
                let name = self.next();
                (Kind::Let(Pattern::Name(self.bind(name))), vec![self.lambda(first, "=")?, self.after("in")?])
            }
            "let" => {
                self.skip_size_parameters();
                let (pattern, value) = (self.typed_pattern(&mut names)?, self.after("=")?);
                self.scope.extend(names);
                (Kind::Let(pattern), vec![value, self.after("in")?])
            }
            "loop" => {
                let (state, initial) = (self.pattern(&mut names)?, self.after("=")?);
                let (kind, limit) = if self.eat("for") {
                    let item = self.pattern(&mut names)?;
                    let limit = self.after(if self.peek(0) == "in" { "in" } else { "<" })?;
                    self.scope.extend(names);
                    (Kind::For { state, item }, limit)
                } else {
                    self.scope.extend(names);
                    (Kind::While(state), self.after("while")?)
                };
                (kind, vec![initial, limit, self.after("do")?])
            }
            sign @ ("-" | "!") => {
                let function = Kind::Function(on_scalars(if sign == "-" { "neg" } else { "not" }));
                (Kind::Apply, vec![self.add(first, function, Vec::new()), self.operand()?])
            }
            _ => {
                self.at = first;
                let mut parts = vec![self.atom()?];
                while self.is_at_atom() {
                    parts.push(self.atom()?);
                }
                if parts.len() == 1 {
                    return Ok(parts[0]);
                }
                (Kind::Apply, parts)
            }
        };
        self.scope.truncate(outer);
        Ok(self.add(first, kind, parts))
    }

    fn is_at_atom(&self) -> bool {
        let next = self.peek(0);
        ["(", "["].contains(&next) || next.starts_with(is_word) && !KEYWORDS.contains(&next) && level(next).is_none()
    }

    fn atom(&mut self) -> Result<Id> {
        let (first, word) = (self.at, self.next());
        let (kind, parts) = match word {
            "(" if level(self.peek(0)).is_some() && self.peek(1) == ")" => {
                let function = on_scalars(&self.next().replace("&&", "&").replace("||", "|"));
                self.next();
                (Kind::Function(function), Vec::new())
            }
            "(" => {
                let parts = self.list(")", Self::expression)?;
                (if parts.len() == 1 { Kind::Same } else { Kind::Tuple }, parts)
            }
            "[" => (Kind::Array, self.list("]", Self::expression)?),
            _ => {
                let variable = self.scope.iter().rfind(|it| it.0 == word).map(|it| Kind::Variable(it.1));
                let kind = variable.or_else(|| literal(word)).or_else(|| builtin(word));
                (kind.ok_or(format!("`{word}` is unknown"))?, Vec::new())
            }
        };
        let mut atom = self.add(first, kind, parts);
        while self.touches("[") || self.touches(".") {
            let mut parts = vec![atom];
            let kind = match self.eat(".") {
                true => Kind::Field(self.next().parse().map_err(|_| "a field is a number")?),
                false => Kind::Index(self.axes(&mut parts)?),
            };
            atom = self.add(first, kind, parts);
        }
        Ok(atom)
    }

    fn axes(&mut self, parts: &mut Vec<Id>) -> Result<Vec<Axis>> {
        self.expect("[")?;
        self.list("]", |this| {
            let mut written = Vec::new();
            while written.is_empty() || this.eat(":") {
                let is_written = ![":", ",", "]"].contains(&this.peek(0));
                parts.extend(is_written.then(|| this.operators(0)).transpose()?);
                written.push(is_written);
            }
            Ok(if written == [true] {
                Axis::At
            } else {
                Axis::Slice([0, 1, 2].map(|at| written.get(at) == Some(&true)))
            })
        })
    }
}
