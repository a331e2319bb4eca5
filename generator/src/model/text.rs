//! Making a manifest's free text fit to print in comments and strings.

/// Whether a character could end a line comment in some language, or disguise the code around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The text on one line.
pub(super) fn line(text: &str) -> String {
    text.replace(is_unsafe, " ")
}

/// A doc comment as lines that end in `\n` alone, with no space at their ends or around the whole.
pub(super) fn doc(doc: &bindgen_fut_manifest::Doc) -> String {
    let lines = doc.iter().flatten().flat_map(|text| text.lines()).map(|text| line(text).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}
