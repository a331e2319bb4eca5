//! Replacing calls with the code of their functions. Each copy is made once, in the function where it ends up.

use crate::ir::code::Code;
use crate::ir::{Atom, Body, Function, FunctionId, Op, Program, Renaming, Var};

/// A function of at most this many statements is always inlined.
const SMALL: usize = 40;
/// Inlining any other may add this many statements to the program.
const MOST_GROWTH: usize = 3000;
/// C compilers are slow on longer functions.
const LARGEST: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
enum Decision {
    Pending,
    Open {
        is_recursive: bool,
    },
    Stays,
    /// With how many statements it brings.
    Inlined(usize),
}

struct Inliner<'p> {
    functions: &'p [Function],
    calls: Vec<usize>,
    decisions: Vec<Decision>,
}

pub fn inline(program: &mut Program) {
    let (functions, count) = (&program.functions[..], program.functions.len());
    let mut inliner = Inliner { functions, calls: vec![0; count], decisions: vec![Decision::Pending; count] };
    functions.iter().flat_map(callees).for_each(|callee| inliner.calls[callee.0] += 1);
    (0..count).for_each(|id| inliner.decide(FunctionId(id)));
    let mut is_root = vec![false; count];
    let entries = program.entries.iter().flat_map(|entry| [entry.validate, entry.function]);
    entries.chain(program.globals.iter().copied()).for_each(|id| is_root[id.0] = true);
    let expanded = |(id, function): (usize, &Function)| {
        if !is_root[id] && inliner.decisions[id] != Decision::Stays {
            return Function::default();
        }
        let mut function = function.clone();
        Code::edit(&mut function, |code, lambda| inliner.expand(code, &mut lambda.body));
        function
    };
    program.functions = functions.iter().enumerate().map(expanded).collect();
}

pub fn callees(function: &Function) -> Vec<FunctionId> {
    let mut callees = Vec::new();
    function.lambda.body.walk(&mut |statement| {
        if let Op::Call(callee, _) = statement.op {
            callees.push(callee);
        }
    });
    callees
}

impl Inliner<'_> {
    /// One function in every cycle stays.
    fn decide(&mut self, FunctionId(id): FunctionId) {
        match &mut self.decisions[id] {
            Decision::Pending => self.decisions[id] = Decision::Open { is_recursive: false },
            Decision::Open { is_recursive } => return *is_recursive = true,
            _ => return,
        }
        let mut size = self.functions[id].lambda.body.size();
        for callee in callees(&self.functions[id]) {
            self.decide(callee);
            if let Decision::Inlined(more) = self.decisions[callee.0] {
                size += more;
            }
        }
        let is_affordable = size <= SMALL || size <= LARGEST && size * self.calls[id].saturating_sub(1) <= MOST_GROWTH;
        let is_inlined = is_affordable && self.decisions[id] == Decision::Open { is_recursive: false };
        self.decisions[id] = if is_inlined { Decision::Inlined(size) } else { Decision::Stays };
    }

    fn expand(&self, code: &mut Code, body: &mut Body) {
        code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
            let Op::Call(FunctionId(callee), arguments) = &statement.op else { return None };
            let Decision::Inlined(_) = self.decisions[*callee] else { return None };
            let mut body = graft(code, &self.functions[*callee], arguments);
            self.expand(code, &mut body);
            Some(code.append(body))
        });
    }
}

/// A copy of another function's body for these arguments, with variables of the function being built.
pub fn graft(code: &mut Code, function: &Function, arguments: &[Atom]) -> Body {
    let (own, mut body) = (code.vars(&function.types), function.lambda.body.clone());
    let mut values: Vec<Atom> = own.iter().map(|&var| var.into()).collect();
    function.lambda.params.iter().zip(arguments).for_each(|(param, &argument)| values[param.0 as usize] = argument);
    body.each_use_mut(&mut |atom| *atom = atom.as_var().map_or(*atom, |var| values[var.0 as usize]));
    let rename = |vars: &mut [Var]| vars.iter_mut().for_each(|var| *var = own[var.0 as usize]);
    body.walk_mut(&mut |statement| {
        rename(&mut statement.results);
        statement.op.scopes_mut(|params, _| rename(params));
    });
    body
}
