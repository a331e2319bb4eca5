//! Splits a long C function into short *parts*, since the time that a C compiler takes grows with the square of a
//! function's length. A local that several parts mention moves into a struct that all of them are given.
//!
//! ```text
//! int f(..) { int v1 = ..;  ..  use(v1); }   ▶   void f_0(.., frame) { frame->v1 = ..; .. }
//!                                                void f_1(.., frame) { .. use(frame->v1); }
//! ```

use std::fmt::Write;
use std::ops::Range;

use super::function::{Function, Line, Role, Signature, indented};
use super::vectors::ATTRIBUTES;
use crate::backend::c::text;

/// A function or a loop of at most this many lines stays whole, so that its locals can be in registers.
pub const LONGEST_WHOLE: usize = 4000;
/// About how many lines a part has.
const PART_LINES: usize = 200;

#[derive(Clone, Copy)]
enum Row {
    Line(usize),
    Call { part: usize, depth: usize },
}

/// One C statement, with all that is nested in it.
struct Statement {
    rows: Vec<Row>,
    /// Whether it jumps out of itself or gives a result, which a part could not do.
    is_pinned: bool,
}

/// Where a local is kept.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Unseen,
    /// In the one part that mentions it.
    Part(usize),
    Frame,
    /// In a struct of scratch arrays. The frame can't have them, as it must be reached through no other pointer.
    Room,
}

struct Splitter<'f> {
    lines: Vec<&'f Line>,
    /// For each line that opens a branch or a loop, the line that closes it.
    ends: Vec<usize>,
    next: usize,
    /// Each calls only earlier ones, and the last is the function itself.
    parts: Vec<Vec<Row>>,
    homes: Vec<Home>,
}

/// Gives the definitions that go before the function, and the lines that it has left.
pub fn split(function: &Function, signature: &Signature, lines: Vec<&Line>) -> (String, String) {
    let (mut ends, mut open) = (vec![0; lines.len()], Vec::new());
    for (at, line) in lines.iter().enumerate() {
        match line.role {
            Role::If | Role::Loop => open.push(at),
            Role::End => ends[open.pop().expect("something is open")] = at,
            _ => {}
        }
    }
    let homes = vec![Home::Unseen; function.locals.len()];
    let mut splitter = Splitter { lines, ends, next: 0, parts: Vec::new(), homes };
    let own = splitter.block().rows;
    splitter.parts.push(own);
    splitter.find_homes(signature.params.len());
    splitter.write(signature, function.holders > 0)
}

impl Splitter<'_> {
    fn role(&self) -> Role {
        self.lines.get(self.next).map_or(Role::End, |line| line.role)
    }

    fn take_line(&mut self) -> Row {
        self.next += 1;
        Row::Line(self.next - 1)
    }

    /// Reads the statements up to the end of a block, and moves them into parts until few lines are left.
    fn block(&mut self) -> Statement {
        let mut statements = Vec::new();
        while !matches!(self.role(), Role::Else | Role::End) {
            statements.push(self.statement());
        }
        let length = |statements: &[Statement]| statements.iter().map(|it| it.rows.len()).sum::<usize>();
        let mut before = usize::MAX;
        while (PART_LINES + 1..before).contains(&length(&statements)) {
            before = length(&statements);
            statements = self.in_parts(statements);
        }
        let is_pinned = statements.iter().any(|it| it.is_pinned);
        Statement { rows: statements.into_iter().flat_map(|it| it.rows).collect(), is_pinned }
    }

    fn statement(&mut self) -> Statement {
        let mut rows = Vec::new();
        while self.role() == Role::Prefix {
            rows.push(self.take_line());
        }
        let (role, end) = (self.role(), self.ends[self.next]);
        let mut is_pinned = role == Role::Pinned;
        if role == Role::Loop && end - self.next <= LONGEST_WHOLE {
            rows.extend((std::mem::replace(&mut self.next, end)..end).map(Row::Line));
        }
        while self.next < end {
            rows.push(self.take_line());
            let inner = self.block();
            is_pinned |= inner.is_pinned && role == Role::If;
            rows.extend(inner.rows);
        }
        rows.push(self.take_line());
        Statement { rows, is_pinned }
    }

    /// Replaces each run of statements that may move with a call.
    fn in_parts(&mut self, statements: Vec<Statement>) -> Vec<Statement> {
        let (mut left, mut run) = (Vec::new(), Vec::<Row>::new());
        for statement in statements {
            if statement.is_pinned || run.len() + statement.rows.len() > PART_LINES {
                left.extend(self.part(std::mem::take(&mut run)));
            }
            if statement.is_pinned { left.push(statement) } else { run.extend(statement.rows) }
        }
        left.extend(self.part(run));
        left
    }

    fn part(&mut self, rows: Vec<Row>) -> Option<Statement> {
        let depth = self.depth(*rows.first()?);
        self.parts.push(rows);
        Some(Statement { rows: vec![Row::Call { part: self.parts.len() - 1, depth }], is_pinned: false })
    }

    fn depth(&self, row: Row) -> usize {
        match row {
            Row::Line(at) => self.lines[at].depth,
            Row::Call { depth, .. } => depth,
        }
    }

    fn find_homes(&mut self, params: usize) {
        self.homes[..params].fill(Home::Part(self.parts.len() - 1));
        let mut arrays = Vec::new();
        for (part, rows) in self.parts.iter().enumerate() {
            for &row in rows {
                let Row::Line(at) = row else { continue };
                let line = self.lines[at];
                for (local, _) in mentions(&line.text) {
                    let home = &mut self.homes[local];
                    *home =
                        if [Home::Unseen, Home::Part(part)].contains(home) { Home::Part(part) } else { Home::Frame };
                }
                if let (Role::Scratch, Some(local)) = (line.role, line.sets) {
                    arrays.push((local, line.depth == self.depth(rows[0])));
                }
            }
        }
        // The address of an array at the top of a part may be kept for a later part.
        for (local, is_at_top) in arrays {
            if is_at_top || self.homes[local] == Home::Frame {
                self.homes[local] = Home::Room;
            }
        }
    }

    fn write(&self, signature: &Signature, has_holders: bool) -> (String, String) {
        // C has no empty struct.
        let mut members = [const { String::new() }; 2].map(|it| it + "  char first;\n");
        let Signature { name, params, target, .. } = signature;
        let mut start = format!("  struct {name}_frame frame[1];\n  struct {name}_room room[1];\n");
        for (at, &kind) in params.iter().enumerate().filter(|&(at, _)| self.homes[at] == Home::Frame) {
            _ = writeln!(members[0], "  {}v{at};", text::declarator(kind));
            _ = writeln!(start, "  frame->v{at} = v{at};");
        }
        let mut is_declared: Vec<bool> = (0..self.homes.len()).map(|local| local < params.len()).collect();
        let texts = Vec::from_iter(self.lines.iter().map(|it| self.rehoused(&it.text, &mut is_declared, &mut members)));
        let [frame, room] = members;
        let mut before = format!("struct {name}_frame {{\n{frame}}};\nstruct {name}_room {{\n{room}}};\n");
        let (held, mut may_fail) = (if has_holders { "held" } else { "NULL" }, Vec::<bool>::new());
        for rows in &self.parts {
            let (mut body, mut fails) = (String::new(), false);
            for &row in rows {
                let text = match row {
                    Row::Line(at) if texts[at].is_empty() => continue,
                    Row::Line(at) => &texts[at],
                    Row::Call { part, .. } => {
                        let call = format!("{name}_{part}(ctx, frame, room, {held})");
                        &if may_fail[part] { format!("if ({call}) goto fail;") } else { call + ";" }
                    }
                };
                fails |= text.trim_end_matches([' ', '}']).ends_with("goto fail;");
                body.extend(indented(text, self.depth(row) - self.depth(rows[0])));
            }
            if may_fail.len() + 1 == self.parts.len() {
                start += &body;
                break;
            }
            let has_loop = rows.iter().any(|row| matches!(*row, Row::Line(at) if self.lines[at].role == Role::Loop));
            _ = writeln!(
                before,
                "\nstatic {} {}int {name}_{}(struct futhark_context *ctx, struct {name}_frame *restrict frame, \
                 struct {name}_room *room, int **held) {{\n  (void)ctx, (void)frame, (void)room, (void)held;\n\
                 {body}  return 0;\n{}}}",
                if has_loop || *target > 0 { "FUT_OUT_OF_LINE" } else { "FUT_PLAIN" },
                ATTRIBUTES[*target],
                may_fail.len(),
                if fails { "fail:\n  return 1;\n" } else { "" },
            );
            may_fail.push(fails);
        }
        (before + "\n", start)
    }

    /// A line with each local in its home. The first mention of a local declares it, and becomes a member of a struct.
    fn rehoused(&self, line: &str, is_declared: &mut [bool], members: &mut [String; 2]) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for (local, Range { start, end }) in mentions(line) {
            let home = match self.homes[local] {
                Home::Frame => "frame",
                Home::Room => "room",
                Home::Unseen | Home::Part(_) => continue,
            };
            let mut kept = start;
            if !std::mem::replace(&mut is_declared[local], true) {
                if self.homes[local] == Home::Room {
                    _ = writeln!(members[1], "  {line}");
                    return String::new();
                }
                // The index of a loop is declared after `for (`.
                kept = line[..start].find('(').map_or(0, |at| at + 1);
                _ = writeln!(members[0], "  {};", &line[kept..end]);
                // Only a declaration may have no value, or a bare list in braces.
                if line[end..].starts_with("; ") {
                    done = end + "; ".len();
                    continue;
                } else if line[end..].starts_with(" = {") {
                    _ = write!(text, "{home}->v{local} = ({})", line[kept..start].trim_end());
                    done = end + " = ".len();
                    continue;
                }
            }
            _ = write!(text, "{}{home}->v{local}", &line[done..kept]);
            done = end;
        }
        text + &line[done..]
    }
}

/// Each local that a line names, and where. A string has no quote inside it.
fn mentions(line: &str) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (mut start, mut is_quoted) = (0, false);
    let ends = line.char_indices().filter(|&(_, it)| !it.is_ascii_alphanumeric() && it != '_');
    ends.filter_map(move |(end, separator)| {
        let word = std::mem::replace(&mut start, end + separator.len_utf8())..end;
        let local = line[word.clone()].strip_prefix('v').filter(|_| !is_quoted).and_then(|it| it.parse().ok());
        is_quoted ^= separator == '"';
        Some((local?, word))
    })
}
