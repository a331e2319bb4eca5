//! Giving a GPU the parallelism inside a map, for when the map alone has too little.
//!
//! A kernel runs one perfect nest of sweeps, and all else inside it is sequential. So a sweep with others inside gets two
//! versions: one with a thread for each iteration, and a *flat* one that is a row of perfect nests.

mod columns;
mod distribute;
mod interchange;
mod lift;
mod probe;
mod resident;
mod walks;

use rustc_hash::{FxHashMap, FxHashSet};

use self::distribute::{Distributor, Flat};
use self::resident::Keeper;
use crate::explain::Notes;
use crate::ir::code::Code;
use crate::ir::{
    Atom, Body, Fold, Function, FunctionId, Index, Op, Outside, Program, Renaming, ScalarOp, Sweep, Type, Var,
    sweeps_in_small_steps,
};
use crate::scalar::Scalar;

/// So many threads keep a GPU busy, unless that is tuned.
const ENOUGH_THREADS: i64 = 1 << 15;
/// Neighbouring threads should share a row at least this long, and not each walk its own.
const WIDE_ROW: f64 = 64.0;
/// A sweep that is known to be shorter stays in its thread.
const LEAST_COUNT: i128 = 16;
/// The arrays between flat nests may have so many elements together.
const MOST_BETWEEN: f64 = (1u64 << 28) as f64;
/// A launch costs as much as so many iterations in one thread.
const LAUNCH: f64 = 2048.0;
/// A larger sweep has only one version.
const MOST_STATEMENTS: usize = 2000;

struct Flattener<'a> {
    name: String,
    /// How many thresholds have had each name, but for their number.
    thresholds: &'a mut FxHashMap<String, usize>,
    notes: &'a mut Notes,
    has_traces: bool,
    has_versions: bool,
    /// The indices of the sweeps that are too small for kernels.
    small: &'a FxHashSet<Var>,
    /// The matrices that may be copies by columns, and those that must get none.
    copies: FxHashSet<Atom>,
    replicated: FxHashSet<Atom>,
}

/// Runs after every other pass. Unless `is_optimised`, it only finds the shapes of rows.
pub fn flatten(program: &mut Program, is_optimised: bool, notes: &mut Notes) {
    let (in_sweeps, has_traces) = (called_in_sweeps(program), program.has_traces());
    let thresholds = &mut FxHashMap::default();
    for (id, function) in program.functions.iter_mut().enumerate() {
        let name = function.name.strip_prefix("entry ").unwrap_or(&function.name).to_owned();
        let has_versions = is_optimised && !in_sweeps.contains(&FunctionId(id));
        let small = has_versions.then(|| sweeps_in_small_steps(&function.lambda.body, &function.types));
        let small = &small.unwrap_or_default();
        let (copies, replicated) = (FxHashSet::default(), columns::replicated(&function.lambda.body));
        let mut flattener = Flattener { name, thresholds, notes, has_traces, has_versions, small, copies, replicated };
        Code::edit(function, |code, lambda| {
            super::sums::expand(code, &mut lambda.body);
            flattener.body(code, &mut lambda.body);
            if has_versions {
                let is_exact = |sweep: &Sweep| sweep.outputs.iter().all(|output| output.is_exact);
                let is_kernel = &|code: &Code, sweep: &Sweep| {
                    is_exact(sweep) && !small.contains(&sweep.index()) && may_be_kernel(code, sweep, has_traces)
                };
                Keeper { is_kernel, notes: flattener.notes }.keep(code, &[], &mut lambda.body);
            }
        });
    }
}

fn called_in_sweeps(program: &Program) -> FxHashSet<FunctionId> {
    let calls = |body: &Body, found: &mut Vec<FunctionId>| {
        body.walk(&mut |it| found.extend(if let Op::Call(callee, _) = it.op { Some(callee) } else { None }));
    };
    let (mut pending, mut reached) = (Vec::new(), FxHashSet::default());
    for Function { lambda, .. } in &program.functions {
        lambda.body.walk(&mut |statement| {
            if let Op::Sweep(_) = statement.op {
                statement.op.scopes(|_, body| calls(body, &mut pending));
            }
        });
    }
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            calls(&program.functions[id.0].lambda.body, &mut pending);
        }
    }
    reached
}

/// Whether nothing keeps a sweep on the host, unless the shapes of its rows do.
fn may_be_kernel(code: &Code, sweep: &Sweep, has_traces: bool) -> bool {
    let needs_host = |op: &Op| match op {
        Op::Call(..) => has_traces,
        _ => matches!(op, Op::Trace(_) | Op::Foreign(_) | Op::Tunable { .. }),
    };
    sweep.may_be_parallel(code.types()) && !sweep.body.body.contains(&needs_host)
}

/// Whether a sweep inside another is worth threads of its own.
fn is_worth_threads(sweep: &Sweep, types: &[Type], outside: &Outside) -> bool {
    let is_short = sweep.count.as_integer().is_some_and(|count| count < LEAST_COUNT);
    outside.has(sweep.count) && !is_short && sweep.may_be_parallel(types)
}

/// Sizes as floats can't overflow.
fn combined(code: &mut Code, op: ScalarOp, sizes: impl IntoIterator<Item = Atom>) -> Atom {
    sizes.into_iter().fold(Atom::double(1.0), |so_far, size| {
        let size = code.convert(size, Scalar::F64);
        code.scalar(op, &[so_far, size])
    })
}

/// Whether arrays of these shapes are small enough. Their sizes have not been checked yet, and may be negative.
fn can_allocate(code: &mut Code, shapes: Vec<Vec<Atom>>) -> Atom {
    let least = combined(code, ScalarOp::Min, shapes.concat());
    let sizes: Vec<Atom> = shapes.into_iter().map(|shape| combined(code, ScalarOp::Multiply, shape)).collect();
    let elements = combined(code, ScalarOp::Add, sizes);
    let tests = [[Atom::double(0.0), least], [elements, Atom::double(MOST_BETWEEN)]]
        .map(|it| code.scalar(ScalarOp::LessEqual, &it));
    code.scalar(ScalarOp::And, &tests)
}

impl Flattener<'_> {
    fn body(&mut self, code: &mut Code, body: &mut Body) {
        let (statements, results) = (std::mem::take(&mut body.statements), std::mem::take(&mut body.results));
        *body = code.body(|code| {
            for mut statement in statements {
                code.span = statement.span;
                if let Op::Sweep(sweep) = &mut statement.op
                    && !self.small.contains(&sweep.index())
                    && may_be_kernel(code, sweep, self.has_traces)
                    && probe::make_exact(code, sweep)
                {
                    let versions = self.has_versions.then(|| self.versions(code, sweep)).flatten();
                    statement.op = versions.unwrap_or(statement.op);
                } else {
                    statement.op.scopes_mut(|_, body| self.body(code, body));
                    columns::move_out_of_loop(code, &mut statement.op, &mut self.copies);
                }
                code.push(statement);
            }
            results
        });
    }

    fn versions(&mut self, code: &mut Code, sweep: &Sweep) -> Option<Op> {
        let (outside, span) = (Outside::of(sweep), code.span);
        let mut levels = sweep.levels(code.types(), &outside);
        let is_segmented = levels.len() > 1 && levels[levels.len() - 1].combines_scalars();
        levels.truncate(levels.len() - usize::from(is_segmented));
        let mut inner = Vec::new();
        levels[levels.len() - 1].body.body.walk(&mut |statement| match &statement.op {
            Op::Sweep(sweep) if is_worth_threads(sweep, code.types(), &outside) => inner.push(&**sweep),
            _ => {}
        });
        let mut by_thread = if is_segmented { with_serial_level(sweep, levels.len()) } else { sweep.clone() };
        if inner.is_empty() || sweep.body.body.size() > MOST_STATEMENTS {
            self.read_by_columns(code, &mut by_thread, Atom::TRUE);
            return Some(Op::Sweep(by_thread.into()));
        }

        let (name, threshold) = self.threshold(code, "enough_threads");
        let threshold = code.convert(threshold, Scalar::F64);
        let mut threads = combined(code, ScalarOp::Multiply, levels.iter().map(|it| it.count));
        let flat = match is_segmented {
            true => {
                Some((Flat { body: code.body(|code| code.emit_sweep(sweep.clone())), between: Vec::new() }, Atom::TRUE))
            }
            false => Distributor::flatten(code, sweep, outside),
        };
        let (mut then, may_be_flat) = if let Some((Flat { body, between }, fits)) = flat {
            self.notes.add(span, format!("flat if it has fewer iterations than `{name}`, or walks along long rows"));
            let walked = inner.iter().filter(|it| walks_own_row(it, &levels)).map(|it| it.count);
            let widest = combined(code, ScalarOp::Max, walked);
            let is_wide = code.scalar(ScalarOp::LessEqual, &[Atom::double(WIDE_ROW), widest]);
            threads = code.scalar(ScalarOp::Select, &[is_wide, Atom::double(0.0), threads]);
            let has_room = can_allocate(code, between);
            let mut suits = code.scalar(ScalarOp::And, &[fits, has_room]);
            // A loop on the host pays for launches in every step.
            if body.statements.iter().any(|it| matches!(it.op, Op::For { .. })) {
                let longest = combined(code, ScalarOp::Max, inner.iter().map(|it| it.count));
                let is_long = code.scalar(ScalarOp::LessEqual, &[Atom::double(LEAST_COUNT as f64), longest]);
                suits = code.scalar(ScalarOp::And, &[suits, is_long]);
            }
            (body, suits)
        } else {
            self.notes.add(span, format!("on the host if it has fewer iterations than `{name}`, each with much to do"));
            let widest = combined(code, ScalarOp::Max, inner.iter().map(|it| it.count));
            let cost = code.scalar(ScalarOp::Multiply, &[threads, Atom::double(LAUNCH)]);
            let mut body = code.body(|code| on_host(code, sweep.clone()));
            self.body(code, &mut body);
            (body, code.scalar(ScalarOp::LessEqual, &[cost, widest]))
        };
        code.span = span;
        Renaming::default().refresh(code, &mut then);
        let has_too_few = code.scalar(ScalarOp::Less, &[threads, threshold]);
        let condition = code.scalar(ScalarOp::And, &[has_too_few, may_be_flat]);
        let is_by_thread = code.scalar(ScalarOp::Not, &[condition]);
        self.read_by_columns(code, &mut by_thread, is_by_thread);
        Some(Op::If { condition, then, otherwise: code.body(|code| code.emit_sweep(by_thread)) })
    }

    /// A new tuning parameter for a number of threads, with its name.
    fn threshold(&mut self, code: &mut Code, kind: &str) -> (String, Atom) {
        let stem = format!("{}.{kind}", self.name);
        let count = self.thresholds.entry(stem.clone()).or_default();
        let name = format!("{stem}_{count}");
        *count += 1;
        (name.clone(), code.emit_one(Op::Tunable { name, default: Atom::size(ENOUGH_THREADS) }, Type::I64))
    }

    fn read_by_columns(&mut self, code: &mut Code, sweep: &mut Sweep, is_run: Atom) {
        let mut walks = walks::walks(sweep, code.types());
        walks.retain(|walk| !self.replicated.contains(&walk.matrix));
        if walks.is_empty() || sweep.levels(code.types(), &Outside::of(sweep)).len() > 1 {
            return;
        }
        let (name, threshold) = self.threshold(code, "enough_rows");
        self.notes.add(code.span, format!("reads its rows from a copy by columns, if they are as many as `{name}`"));
        let has_enough = code.scalar(ScalarOp::LessEqual, &[threshold, sweep.count]);
        let is_wanted = code.scalar(ScalarOp::And, &[is_run, has_enough]);
        self.copies.extend(walks.iter().map(|walk| walk.use_copy(code, sweep, is_wanted)));
    }
}

/// The nest, with the reductions and scans at one depth left to a single thread.
fn with_serial_level(nest: &Sweep, depth: usize) -> Sweep {
    let mut nest = nest.clone();
    let level = (0..depth).fold(&mut nest, |outer, _| match outer.body.body.statements.last_mut() {
        Some(crate::ir::Statement { op: Op::Sweep(inner), .. }) => inner,
        _ => unreachable!("a level ends with the next"),
    });
    let serial = |fold: Fold| match fold {
        Fold::Reduce(_) | Fold::Scan(_) => vec![Fold::Serial; fold.width()],
        _ => vec![fold],
    };
    level.folds = std::mem::take(&mut level.folds).into_iter().flat_map(serial).collect();
    nest
}

/// Emits a sweep that carries one more value, and so can't be a kernel.
fn on_host(code: &mut Code, mut sweep: Sweep) -> Vec<Atom> {
    let token = code.var(Type::BOOL);
    sweep.initial.insert(0, Atom::TRUE);
    sweep.folds.insert(0, Fold::Serial);
    sweep.body.params.insert(1, token);
    sweep.body.body.results.insert(0, token.into());
    code.emit_sweep(sweep).split_off(1)
}

/// Whether an inner sweep reads along a row that no other thread of the nest does.
fn walks_own_row(inner: &Sweep, levels: &[&Sweep]) -> bool {
    let at = |sweep: &Sweep| Index::At(sweep.index().into());
    inner.body.body.contains(&|op| {
        matches!(op, Op::Index { indices, .. }
            if indices.last() == Some(&at(inner)) && levels.iter().all(|level| indices.contains(&at(level))))
    })
}
