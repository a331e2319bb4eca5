//! Asking for the rows that later iterations of a scalar loop will write to, so that their cache misses overlap.

use rustc_hash::FxHashSet;

use super::Lowering;
use super::sweep::{Loop, State};
use crate::backend::code::{Builtin, LoopHint, Value};
use crate::backend::ownership::Step;
use crate::ir::{Atom, Fold, Index, Op, ScalarOp, Statement, Sweep, Var, cost};
use crate::scalar::Scalar;

/// This many iterations take about as long as a miss, and as one that goes to main memory.
const AHEAD: usize = 24;
const FAR_AHEAD: usize = 96;
/// Smaller targets are taken to stay in a near cache.
const LEAST_BYTES: usize = 1 << 20;
const LEAST_FAR_BYTES: usize = 16 << 20;
/// A longer body hides its misses, and isn't worth a second copy.
const MOST_STATEMENTS: usize = 60;
/// The indices are computed twice, which may cost this much.
const MOST_COST: u64 = 10;

/// The target and the index of each write of a scatter or a histogram.
fn writes(sweep: &Sweep) -> Vec<(Var, Var)> {
    let scattering = sweep.each_fold().filter(|it| matches!(it.0, Fold::Bins(_) | Fold::Scatter));
    let (targets, mut writes) = (Vec::from_iter(scattering.flat_map(|it| &sweep.carried()[it.1])), Vec::new());
    sweep.body.body.walk(&mut |statement| {
        if let Op::Update { array, indices, .. } | Op::Accumulate { accumulator: array, indices, .. } = &statement.op
            && let (&Atom::Var(target), &[Index::At(Atom::Var(index))]) = (array, &indices[..])
            && targets.contains(&&target)
            && index != sweep.index()
        {
            writes.push((target, index));
        }
    });
    writes
}

impl Lowering<'_, '_> {
    /// The statements that give these indices, if they need no earlier iteration. No check comes before them, so they
    /// are safe to run for any iteration.
    fn statements_for<'s>(&self, sweep: &'s Sweep, writes: &[(Var, Var)]) -> Option<Vec<&'s Statement>> {
        let (body, mut needed) = (&sweep.body.body, FxHashSet::from_iter(writes.iter().map(|it| it.1)));
        let is_plain =
            |it: &&Statement| matches!(it.op, Op::Scalar(..) | Op::Index { .. }) && self.ty(it.results[0]).rank == 0;
        let mut statements = Vec::new();
        for statement in Vec::from_iter(body.statements.iter().take_while(is_plain)).into_iter().rev() {
            if needed.remove(&statement.results[0]) {
                needed.extend(statement.op.free_variables());
                statements.insert(0, statement);
            }
        }
        let (inside, cost) = (body.bound_variables(), statements.iter().map(|it| cost::of_statement(it, self.types)));
        let is_known = needed.iter().all(|var| !inside.contains(var) && !sweep.carried().contains(var));
        (is_known && (1..=MOST_COST).contains(&cost.sum())).then_some(statements)
    }

    /// Runs the iterations that gain from looking ahead, which may be none, and gives the first of the rest.
    pub(super) fn looking_ahead(&mut self, it: Loop<'_>, state: &State, start: Value, end: Value) -> Value {
        let (sweep, body) = (it.sweep, &it.sweep.body.body);
        // A thread that owns only some rows mustn't take the cache lines of the others.
        let has_all_rows = self.side.is_cpu() && self.side.cpu().owned_rows.is_none();
        if !has_all_rows || sweep.guard.is_some() || body.contains(&Op::is_loop) || body.size() > MOST_STATEMENTS {
            return start;
        }
        let writes = writes(sweep);
        let Some(statements) = self.statements_for(sweep, &writes) else { return start };
        self.bind_junctions(sweep.carried(), &state.junctions);
        let bytes = writes.iter().fold(Value::ZERO, |sum, &(target, _)| {
            let own = self.bytes(&self.view(target.into()));
            self.add(sum, own)
        });
        let may_miss = self.test(ScalarOp::LessEqual, Value::size(LEAST_BYTES), bytes);
        let is_far = self.test(ScalarOp::LessEqual, Value::size(LEAST_FAR_BYTES), bytes);
        let ahead =
            self.code.scalar(ScalarOp::Select, &[is_far, Value::size(FAR_AHEAD), Value::size(AHEAD)], Scalar::I64);
        let last = self.arithmetic(ScalarOp::Subtract, end, ahead);
        let last = self.arithmetic(ScalarOp::Max, start, last);
        let last = self.code.scalar(ScalarOp::Select, &[may_miss, last, start], Scalar::I64);
        let index = self.code.begin_for(start, last, 1, LoopHint::Unrolled);
        let later = self.add(index, ahead);
        self.bind_scalar(sweep.index(), later);
        statements.iter().for_each(|it| self.statement(it, &Step::without_owners(&it.op)));
        for (target, place) in writes {
            let row = self.row(&self.view(target.into()), self.value(place.into()));
            let address = self.address(&row);
            self.code.builtin(Builtin::Prefetch, &[address]);
        }
        self.iteration(it, state, index, index);
        self.code.end_loop();
        last
    }
}
