//! A doc comment as rustdoc's Markdown, in which nothing can become a doctest.

fn defuse(line: &str) -> String {
    line.replace("```", "` ` `").replace("~~~", "~ ~ ~")
}

/// The lines of `doc` and then of `summary`, followed by Futhark `code`. Fenced code is marked as text, and no other
/// line can open a code block.
pub(super) fn lines(doc: &str, summary: &str, code: &str) -> Vec<String> {
    // After a blank line, a fence is not part of a list that could end before the fence does.
    let open = || [String::new(), "```text".to_owned()];
    let (mut lines, mut in_code) = (Vec::new(), false);
    for line in doc.lines() {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        match (is_fence, in_code) {
            (true, false) => lines.extend(open()),
            (true, true) => lines.push("```".to_owned()),
            (false, true) => lines.push(defuse(line)),
            (false, false) => lines.push(defuse(&line.split_whitespace().collect::<Vec<_>>().join(" "))),
        }
        in_code ^= is_fence;
    }
    lines.extend(in_code.then(|| "```".to_owned()));
    lines.extend([String::new(), summary.to_owned()]);
    lines.extend(open().into_iter().chain([defuse(code), "```".to_owned()]));
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.into_iter().skip_while(String::is_empty).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_code_in_a_doc_comment_is_rust() {
        let lines = super::lines("Sum.\n\n    panic!()\n>     x\n- ```rust\n~~~rust\n  y", "", "entry f");
        let expected = "Sum.\n\npanic!()\n> x\n- ` ` `rust\n\n```text\n  y\n```\n\n```text\nentry f\n```";
        assert_eq!(lines.join("\n"), expected);
    }
}
