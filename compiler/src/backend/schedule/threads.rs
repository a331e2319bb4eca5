//! Whether threads can share a sweep, what each keeps for itself, and how much work there is.

use std::fmt;

use rustc_hash::FxHashSet;

use super::{Accumulators, Estimate, Lanes, Setting};
use crate::ir::{Atom, Body, Fold, Op, Statement, Sweep, Var, cost};

/// How often a loop is taken to run if that isn't known beforehand, and the cost of a call. Guessing high risks
/// microseconds, and guessing low the threads.
const UNKNOWN_TRIPS: f64 = 256.0;
const CALL: f64 = 4000.0;
/// A loop that is known to have less work gets no code for threads.
const LEAST_WORK: f64 = 1000.0;

#[derive(Debug)]
pub struct Threads {
    /// The name of the tuning parameter that holds the least work for a chunk.
    pub threshold: String,
    /// That of one iteration.
    pub work: Estimate,
    /// The positions of the accumulators of which each chunk has its own copy.
    pub private: Vec<usize>,
    /// For a scatter, the variables that are its targets. Each chunk is then a range of their rows, and runs every
    /// iteration, so that of two writes to one place the later always wins.
    pub scattered: FxHashSet<Var>,
    /// With scans, the sweep that finds what each chunk adds to them.
    pub preview: Option<Box<(Sweep, Option<Lanes>)>>,
}

impl Threads {
    pub(super) fn of(
        sweep: &Sweep,
        accumulators: Option<&Accumulators>,
        setting: Setting<'_>,
        may_have_lanes: bool,
    ) -> Result<Self, &'static str> {
        if sweep.outputs.iter().any(|output| !output.is_exact) {
            return Err("the shape of its rows is not known before they are made");
        }
        let accumulators = accumulators.ok_or("it hands an array from one iteration to the next")?;
        if setting.has_traces && sweep.body.body.contains(&|op| matches!(op, Op::Trace(_) | Op::Call(..))) {
            return Err("it may print a trace");
        }
        let (mut private, mut scattered) = (Vec::new(), FxHashSet::default());
        let only_scatters =
            sweep.outputs.is_empty() && sweep.guard.is_none() && sweep.folds.iter().all(|it| *it == Fold::Scatter);
        let is_racy =
            |at: usize| accumulators.own_axes(at).is_empty() && !writes_one_value(sweep, accumulators, at, setting);
        let has_races = only_scatters && (0..sweep.initial.len()).any(is_racy);
        for (fold, own) in sweep.each_fold() {
            match fold {
                Fold::Reduce(_) | Fold::Scan(_) => {}
                Fold::Scatter if has_races => scattered.extend(accumulators.variables()),
                Fold::Scatter if !is_racy(own.start) => {}
                _ if own.clone().all(|at| !accumulators.own_axes(at).is_empty()) => {}
                Fold::Bins(_) => private.extend(own),
                Fold::Scatter => {
                    return Err("it does more than scatter, and of two writes to one place the later must win");
                }
                Fold::Serial => return Err("each iteration needs the one before"),
            }
        }
        let scans = sweep.folds.iter().any(|fold| matches!(fold, Fold::Scan(_)));
        let preview = scans.then(|| preview(sweep, setting, may_have_lanes)).transpose()?;
        let mut work = Estimate::from(1.0 + sweep.outputs.len() as f64);
        for lambda in sweep.guard.iter().chain([&sweep.body]) {
            let mut inside = lambda.body.bound_variables();
            inside.extend(&lambda.params);
            work += work_of(&lambda.body, &inside, setting);
        }
        if work
            .as_constant()
            .zip(sweep.count.as_integer())
            .is_some_and(|(each, count)| each * (count as f64) < LEAST_WORK)
        {
            return Err("it has too little work");
        }
        Ok(Self { threshold: String::new(), work, private, scattered, preview })
    }
}

/// Whether every write to a carried accumulator is of one scalar from outside the sweep, so that any order will do.
fn writes_one_value(sweep: &Sweep, accumulators: &Accumulators, position: usize, setting: Setting<'_>) -> bool {
    let targets: FxHashSet<Atom> =
        accumulators.positions().filter(|it| it.1 == position).map(|it| it.0.into()).collect();
    let (mut inside, mut values) = (sweep.body.body.bound_variables(), FxHashSet::default());
    inside.extend(&sweep.body.params);
    sweep.body.body.walk(&mut |statement| match statement.op {
        Op::Update { array, value, .. } if targets.contains(&array) => _ = values.insert(value),
        _ => {}
    });
    let is_outside =
        |value: &Atom| value.ty(setting.types).rank == 0 && value.as_var().is_none_or(|it| !inside.contains(&it));
    values.len() == 1 && values.iter().all(is_outside)
}

/// The sweep with its scans as reductions, and nothing else.
pub(super) fn preview(
    sweep: &Sweep,
    setting: Setting<'_>,
    may_have_lanes: bool,
) -> Result<Box<(Sweep, Option<Lanes>)>, &'static str> {
    let (mut preview, mut kept) = (Sweep { folds: Vec::new(), outputs: Vec::new(), ..sweep.clone() }, Vec::new());
    for (fold, own) in sweep.each_fold() {
        if let Fold::Scan(operator) = fold {
            preview.folds.push(Fold::Reduce(operator.clone()));
            kept.extend(own);
        }
    }
    preview.initial = kept.iter().map(|&at| sweep.initial[at]).collect();
    preview.body.params = [sweep.index()].into_iter().chain(kept.iter().map(|&at| sweep.carried()[at])).collect();
    let body = &mut preview.body.body;
    body.results = kept.iter().map(|&at| body.results[at]).collect();
    // The checks that the totals need come before them.
    let last =
        body.statements.iter().rposition(|it| it.results.iter().any(|&result| body.results.contains(&result.into())));
    body.statements.truncate(last.map_or(0, |last| last + 1));
    body.remove_dead_code();
    let mut is_simple = !body.free_variables(&preview.body.params).iter().any(|var| sweep.carried().contains(var));
    // One on a running total might fail for a chunk's own, which the program never computes.
    let mut running: FxHashSet<Var> = preview.body.params[1..].iter().copied().collect();
    for Statement { results, op, .. } in &body.statements {
        if op.free_variables().iter().any(|var| running.contains(var)) {
            is_simple &= !op.contains(&|op| matches!(op, Op::Check { .. }));
            running.extend(results);
        }
    }
    let guard = preview.guard.iter().map(|it| &it.body);
    let operators = preview.folds.iter().filter_map(Fold::operator).map(|it| &it.combine.body);
    for body in guard.chain(operators).chain([&*body]) {
        body.walk(&mut |statement| is_simple &= setting.makes_no_array(statement));
    }
    if !is_simple {
        return Err("its totals can't be found in a pass of their own");
    }
    let lanes =
        may_have_lanes.then(|| Lanes::of(&preview, Accumulators::of(&preview, setting.types).as_ref(), setting).ok());
    Ok(Box::new((preview, lanes.flatten())))
}

fn work_of(body: &Body, inside: &FxHashSet<Var>, setting: Setting<'_>) -> Estimate {
    let trips = |count: Atom| Estimate::of_count(count, |var| !inside.contains(&var)).unwrap_or(UNKNOWN_TRIPS.into());
    let mut work = Estimate::default();
    for statement in &body.statements {
        let mut each = Estimate::from(1.0);
        statement.op.scopes(|_, body| each += work_of(body, inside, setting));
        work += match &statement.op {
            Op::Sweep(sweep) => &trips(sweep.count) * &each,
            Op::For { bound, .. } => &trips(*bound) * &each,
            Op::While { .. } => &each * UNKNOWN_TRIPS,
            Op::If { .. } => each,
            // It is taken to work on every combination of its sizes.
            Op::Foreign(it) => {
                it.sizes.iter().fold(Estimate::from(4.0), |each, &size| &each * &trips(size)) + CALL.into()
            }
            Op::Call(..) => CALL.into(),
            _ => (cost::of_statement(statement, setting.types) as f64).into(),
        };
    }
    work
}

impl fmt::Display for Threads {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "chunks with at least `{}` of work", self.threshold)?;
        if !self.private.is_empty() {
            write!(out, ", each with its own bins")?;
        }
        if !self.scattered.is_empty() {
            write!(out, ", each writing its own rows of a target too large for the cache")?;
        }
        self.preview.iter().try_for_each(|_| write!(out, ", after a pass that totals each"))
    }
}
