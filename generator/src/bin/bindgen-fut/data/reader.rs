//! Reading scalars and arrays of scalars, and the tokens of the small languages around them.

use std::error::Error;
use std::fmt::Display;

use bindgen_fut_runtime::{ScalarType, Shape};

use super::number::{Overflow, parse_scalar};
use super::{Data, binary, scalar_type};
use crate::Result;

/// The most that the binary format can state.
const MAX_RANK: usize = 255;

/// A place in text, binary data, or a mix of the two.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// What messages call the input.
    name: &'a str,
    bytes: &'a [u8],
    at: usize,
    first_line: usize,
    overflow: Overflow,
}

impl<'a> Reader<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self {
            name,
            bytes,
            at: if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            first_line: 1,
            overflow: Overflow::Refuse,
        }
    }

    /// For a test block, which is a part of its file, and where `255i8` is a way to write `-1i8`.
    pub fn in_test_block(self, first_line: usize) -> Self {
        Self { first_line, overflow: Overflow::Wrap, ..self }
    }

    /// The line of the next token.
    pub fn line(mut self) -> usize {
        self.peek();
        self.first_line + self.bytes[..self.at].iter().filter(|&&byte| byte == b'\n').count()
    }

    /// An error at the next token.
    pub fn error(mut self, message: impl Display) -> Box<dyn Error> {
        self.peek();
        let column = 1 + self.bytes[..self.at].iter().rev().take_while(|&&byte| byte != b'\n').count();
        format!("{}:{}:{column}: {message}", self.name, self.line()).into()
    }

    /// An error that says what the next token should have been.
    pub fn expected(self, wanted: impl Display) -> Box<dyn Error> {
        let mut ahead = self;
        self.error(match (ahead.peek(), ahead.word()) {
            (None, _) => format!("expected {wanted}, found the end"),
            (Some(byte), "" | "b") => format!("expected {wanted}, found `{}`", byte.escape_ascii()),
            (Some(_), word) => format!("expected {wanted}, found `{word}`"),
        })
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let len = rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// The next byte that is neither space nor part of a comment.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.bytes[self.at..] {
                [b'-', b'-', ..] => _ = self.take_while(|byte| byte != b'\n'),
                [byte, ..] if byte.is_ascii_whitespace() => self.at += 1,
                ref rest => return rest.first().copied(),
            }
        }
    }

    pub fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek() == Some(symbol);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, symbol: u8) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(format_args!("`{}`", char::from(symbol)))) }
    }

    fn token(&mut self, test: impl Fn(u8) -> bool) -> &'a str {
        self.peek();
        str::from_utf8(self.take_while(test)).unwrap_or_default()
    }

    /// A literal, a keyword or a tag. It is empty if none is next.
    pub fn word(&mut self) -> &'a str {
        self.token(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+' | b'\''))
    }

    /// The name of a variable, a field or a variant.
    pub fn name(&mut self) -> Result<&'a str> {
        let name = self.token(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\'' | 0x80..));
        if name.is_empty() { Err(self.expected("a name")) } else { Ok(name) }
    }

    /// All up to the next space.
    pub fn path(&mut self) -> &'a str {
        self.token(|byte| !byte.is_ascii_whitespace())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.word() == word;
        *self = if found { ahead } else { *self };
        found
    }

    pub fn rest_of_line(&mut self) -> &'a str {
        str::from_utf8(self.take_while(|byte| byte != b'\n')).unwrap_or_default().trim()
    }

    pub fn quoted(&mut self) -> Result<&'a str> {
        let start = *self;
        self.expect(b'"')?;
        let text = str::from_utf8(self.take_while(|byte| byte != b'"'));
        self.expect(b'"').map_err(|_| start.error("the quotation mark is not closed"))?;
        text.map_err(|_| start.error("the string is not UTF-8"))
    }

    /// Steps over a pair of brackets, and gives a reader that ends where their contents do.
    pub fn enclosed(&mut self, open: u8, close: u8) -> Result<Self> {
        let opening = *self;
        self.expect(open)?;
        let (start, mut depth) = (self.at, 1usize);
        while depth > 0 {
            match self.peek() {
                None => return Err(opening.error(format_args!("this `{}` is not closed", char::from(open)))),
                Some(b'"') => _ = self.quoted()?,
                Some(byte) => {
                    depth = depth + usize::from(byte == open) - usize::from(byte == close);
                    self.at += 1;
                }
            }
        }
        Ok(Self { bytes: &self.bytes[..self.at - 1], at: start, ..*self })
    }

    /// Reads items with commas between them, and then `close`.
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') && self.peek() != Some(close) {
                return Err(self.expected(format_args!("`,` or `{}`", char::from(close))));
            }
        }
        Ok(())
    }

    /// The sizes that begin a type such as `[2][3]f32`.
    pub fn sizes(&mut self) -> Result<Shape> {
        let mut shape = Shape::new();
        while shape.len() < MAX_RANK && self.eat(b'[') {
            let place = *self;
            shape.push(self.word().parse().map_err(|_| place.expected("a size"))?);
            self.expect(b']')?;
        }
        Ok(shape)
    }

    pub fn scalar_type(&mut self) -> Result<ScalarType> {
        let place = *self;
        scalar_type(self.word()).map_err(|message| place.error(message))
    }

    /// Reads nested brackets, calling `element` for what is inside `rank` of them, and gives their shape.
    pub fn nested(&mut self, rank: usize, element: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<Shape> {
        if rank == 0 {
            return element(self).map(|()| Shape::new());
        }
        let (start, mut rows, mut inner) = (*self, 0, None::<Shape>);
        self.expect(b'[')?;
        self.list(b']', |reader| {
            let (place, shape) = (*reader, reader.nested(rank - 1, element)?);
            rows += 1;
            match inner.get_or_insert_with(|| shape.clone()) {
                first if *first == shape => Ok(()),
                first => Err(place.error(format_args!("this row has shape {shape:?}, but the first has {first:?}"))),
            }
        })?;
        let mut shape =
            inner.ok_or_else(|| start.error("write an empty array with its type, as in `empty([0]i32)`"))?;
        shape.insert(0, rows);
        Ok(shape)
    }

    /// Reads a scalar or an array. Its first element decides its type, and has `default` if it has no suffix.
    pub fn data(&mut self, default: Option<ScalarType>) -> Result<Data<'a>> {
        let start = *self;
        let data = match self.peek() {
            Some(b'b') => binary::read_binary(&self.bytes[self.at..]).map(|(data, len)| {
                self.at += len;
                data
            }),
            Some(b'"') => self.quoted().and_then(|text| Ok(Data::from_slice(&[text.len()], text.as_bytes())?)),
            _ if self.eat_word("empty") => {
                self.expect(b'(')?;
                let (shape, element) = (self.sizes()?, self.scalar_type()?);
                self.expect(b')')?;
                Data::from_bytes(element, &shape, &[]).map_err(Into::into)
            }
            _ => return self.literal(default),
        };
        data.map_err(|cause| start.error(cause))
    }

    fn literal(&mut self, default: Option<ScalarType>) -> Result<Data<'a>> {
        let mut ahead = *self;
        let rank = (0..MAX_RANK).take_while(|_| ahead.eat(b'[')).count();
        let (mut element, mut bytes) = (None, Vec::new());
        let shape = self.nested(rank, &mut |reader| {
            let (place, word) = (*reader, reader.word());
            if word.is_empty() {
                return Err(place.expected("a value"));
            }
            let scalar =
                parse_scalar(word, element.or(default), reader.overflow).map_err(|message| place.error(message))?;
            let ty = *element.get_or_insert(scalar.ty());
            if scalar.ty() != ty {
                return Err(place.expected(format_args!("another element of type {ty}")));
            }
            bytes.extend_from_slice(&scalar.word().to_le_bytes()[..ty.size()]);
            Ok(())
        })?;
        Ok(Data::from_bytes(element.expect("a literal has an element"), &shape, &bytes)?.into_owned()?)
    }

    /// Reads scalars and arrays up to the end.
    pub fn all_data(mut self) -> Result<Vec<Data<'static>>> {
        let mut all = Vec::new();
        while self.peek().is_some() {
            all.push(self.data(None)?.into_owned()?);
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{type_of, write_binary};

    fn types(bytes: &[u8]) -> Result<String, String> {
        let all = Reader::new("in", bytes).all_data().map_err(|error| error.to_string())?;
        Ok(all.iter().map(type_of).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn text_and_binary_mix() {
        let mut bytes = b"1 [[1f32, 2], -- a comment\n [3, 4,]] \"ab\" empty([0][3]bool) ".to_vec();
        write_binary(&Data::from_slice(&[2], &[1u16, 2]).unwrap(), &mut bytes).unwrap();
        bytes.extend(b"2.5");
        assert_eq!(types(&bytes).unwrap(), "i32 [2][2]f32 [2]u8 [0][3]bool [2]u16 f64");
    }

    #[test]
    fn a_fault_has_its_place() {
        for (text, message) in [
            (&b"[[1, 2],\n [3]]"[..], "in:2:2: this row has shape [1], but the first has [2]"),
            (b"[1, 2f32]", "in:1:5: expected another element of type i32, found `2f32`"),
            (b"[1 2]", "in:1:4: expected `,` or `]`, found `2`"),
            (b"[1,", "in:1:4: expected a value, found the end"),
            (b" []", "in:1:2: write an empty array with its type, as in `empty([0]i32)`"),
            (b"empty([2]i8)", "in:1:1: the shape [2] needs 2 elements, but there are 0"),
            (b"b\x02\x01 i32\xff\xff\xff\xff\xff\xff\xff\xff", "in:1:1: the binary value is cut short"),
            (&[b'['; 100_000], "in:1:256: expected a value, found `[`"),
        ] {
            assert_eq!(types(text).unwrap_err(), message);
        }
    }
}
