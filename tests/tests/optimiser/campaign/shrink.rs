//! From a program that goes wrong to a small one that goes wrong in the same way.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Fault, Input, Suite, Tally, Way};
use crate::generator::words;
use crate::model::is_word;
use crate::model::syntax::{Kind, Node};
use crate::server::Setting;

/// How many smaller programs are tried on the JIT, and where C or kernels have to be compiled.
const MOST_ATTEMPTS: [usize; 2] = [500, 60];
/// Their first two arguments must stay an associative operator and its neutral element.
const FOLDS: [&str; 7] = ["reduce", "reduce_comm", "scan", "exscan", "hist", "reduce_by_index", "reduce_by_index_2d"];

fn renamed(text: &str, old: &str, new: &str) -> String {
    let rename =
        |piece: &str| piece.strip_prefix(old).filter(|it| !it.starts_with(is_word)).map(|rest| format!("{new}{rest}"));
    text.split_inclusive(|it| !is_word(it)).map(|piece| rename(piece).unwrap_or(piece.to_owned())).collect()
}

impl Fault {
    /// The words of its message that don't depend on the program.
    fn kind(&self) -> [bool; 6] {
        ["error: ", "panicked", "signal", "must succeed", "must fail", "not as the model"]
            .map(|it| self.message.contains(it))
    }
}

impl Suite {
    fn fault_of(&self, body: &str, inputs: &[Input], way: &Way) -> Option<Fault> {
        // A smaller program may need the types that the model doesn't infer.
        catch_unwind(AssertUnwindSafe(|| self.attempt(&[body.to_owned()], inputs, way, &mut Tally::default()).err()))
            .ok()?
    }

    /// Each replaces an expression by one of its parts, or leaves an item out of a tuple. The greatest gains come first.
    /// Gives the new body, and a name for the change.
    fn smaller(&self, body: &str) -> Vec<(String, String)> {
        let Ok(model) = self.model(body) else { return Vec::new() };
        let nodes = &model.program.nodes;
        let span = |node: &Node| node.span.start - model.start..node.span.end - model.start;
        let own = || nodes.iter().filter(|it| it.span.start >= model.start);
        let folds =
            own().filter(|it| matches!(it.kind, Kind::Apply) && FOLDS.contains(&&body[span(&nodes[it.parts[0]])]));
        let fixed: Vec<_> = folds
            .flat_map(|it| it.parts.iter().skip(1 + usize::from(body[span(it)].starts_with("reduce_by"))).take(2))
            .map(|&id| span(&nodes[id]))
            .collect();
        let mut edits = Vec::new();
        for node in own().filter(|&node| !fixed.iter().any(|it| it.contains(&span(node).start))) {
            let parts: Vec<&Node> = node.parts.iter().map(|&id| &nodes[id]).collect();
            let texts: Vec<&str> = parts.iter().map(|it| &body[span(it)]).collect();
            let without = |at: usize| format!("({})", [&texts[..at], &texts[at + 1..]].concat().join(", "));
            let new: Vec<String> = match node.kind {
                Kind::Tuple => (0..parts.len()).map(without).collect(),
                Kind::Let(_) => {
                    let mut new = vec![texts[1].to_owned(), texts[0].to_owned()];
                    let pattern = &body[span(node).start..span(parts[0]).start];
                    if let (Kind::Variable(_), Some((before, _))) = (&parts[0].kind, pattern.split_once(':')) {
                        new.extend(words(before).last().map(|name| renamed(texts[1], name, texts[0])));
                    }
                    new
                }
                Kind::Function(_) => Vec::new(),
                Kind::Same if texts[0].contains(' ') && !matches!(parts[0].kind, Kind::Same) => Vec::new(),
                _ => parts
                    .iter()
                    .zip(texts)
                    .filter(|it| !matches!(it.0.kind, Kind::Function(_)) && !it.1.starts_with("(\\"))
                    .map(|it| it.1.to_owned())
                    .collect(),
            };
            edits.extend(new.into_iter().map(|new| (span(node), new)));
        }
        edits.sort_by_key(|(old, new)| Reverse(old.len().saturating_sub(new.len())));
        let apply = |(old, new): (std::ops::Range<usize>, String)| {
            (format!("{}{new}{}", &body[..old.start], &body[old.end..]), format!("{} to {new}", &body[old]))
        };
        edits.into_iter().map(apply).filter(|it| self.model(&it.0).is_ok()).collect()
    }

    /// What is wrong, and a test program that shows it.
    pub(super) fn report(&self, bodies: &[String], inputs: &[Input], way: &Way, fault: Fault) -> String {
        // An entry that writes to its input leaves the wrong result to a later one.
        let suspects = fault.place.map(|it| &bodies[it.0]).into_iter().chain(bodies);
        let Some((body, mut fault)) = suspects.into_iter().find_map(|it| Some((it, self.fault_of(it, inputs, way)?)))
        else {
            let entries = bodies.iter().enumerate().map(|(at, body)| self.entry(&format!("e{at}"), body).0);
            let program = self.program(&String::from_iter(entries));
            return format!(
                "{}\nThe entry and input are {:?}. No entry is wrong alone.\n{program}",
                fault.message, fault.place
            );
        };
        let (mut body, mut inputs) = (body.clone(), inputs.to_vec());
        inputs.sort_by_key(|input| input.iter().map(|it| it.bits.len()).sum::<usize>());
        let is_wrong_on = |body: &str, at: &usize| self.fault_of(body, &inputs[*at..=*at], way).is_some();
        let least = |body: &str, end: usize| (0..end).find(|at| is_wrong_on(body, at)).unwrap_or(end);
        let at = least(&body, inputs.len() - 1);
        let (input, plain) =
            (&inputs[at..=at], Way { command: "jit --no-optimise".to_owned(), settings: vec![Setting::PLAIN] });
        let is_right_unoptimised = self.fault_of(&body, input, &plain).is_none();
        let mut tried = HashSet::new();
        while tried.len() < MOST_ATTEMPTS[usize::from(way.command != "jit")] && !fault.message.contains("error: ") {
            let Some((smaller, edit)) = self.smaller(&body).into_iter().find(|it| !tried.contains(&it.1)) else {
                break;
            };
            tried.insert(edit);
            let same = self.fault_of(&smaller, input, way).filter(|it| it.kind() == fault.kind());
            if let Some(same) =
                same.filter(|_| !is_right_unoptimised || self.fault_of(&smaller, input, &plain).is_none())
            {
                (body, fault) = (smaller, same);
            }
        }
        let input = &inputs[least(&body, at)];
        let fault = self.fault_of(&body, std::slice::from_ref(input), way).unwrap_or(fault);
        let (entry, arguments) = self.entry("main", &body);
        let arguments = String::from_iter(arguments.iter().map(|&at| format!("--   {}\n", input[at].to_text())));
        let unoptimised = if is_right_unoptimised { "right" } else { "wrong too" };
        format!(
            "{}\nUnoptimised, it is {unoptimised}.\n\n-- ==\n-- input {{\n{arguments}-- }}\n{}",
            fault.message,
            self.program(&entry)
        )
    }
}
