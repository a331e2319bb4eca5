//! Value numbering over whole sweeps, so that two calls of one library function with the same arguments cost one.
//!
//! ```text
//! a = sweep n: scan |i| .. xs[i] ..;  b = sweep n: scan |j| .. xs[j] ..;  .. b ..  ▶  .. a ..
//! ```

use rustc_hash::FxHashMap;

use super::fuse::cheap_map;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Op, Renaming, Statement, Type, Var};
use crate::source::Span;

/// A statement with more inside it is not compared, which keeps the time linear.
const MOST_STATEMENTS: usize = 300;

/// An operation with its variables numbered, and the types of all that it binds.
type Key = (Op, Vec<Type>);

struct Numbering<'c> {
    code: &'c Code,
    /// The first variable with the value of each.
    firsts: Renaming,
    /// Those of them that are used in its place.
    replaced: Renaming,
    computed: FxHashMap<Key, Vec<Atom>>,
    has_replaced: bool,
}

/// Says whether it changed anything.
pub fn share(code: &mut Code, body: &mut Body) -> bool {
    let (firsts, replaced, computed, has_replaced) = Default::default();
    let mut numbering = Numbering { code, firsts, replaced, computed, has_replaced };
    numbering.body(body);
    if numbering.has_replaced {
        body.remove_dead_code();
    }
    numbering.has_replaced
}

/// Whether an operation is pure, and has at most so many statements.
fn is_comparable(op: &Op, left: &mut usize) -> bool {
    let mut is_fine = !matches!(op, Op::Call(..) | Op::Foreign(_) | Op::Opaque(_) | Op::Trace(_));
    op.scopes(|_, body| {
        is_fine = is_fine && left.checked_sub(body.statements.len()).map(|rest| *left = rest).is_some();
        is_fine = is_fine && body.statements.iter().all(|it| is_comparable(&it.op, left));
    });
    is_fine
}

impl Numbering<'_> {
    fn body(&mut self, body: &mut Body) {
        let mut own = Vec::new();
        for statement in &mut body.statements {
            statement.op.operands_mut(|operand| *operand = self.replaced.get(*operand));
            let key = self.key(statement);
            statement.op.scopes_mut(|_, body| self.body(body));
            let Some(key) = key else { continue };
            match self.computed.get(&key) {
                Some(firsts) => self.repeat(statement, &firsts.clone()),
                None => {
                    self.computed.insert(key.clone(), statement.results.iter().map(|&it| it.into()).collect());
                    own.push(key);
                }
            }
        }
        body.results.iter_mut().for_each(|result| *result = self.replaced.get(*result));
        own.iter().for_each(|key| _ = self.computed.remove(key));
    }

    fn key(&self, statement: &Statement) -> Option<Key> {
        if statement.results.is_empty() || !is_comparable(&statement.op, &mut { MOST_STATEMENTS }) {
            return None;
        }
        let (mut body, mut types) = (Body { statements: vec![statement.clone()], results: Vec::new() }, Vec::new());
        let mut own = Renaming::default();
        let mut number = |vars: &mut [Var]| {
            for var in vars {
                let number = Var(u32::MAX - types.len() as u32);
                types.push(self.code.ty(*var));
                own.extend(&[std::mem::replace(var, number)], &[number.into()]);
            }
        };
        body.walk_mut(&mut |statement| {
            statement.span = Span::default();
            number(&mut statement.results);
            statement.op.scopes_mut(|params, _| number(params));
        });
        body.each_use_mut(&mut |atom| *atom = self.firsts.get(own.get(*atom)));
        Some((body.statements.remove(0).op, types))
    }

    /// An array that is cheap to make again stays, since sharing it might cost memory, or a copy before an update.
    fn repeat(&mut self, Statement { results, op, .. }: &Statement, firsts: &[Atom]) {
        self.firsts.extend(results, firsts);
        let is_costly = match op {
            Op::Sweep(sweep) => cheap_map(sweep, self.code.types()).is_none(),
            _ => op.is_loop() || matches!(op, Op::FromAccumulator(_)),
        };
        if is_costly && results.iter().all(|&result| !self.code.ty(result).is_accumulator) {
            self.replaced.extend(results, firsts);
            self.has_replaced = true;
        }
    }
}
