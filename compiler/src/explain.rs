//! What the optimiser did, and what it chose, for people.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::source::{Sources, Span};

/// Remarks on places in a program.
#[derive(Debug, Default)]
pub struct Notes {
    remarks: Vec<Note>,
    /// The IR, if that was asked for in place of the remarks.
    pub listing: Option<String>,
}

#[derive(Debug)]
struct Note {
    span: Span,
    text: String,
    /// A place to name after the text.
    other: Option<Span>,
}

impl Notes {
    /// Adds a remark.
    pub fn add(&mut self, span: Span, text: impl Into<String>) {
        self.remarks.push(Note { span, text: text.into(), other: None });
    }

    /// Adds a remark that ends with another place.
    pub fn add_about(&mut self, span: Span, text: &str, other: Span) {
        self.remarks.push(Note { span, text: text.to_owned(), other: Some(other) });
    }

    /// Each line of source that has remarks, with them below it. Those on copies of one place are given once.
    pub fn render(&self, sources: &Sources) -> String {
        if let Some(listing) = &self.listing {
            return listing.clone();
        }
        let mut lines = BTreeMap::<_, Vec<(usize, String)>>::new();
        for Note { span, text, other } in &self.remarks {
            let (line, column) = sources.position(*span);
            let text = other.map_or_else(|| text.clone(), |other| format!("{text} {}", sources.place(other)));
            let (remarks, remark) = (lines.entry((span.file, line)).or_default(), (column, text));
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
        let mut report = String::new();
        for ((file, line), mut remarks) in lines {
            _ = writeln!(report, "{}:{line}: {}", sources.file(file).name, sources.line(file, line).trim());
            remarks.sort_by_key(|&(column, _)| column);
            remarks.iter().for_each(|(column, text)| _ = writeln!(report, "  column {column}: {text}"));
        }
        report
    }
}
