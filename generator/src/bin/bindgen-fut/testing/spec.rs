//! The test blocks of a program: comments that start in the first column and have a line `==`.

use crate::Result;
use crate::data::Reader;

/// What all the blocks of a program ask for.
#[derive(Default)]
pub struct Spec<'a> {
    pub tags: Vec<String>,
    /// The pattern of the error, if the program must be rejected.
    pub rejection: Option<&'a str>,
    /// Patterns that the warnings must match.
    pub warnings: Vec<&'a str>,
    pub cases: Vec<Case<'a>>,
    /// The names of property-based tests.
    pub properties: Vec<&'a str>,
}

pub struct Case<'a> {
    pub entries: Vec<&'a str>,
    /// Its line, and its name if it has one.
    pub label: String,
    pub tags: Vec<String>,
    pub input: Input<'a>,
    pub expected: Expected<'a>,
}

/// Text in a block, or a file beside the program.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Inline(Reader<'a>),
    File(&'a str),
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Values(Text<'a>),
    Random(Text<'a>),
    Script(Text<'a>),
}

#[derive(Clone, Copy)]
pub enum Expected<'a> {
    Success,
    Values(Text<'a>),
    /// Whatever another compiler's program gives.
    Auto,
    /// A failure whose message matches this pattern.
    Error(&'a str),
}

/// Each block after its `==`, with spaces for the comment signs, and the number of the line that it starts on.
pub fn blocks(source: &str) -> Vec<(usize, String)> {
    let (mut blocks, mut in_block) = (Vec::new(), false);
    for (line, number) in source.lines().zip(1..) {
        let comment = line.strip_prefix("--");
        match (comment.and_then(after_separator), comment, blocks.last_mut()) {
            (Some(rest), ..) => {
                blocks.push((number, format!("{}{rest}\n", " ".repeat(line.len() - rest.len()))));
                in_block = true;
            }
            (_, Some(comment), Some((_, text))) if in_block => text.extend(["  ", comment, "\n"]),
            _ => in_block = false,
        }
    }
    blocks
}

/// What follows `==` in a comment that starts a block. A test may begin on that line, but a heading starts none.
fn after_separator(comment: &str) -> Option<&str> {
    let rest = comment.trim_start().strip_prefix("==")?;
    let mut reader = Reader::new("", rest.as_bytes());
    let starts_test = match reader.word() {
        "entry" | "error" | "property" | "warning" => reader.eat(b':'),
        "tags" => reader.eat(b'{'),
        _ => rest.split("input").skip(1).any(|after| after.trim_start().starts_with(['{', '@'])),
    };
    (starts_test || rest.trim().is_empty()).then_some(rest)
}

impl<'a> Spec<'a> {
    pub fn parse(file: &'a str, blocks: &'a [(usize, String)]) -> Result<Self> {
        let mut spec = Self::default();
        for (line, text) in blocks {
            spec.add_block(Reader::new(file, text.as_bytes()).in_test_block(*line))?;
        }
        Ok(spec)
    }

    fn add_block(&mut self, mut reader: Reader<'a>) -> Result<()> {
        let mut entries = vec!["main"];
        while reader.peek().is_some() {
            let start = reader;
            if let Some(names) = directive(&mut reader, "entry") {
                entries = names.split_whitespace().collect();
                if entries.is_empty() {
                    return Err(start.error("`entry:` needs a name on its line"));
                }
            } else if let Some(pattern) = directive(&mut reader, "error") {
                self.rejection = Some(pattern);
            } else if let Some(pattern) = directive(&mut reader, "warning") {
                self.warnings.push(pattern);
            } else if let Some(names) = directive(&mut reader, "property") {
                self.properties.extend(names.split_whitespace());
            } else if reader.eat_word("tags") {
                let mut tags = reader.enclosed(b'{', b'}')?;
                self.tags.extend(std::iter::from_fn(|| Some(tags.path().to_owned()).filter(|tag| !tag.is_empty())));
            } else if reader.eat_word("structure") {
                // This is about upstream's optimiser.
                reader.word();
                reader.enclosed(b'{', b'}')?;
            } else {
                self.cases.push(case(&mut reader, entries.clone())?);
            }
            if self.rejection.is_some() && !self.cases.is_empty() {
                return Err(start.error("a program that must be rejected can have no input"));
            }
        }
        Ok(())
    }
}

/// The rest of a line that starts with `name:`.
fn directive<'a>(reader: &mut Reader<'a>, name: &str) -> Option<&'a str> {
    let mut ahead = *reader;
    (ahead.eat_word(name) && ahead.eat(b':')).then(|| {
        *reader = ahead;
        reader.rest_of_line()
    })
}

fn case<'a>(reader: &mut Reader<'a>, entries: Vec<&'a str>) -> Result<Case<'a>> {
    let (start, mut label, mut tags) = (*reader, format!("line {}", reader.line()), Vec::new());
    if reader.peek() == Some(b'"') {
        label += &format!(" ({})", reader.quoted()?);
    }
    loop {
        match reader.word() {
            "input" => break,
            "" | "output" => return Err(start.expected("a test case, such as `input { 1 } output { 2 }`")),
            tag => tags.push(tag.to_owned()),
        }
    }
    let has = |word: &str| tags.iter().any(|tag| tag == word);
    let input = match text(reader)? {
        text if has("random") => Input::Random(text),
        text if has("script") => Input::Script(text),
        text => Input::Values(text),
    };
    let expected = if let Some(pattern) = directive(reader, "error") {
        Expected::Error(pattern)
    } else if reader.eat_word("output") {
        Expected::Values(text(reader)?)
    } else if reader.eat_word("auto") {
        reader.eat_word("output").then_some(Expected::Auto).ok_or_else(|| reader.expected("`output`"))?
    } else {
        Expected::Success
    };
    Ok(Case { entries, label, tags, input, expected })
}

fn text<'a>(reader: &mut Reader<'a>) -> Result<Text<'a>> {
    if reader.eat(b'@') { Ok(Text::File(reader.path())) } else { reader.enclosed(b'{', b'}').map(Text::Inline) }
}
