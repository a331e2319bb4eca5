//! Computing the elements of a cheap map where they are read, at whatever index, so that it needs no memory.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sharing::{Sharing, written};
use super::views::Strided;
use crate::explain::Notes;
use crate::ir::code::{Code, places};
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Sweep, Type, Var, copies, cost};

/// What an element may cost, and what may be spent on computing it more than once.
const MOST_COST: u64 = 24;
/// The same where a loop reads it over and over.
const MOST_REPEATED_COST: u64 = 4;
/// Each place that reads through a copy gets code of its own.
const MOST_PLACES: usize = 32;
/// Past this many updates between a map and its last use, one is taken to be in the way.
const MOST_WRITES: usize = 64;

/// A nest of maps that only computes scalars and picks parts of arrays.
#[derive(Clone, Copy)]
pub struct CheapMap {
    /// That of one element.
    cost: u64,
    reads_memory: bool,
    depth: usize,
}

pub fn cheap_map(sweep: &Sweep, types: &[Type]) -> Option<CheapMap> {
    cheap_but_for_checks(sweep, types).filter(|_| !sweep.body.body.contains(&is_check))
}

fn is_check(op: &Op) -> bool {
    matches!(op, Op::Check { .. })
}

/// Makes a map or a branch give nothing, so that it stays for its checks, at any depth.
fn keep_checks(code: &mut Code, op: &mut Op) {
    if let Op::Sweep(sweep) = op {
        sweep.outputs.clear();
    }
    op.scopes_mut(|_, body| {
        body.results.clear();
        for statement in std::mem::take(&mut body.statements) {
            let has_checks = !statement.results.is_empty() && statement.op.contains(&is_check);
            let copy = has_checks.then(|| only_checks(code, &statement));
            body.statements.extend(copy.into_iter().chain([statement]));
        }
    });
}

fn only_checks(code: &mut Code, statement: &Statement) -> Statement {
    let mut copy =
        Body { statements: vec![Statement { results: Vec::new(), ..statement.clone() }], results: Vec::new() };
    Renaming::default().refresh(code, &mut copy);
    keep_checks(code, &mut copy.statements[0].op);
    copy.statements.remove(0)
}

fn drop_checks(body: &mut Body) {
    body.statements.retain(|statement| !statement.results.is_empty());
    body.statements.iter_mut().for_each(|statement| statement.op.scopes_mut(|_, body| drop_checks(body)));
}

fn cheap_but_for_checks(sweep: &Sweep, types: &[Type]) -> Option<CheapMap> {
    if !sweep.is_plain_map() {
        return None;
    }
    let (mut own, mut inner) = (0, CheapMap { cost: 0, reads_memory: false, depth: 0 });
    let mut made = FxHashSet::default();
    for statement in &sweep.body.body.statements {
        let is_simple = |op: &Op| {
            is_check(op) || matches!(op, Op::Scalar(..) | Op::Index { .. } | Op::Transpose(_) | Op::If { .. })
        };
        let is_scalar = statement.results.iter().all(|&var| types[var.0 as usize].rank == 0);
        match &statement.op {
            Op::Sweep(nested) => {
                let CheapMap { cost, reads_memory, depth } = cheap_but_for_checks(nested, types)?;
                let reads_memory = reads_memory || inner.reads_memory;
                inner = CheapMap { cost: inner.cost + cost, reads_memory, depth: depth.max(inner.depth) };
            }
            Op::If { .. } if !is_scalar => return None,
            op if op.contains(&|op| !is_simple(op)) => return None,
            op => {
                own += cost::of_statement(statement, types);
                inner.reads_memory |= is_scalar && op.contains(&|op| matches!(op, Op::Index { .. }));
            }
        }
        if !made.is_empty() && statement.op.free_variables().iter().any(|var| made.contains(var)) {
            return None;
        }
        made.extend(statement.results.iter().copied().filter(|_| statement.op.is_loop()));
    }
    // What a row computes before its elements usually ends up outside the reader's inner loop.
    let cost = inner.cost + if inner.depth > 0 { own / 4 } else { own };
    (cost <= MOST_COST).then_some(CheapMap { cost, depth: inner.depth + 1, ..inner })
}

/// How the outputs of one sweep are used.
#[derive(Default)]
struct Uses {
    is_used_whole: bool,
    is_repeated: bool,
    places: FxHashSet<Vec<Index>>,
    /// The sweep's count, if it is a constant.
    count: Option<i128>,
    /// How many loops are around the sweep.
    loops: usize,
    /// The writes between it and its last use.
    writes: std::ops::Range<usize>,
    /// The first result of each map beside it that reads it. Those may be fused in turn, and take its reads along.
    readers: FxHashSet<Var>,
}

#[derive(Default)]
struct Census {
    /// The first result of the sweep that gives each output.
    makers: FxHashMap<Atom, Var>,
    uses: FxHashMap<Var, Uses>,
    writes: Vec<Atom>,
    strided: Strided,
    /// The count of each sweep, by its index.
    counts: FxHashMap<Atom, Atom>,
    around: Vec<Around>,
}

/// A loop around the present statement.
struct Around {
    /// Its first result, if it is a map.
    map: Option<Var>,
    count: Option<Atom>,
}

impl Census {
    fn uses_of(&mut self, array: Atom) -> Option<&mut Uses> {
        self.uses.get_mut(self.makers.get(&array)?)
    }

    fn use_whole(&mut self, array: Atom) {
        self.uses_of(array).into_iter().for_each(|uses| uses.is_used_whole = true);
    }

    /// The writes that what a map reads would move past.
    fn writes_after(&self, uses: &Uses) -> &[Atom] {
        let later = uses.readers.iter().filter_map(|reader| self.uses.get(reader)).filter(|it| !it.is_used_whole);
        &self.writes[uses.writes.start..later.fold(uses.writes.end, |end, it| end.max(it.writes.end))]
    }

    fn count(&mut self, body: &Body) {
        let loops = self.around.len();
        for statement @ Statement { results, op, .. } in &body.statements {
            self.strided.note(statement);
            if let Op::Sweep(sweep) = op {
                self.counts.insert(sweep.index().into(), sweep.count);
            }
            self.writes.extend(written(op));
            let writes = self.writes.len();
            match op {
                Op::Index { array, indices } => {
                    if let Some(uses) = self.makers.get(array).and_then(|maker| self.uses.get_mut(maker)) {
                        uses.readers.extend(self.around.get(uses.loops).and_then(|it| it.map));
                        let mut readers = self.around[uses.loops..].iter().map(|it| it.count?.as_integer());
                        let reads = readers.try_fold(1i128, |product, it| product.checked_mul(it?));
                        let outnumber = indices.len() == 1 && reads.zip(uses.count).is_some_and(|(it, own)| it > own);
                        uses.is_repeated |= loops - uses.loops > indices.len() || outnumber;
                        uses.places.insert(indices.clone());
                        uses.writes.end = writes;
                    }
                }
                _ => op.operands(|&operand| self.use_whole(operand)),
            }
            let map = results.first().copied().filter(|_| matches!(op, Op::Sweep(sweep) if sweep.is_plain_map()));
            let count = match op {
                Op::Sweep(sweep) => Some(sweep.count),
                Op::For { bound, .. } => Some(*bound),
                _ => None,
            };
            self.around.extend(op.is_loop().then_some(Around { map, count }));
            op.scopes(|_, body| self.count(body));
            self.around.truncate(loops);
            if map.is_some() || self.strided.is_copied_by(op) {
                self.makers.extend(results.iter().map(|&result| (result.into(), results[0])));
                let writes = self.writes.len()..self.writes.len();
                self.uses.insert(
                    results[0],
                    Uses { loops, writes, count: count.and_then(Atom::as_integer), ..Uses::default() },
                );
            }
        }
        body.results.iter().for_each(|&result| self.use_whole(result));
    }
}

#[derive(Clone)]
enum Producer {
    /// With the position of the output.
    Map(Rc<Lambda>, usize),
    Copy(Op),
}

/// What makes each array that is recomputed.
#[derive(Default)]
struct Producers(FxHashMap<Atom, Producer>);

impl Producers {
    fn add(&mut self, outputs: &[Var], sweep: &Sweep) {
        let mut body = sweep.body.clone();
        drop_checks(&mut body.body);
        let body = Rc::new(body);
        self.0.extend(outputs.iter().enumerate().map(|(at, &output)| (output.into(), Producer::Map(body.clone(), at))));
    }

    /// Emits what gives a part of an array. The maps nested in a producer are left behind, dead.
    fn part(&mut self, code: &mut Code, array: Atom, indices: &[Index]) -> Atom {
        let (lambda, output, at) = match (self.0.get(&array).cloned(), indices.first()) {
            (Some(Producer::Map(lambda, output)), Some(Index::At(at))) => (lambda, output, at),
            (Some(Producer::Copy(op)), _) => {
                let position: Vec<Atom> = indices.iter().filter_map(|it| it.as_at()).collect();
                return copies::element(code, &op, &position, &mut |code, array, position| {
                    self.part(code, array, &places(position))
                });
            }
            _ => {
                let rank = code.ty(array).rank - indices.iter().filter_map(|it| it.as_at()).count();
                let (ty, indices) = (Type::array(code.ty(array).element, rank), indices.to_vec());
                return if indices.is_empty() { array } else { code.emit_one(Op::Index { array, indices }, ty) };
            }
        };
        let mut body = lambda.body.clone();
        Renaming::new(&lambda.params, &[*at]).refresh(code, &mut body);
        for statement in &body.statements {
            if let Op::Sweep(nested) = &statement.op {
                self.add(&statement.results, nested);
            }
        }
        let row = code.append(body)[output];
        self.part(code, row, &indices[1..])
    }
}

/// Says whether it changed anything. The maps themselves are left for the removal of dead code. Only `with_checks` does
/// it take a map that has some, and then leaves a loop that makes them.
pub fn recompute(code: &mut Code, lambda: &mut Lambda, with_checks: bool, notes: &mut Notes) -> bool {
    let (mut census, sharing) = (Census::default(), Sharing::of(lambda, code.types()));
    census.count(&lambda.body);
    let mut producers = Producers::default();
    code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |code, statement| {
        let Statement { results, op, span } = &*statement;
        if let Op::Index { array, indices } = op {
            return producers.0.contains_key(array).then(|| vec![producers.part(code, *array, indices)]);
        }
        let uses = census.uses.get(results.first()?).filter(|uses| !uses.is_used_whole)?;
        let is_gain = match op {
            Op::Sweep(sweep) => {
                let map = if with_checks { cheap_but_for_checks } else { cheap_map }(sweep, code.types());
                map.is_some_and(|map| is_worthwhile(map, uses))
            }
            _ => saves_copy(op, code.ty(results[0]).rank, uses, &census.counts),
        };
        let (writes, reads) = (census.writes_after(uses), is_gain.then(|| op.free_variables())?);
        if writes.len() <= MOST_WRITES && !writes.iter().any(|&it| sharing.is_among(it, &reads, code.types())) {
            match op {
                Op::Sweep(sweep) => producers.add(results, sweep),
                _ => _ = producers.0.insert(results[0].into(), Producer::Copy(op.clone())),
            }
            if op.contains(&is_check) {
                let checks = only_checks(code, statement);
                code.push(checks);
            }
            notes.add(*span, "fused: its elements are computed where they are read");
        }
        None
    });
    !producers.0.is_empty()
}

impl Uses {
    fn all_reach(&self, depth: usize) -> bool {
        self.places.iter().all(|place| place.get(..depth).is_some_and(|it| it.iter().all(|it| it.as_at().is_some())))
    }
}

/// A copy in a loop may cost far more than all reads of it, while reading through it costs little more than a read.
fn saves_copy(op: &Op, rank: usize, uses: &Uses, counts: &FxHashMap<Atom, Atom>) -> bool {
    let is_read_whole = |shape: &[Atom]| {
        let count = |index: &Index| counts.get(&index.as_at()?);
        uses.places.iter().any(|place| place.iter().map(count).eq(shape.iter().map(Some)))
    };
    let is_gain = match op {
        Op::Reshape { shape, .. } if is_read_whole(shape) => false,
        _ => uses.loops > 0 || !uses.is_repeated,
    };
    is_gain && uses.all_reach(rank) && uses.places.len() <= MOST_PLACES
}

fn is_worthwhile(map: CheapMap, uses: &Uses) -> bool {
    let may_repeat = !map.reads_memory && map.cost <= MOST_REPEATED_COST;
    uses.all_reach(map.depth)
        && (may_repeat || !uses.is_repeated)
        && map.cost.max(1) * (uses.places.len() as u64).saturating_sub(1) <= MOST_COST
}
