//! Computing the elements of a cheap map where they are read, at whatever index, so that it needs no memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::sharing::{Sharing, written};
use crate::explain::Notes;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Sweep, Type, Var, cost};

/// What an element may cost, and what may be spent on computing it more than once.
const MOST_COST: u64 = 24;
/// The same where a loop reads it over and over.
const MOST_REPEATED_COST: u64 = 4;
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
    if !sweep.is_plain_map() {
        return None;
    }
    let (mut own, mut inner) = (0, CheapMap { cost: 0, reads_memory: false, depth: 0 });
    let mut made = FxHashSet::default();
    for statement in &sweep.body.body.statements {
        let is_simple = |op: &Op| matches!(op, Op::Scalar(..) | Op::Index { .. } | Op::Transpose(_) | Op::If { .. });
        let is_scalar = statement.results.iter().all(|&var| types[var.0 as usize].rank == 0);
        match &statement.op {
            Op::Sweep(nested) => {
                let CheapMap { cost, reads_memory, depth } = cheap_map(nested, types)?;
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
    /// How many loops are around the sweep.
    loops: usize,
    /// The writes between it and its last use.
    writes: std::ops::Range<usize>,
}

#[derive(Default)]
struct Census {
    /// The first result of the sweep that gives each output.
    makers: FxHashMap<Atom, Var>,
    uses: FxHashMap<Var, Uses>,
    writes: Vec<Atom>,
}

impl Census {
    fn uses_of(&mut self, array: Atom) -> Option<&mut Uses> {
        self.uses.get_mut(self.makers.get(&array)?)
    }

    fn use_whole(&mut self, array: Atom) {
        self.uses_of(array).into_iter().for_each(|uses| uses.is_used_whole = true);
    }

    fn count(&mut self, body: &Body, loops: usize) {
        for Statement { results, op, .. } in &body.statements {
            self.writes.extend(written(op));
            let writes = self.writes.len();
            match op {
                Op::Index { array, indices } => {
                    if let Some(uses) = self.uses_of(*array) {
                        uses.is_repeated |= loops - uses.loops > indices.len();
                        uses.places.insert(indices.clone());
                        uses.writes.end = writes;
                    }
                }
                _ => op.operands(|&operand| self.use_whole(operand)),
            }
            op.scopes(|_, body| self.count(body, loops + usize::from(op.is_loop())));
            if matches!(op, Op::Sweep(sweep) if sweep.is_plain_map()) && !results.is_empty() {
                self.makers.extend(results.iter().map(|&result| (result.into(), results[0])));
                let writes = self.writes.len()..self.writes.len();
                self.uses.insert(results[0], Uses { loops, writes, ..Uses::default() });
            }
        }
        body.results.iter().for_each(|&result| self.use_whole(result));
    }
}

/// The maps that are recomputed, by output, with the output's position.
#[derive(Default)]
struct Producers(FxHashMap<Atom, (std::rc::Rc<Lambda>, usize)>);

impl Producers {
    fn add(&mut self, outputs: &[Var], sweep: &Sweep) {
        let body = std::rc::Rc::new(sweep.body.clone());
        self.0.extend(outputs.iter().enumerate().map(|(at, &output)| (output.into(), (body.clone(), at))));
    }

    /// Emits what gives a part of an array. The maps nested in a producer are left behind, dead.
    fn part(&mut self, code: &mut Code, array: Atom, indices: &[Index]) -> Atom {
        let Some(((lambda, output), Some(Index::At(at)))) = self.0.get(&array).cloned().map(|it| (it, indices.first()))
        else {
            let rank = code.ty(array).rank - indices.iter().filter_map(|it| it.as_at()).count();
            let (ty, indices) = (Type::array(code.ty(array).element, rank), indices.to_vec());
            return if indices.is_empty() { array } else { code.emit_one(Op::Index { array, indices }, ty) };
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

/// Says whether it changed anything. The maps themselves are left for the removal of dead code.
pub fn recompute(code: &mut Code, lambda: &mut Lambda, notes: &mut Notes) -> bool {
    let (mut census, sharing) = (Census::default(), Sharing::of(lambda, code.types()));
    census.count(&lambda.body, 0);
    let mut producers = Producers::default();
    code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |code, Statement { results, op, span }| {
        match &*op {
            Op::Index { array, indices } if producers.0.contains_key(array) => {
                return Some(vec![producers.part(code, *array, indices)]);
            }
            Op::Sweep(sweep) => {
                let uses = census.uses.get(results.first()?).filter(|uses| !uses.is_used_whole)?;
                cheap_map(sweep, code.types()).filter(|&map| is_worthwhile(map, uses))?;
                let (writes, reads) = (&census.writes[uses.writes.clone()], op.free_variables());
                if writes.len() <= MOST_WRITES && !writes.iter().any(|&it| sharing.is_among(it, &reads, code.types())) {
                    producers.add(results, sweep);
                    notes.add(*span, "fused: its elements are computed where they are read");
                }
            }
            _ => {}
        }
        None
    });
    !producers.0.is_empty()
}

fn is_worthwhile(map: CheapMap, uses: &Uses) -> bool {
    let reaches_elements =
        |place: &Vec<Index>| place.get(..map.depth).is_some_and(|it| it.iter().all(|it| it.as_at().is_some()));
    let may_repeat = !map.reads_memory && map.cost <= MOST_REPEATED_COST;
    uses.places.iter().all(reaches_elements)
        && (may_repeat || !uses.is_repeated)
        && map.cost.max(1) * (uses.places.len() as u64).saturating_sub(1) <= MOST_COST
}
