//! Algebra on the scalar expressions in loops, by equality saturation.
//!
//! It finds forms with fewer operations, and groups operands so that more of them can leave the loop. The budget is in
//! steps, so the result doesn't depend on how busy the machine is.

use std::sync::LazyLock;

use egg::{
    Analysis, CostFunction, DidMerge, EGraph, Extractor, Id, Language, Rewrite, Runner, Subst, define_language, rewrite,
};
use rustc_hash::FxHashMap;

use crate::ir::code::Code;
use crate::ir::{Atom, Body, Constant, Op, Renaming, ScalarOp, Statement, Type, Var};
use crate::scalar::Scalar;

const MOST_ROUNDS: usize = 3;
/// How many nodes there may be for each that the program has.
const MOST_GROWTH: usize = 6;
/// Only so many operations of one function are looked at.
const MOST_OPERATIONS: usize = 2000;
/// An operation is taken to run this many times as often in each further loop.
const TRIPS: u64 = 8;

define_language! {
    enum Term {
        "+" = Add([Id; 2]),
        "-" = Subtract([Id; 2]),
        "*" = Multiply([Id; 2]),
        "min" = Min([Id; 2]),
        "max" = Max([Id; 2]),
        "&" = And([Id; 2]),
        "|" = Or([Id; 2]),
        "^" = Xor([Id; 2]),
        "==" = Equal([Id; 2]),
        "!=" = NotEqual([Id; 2]),
        "<" = Less([Id; 2]),
        "<=" = LessEqual([Id; 2]),
        "neg" = Negate([Id; 1]),
        "not" = Not([Id; 1]),
        "select" = Select([Id; 3]),
        // A position among the operands that come from elsewhere.
        Leaf(usize),
    }
}

/// The operations that terms have, each with its own name in a term and in the IR.
macro_rules! operations {
    ($($name:ident),*) => {
        impl Term {
            fn new(op: ScalarOp, operands: &[Id]) -> Option<Self> {
                match op {
                    $(ScalarOp::$name => Some(Self::$name(operands.try_into().ok()?)),)*
                    _ => None,
                }
            }

            fn op(&self) -> Option<ScalarOp> {
                match self {
                    $(Self::$name(_) => Some(ScalarOp::$name),)*
                    Self::Leaf(_) => None,
                }
            }
        }
    };
}

operations!(Add, Subtract, Multiply, Min, Max, And, Or, Xor, Equal, NotEqual, Less, LessEqual, Negate, Not, Select);

#[derive(Clone, Copy, Debug)]
struct Leaf {
    atom: Atom,
    ty: Scalar,
    /// How many loops it is in.
    depth: u32,
}

/// Gives each class its type, and its value if it is a constant.
#[derive(Default)]
struct Types(Vec<Leaf>);

type Graph = EGraph<Term, Types>;

impl Analysis<Term> for Types {
    type Data = (Scalar, Option<Constant>);

    fn make(graph: &mut Graph, term: &Term, _: Id) -> Self::Data {
        match (term, term.op()) {
            (&Term::Leaf(at), _) => match graph.analysis.0[at] {
                Leaf { atom: Atom::Constant(constant), ty, .. } => (ty, Some(constant)),
                Leaf { ty, .. } => (ty, None),
            },
            (_, Some(op)) if op.is_comparison() => (Scalar::Bool, None),
            _ => (graph[term.children()[term.len() - 1]].data.0, None),
        }
    }

    fn merge(&mut self, to: &mut Self::Data, from: Self::Data) -> DidMerge {
        egg::merge_option(&mut to.1, from.1, |_, _| DidMerge(false, false))
    }
}

fn holds_for(
    name: &str,
    test: fn(Scalar, Option<Constant>) -> bool,
) -> impl Fn(&mut Graph, Id, &Subst) -> bool + use<> {
    let variable: egg::Var = name.parse().expect("it is the name of a pattern's variable");
    move |graph, _, found| test(graph[found[variable]].data.0, graph[found[variable]].data.1)
}

/// Integers wrap, and truth values are integers too. Floats are not associative, and not ordered if one is NaN.
fn exact() -> impl Fn(&mut Graph, Id, &Subst) -> bool {
    holds_for("?a", |ty, _| !ty.is_float())
}

static RULES: LazyLock<Vec<Rewrite<Term, Types>>> = LazyLock::new(|| {
    let is_minus_one = holds_for("?b", |ty, value| value == Some(Constant::integer(ty, -1)));
    let mut rules = vec![
        rewrite!("negate twice"; "(neg (neg ?a))" => "?a"),
        rewrite!("times minus one"; "(* ?a ?b)" => "(neg ?a)" if is_minus_one),
        rewrite!("add a negation"; "(+ ?a (neg ?b))" => "(- ?a ?b)"),
        rewrite!("subtract a negation"; "(- ?a (neg ?b))" => "(+ ?a ?b)"),
        rewrite!("multiply negations"; "(* (neg ?a) (neg ?b))" => "(* ?a ?b)"),
        rewrite!("move a negation"; "(* (neg ?a) ?b)" => "(* ?a (neg ?b))"),
        rewrite!("not equal"; "(not (== ?a ?b))" => "(!= ?a ?b)"),
        rewrite!("not unequal"; "(not (!= ?a ?b))" => "(== ?a ?b)"),
        rewrite!("select by a negation"; "(select (not ?a) ?b ?c)" => "(select ?a ?c ?b)"),
        rewrite!("not less"; "(not (< ?a ?b))" => "(<= ?b ?a)" if exact()),
        rewrite!("not at most"; "(not (<= ?a ?b))" => "(< ?b ?a)" if exact()),
        rewrite!("add back"; "(+ (- ?a ?b) ?b)" => "?a" if exact()),
        rewrite!("take back"; "(- (+ ?a ?b) ?b)" => "?a" if exact()),
        rewrite!("add before subtracting"; "(+ (- ?a ?b) ?c)" => "(- (+ ?a ?c) ?b)" if exact()),
        rewrite!("add a difference"; "(- (+ ?a ?b) ?c)" => "(+ ?a (- ?b ?c))" if exact()),
        rewrite!("subtract a sum"; "(- (- ?a ?b) ?c)" => "(- ?a (+ ?b ?c))" if exact()),
        rewrite!("subtract a difference"; "(- ?a (- ?b ?c))" => "(- (+ ?a ?c) ?b)" if exact()),
        rewrite!("factor a sum"; "(+ (* ?a ?c) (* ?b ?c))" => "(* (+ ?a ?b) ?c)" if exact()),
        rewrite!("factor a difference"; "(- (* ?a ?c) (* ?b ?c))" => "(* (- ?a ?b) ?c)" if exact()),
    ];
    let mut add = |from: String, to: String, test: fn(Scalar, Option<Constant>) -> bool| {
        let [searcher, applier] = [&from, &to].map(|it| it.parse::<egg::Pattern<Term>>().expect("it is a pattern"));
        let condition = holds_for("?a", test);
        rules.push(Rewrite::new(from, searcher, egg::ConditionalApplier { condition, applier }).expect("it binds all"));
    };
    for op in ["+", "*", "&", "|", "^", "min", "max"] {
        add(format!("({op} ?a ?b)"), format!("({op} ?b ?a)"), |_, _| true);
        add(format!("({op} ({op} ?a ?b) ?c)"), format!("({op} ?a ({op} ?b ?c))"), |ty, _| !ty.is_float());
    }
    for test in ["<", "<="] {
        add(format!("(select ({test} ?a ?b) ?a ?b)"), "(min ?a ?b)".to_owned(), |ty, _| ty.is_integer());
        add(format!("(select ({test} ?a ?b) ?b ?a)"), "(max ?a ?b)".to_owned(), |ty, _| ty.is_integer());
    }
    rules
});

/// How many operations run, and how deep in loops the result is.
struct Runs<'l>(&'l [Leaf]);

impl CostFunction<Term> for Runs<'_> {
    type Cost = (u64, u32);

    fn cost<C: FnMut(Id) -> Self::Cost>(&mut self, term: &Term, mut of: C) -> Self::Cost {
        if let Term::Leaf(at) = term {
            return (0, self.0[*at].depth);
        }
        let (runs, depth) = term
            .children()
            .iter()
            .map(|&it| of(it))
            .fold((0, 0), |a: Self::Cost, b| (a.0.saturating_add(b.0), a.1.max(b.1)));
        let weight = if let Term::Multiply(_) = term { 3 } else { 2 };
        (runs.saturating_add(weight * TRIPS.pow(depth.min(16))), depth)
    }
}

/// An expression in which each operation is used only by the next.
struct Tree {
    root: Id,
    cost: (u64, u32),
    leaves: Vec<usize>,
    operations: usize,
}

struct Forest<'t> {
    types: &'t [Type],
    uses: FxHashMap<Atom, usize>,
    depths: FxHashMap<Atom, u32>,
    leaves: FxHashMap<Atom, usize>,
    trees: FxHashMap<Var, Tree>,
    graph: Graph,
}

impl Forest<'_> {
    fn operand(&mut self, atom: Atom) -> Tree {
        let own = atom.as_var().filter(|_| self.uses[&atom] == 1).and_then(|var| self.trees.remove(&var));
        own.unwrap_or_else(|| {
            let (depth, all) = (self.depths.get(&atom).copied().unwrap_or(0), &mut self.graph.analysis.0);
            let at = *self.leaves.entry(atom).or_insert_with(|| {
                all.push(Leaf { atom, ty: atom.ty(self.types).element, depth });
                all.len() - 1
            });
            Tree { root: self.graph.add(Term::Leaf(at)), cost: (0, depth), leaves: vec![at], operations: 0 }
        })
    }

    fn grow(&mut self, body: &Body, depth: u32) {
        for Statement { results, op, .. } in &body.statements {
            let inner = depth + u32::from(op.is_loop());
            op.scopes(|params, body| {
                self.depths.extend(params.iter().map(|&param| (param.into(), inner)));
                self.grow(body, inner);
            });
            self.depths.extend(results.iter().map(|&result| (result.into(), depth)));
            let Op::Scalar(op, operands) = op else { continue };
            let is_known = Term::new(*op, &vec![Id::from(0); operands.len()]).is_some();
            if depth == 0 || !is_known || self.graph.total_size() > MOST_OPERATIONS {
                continue;
            }
            let parts: Vec<Tree> = operands.iter().map(|&operand| self.operand(operand)).collect();
            let term = Term::new(*op, &parts.iter().map(|it| it.root).collect::<Vec<_>>()).expect("it is known");
            let cost = Runs(&[]).cost(&term, |id| parts.iter().find(|it| it.root == id).expect("it is a part").cost);
            let (operations, leaves) = (
                1 + parts.iter().map(|it| it.operations).sum::<usize>(),
                parts.into_iter().flat_map(|it| it.leaves).collect(),
            );
            self.trees.insert(results[0], Tree { root: self.graph.add(term), cost, leaves, operations });
        }
    }
}

/// What it replaces is left for the removal of dead code.
pub fn rewrite(code: &mut Code, body: &mut Body) {
    let (uses, depths, leaves, trees, graph) = Default::default();
    let mut forest = Forest { types: code.types(), uses, depths, leaves, trees, graph };
    body.each_use_mut(&mut |atom| *forest.uses.entry(*atom).or_default() += 1);
    forest.grow(body, 0);
    let Forest { mut trees, graph, .. } = forest;
    trees.retain(|_, tree| tree.operations > 1);
    if trees.is_empty() {
        return;
    }
    // The real clock of egg calibrates itself on first use, which can take 200 ms. With none, no time limit is reached.
    let graph = quanta::with_clock(&quanta::Clock::mock().0, || {
        let runner = Runner::<Term, Types>::new(Types::default()).with_node_limit(MOST_GROWTH * graph.total_size());
        runner.with_egraph(graph).with_iter_limit(MOST_ROUNDS).run(&*RULES).egraph
    });
    let (leaves, extractor) = (&graph.analysis.0, Extractor::new(&graph, Runs(&graph.analysis.0)));
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let tree = trees.get(statement.results.first()?)?;
        let (cost, best) = extractor.find_best(tree.root);
        // An equal expression from elsewhere may have operands that are not in scope here.
        let is_own = |term: &Term| !matches!(term, Term::Leaf(at) if !tree.leaves.contains(at));
        if cost.0 >= tree.cost.0 || !best.as_ref().iter().all(is_own) {
            return None;
        }
        let mut values: Vec<Atom> = Vec::new();
        for term in best.as_ref() {
            let operands: Vec<Atom> = term.children().iter().map(|&id| values[usize::from(id)]).collect();
            values.push(match term {
                Term::Leaf(at) => leaves[*at].atom,
                _ => code.scalar(term.op()?, &operands),
            });
        }
        // The statement stays a variable, since later expressions have it as an operand.
        let value = values.pop()?;
        statement.op = Op::Scalar(ScalarOp::Select, vec![Atom::TRUE, value, value]);
        None
    });
}
