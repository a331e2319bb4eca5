//! A doc comment as the lines of a JSDoc comment, in which nothing can end the comment or become a tag.

fn defuse(line: &str) -> String {
    line.replace("*/", "*\\/").replace('@', "\\@")
}

/// The lines of `doc` and then of `summary`, followed by Futhark `code`.
pub(super) fn lines(doc: &str, summary: &str, code: &str) -> Vec<String> {
    let mut lines: Vec<String> = doc.lines().map(defuse).collect();
    let fences = lines.iter().filter(|line| line.trim_start().starts_with("```")).count();
    lines.extend((fences % 2 == 1).then(|| "```".to_owned()));
    if !summary.is_empty() {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.push(summary.to_owned());
    }
    lines.extend(["```futhark".to_owned(), defuse(code), "```".to_owned()]);
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_doc_comment_stays_text() {
        let lines = super::lines("a */ b\n@deprecated\n```", "Sum.", "entry (*/)");
        let expected = "a *\\/ b\n\\@deprecated\n```\n```\n\nSum.\n```futhark\nentry (*\\/)\n```";
        assert_eq!(lines.join("\n"), expected);
    }
}
