//! A `match` with many cases, whose code is shallow and takes time logarithmic in their number.
//!
//! Sorted tables first give the position of the case that applies. Another table then gives the result if that is a
//! constant, and a balanced tree of branches leads to any other case.
//!
//! ```text
//! match x case 2 -> 7 case 90 -> 8 .. case _ -> y  ▶  if x is [2, 90, ..][i] then [7, 8, ..][i] else y
//! ```

use std::collections::BTreeMap;

use super::Elaborator;
use super::control::parts;
use super::frame::FrameId;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::ScalarOp::*;
use crate::ir::{Atom, Body, Builder, Constant, Index, Op, Type};
use crate::scalar::Scalar;
use crate::typed::{Expr, Pattern};

/// With no more cases than this, a `match` tests one after another.
pub(super) const MOST_IN_TURN: usize = 64;
/// A table may have a place for every integer in a range if one in so many is a key.
const SPARSEST: i128 = 4;

/// The constants that a case wants of some operands, and the position of that case.
type Row = (Vec<Constant>, usize);

/// Adds each operand that a pattern tests, with the constant that it must be.
fn tests(pattern: &Pattern, value: &Value, found: &mut Vec<(Atom, Constant)>) {
    let (parts, test) = parts(pattern, value);
    if let Some([Atom::Constant(wanted), operand]) = test {
        found.push((operand, wanted));
    }
    parts.into_iter().for_each(|(pattern, part)| tests(pattern, part, found));
}

/// A number that is ordered as the constants of one type are. No pattern is NaN, and the two zeros are equal.
fn rank(constant: Constant) -> i128 {
    if !constant.ty.is_float() {
        return constant.to_integer();
    }
    let value = constant.to_float();
    i128::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 }
}

impl Elaborator<'_> {
    pub(super) fn long_match(&mut self, subject: &Value, cases: &[(Pattern, Expr)], frame: FrameId) -> Result<Value> {
        let (mut conditions, mut bodies, mut structure) = (Vec::new(), Vec::<Body>::new(), None);
        for (pattern, body) in cases {
            let mut wanted = Vec::new();
            tests(pattern, subject, &mut wanted);
            if wanted.iter().any(|it| matches!(*it, (Atom::Constant(known), wanted) if rank(known) != rank(wanted))) {
                continue;
            }
            wanted.retain(|(operand, _)| operand.as_var().is_some());
            let (body, value) = self.body(|this| this.case(subject, pattern, body, frame))?;
            self.check_alike(bodies.first().unwrap_or(&body), &body)?;
            structure.get_or_insert(value);
            bodies.push(body);
            conditions.push(wanted);
            if conditions[conditions.len() - 1].is_empty() {
                break;
            }
        }
        // The cases with constant results are numbered first, so that one table has them all.
        let mut numbered: Vec<(usize, Body)> = bodies.into_iter().enumerate().collect();
        numbered.sort_by_key(|(_, body)| !is_constant(body));
        let mut numbers = vec![0; numbered.len()];
        numbered.iter().zip(0..).for_each(|(&(position, _), number)| numbers[position] = number);
        let position = first_match(&mut self.code, conditions);
        let number = look_up(&mut self.code, numbers.into_iter().map(integer), position);
        let results = choose(&mut self.code, number, 0, numbered.into_iter().map(|(_, body)| body).collect());
        Ok(self.put_together(&structure.expect("the cases cover every value"), &results))
    }
}

fn is_constant(body: &Body) -> bool {
    body.statements.is_empty() && body.results.iter().all(|result| result.as_var().is_none())
}

fn integer(value: usize) -> Constant {
    Constant::integer(Scalar::I64, value as i128)
}

/// One of some constants. Where they count upwards, that takes no table.
fn look_up(code: &mut Builder, table: impl Iterator<Item = impl Into<Atom>>, at: Atom) -> Atom {
    let table: Vec<Atom> = table.map(Into::into).collect();
    let (ty, count) = (code.ty(table[0]), Atom::size(table.len() as i64));
    if table.iter().all(|&it| it == table[0]) {
        return table[0];
    }
    if ty == Type::I64 && table.windows(2).all(|pair| pair[0].as_integer().map(|it| it + 1) == pair[1].as_integer()) {
        return code.scalar(Add, &[at, table[0]]);
    }
    let table = code.emit_shaped(Op::Stack(table), ty.element, &[count]);
    code.index(table, &[Index::At(at)])
}

/// The position of the first case whose conditions hold. The cases cover every value, so the last needs no test.
fn first_match(code: &mut Builder, mut conditions: Vec<Vec<(Atom, Constant)>>) -> Atom {
    conditions.pop();
    let last = conditions.len();
    // The cases that test the same operands are searched together.
    let mut groups = BTreeMap::<Vec<Atom>, Vec<Row>>::new();
    for (position, wanted) in conditions.into_iter().enumerate() {
        let (operands, key) = wanted.into_iter().unzip();
        groups.entry(operands).or_default().push((key, position));
    }
    let search = |first, (operands, mut rows): (Vec<Atom>, Vec<Row>)| {
        let ranks = |(key, _): &Row| key.iter().copied().map(rank).collect::<Vec<_>>();
        rows.sort_by_cached_key(ranks);
        rows.dedup_by_key(|row| ranks(row));
        let span = rank(rows[rows.len() - 1].0[0]) - rank(rows[0].0[0]);
        let (is_found, position) = match operands[..] {
            [operand] if code.ty(operand).element.is_integer() && span < SPARSEST * rows.len() as i128 => {
                by_offset(code, operand, &rows, last)
            }
            _ => by_halving(code, &operands, &rows),
        };
        let earlier = code.scalar(Min, &[first, position]);
        code.scalar(Select, &[is_found, earlier, first])
    };
    groups.into_iter().fold(integer(last).into(), search)
}

/// Whether an integer is in the range of some sorted keys, and if so the position of its case, or else `last`.
fn by_offset(code: &mut Builder, operand: Atom, rows: &[Row], last: usize) -> (Atom, Atom) {
    let (least, most) = (rows[0].0[0], rows[rows.len() - 1].0[0]);
    let mut positions = vec![last; (rank(most) - rank(least)) as usize + 1];
    rows.iter().for_each(|(key, position)| positions[(rank(key[0]) - rank(least)) as usize] = *position);
    let above = code.scalar(Max, &[operand, least.into()]);
    let inside = code.scalar(Min, &[above, most.into()]);
    let wide = [inside, least.into()].map(|it| code.convert(it, Scalar::I64));
    let offset = code.scalar(Subtract, &wide);
    (code.scalar(Equal, &[inside, operand]), look_up(code, positions.into_iter().map(integer), offset))
}

/// Whether the operands are among some sorted keys, and if so the position of their case. The search has no branch.
fn by_halving(code: &mut Builder, operands: &[Atom], rows: &[Row]) -> (Atom, Atom) {
    let column = |axis: usize| {
        let (keys, count) = (rows.iter().map(|(key, _)| key[axis].into()).collect(), integer(rows.len()));
        code.emit_shaped(Op::Stack(keys), rows[0].0[axis].ty, &[count.into()])
    };
    let columns: Vec<Atom> = (0..operands.len()).map(column).collect();
    let (mut at, mut left) = (Atom::size(0), rows.len());
    while left > 1 {
        let middle = code.scalar(Add, &[at, integer(left / 2).into()]);
        let is_reached = columns.iter().zip(operands).rev().fold(Atom::TRUE, |later, (&column, &operand)| {
            let key = code.index(column, &[Index::At(middle)]);
            let [is_less, is_equal] = [Less, Equal].map(|op| code.scalar(op, &[key, operand]));
            let ties = code.scalar(And, &[is_equal, later]);
            code.scalar(Or, &[is_less, ties])
        });
        (at, left) = (code.scalar(Select, &[is_reached, middle, at]), left - left / 2);
    }
    let is_found = columns.iter().zip(operands).fold(Atom::TRUE, |so_far, (&column, &operand)| {
        let key = code.index(column, &[Index::At(at)]);
        let is_equal = code.scalar(Equal, &[key, operand]);
        code.scalar(And, &[so_far, is_equal])
    });
    (is_found, look_up(code, rows.iter().map(|&(_, position)| integer(position)), at))
}

/// Runs the body with this number. The bodies are numbered from `first`, and any constant ones lead.
fn choose(code: &mut Builder, number: Atom, first: usize, mut bodies: Vec<Body>) -> Vec<Atom> {
    if bodies.len() == 1 {
        let Body { statements, results } = bodies.remove(0);
        statements.into_iter().for_each(|statement| code.push(statement));
        return results;
    }
    let (constants, types) = (bodies.partition_point(is_constant), code.types_of(&bodies[0].results));
    if constants == bodies.len() {
        return (0..types.len()).map(|at| look_up(code, bodies.iter().map(|it| it.results[at]), number)).collect();
    }
    let middle = if constants > 0 { constants } else { bodies.len() / 2 };
    let (later, condition) = (bodies.split_off(middle), code.scalar(Less, &[number, integer(first + middle).into()]));
    let [then, otherwise] = [(first, bodies), (first + middle, later)].map(|(first, bodies)| {
        code.open();
        let results = choose(code, number, first, bodies);
        code.close(results)
    });
    code.emit(Op::If { condition, then, otherwise }, &types)
}
