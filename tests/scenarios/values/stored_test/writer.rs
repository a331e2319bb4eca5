//! Writes random values of a structure by the rules of `docs/stored-values.md`, with no code of the runtime's.

use fastrand::Rng;

enum Type {
    Bool,
    Number { size: usize },
    Parts(Vec<Type>),
    Sum(Vec<Type>),
    Dimension(Box<Type>),
}

/// Takes one type from the front of `text`.
fn parse(text: &mut &str) -> Type {
    if let Some(rest) = text.strip_prefix("[]") {
        *text = rest;
        return Type::Dimension(parse(text).into());
    }
    let Some(rest) = text.strip_prefix(['(', '{', '<']) else {
        let name;
        (name, *text) = text.split_at(text.find([',', ')', '}']).unwrap_or(text.len()));
        return name[1..].parse().map_or(Type::Bool, |bits: usize| Type::Number { size: bits / 8 });
    };
    let (opening, mut items) = (std::mem::replace(text, rest).as_bytes()[0], Vec::new());
    while !text.starts_with([')', '}', '>']) {
        *text = match opening {
            b'(' => text.trim_start_matches(','),
            b'{' => text.split_once(':').unwrap().1,
            _ => &text[text.find('(').unwrap()..],
        };
        items.push(parse(text));
    }
    *text = &text[1..];
    if opening == b'<' { Type::Sum(items) } else { Type::Parts(items) }
}

struct Writer<'r> {
    random: &'r mut Rng,
    bytes: Vec<u8>,
    sizes: Vec<usize>,
    /// If set, every dimension has this size, so that entries accept the value.
    only_size: Option<usize>,
}

impl Writer<'_> {
    /// Writes `rows` rows, and gives the weight of `slots` of them.
    fn write(&mut self, ty: &Type, rows: usize, slots: usize) -> usize {
        match ty {
            Type::Bool => {
                self.bytes.extend((0..rows).map(|_| self.random.u8(..2)));
                slots
            }
            Type::Number { size } => {
                self.bytes.extend((0..rows * size).map(|_| self.random.u8(..)));
                slots * size
            }
            Type::Parts(parts) if parts.is_empty() => slots,
            Type::Parts(parts) => parts.iter().map(|part| self.write(part, rows, slots)).sum(),
            Type::Sum(variants) => {
                let tags: Vec<u8> = (0..rows).map(|_| self.random.u8(..variants.len() as u8)).collect();
                self.bytes.extend(&tags);
                let held = |tag| tags.iter().filter(|&&it| it == tag).count();
                slots + variants.iter().zip(0..).map(|(it, tag)| self.write(it, held(tag), slots)).sum::<usize>()
            }
            Type::Dimension(element) => {
                let is_free = rows == 0 && slots < 10 && self.random.bool();
                let size = self.only_size.unwrap_or_else(|| self.random.usize(..if is_free { 30_000 } else { 4 }));
                self.sizes.push(self.bytes.len());
                self.bytes.extend(size.to_le_bytes());
                slots + self.write(element, rows * size, slots * size)
            }
        }
    }
}

/// All that comes before the value.
pub fn header(structure: &str) -> Vec<u8> {
    [b"\x89FUTVAL\n\x01\0\0\0", &structure.len().to_le_bytes()[..], structure.as_bytes()].concat()
}

/// A stored value without its checksum, and the offset of each dimension in it.
pub fn random_value(random: &mut Rng, structure: &str) -> (Vec<u8>, Vec<usize>) {
    let only_size = (random.u32(..3) == 0).then_some(2);
    let mut writer = Writer { random, bytes: header(structure), sizes: Vec::new(), only_size };
    let weight = writer.write(&parse(&mut { structure }), 1, 1);
    writer.bytes.resize(writer.bytes.len().max(weight / 1024), 0);
    (writer.bytes, writer.sizes)
}
