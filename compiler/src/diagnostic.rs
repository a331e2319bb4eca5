//! Errors and warnings, as data.

use crate::source::{Sources, Span};

/// Something to tell the author of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    /// None if the main file could not be read.
    span: Option<Span>,
    message: String,
    related: Vec<(Span, String)>,
    notes: Vec<String>,
    hint: Option<String>,
}

/// Whether a diagnostic stops the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Severity {
    Error,
    Warning,
}

/// The result of a stage, which stops at its first error.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    /// A one-line message, in lower case and with no full stop, about the source at `span`.
    pub fn new(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            span: span.into(),
            message: message.into(),
            related: Vec::new(),
            notes: Vec::new(),
            hint: None,
        }))
    }

    /// The place that it is about.
    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    /// Also underlines another place.
    #[must_use]
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.related.push((span, label.into()));
        self
    }

    /// Adds a line under the source, such as `expected: i32`.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// The text for a terminal, which begins `file.fut:line:column: error: `.
    pub fn render(&self, severity: Severity, sources: &Sources) -> String {
        let Parts { span, message, related, notes, hint } = &*self.0;
        let place = |span: Span| {
            let (line, column) = sources.position(span);
            format!("{}:{line}:{column}: ", sources.file(span.file).path.display())
        };
        let word = if severity == Severity::Error { "error" } else { "warning" };
        let mut text = format!("{}{word}: {message}\n", span.map(place).unwrap_or_default());
        text.extend(span.map(|span| excerpt(sources, span)));
        text.extend(notes.iter().map(|note| format!("  {note}\n")));
        text.extend(
            related.iter().map(|&(span, ref label)| format!("{}{label}\n{}", place(span), excerpt(sources, span))),
        );
        text.extend(hint.iter().map(|hint| format!("  hint: {hint}\n")));
        text
    }
}

/// The first line of a span, with the span underlined. A long line is cut to the part around it.
fn excerpt(sources: &Sources, span: Span) -> String {
    const BEFORE: usize = 80;
    const WIDTH: usize = 160;
    let (line, column) = sources.position(span);
    let text = &sources.file(span.file).text;
    let start = text[..span.start as usize].rfind('\n').map_or(0, |at| at + 1);
    let skipped = (column - 1).saturating_sub(BEFORE);
    let characters = text[start..].chars().take_while(|&c| c != '\n').skip(skipped).take(WIDTH);
    let shown: String = characters.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let indent = column - 1 - skipped;
    let width = sources.text(span).chars().take_while(|&c| c != '\n').take(WIDTH - indent).count().max(1);
    let margin = " ".repeat(line.to_string().len());
    format!("  {line} | {shown}\n  {margin} | {}{}\n", " ".repeat(indent), "^".repeat(width))
}
