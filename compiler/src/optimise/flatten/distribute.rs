//! Cutting a map into one for each costly statement of its body. What passes between them gains a dimension.

use rustc_hash::FxHashMap;

use super::{is_worth_threads, lift};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Output, Outside, Renaming, Statement, Sweep, Type, Var};

/// Perfect nests that give what one sweep did.
pub struct Flat {
    pub body: Body,
    /// The shapes of the arrays that only pass between them.
    pub between: Vec<Vec<Atom>>,
}

pub struct Distributor {
    /// What is the same in every iteration of the outermost sweep.
    outside: Outside,
    /// These measure arrays from outside, and so come before it.
    sizes: Vec<Statement>,
    /// The arrays whose shapes are the same in every iteration.
    shapes: FxHashMap<Atom, Vec<Atom>>,
}

/// The maps that one is being cut into.
struct Pieces {
    count: Atom,
    index: Var,
    /// What each repeats: the cheap statements so far, and reads of what earlier ones gave.
    prefix: Vec<Statement>,
    /// The array that has each variable's values, and its rows' shape.
    expanded: FxHashMap<Atom, (Atom, Vec<Atom>)>,
    /// The same for accumulators.
    lifted: FxHashMap<Atom, Atom>,
}

impl Distributor {
    /// What it emits itself only measures arrays.
    pub fn flatten(code: &mut Code, sweep: &Sweep, outside: Outside) -> Option<Flat> {
        let mut this = Self { outside, sizes: Vec::new(), shapes: FxHashMap::default() };
        let mut flat = if sweep.folds.is_empty() { this.map(code, sweep) } else { this.reduction(code, sweep) }?;
        this.sizes.into_iter().for_each(|statement| code.push(statement));
        flat.body.remove_dead_code();
        Some(flat)
    }

    /// A map of what each iteration adds to the neutral elements, and then a plain reduction of that.
    fn reduction(&mut self, code: &mut Code, sweep: &Sweep) -> Option<Flat> {
        let operators = sweep.folds.iter().map(|fold| fold.operator().filter(|_| matches!(fold, Fold::Reduce(_))));
        let operators: Vec<_> = operators.collect::<Option<_>>()?;
        let neutral: Vec<Atom> = operators.iter().flat_map(|it| &it.neutral).copied().collect();
        let span = code.span;
        let body = code.closure(&[Type::I64], |code, index| code.apply(&sweep.body, &[index, &neutral].concat()));
        code.span = span;
        let outputs = [vec![Output::SCALAR; neutral.len()], sweep.outputs.clone()].concat();
        let map = Sweep { initial: Vec::new(), folds: Vec::new(), body, outputs, ..sweep.clone() };
        let Flat { body, between } = self.map(code, &map)?;
        let body = code.body(|code| {
            let mut terms = code.append(body);
            let outputs = terms.split_off(neutral.len());
            code.span = span;
            let state = (sweep.initial.clone(), sweep.folds.clone());
            let totals = code.sweep(sweep.count, state, Vec::new(), |code, index, so_far| {
                let terms = code.rows_at(&terms, index);
                let parts = operators.iter().zip(sweep.each_fold());
                let next = parts
                    .flat_map(|(it, (_, own))| code.apply(&it.combine, &[&so_far[own.clone()], &terms[own]].concat()));
                let next = next.collect();
                code.span = span;
                next
            });
            [totals, outputs].concat()
        });
        Some(Flat { body, between })
    }

    /// None if it is as flat as it can be.
    fn map(&mut self, code: &mut Code, sweep: &Sweep) -> Option<Flat> {
        let is_fixed = sweep.outputs.iter().flat_map(|it| &it.row_shape).all(|&size| self.outside.has(size));
        if !(sweep.is_plain_map() && is_fixed && self.outside.has(sweep.count)) {
            return None;
        }
        let span = code.span;
        let (body, has_changed) = self.inner_maps(code, sweep.body.body.clone());
        let is_wanted =
            |it: &Statement| matches!(&it.op, Op::Sweep(it) if is_worth_threads(it, code.types(), &self.outside));
        let is_perfect = sweep.levels(code.types(), &self.outside).len() > 1;
        if !has_changed && (is_perfect || !body.statements.iter().any(is_wanted)) {
            return None;
        }
        let (prefix, expanded, lifted) = Default::default();
        let mut pieces = Pieces { count: sweep.count, index: sweep.index(), prefix, expanded, lifted };
        code.open();
        let is_cut = body.statements.into_iter().all(|statement| self.cut(code, &mut pieces, statement).is_some());
        code.span = span;
        let results = if is_cut { pieces.finish(code, &body.results, &sweep.outputs) } else { Vec::new() };
        let between = pieces.expanded.into_values().filter(|(array, _)| !results.contains(array));
        let between = between.map(|(_, row)| [&[sweep.count], &row[..]].concat()).collect();
        Some(Flat { body: code.close(results), between }).filter(|_| is_cut)
    }

    /// Also says whether any was cut.
    fn inner_maps(&mut self, code: &mut Code, body: Body) -> (Body, bool) {
        let (mut renaming, mut has_changed) = (Renaming::default(), false);
        let body = code.body(|code| {
            for mut statement in body.statements {
                statement.op.operands_mut(|atom| *atom = renaming.get(*atom));
                statement.op.scopes_mut(|_, body| body.each_use_mut(&mut |atom| *atom = renaming.get(*atom)));
                code.span = statement.span;
                let flat = if let Op::Sweep(inner) = &statement.op { self.map(code, inner) } else { None };
                has_changed |= flat.is_some();
                match flat {
                    Some(flat) => renaming.extend(&statement.results, &code.append(flat.body)),
                    None => code.push(statement),
                }
            }
            body.results.iter().map(|&result| renaming.get(result)).collect()
        });
        (body, has_changed)
    }

    fn cut(&mut self, code: &mut Code, pieces: &mut Pieces, mut statement: Statement) -> Option<()> {
        code.span = statement.span;
        self.note_shapes(code, &statement);
        let results = statement.results.clone();
        let is_lifted = |var: &Var| pieces.lifted.contains_key(&(*var).into());
        match statement.op {
            Op::Copy(array) if !code.ty(array).is_accumulator => statement.op = Op::Opaque(array),
            Op::ToAccumulator(array) => {
                let row_shape = self.shape(code, array)?;
                let copy = code.body(|code| vec![lift::copy_by_maps(code, array, &row_shape)]);
                let whole = pieces.emit(code, copy, vec![Output { row_shape, is_exact: true }])[0];
                pieces.lifted.insert(results[0].into(), code.accumulator(whole));
                return Some(());
            }
            Op::FromAccumulator(accumulator) => {
                let (lifted, ty) = (*pieces.lifted.get(&accumulator)?, code.ty(results[0]).stacked());
                let (whole, shape) = (code.emit_one(Op::FromAccumulator(lifted), ty), self.shape(code, accumulator)?);
                pieces.expand(code, results[0], whole, shape);
                return Some(());
            }
            Op::Sweep(ref inner) if inner.initial.iter().any(|it| pieces.lifted.contains_key(it)) => {
                let initial = inner.initial.iter().map(|it| pieces.lifted.get(it).copied()).collect::<Option<_>>()?;
                let mut is_alone = true;
                statement.op.scopes(|params, body| is_alone &= !body.free_variables(params).iter().any(is_lifted));
                let inner = (is_alone && inner.outputs.is_empty() && inner.guard.is_none()).then_some(&**inner)?;
                let updated = lift::accumulate(code, (pieces.count, pieces.index), &pieces.prefix, inner, initial)?;
                pieces.lifted.extend(atoms(&results).into_iter().zip(updated));
                return Some(());
            }
            ref op if op.free_variables().iter().any(is_lifted) => return None,
            _ => {}
        }
        if statement.is_cheap(code.types()) {
            pieces.prefix.push(statement);
            return Some(());
        }
        let shape = |&result: &Var| self.shape(code, result.into()).filter(|_| !code.ty(result).is_accumulator);
        let shapes: Vec<Vec<Atom>> = results.iter().map(shape).collect::<Option<_>>()?;
        let outputs = shapes.iter().map(|shape| Output { row_shape: shape.clone(), is_exact: true }).collect();
        let arrays = pieces.emit(code, Body { statements: vec![statement], results: atoms(&results) }, outputs);
        results.into_iter().zip(arrays).zip(shapes).for_each(|((var, array), it)| pieces.expand(code, var, array, it));
        Some(())
    }

    /// None if it may differ between iterations.
    fn shape(&mut self, code: &mut Code, atom: Atom) -> Option<Vec<Atom>> {
        let rank = code.ty(atom).rank;
        if !self.shapes.contains_key(&atom) && (rank == 0 || self.outside.has(atom)) {
            let measure = |code: &mut Code, axis| code.emit_one(Op::Size { array: atom, axis }, Type::I64);
            let shape: Vec<Atom> = code.aside(&mut self.sizes, |code| (0..rank).map(|it| measure(code, it)).collect());
            shape.iter().for_each(|&size| self.outside.add(size));
            self.shapes.insert(atom, shape);
        }
        self.shapes.get(&atom).cloned()
    }

    fn note_shapes(&mut self, code: &mut Code, Statement { results, op, .. }: &Statement) {
        for (at, &result) in results.iter().enumerate() {
            let shape = (code.ty(result).rank > 0).then(|| self.shape_of_result(code, op, at)).flatten();
            let shape = shape.filter(|shape| shape.iter().all(|&size| self.outside.has(size)));
            self.shapes.extend(shape.map(|shape| (result.into(), shape)));
        }
    }

    fn shape_of_result(&mut self, code: &mut Code, op: &Op, at: usize) -> Option<Vec<Atom>> {
        let stacked = |count: Atom, row: &[Atom]| [&[count], row].concat();
        Some(match *op {
            Op::Copy(array) | Op::Opaque(array) | Op::Update { array, .. } => self.shape(code, array)?,
            Op::ToAccumulator(array) | Op::FromAccumulator(array) => self.shape(code, array)?,
            Op::Iota(count) => vec![count],
            Op::Reshape { ref shape, .. } => shape.clone(),
            Op::Replicate { count, value } => stacked(count, &self.shape(code, value)?),
            Op::Stack(ref rows) => stacked(Atom::size(rows.len() as i64), &self.shape(code, rows[0])?),
            Op::Transpose(array) => self.shape(code, array).map(|it| [&[it[1], it[0]], &it[2..]].concat())?,
            Op::Index { array, ref indices } => {
                let count = |index: &Index| if let Index::Range { count, .. } = *index { Some(count) } else { None };
                indices.iter().filter_map(count).chain(self.shape(code, array)?.split_off(indices.len())).collect()
            }
            Op::Sweep(ref sweep) => match sweep.initial.get(at) {
                Some(&initial) => self.shape(code, initial).filter(|_| code.ty(initial).is_accumulator)?,
                None => {
                    let output = sweep.outputs.get(at - sweep.initial.len())?;
                    (output.is_exact && sweep.guard.is_none()).then(|| stacked(sweep.count, &output.row_shape))?
                }
            },
            _ => return None,
        })
    }
}

impl Pieces {
    /// Emits a map that ends with these statements.
    fn emit(&self, code: &mut Code, last: Body, outputs: Vec<Output>) -> Vec<Atom> {
        let mut body = Body { statements: [self.prefix.clone(), last.statements].concat(), results: last.results };
        body.remove_dead_code();
        let body = code.copy(&Lambda { params: vec![self.index], body });
        code.emit_sweep(Sweep { count: self.count, guard: None, initial: Vec::new(), folds: Vec::new(), body, outputs })
    }

    fn expand(&mut self, code: &Code, var: Var, array: Atom, row_shape: Vec<Atom>) {
        let op = Op::Index { array, indices: vec![Index::At(self.index.into())] };
        self.prefix.push(Statement { results: vec![var], op, span: code.span });
        self.expanded.insert(var.into(), (array, row_shape));
    }

    /// Gives the map's own results. The last piece also has every check, in case an earlier one is not needed.
    fn finish(&self, code: &mut Code, rows: &[Atom], outputs: &[Output]) -> Vec<Atom> {
        let ready = |(row, output): (&Atom, &Output)| {
            self.expanded.get(row).filter(|(_, shape)| *shape == output.row_shape).map(|&(array, _)| array)
        };
        let ready: Vec<Option<Atom>> = rows.iter().zip(outputs).map(ready).collect();
        if self.prefix.iter().any(|it| it.results.is_empty()) {
            self.emit(code, Body::default(), Vec::new());
        }
        let missing = (0..rows.len()).filter(|&at| ready[at].is_none());
        let (scalars, arrays): (Vec<usize>, Vec<usize>) = missing.partition(|&at| outputs[at].row_shape.is_empty());
        let mut results = ready;
        for together in arrays.chunks(1).chain([&scalars[..]]).filter(|it| !it.is_empty()) {
            let copy = |code: &mut Code, at: usize| lift::copy_by_maps(code, rows[at], &outputs[at].row_shape);
            let last = code.body(|code| together.iter().map(|&at| copy(code, at)).collect());
            let made = self.emit(code, last, together.iter().map(|&at| outputs[at].clone()).collect());
            together.iter().zip(made).for_each(|(&at, array)| results[at] = Some(array));
        }
        results.into_iter().flatten().collect()
    }
}
