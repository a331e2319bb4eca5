//! Scalar promotion: the additions to one element go to a running sum, which is added to the array once.

use rustc_hash::FxHashMap;

use super::{add, as_addition};
use crate::ir::code::{Code, places};
use crate::ir::{Atom, Body, Op, ScalarOp, Statement, Type, Var};
use crate::optimise::operators::zero_of_sums;
use crate::scalar::Scalar;

type Arithmetic = (ScalarOp, Vec<Atom>, Scalar);

/// An element of an accumulator, in the outermost body where its place can be worked out.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Element {
    body: usize,
    root: Atom,
    position: Vec<Atom>,
}

struct Group {
    element: Element,
    /// The first and the last statement of the element's body that add to it.
    first: usize,
    last: usize,
    is_repeated: bool,
    sum: Option<Var>,
}

/// A body that is open, and the statement that the walk is in.
struct Frame {
    body: usize,
    statement: usize,
    loops: usize,
}

#[derive(Default)]
struct Census {
    /// The first variable that had the value of each, in any branch, and how that is worked out.
    firsts: FxHashMap<Atom, Atom>,
    numbered: FxHashMap<Arithmetic, Atom>,
    definitions: FxHashMap<Atom, Arithmetic>,
    /// The position among the open bodies of the one where each value is first known.
    depths: FxHashMap<Atom, usize>,
    frames: Vec<Frame>,
    bodies: usize,
    groups: Vec<Group>,
    by_element: FxHashMap<Element, usize>,
    /// The group of each addition, in order.
    sites: Vec<usize>,
}

/// Says whether it changed anything.
pub fn promote(code: &mut Code, body: &mut Body) -> bool {
    let mut census = Census::default();
    census.body(code, &[], body, 0);
    let mut by_body = FxHashMap::<usize, Vec<&Group>>::default();
    for group in census.groups.iter_mut().filter(|group| group.is_repeated) {
        let element = code.ty(group.element.root).element;
        group.sum = Some(code.var(Type::scalar(element)));
    }
    census
        .groups
        .iter()
        .filter(|it| it.is_repeated)
        .for_each(|it| by_body.entry(it.element.body).or_default().push(it));
    let has_changed = !by_body.is_empty();
    Promoter { census: &census, by_body, bodies: 0, sites: 0 }.body(code, body);
    has_changed
}

impl Census {
    fn first(&self, atom: Atom) -> Atom {
        self.firsts.get(&atom).copied().unwrap_or(atom)
    }

    fn depth(&self, atoms: &[Atom]) -> usize {
        atoms.iter().filter_map(|atom| self.depths.get(atom)).copied().max().unwrap_or(0)
    }

    fn body(&mut self, code: &Code, params: &[Var], body: &Body, loops: usize) {
        let depth = self.frames.len();
        self.frames.push(Frame { body: self.bodies, statement: 0, loops });
        self.bodies += 1;
        self.depths.extend(params.iter().map(|&param| (param.into(), depth)));
        for (at, statement @ Statement { results, op, .. }) in body.statements.iter().enumerate() {
            self.frames[depth].statement = at;
            op.scopes(|params, body| self.body(code, params, body, loops + usize::from(op.is_loop())));
            self.depths.extend(results.iter().map(|&result| (result.into(), depth)));
            if let Some((root, indices, _)) = as_addition(statement) {
                self.addition(root, indices.iter().filter_map(|it| Some(self.first(it.as_at()?))).collect(), loops);
            } else if let Op::Scalar(op, operands) = op
                && code.ty(operands[0]).element.is_integer()
            {
                let (result, operands) = (results[0].into(), Vec::from_iter(operands.iter().map(|&it| self.first(it))));
                self.depths.insert(result, self.depth(&operands));
                let arithmetic = (*op, operands, code.ty(result).element);
                self.firsts.insert(result, *self.numbered.entry(arithmetic.clone()).or_insert(result));
                self.definitions.insert(result, arithmetic);
            }
        }
        self.frames.pop();
    }

    fn addition(&mut self, root: Atom, position: Vec<Atom>, loops: usize) {
        let home = &self.frames[self.depth(&position).max(self.depth(&[root]))];
        let (element, at) = (Element { body: home.body, root, position }, home.statement);
        let number = *self.by_element.entry(element.clone()).or_insert(self.groups.len());
        match self.groups.get_mut(number) {
            Some(group) => (group.last, group.is_repeated) = (at, true),
            None => {
                self.groups.push(Group { element, first: at, last: at, is_repeated: loops > home.loops, sum: None })
            }
        }
        self.sites.push(number);
    }

    /// Works out an index again, since it may have been bound in a branch.
    fn emit(&self, code: &mut Code, atom: Atom, done: &mut FxHashMap<Atom, Atom>) -> Atom {
        let Some((op, operands, ty)) = self.definitions.get(&atom) else { return atom };
        done.get(&atom).copied().unwrap_or_else(|| {
            let operands: Vec<Atom> = operands.iter().map(|&operand| self.emit(code, operand, done)).collect();
            *done.entry(atom).or_insert(code.scalar_of(*op, &operands, *ty))
        })
    }
}

/// It meets bodies and additions in the order of the census.
struct Promoter<'c> {
    census: &'c Census,
    by_body: FxHashMap<usize, Vec<&'c Group>>,
    bodies: usize,
    sites: usize,
}

impl Promoter<'_> {
    fn body(&mut self, code: &mut Code, body: &mut Body) {
        let groups = self.by_body.remove(&self.bodies).unwrap_or_default();
        self.bodies += 1;
        for (at, mut statement) in std::mem::take(&mut body.statements).into_iter().enumerate() {
            statement.op.scopes_mut(|_, body| self.body(code, body));
            if let Some((_, _, value)) = as_addition(&statement) {
                if let Some(sum) = self.census.groups[self.census.sites[self.sites]].sum {
                    statement.op = Op::Accumulate { accumulator: sum.into(), indices: Vec::new(), value };
                }
                self.sites += 1;
            }
            let span = statement.span;
            for sum in groups.iter().filter(|group| group.first == at).filter_map(|group| group.sum) {
                let op = Op::ToAccumulator(zero_of_sums(code.ty(sum).element));
                body.statements.push(Statement { results: vec![sum], op, span });
            }
            body.statements.push(statement);
            code.span = span;
            for group in groups.iter().filter(|group| group.last == at) {
                code.aside(&mut body.statements, |code| self.finish(code, group));
            }
        }
    }

    /// If no addition ran, nothing has checked that there is such an element.
    fn finish(&self, code: &mut Code, Group { element: Element { root, position, .. }, sum, .. }: &Group) {
        let (sum, done) = (sum.expect("the group is promoted"), &mut FxHashMap::default());
        let position: Vec<Atom> = position.iter().map(|&at| self.census.emit(code, at, done)).collect();
        let (ty, is_inside) = (code.ty(sum), code.is_inside(*root, &position));
        let total = code.emit_one(Op::FromAccumulator(sum.into()), ty);
        let then = |code: &mut Code| {
            add(code, *root, places(&position), total);
            Vec::new()
        };
        code.branch(is_inside, then, |_| Vec::new());
    }
}
