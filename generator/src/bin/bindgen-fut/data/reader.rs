//! Reading scalars and arrays of scalars, and the tokens of the small languages around them.

use std::error::Error;
use std::fmt::Display;

use bindgen_fut_runtime::{ScalarType, Shape};

use super::number::{Overflow, parse_scalar};
use super::string::read_escape;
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
    is_test_block: bool,
}

/// Those of a literal, as far as it has been read.
struct Elements {
    /// The type of a first number that has no suffix.
    default: Option<ScalarType>,
    ty: Option<ScalarType>,
    bytes: Vec<u8>,
}

impl Elements {
    fn add(&mut self, place: Reader<'_>, ty: ScalarType, bytes: &[u8]) -> Result<()> {
        let first = *self.ty.get_or_insert(ty);
        if ty != first {
            return Err(place.expected(format_args!("another element of type {first}")));
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

impl<'a> Reader<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self {
            name,
            bytes,
            at: if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            first_line: 1,
            is_test_block: false,
        }
    }

    /// For a test block, which is a part of its file, and where `255i8` is a way to write `-1i8`.
    pub fn in_test_block(self, first_line: usize) -> Self {
        Self { first_line, is_test_block: true, ..self }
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
            _ if matches!(self.bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => "this is UTF-16; save it as UTF-8".into(),
            (Some(byte @ b'!'..=b'~'), "" | "b") => format!("expected {wanted}, found `{}`", char::from(byte)),
            (Some(byte), "") => format!("expected {wanted}, found `{}`", byte.escape_ascii()),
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
                [b'-', b'-', ..] => _ = self.take_while(|byte| !matches!(byte, b'\n' | b'\r')),
                [b'\t'..=b'\r' | b' ', ..] => self.at += 1,
                // A no-break space comes with text that was pasted from a page.
                [0xc2, 0xa0, ..] => self.at += 2,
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

    /// A string, with its escapes replaced.
    pub fn quoted(&mut self) -> Result<String> {
        let (start, mut text) = (*self, Vec::new());
        self.expect(b'"')?;
        loop {
            text.extend(self.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n')));
            let (place, rest) = (*self, &self.bytes[self.at..]);
            self.at += match rest {
                [] => return Err(start.error("the quotation mark is not closed")),
                [b'"', ..] => break,
                [b'\\', escape @ ..] => {
                    let unknown = || place.error(r"this is no escape; write `\\` for a backslash");
                    let (character, len) = read_escape(escape).ok_or_else(unknown)?;
                    text.extend(character.map(String::from).unwrap_or_default().bytes());
                    1 + len
                }
                // To upstream, the comment sign that a block has lost is a part of the string.
                [_, b' ', b' ', ..] if self.is_test_block => {
                    text.extend(b"\n--");
                    3
                }
                _ => {
                    text.push(b'\n');
                    1
                }
            };
        }
        self.at += 1;
        String::from_utf8(text).map_err(|_| start.error("the string is not UTF-8"))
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
            let size = parse_scalar(self.word(), Some(ScalarType::U64), Overflow::Refuse).ok();
            let size = size.filter(|size| size.ty() == ScalarType::U64).ok_or_else(|| place.expected("a size"))?;
            shape.push(size.word() as usize);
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
        match rank {
            0 => element(self).map(|()| Shape::new()),
            _ => self.rows(&mut |reader| reader.nested(rank - 1, element)),
        }
    }

    /// Reads a pair of brackets, calling `row` for the shape of each item, and gives the shape of the whole.
    fn rows(&mut self, row: &mut dyn FnMut(&mut Self) -> Result<Shape>) -> Result<Shape> {
        let (start, mut rows, mut inner) = (*self, 0, None::<Shape>);
        self.expect(b'[')?;
        self.list(b']', |reader| {
            let (place, shape) = (*reader, row(reader)?);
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
        if self.peek() == Some(b'b') {
            let (data, len) = binary::read_binary(&self.bytes[self.at..]).map_err(|cause| start.error(cause))?;
            self.at += len;
            return Ok(data);
        }
        let mut elements = Elements { default, ty: None, bytes: Vec::new() };
        let shape = self.literal(0, &mut elements)?;
        let data = Data::from_bytes(elements.ty.expect("every literal has a type"), &shape, &elements.bytes);
        data.and_then(Data::into_owned).map_err(|cause| start.error(cause))
    }

    /// Adds to `elements` those of a value that is inside `depth` brackets, and gives its shape.
    fn literal(&mut self, depth: usize, elements: &mut Elements) -> Result<Shape> {
        let place = *self;
        if let Some(element) = elements.ty.or(elements.default) {
            if self.eat(b'[') && self.eat(b']') {
                return elements.add(place, element, &[]).map(|()| Shape::from_elem(0, 1));
            }
            *self = place;
        }
        match self.peek() {
            Some(b'[') if depth < MAX_RANK => self.rows(&mut |reader| reader.literal(depth + 1, elements)),
            Some(b'"') => {
                let text = self.quoted()?;
                elements.add(place, ScalarType::U8, text.as_bytes()).map(|()| Shape::from_elem(text.len(), 1))
            }
            _ => match self.word() {
                "" => Err(place.expected("a value")),
                "empty" => {
                    self.expect(b'(')?;
                    let (shape, element) = (self.sizes()?, self.scalar_type()?);
                    self.expect(b')')?;
                    Data::from_bytes(element, &shape, &[]).map_err(|cause| place.error(cause))?;
                    elements.add(place, element, &[]).map(|()| shape)
                }
                word => {
                    let overflow = if self.is_test_block { Overflow::Wrap } else { Overflow::Refuse };
                    let scalar = parse_scalar(word, elements.ty.or(elements.default), overflow);
                    let scalar = scalar.map_err(|message| place.error(message))?;
                    elements.add(place, scalar.ty(), &scalar.word().to_le_bytes()[..scalar.ty().size()])?;
                    Ok(Shape::new())
                }
            },
        }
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
        bytes.extend("-- a line of an old Mac's\r\u{a0}2.5".bytes());
        assert_eq!(types(&bytes).unwrap(), "i32 [2][2]f32 [2]u8 [0][3]bool [2]u16 f64");
    }

    #[test]
    fn bare_brackets_are_an_empty_array_of_the_type_that_is_wanted() {
        let read = |text: &str| type_of(&Reader::new("in", text.as_bytes()).data(Some(ScalarType::F32)).unwrap());
        assert_eq!([read("[]"), read("[[ ], []]"), read("[[1]]")], ["[0]f32", "[2][0]f32", "[1][1]f32"]);
    }

    #[test]
    fn strings_and_empty_arrays_are_rows_too() {
        let text = br#"["ab", [1u8, 2]] [[empty([0]u8)], [""]] [empty([0x2][0]f32)] empty([1_000][0]i8)"#;
        assert_eq!(types(text).unwrap(), "[2][2]u8 [2][1][0]u8 [1][2][0]f32 [1000][0]i8");
    }

    #[test]
    fn escapes_are_haskells() {
        let text = r#""\a\b\f\n\r\t\v\\\"\' \0\65\x41\o101\1\&2 \^A\^\\SOH\SO\&H\DEL\SP \200é\x1F600--}""#;
        let expected = "\x07\x08\x0c\n\r\t\x0b\\\"' \0AAA\x012 \x01\x1c\x01\x0eH\x7f  \u{c8}é\u{1f600}--}";
        assert_eq!(Reader::new("in", text.as_bytes()).data(None).unwrap().bytes(), expected.as_bytes());
    }

    #[test]
    fn a_fault_has_its_place() {
        for (text, message) in [
            (&b"[[1, 2],\n [3]]"[..], "in:2:2: this row has shape [1], but the first has [2]"),
            (b"[1, 2f32]", "in:1:5: expected another element of type i32, found `2f32`"),
            (br#"["a", "bc"]"#, "in:1:7: this row has shape [2], but the first has [1]"),
            (br#"[[1], "a"]"#, "in:1:7: expected another element of type i32, found `\"`"),
            (br#""C:\q""#, r"in:1:4: this is no escape; write `\\` for a backslash"),
            (br#""\1114112""#, r"in:1:2: this is no escape; write `\\` for a backslash"),
            (br#""a\""#, "in:1:1: the quotation mark is not closed"),
            (b"\xff\xfe1\0", "in:1:1: this is UTF-16; save it as UTF-8"),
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
