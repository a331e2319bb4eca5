//! Loop fission: cutting a nest in two after one of its statements. What passes between the parts gains an axis for each
//! loop that is cut.

use rustc_hash::FxHashSet;

use crate::ir::code::{Code, places};
use crate::ir::{Atom, Body, Lambda, Op, Output, Renaming, Statement, Sweep, Var};
use crate::optimise::shapes::Shapes;
use crate::source::Span;

/// A value of the first part, and the array that will have it for every iteration.
pub struct Export {
    pub value: Atom,
    pub shape: Vec<Atom>,
    pub array: Var,
}

/// Where one loop is cut.
#[derive(Default)]
pub struct Cut {
    /// That of the loop which is cut next, or of the last statement of the first part.
    pub position: usize,
    /// More for the end of the first part.
    pub statements: Vec<Statement>,
    pub exports: Vec<Export>,
}

pub struct Fission<'a> {
    code: &'a mut Code,
    shapes: &'a mut Shapes,
    /// The indices of the open loops.
    indices: Vec<Atom>,
    /// What depends on a value that one of those carries, and so belongs to the second part.
    carried: FxHashSet<Var>,
}

fn without_results(count: Atom, body: Lambda, span: Span) -> Statement {
    let (results, initial, folds, outputs) = Default::default();
    Statement { results, op: Op::Sweep(Box::new(Sweep { count, guard: None, initial, folds, body, outputs })), span }
}

fn has_checks(op: &Op) -> bool {
    op.contains(&|op| matches!(op, Op::Check { .. }))
}

impl Fission<'_> {
    /// The two parts of a nest, with a cut for each of its loops. None if the first would need the second, or a shape
    /// between them is not known.
    pub fn apply(code: &mut Code, shapes: &mut Shapes, nest: Statement, cuts: &mut [Cut]) -> Option<[Statement; 2]> {
        let (indices, carried) = Default::default();
        let ([mut first, mut second], exports) = Fission { code, shapes, indices, carried }.split(nest, cuts)?;
        Export::name(&exports, &mut first);
        Renaming::default().refresh_scopes(code, &mut second.op);
        Some([first, second])
    }

    /// The same for a sweep whose last statement has no results. That becomes the second part, and the first stays as
    /// it is but for more outputs.
    pub fn detach_last(code: &mut Code, shapes: &mut Shapes, mut first: Statement) -> Option<[Statement; 2]> {
        let (sweep, mut exports) = (first.sweep_mut()?, Vec::new());
        let (count, index, statements) = (sweep.count, sweep.index(), &mut sweep.body.body.statements);
        let mut body = Body { statements: vec![statements.pop()?], results: Vec::new() };
        let mut fission = Fission { code, shapes, indices: vec![index.into()], carried: FxHashSet::default() };
        fission.hand_over(statements, &mut body, &mut exports)?;
        if body.free_variables(&[]).iter().any(|var| sweep.carried().contains(var)) {
            return None;
        }
        exports.iter_mut().for_each(|export| export.lift(code, &mut first));
        Export::name(&exports, &mut first);
        let second = without_results(count, code.copy(&Lambda { params: vec![index], body }), first.span);
        Some([first, second])
    }

    /// The two parts, which bind the same variables, and the exports as results of the first.
    fn split(&mut self, statement: Statement, cuts: &mut [Cut]) -> Option<([Statement; 2], Vec<Export>)> {
        let (Statement { results, op: Op::Sweep(mut sweep), span }, [cut, deeper @ ..]) = (statement, cuts) else {
            unreachable!("a sweep is cut")
        };
        let (Cut { position, statements: added, mut exports }, index) = (std::mem::take(cut), sweep.index());
        self.indices.push(index.into());
        self.carried.extend(sweep.carried());
        let mut before = std::mem::take(&mut sweep.body.body.statements);
        let after = before.split_off(position + 1);
        let inner = if deeper.is_empty() { None } else { before.pop() };
        let (mut first, mut second) = (Vec::new(), Vec::new());
        for statement in before {
            self.shapes.note(self.code, &statement);
            if self.is_late(&statement)? { &mut second } else { &mut first }.push(statement);
        }
        if let Some(inner) = inner {
            let ([early, late], more) = self.split(inner, deeper)?;
            first.push(early);
            second.push(late);
            exports.extend(more);
        }
        let needed =
            added.iter().flat_map(|it| it.op.free_variables()).chain(exports.iter().flat_map(|it| it.value.as_var()));
        if { needed }.any(|var| self.carried.contains(&var)) {
            return None;
        }
        first.extend(added);
        // The second part may rely on the checks of the first, which must then neither move nor go.
        if first.iter().any(|it| it.results.is_empty() && has_checks(&it.op)) {
            let (has_run, mut check) = (self.code.aside(&mut first, Code::witness), Vec::new());
            self.code.aside(&mut check, |code| code.check(has_run, Vec::new()));
            second.splice(..0, check);
        }
        sweep.body.body.statements = second.into_iter().chain(after).collect();
        self.hand_over(&mut first, &mut sweep.body.body, &mut exports)?;
        self.indices.pop();

        let body = Lambda { params: vec![index], body: Body { statements: first, results: Vec::new() } };
        let mut early = without_results(sweep.count, body, span);
        exports.iter_mut().for_each(|export| export.lift(self.code, &mut early));
        Some(([early, Statement { results, op: Op::Sweep(sweep), span }], exports))
    }

    /// None if it is, and has checks that the first part might need.
    fn is_late(&mut self, Statement { results, op, .. }: &Statement) -> Option<bool> {
        let free = op.free_variables();
        let is_late = free.iter().any(|var| self.carried.contains(var));
        if is_late {
            let is_local = |&var: &Var| self.code.ty(var).is_accumulator && !self.shapes.outside.has(var.into());
            self.carried.extend(free.into_iter().filter(is_local).chain(results.iter().copied()).collect::<Vec<_>>());
        }
        (!(is_late && has_checks(op))).then_some(is_late)
    }

    /// Has the second part work out or load what it needs of the first.
    fn hand_over(&mut self, first: &mut Vec<Statement>, second: &mut Body, exports: &mut Vec<Export>) -> Option<()> {
        let mut needed = FxHashSet::from_iter(second.free_variables(&[]));
        let (mut touched, mut again, mut closings) = (FxHashSet::default(), Vec::new(), Vec::new());
        for statement @ Statement { results, op, span } in first.iter().rev() {
            let wanted: Vec<Var> = results.iter().copied().filter(|result| needed.contains(result)).collect();
            if !wanted.is_empty() && self.is_repeated(statement, &touched) {
                needed.extend(op.free_variables());
                again.push(statement.clone());
                continue;
            }
            touched.extend(op.free_variables());
            for var in wanted {
                let (shape, ty) = (self.shapes.of(self.code, var.into())?, self.code.ty(var));
                let mut value = var;
                if ty.is_accumulator {
                    let closes = |it: &Statement| it.op == Op::FromAccumulator(var.into());
                    (matches!(op, Op::ToAccumulator(_)) && !first.iter().any(closes)).then_some(())?;
                    value = self.code.var(ty.stacked().row());
                    closings.push(Statement { results: vec![value], op: Op::FromAccumulator(var.into()), span: *span });
                    again.push(Statement { results: vec![var], op: Op::ToAccumulator(value.into()), span: *span });
                }
                let array = self.code.var(self.indices.iter().fold(ty, |ty, _| ty.stacked()));
                let op = Op::Index { array: array.into(), indices: places(&self.indices) };
                again.push(Statement { results: vec![value], op, span: *span });
                exports.push(Export { value: value.into(), shape, array });
            }
        }
        first.extend(closings);
        second.statements.splice(..0, again.into_iter().rev());
        Some(())
    }

    /// Whether a statement is cheaper to run in both parts. `touched` has what later ones of the first part use.
    fn is_repeated(&self, Statement { results, op, .. }: &Statement, touched: &FxHashSet<Var>) -> bool {
        let ty = self.code.ty(results[0]);
        match op {
            Op::Scalar(..) => !ty.element.is_float(),
            Op::Index { array, .. } => {
                !self.code.ty(*array).is_accumulator && (ty.rank > 0 || self.shapes.outside.has(*array))
            }
            Op::ToAccumulator(_) => !touched.contains(&results[0]),
            _ => matches!(op, Op::Global { .. } | Op::Transpose(_) | Op::Replicate { .. } | Op::Iota(_)),
        }
    }
}

impl Export {
    /// Has a statement that gives some of these whole bind their arrays.
    pub fn name(exports: &[Self], statement: &mut Statement) {
        for result in &mut statement.results {
            *result = exports.iter().find(|it| it.value == (*result).into()).map_or(*result, |it| it.array);
        }
    }

    /// Makes a value of a sweep's body an output.
    pub fn lift(&mut self, code: &mut Code, statement: &mut Statement) {
        let count = statement.sweep().expect("it is a sweep").count;
        let output = Output { row_shape: self.shape.clone(), is_exact: true };
        self.value = code.add_output(statement, self.value, output).into();
        self.shape.insert(0, count);
    }
}
