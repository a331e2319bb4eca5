//! Decides how each array is kept.
//!
//! An `iota` or a `replicate` has no memory, unless it or a view of it is taken; then it gets memory where it is made,
//! so that a loop never pays for that twice. So does a `replicate` of an array that might be updated while the view
//! lives. An array that is taken is therefore never a broadcast. It travels with strides if anything that may arrive at
//! the same place is not dense.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow;
use crate::ir::{Atom, Function, FunctionId, Index, Op, Program, Statement, Sweep, Var};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// What its operation implies.
    #[default]
    Usual,
    /// An `iota` or a `replicate` with no memory of its own.
    Virtual,
    /// A `Stack` of constants, or of such tables, in static data.
    Table,
    /// A row of a sweep's output, which is built where it belongs. It is not taken.
    Placed,
    /// A small `Stack` that is not taken, in the frame of its routine.
    Local,
    /// Zeros that a branch gives, as for a variant that is not in use. All share memory that is never written.
    Zeros,
}

/// The most elements in a local array.
const MOST_LOCAL: usize = 64;

/// The layout of the variables of one function.
#[derive(Debug)]
pub struct Layout {
    storage: Vec<Storage>,
    is_strided: Vec<bool>,
    /// The size of each axis that is given where its array is made, or is measured.
    sizes: FxHashMap<(Atom, usize), Atom>,
}

impl Layout {
    pub fn storage(&self, var: Var) -> Storage {
        self.storage[var.0 as usize]
    }

    /// The stride of an axis of an array of this rank, if it is a constant.
    pub fn stride(&self, array: Atom, axis: usize, rank: usize) -> Option<usize> {
        let times = |product: usize, axis| product.checked_mul(self.size(array, axis)?.as_integer()?.try_into().ok()?);
        (axis + 1..rank).try_fold(1, times).filter(|_| !self.is_strided(array))
    }

    /// A value that equals the size of an axis wherever both it and the array are in scope.
    pub fn size(&self, array: Atom, axis: usize) -> Option<Atom> {
        self.sizes.get(&(array, axis)).copied()
    }

    pub fn is_strided(&self, atom: Atom) -> bool {
        atom.as_var().is_some_and(|var| self.is_strided[var.0 as usize])
    }
}

/// The layout of each function. On a GPU no array is local, since a kernel couldn't read it.
pub fn layouts(program: &Program, is_gpu: bool) -> Vec<Layout> {
    let strided = Strides::of(program);
    program
        .functions
        .iter()
        .zip(strided)
        .map(|(it, is_strided)| Layout { storage: storage(it, is_gpu), is_strided, sizes: sizes(it) })
        .collect()
}

fn storage(function: &Function, is_gpu: bool) -> Vec<Storage> {
    let count = function.types.len();
    let mut storage = vec![Storage::Usual; count];
    // The nearest `iota`, `replicate` or placed row that each variable is a view of.
    let mut origins: Vec<Option<Var>> = vec![None; count];
    // A table is a row of one other at most, or a short program could ask for a huge one.
    let mut is_spare_table = vec![false; count];
    // How many elements each small `Stack` has.
    let mut elements = vec![None; count];
    // How many statements have taken an array so far, and how many had before each `replicate` that looks at memory.
    let (mut takings, mut takings_before) = (0, vec![None; count]);
    let mut taken = function.lambda.body.results.clone();
    let (zeros, mut shared) = (zeros_in(function), Vec::new());
    let origin = |origins: &[Option<Var>], atom: Atom| origins[atom.as_var()?.0 as usize];
    function.lambda.body.walk(&mut |Statement { results, op, .. }| {
        taken.extend(flow::taken_operands(op));
        let is_shared = |it: &Atom| matches!(op, Op::If { .. }) && !is_gpu && zeros.contains(it);
        op.scopes(|_, body| taken.extend(flow::taken_results(op, body).iter().filter(|it| !is_shared(it))));
        op.scopes(|_, body| shared.extend(body.results.iter().filter(|it| is_shared(it)).filter_map(|it| it.as_var())));
        takings += usize::from(flow::taken_operands(op).iter().any(|&it| function.ty(it).rank > 0));
        let made_after = |atom| origin(&origins, atom).map(|it| takings_before[it.0 as usize]);
        if !matches!(op, Op::Size { .. }) {
            op.operands(|&it| taken.extend(made_after(it).flatten().is_some_and(|then| then < takings).then_some(it)));
        }
        if let Op::Replicate { value, .. } = *op {
            let looks_at_memory = function.ty(value).rank > 0 && made_after(value) != Some(None);
            takings_before[results[0].0 as usize] = looks_at_memory.then_some(takings);
        }
        if let Some(array) = op.viewed() {
            origins[results[0].0 as usize] = origin(&origins, array).filter(|_| function.ty(results[0]).rank > 0);
        }
        match op {
            Op::Iota(_) | Op::Replicate { .. } => {
                origins[results[0].0 as usize] = Some(results[0]);
                storage[results[0].0 as usize] = Storage::Virtual;
            }
            Op::Stack(rows) => {
                let in_row =
                    |&row: &Atom| if function.ty(row).rank == 0 { Some(1) } else { elements[row.as_var()?.0 as usize] };
                let own = rows.iter().map(in_row).sum::<Option<usize>>().filter(|&it| it <= MOST_LOCAL && !is_gpu);
                elements[results[0].0 as usize] = own;
                if own.is_some() && storage[results[0].0 as usize] == Storage::Usual {
                    (origins[results[0].0 as usize], storage[results[0].0 as usize]) =
                        (Some(results[0]), Storage::Local);
                }
                let mut spend = |var: Var| std::mem::take(&mut is_spare_table[var.0 as usize]);
                if rows.iter().all(|row| row.as_var().is_none_or(&mut spend)) {
                    origins[results[0].0 as usize] = None;
                    is_spare_table[results[0].0 as usize] = true;
                    storage[results[0].0 as usize] = Storage::Table;
                }
            }
            Op::Sweep(sweep) => {
                for row in placeable_rows(sweep) {
                    (origins[row.0 as usize], storage[row.0 as usize]) = (Some(row), Storage::Placed);
                }
            }
            _ => {}
        }
    });
    shared.into_iter().for_each(|it| storage[it.0 as usize] = Storage::Zeros);
    taken.into_iter().filter_map(|atom| origin(&origins, atom)).for_each(|it| storage[it.0 as usize] = Storage::Usual);
    storage
}

fn sizes(function: &Function) -> FxHashMap<(Atom, usize), Atom> {
    let mut sizes = FxHashMap::default();
    let mut add = |array: Atom, first: usize, shape: &[Atom]| {
        (first..).zip(shape).for_each(|(axis, &size)| _ = sizes.entry((array, axis)).or_insert(size));
    };
    function.lambda.body.walk(&mut |Statement { results, op, .. }| match op {
        Op::Size { array, axis } => add(*array, *axis, &[results[0].into()]),
        Op::Reshape { shape, .. } => add(results[0].into(), 0, shape),
        Op::Iota(count) | Op::Replicate { count, .. } => add(results[0].into(), 0, &[*count]),
        Op::Sweep(sweep) => {
            for (&array, output) in sweep.outputs_in(results).iter().zip(&sweep.outputs) {
                add(array.into(), 0, sweep.guard.is_none().then_some(sweep.count).as_slice());
                add(array.into(), 1, if output.is_exact { &output.row_shape } else { &[] });
            }
        }
        _ => {}
    });
    sizes
}

/// The arrays that replicate a zero.
fn zeros_in(function: &Function) -> FxHashSet<Atom> {
    let mut zeros = FxHashSet::default();
    function.lambda.body.walk(&mut |Statement { results, op, .. }| match *op {
        Op::Replicate { value, .. }
            if zeros.contains(&value) || matches!(value, Atom::Constant(it) if it.bits == 0) =>
        {
            zeros.insert(results[0].into());
        }
        _ => {}
    });
    zeros
}

/// The rows of a sweep's outputs that its body makes anew, at a size known before they are filled.
fn placeable_rows(sweep: &Sweep) -> impl Iterator<Item = Var> {
    // A check after a row may be all that says it fits its place.
    let after_checks = sweep.body.body.statements.iter().rev().take_while(|it| !it.results.is_empty());
    let made = after_checks.flat_map(|Statement { results, op, .. }| match op {
        Op::Stack(_) | Op::Concat(..) | Op::Copy(_) | Op::Foreign(_) => &results[..],
        Op::Sweep(inner) if inner.guard.is_none() && inner.outputs.iter().all(|it| it.is_exact) => {
            inner.outputs_in(results)
        }
        _ => &[],
    });
    made.copied().filter(|&var| {
        let output = sweep.rows().iter().position(|&row| row == var.into()).map(|at| &sweep.outputs[at]);
        output.is_some_and(|output| output.is_exact && !output.row_shape.is_empty())
    })
}

type Node = (FunctionId, Var);

/// The graph along which strides spread.
struct Strides<'p> {
    program: &'p Program,
    successors: Vec<Vec<Vec<Node>>>,
    sources: Vec<Node>,
}

impl Strides<'_> {
    /// Whether each variable of each function may have strides.
    fn of(program: &Program) -> Vec<Vec<bool>> {
        let sizes = || program.functions.iter().map(|function| function.types.len());
        let successors = sizes().map(|size| vec![Vec::new(); size]).collect();
        let mut graph = Strides { program, successors, sources: Vec::new() };
        for (at, function) in program.functions.iter().enumerate() {
            function.lambda.body.walk(&mut |statement| graph.add(FunctionId(at), statement));
        }
        let mut strided: Vec<Vec<bool>> = sizes().map(|size| vec![false; size]).collect();
        while let Some((function, var)) = graph.sources.pop() {
            let is_array = program.functions[function.0].ty(var).rank > 0;
            if is_array && !std::mem::replace(&mut strided[function.0][var.0 as usize], true) {
                graph.sources.extend(&graph.successors[function.0][var.0 as usize]);
            }
        }
        strided
    }

    fn link(&mut self, from: FunctionId, atoms: &[impl Copy + Into<Atom>], to: FunctionId, vars: &[Var]) {
        for (&atom, &var) in atoms.iter().zip(vars) {
            if let Some(source) = atom.into().as_var().filter(|&it| self.program.functions[from.0].ty(it).rank > 0) {
                self.successors[from.0][source.0 as usize].push((to, var));
            }
        }
    }

    fn add(&mut self, here: FunctionId, Statement { results, op, .. }: &Statement) {
        let lambda_of = |function: &FunctionId| &self.program.functions[function.0].lambda;
        match op {
            Op::Transpose(_) => self.sources.push((here, results[0])),
            Op::Index { indices, .. } if !Index::keep_dense(indices) => self.sources.push((here, results[0])),
            Op::Call(callee, arguments) => {
                let lambda = lambda_of(callee);
                self.link(here, arguments, *callee, &lambda.params);
                self.link(*callee, &lambda.body.results, here, results);
            }
            Op::Global { function, result } => {
                self.link(*function, &lambda_of(function).body.results[*result..], here, results);
            }
            Op::If { .. } => op.scopes(|_, body| self.link(here, &body.results, here, results)),
            Op::Update { .. } | Op::Accumulate { .. } => {
                self.link(here, flow::taken_operands(op), here, results);
            }
            Op::While { condition, body, .. } => self.link(here, &body.params, here, &condition.params),
            _ => self.link(here, op.viewed().as_slice(), here, results),
        }
        if let Some((_, params, body)) = op.carried() {
            self.link(here, flow::taken_operands(op), here, params);
            self.link(here, &body.results, here, params);
            self.link(here, params, here, results);
        }
    }
}
