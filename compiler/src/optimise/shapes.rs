//! The shapes that are the same in every iteration of a sweep, which arrays must have to gain a dimension.

use rustc_hash::FxHashMap;

use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Index, Lambda, Op, Outside, Renaming, ScalarOp, Statement, Type, Var};

pub struct Shapes {
    /// What is the same in every iteration of the outermost sweep.
    pub outside: Outside,
    /// These measure arrays from outside, and so come before it.
    sizes: Vec<Statement>,
    known: FxHashMap<Atom, Vec<Atom>>,
    /// Loops are taken to keep the shapes of what they carry, which they do if these pairs are equal.
    assumed: Vec<(Atom, Atom)>,
}

impl Shapes {
    pub fn new(outside: Outside) -> Self {
        Self { outside, sizes: Vec::new(), known: FxHashMap::default(), assumed: Vec::new() }
    }

    /// Emits what the shapes need, and gives whether they are right.
    pub fn finish(self, code: &mut Code) -> Atom {
        self.sizes.into_iter().for_each(|statement| code.push(statement));
        self.assumed.into_iter().fold(Atom::TRUE, |all, (before, after)| {
            let is_same = code.scalar(ScalarOp::Equal, &[before, after]);
            code.scalar(ScalarOp::And, &[all, is_same])
        })
    }

    /// None if it may differ between iterations.
    pub fn of(&mut self, code: &mut Code, atom: Atom) -> Option<Vec<Atom>> {
        let rank = code.ty(atom).rank;
        if !self.known.contains_key(&atom) && (rank == 0 || self.outside.has(atom)) {
            let measure = |code: &mut Code, axis| code.emit_one(Op::Size { array: atom, axis }, Type::I64);
            let shape: Vec<Atom> = code.aside(&mut self.sizes, |code| (0..rank).map(|it| measure(code, it)).collect());
            shape.iter().for_each(|&size| self.outside.add(size));
            self.known.insert(atom, shape);
        }
        self.known.get(&atom).cloned()
    }

    pub fn of_all(&mut self, code: &mut Code, values: &[Atom]) -> Option<Vec<Vec<Atom>>> {
        values.iter().map(|&value| self.of(code, value)).collect()
    }

    fn know(&mut self, vars: &[Var], shapes: &[Vec<Atom>]) {
        self.known.extend(atoms(vars).into_iter().zip(shapes.iter().cloned()));
    }

    /// Notes the shapes in a body, and uses those in place of measuring arrays there.
    pub fn settle(&mut self, code: &mut Code, body: &mut Body, renaming: &mut Renaming) {
        for mut statement in std::mem::take(&mut body.statements) {
            statement.op.operands_mut(|atom| *atom = renaming.get(*atom));
            match &mut statement.op {
                &mut Op::Size { array, axis } if let Some(shape) = self.of(code, array) => {
                    renaming.extend(&statement.results, &[shape[axis]]);
                    continue;
                }
                Op::For { initial, body, .. } => self.settle_loop(code, (initial, body), &statement.results, renaming),
                op => op.scopes_mut(|_, body| self.settle(code, body, renaming)),
            }
            self.note(code, &statement);
            body.statements.push(statement);
        }
        body.results.iter_mut().for_each(|result| *result = renaming.get(*result));
    }

    fn settle_loop(
        &mut self,
        code: &mut Code,
        (initial, step): (&[Atom], &mut Lambda),
        results: &[Var],
        outer: &Renaming,
    ) {
        step.body.each_use_mut(&mut |atom| *atom = outer.get(*atom));
        let Some(before) = self.of_all(code, initial) else { return };
        let (mut settled, assumed_count) = (code.copy(step), self.assumed.len());
        self.know(&settled.params[1..], &before);
        self.settle(code, &mut settled.body, &mut Renaming::default());
        let Some(after) = self.of_all(code, &settled.body.results) else { return self.assumed.truncate(assumed_count) };
        self.assumed.extend(before.concat().into_iter().zip(after.concat()));
        self.know(results, &after);
        *step = settled;
    }

    pub fn note(&mut self, code: &mut Code, Statement { results, op, .. }: &Statement) {
        for (at, &result) in results.iter().enumerate() {
            let shape = (code.ty(result).rank > 0).then(|| self.of_result(code, op, at)).flatten();
            let shape = shape.filter(|shape| shape.iter().all(|&size| self.outside.has(size)));
            self.known.extend(shape.map(|shape| (result.into(), shape)));
        }
    }

    fn of_result(&mut self, code: &mut Code, op: &Op, at: usize) -> Option<Vec<Atom>> {
        let stacked = |count: Atom, row: &[Atom]| [&[count], row].concat();
        Some(match *op {
            Op::Copy(array) | Op::Opaque(array) | Op::Update { array, .. } => self.of(code, array)?,
            Op::ToAccumulator(array) | Op::FromAccumulator(array) => self.of(code, array)?,
            Op::Iota(count) => vec![count],
            Op::Reshape { ref shape, .. } => shape.clone(),
            Op::Replicate { count, value } => stacked(count, &self.of(code, value)?),
            Op::Stack(ref rows) => stacked(Atom::size(rows.len() as i64), &self.of(code, rows[0])?),
            Op::Transpose(array) => self.of(code, array).map(|it| [&[it[1], it[0]], &it[2..]].concat())?,
            Op::Index { array, ref indices } => {
                let count = |index: &Index| if let Index::Range { count, .. } = *index { Some(count) } else { None };
                indices.iter().filter_map(count).chain(self.of(code, array)?.split_off(indices.len())).collect()
            }
            Op::Sweep(ref sweep) => match sweep.initial.get(at) {
                Some(&initial) => self.of(code, initial).filter(|_| code.ty(initial).is_accumulator)?,
                None => {
                    let output = sweep.outputs.get(at - sweep.initial.len())?;
                    (output.is_exact && sweep.guard.is_none()).then(|| stacked(sweep.count, &output.row_shape))?
                }
            },
            _ => return None,
        })
    }
}
