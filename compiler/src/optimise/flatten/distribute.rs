//! Cutting a map into one for each costly statement of its body. What passes between them gains a dimension.

use rustc_hash::FxHashMap;

use super::{is_worth_threads, lift};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Output, Outside, Renaming, Statement, Sweep, Type, Var};
use crate::optimise::shapes::Shapes;

/// Perfect nests that give what one sweep did.
pub struct Flat {
    pub body: Body,
    /// The shapes of the arrays that only pass between them.
    pub between: Vec<Vec<Atom>>,
}

pub struct Distributor {
    pub(super) shapes: Shapes,
}

/// The maps that one is being cut into.
#[derive(Clone)]
pub(super) struct Pieces {
    count: Atom,
    index: Var,
    /// What each repeats: the cheap statements so far, and reads of what earlier ones gave.
    prefix: Vec<Statement>,
    /// The array that has each variable's values, and its rows' shape.
    expanded: FxHashMap<Atom, (Atom, Vec<Atom>)>,
    /// The same for accumulators.
    lifted: FxHashMap<Atom, Atom>,
    /// Each array that has been made for a variable, with its shape.
    pub between: Vec<(Atom, Vec<Atom>)>,
}

impl Distributor {
    /// Also gives whether the flat version fits the present sizes. What it emits itself is only for that.
    pub fn flatten(code: &mut Code, sweep: &Sweep, outside: Outside) -> Option<(Flat, Atom)> {
        let (mut this, mut sweep) = (Self { shapes: Shapes::new(outside) }, sweep.clone());
        this.shapes.settle(code, &mut sweep.body.body, &mut Renaming::default());
        let mut flat = if sweep.folds.is_empty() { this.map(code, &sweep) } else { this.reduction(code, &sweep) }?;
        flat.body.remove_dead_code();
        Some((flat, this.shapes.finish(code)))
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
        let is_fixed = sweep.outputs.iter().flat_map(|it| &it.row_shape).all(|&size| self.shapes.outside.has(size));
        if !(sweep.is_plain_map() && is_fixed && self.shapes.outside.has(sweep.count)) {
            return None;
        }
        let span = code.span;
        let (body, has_changed) = self.inner_maps(code, sweep.body.body.clone());
        let is_perfect = sweep.levels(code.types(), &self.shapes.outside).len() > 1;
        if !has_changed && (is_perfect || !body.statements.iter().any(|it| self.is_wanted(code, it))) {
            return None;
        }
        let (prefix, expanded, lifted, between) = Default::default();
        let mut pieces = Pieces { count: sweep.count, index: sweep.index(), prefix, expanded, lifted, between };
        code.open();
        let is_cut = body.statements.into_iter().all(|statement| self.cut(code, &mut pieces, statement).is_some());
        code.span = span;
        let results = if is_cut { pieces.finish(code, &body.results, &sweep.outputs) } else { Vec::new() };
        let between = pieces.between.into_iter().filter(|(array, _)| !results.contains(array)).map(|it| it.1).collect();
        Some(Flat { body: code.close(results), between }).filter(|_| is_cut)
    }

    /// Whether a statement has work for more threads.
    pub(super) fn is_wanted(&self, code: &Code, statement: &Statement) -> bool {
        match &statement.op {
            Op::Sweep(sweep) => is_worth_threads(sweep, code.types(), &self.shapes.outside),
            _ => self.may_interchange(code, statement),
        }
    }

    /// Also says whether any was cut.
    pub(super) fn inner_maps(&mut self, code: &mut Code, body: Body) -> (Body, bool) {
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

    pub(super) fn cut(&mut self, code: &mut Code, pieces: &mut Pieces, mut statement: Statement) -> Option<()> {
        code.span = statement.span;
        self.shapes.note(code, &statement);
        let results = statement.results.clone();
        let is_lifted = |var: &Var| pieces.lifted.contains_key(&(*var).into());
        match statement.op {
            Op::Copy(array) if !code.ty(array).is_accumulator => statement.op = Op::Opaque(array),
            Op::ToAccumulator(array) => {
                let row_shape = self.shapes.of(code, array)?;
                let copy = code.body(|code| vec![lift::copy_by_maps(code, array, &row_shape)]);
                let whole = pieces.emit(code, copy, vec![Output { row_shape, is_exact: true }])[0];
                pieces.lifted.insert(results[0].into(), code.accumulator(whole));
                return Some(());
            }
            Op::FromAccumulator(accumulator) => {
                let (lifted, ty) = (*pieces.lifted.get(&accumulator)?, code.ty(results[0]).stacked());
                let (whole, shape) =
                    (code.emit_one(Op::FromAccumulator(lifted), ty), self.shapes.of(code, accumulator)?);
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
        if self.may_interchange(code, &statement) && self.interchange(code, pieces, &statement).is_some() {
            return Some(());
        }
        if statement.is_cheap(code.types()) {
            pieces.prefix.push(statement);
            return Some(());
        }
        let shape = |&result: &Var| self.shapes.of(code, result.into()).filter(|_| !code.ty(result).is_accumulator);
        let shapes: Vec<Vec<Atom>> = results.iter().map(shape).collect::<Option<_>>()?;
        let outputs = shapes.iter().map(|shape| Output { row_shape: shape.clone(), is_exact: true }).collect();
        let arrays = pieces.emit(code, Body { statements: vec![statement], results: atoms(&results) }, outputs);
        results.into_iter().zip(arrays).zip(shapes).for_each(|((var, array), it)| pieces.expand(code, var, array, it));
        Some(())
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

    pub(super) fn expand(&mut self, code: &Code, var: Var, array: Atom, row_shape: Vec<Atom>) {
        let op = Op::Index { array, indices: vec![Index::At(self.index.into())] };
        self.prefix.push(Statement { results: vec![var], op, span: code.span });
        self.between.push((array, [&[self.count], &row_shape[..]].concat()));
        self.expanded.insert(var.into(), (array, row_shape));
    }

    /// Gives the map's own results. The last piece also has every check, in case an earlier one is not needed.
    pub(super) fn finish(&self, code: &mut Code, rows: &[Atom], outputs: &[Output]) -> Vec<Atom> {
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
