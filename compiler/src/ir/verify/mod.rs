//! Checks that a program is well formed, so that damage shows near the pass that did it.
//!
//! - Every variable has a type, is bound once, and is used only after that, inside the scope that binds it.
//! - Every operation has the operands, lambdas and results that its comment in [`Op`] describes, by type and rank.
//! - An accumulator is an array. It goes only to `Accumulate`, `Update`, `FromAccumulator`, `Size`, `Index`, a call, a
//!   loop, a map's accumulators or a body's results. Apart from `Size` and `Index` it is used at most once along any path,
//!   and never from inside a lambda that does not bind it.
//! - A global is listed once, has no parameters, and is read only by later globals and by other functions.
//! - An entry's functions take the leaves of its parameters; one gives nothing and the other the leaves of its result.
//!
//! Shapes and bounds are values, which it knows nothing about.

mod operations;
mod scalars;

use super::print::{head, list};
use super::{Atom, Body, Entry, Function, FunctionId, Lambda, Op, Program, Type, Var};

type Verdict<T = ()> = Result<T, String>;

/// The first fault in a program, with the function and the statements that it is in.
pub fn verify(program: &Program) -> Result<(), String> {
    let signatures = signatures(program)?;
    (0..program.functions.len()).try_for_each(|id| verify_body(program, FunctionId(id), &signatures))?;
    let check = |entry| verify_entry(entry, &signatures).map_err(|fault| format!("entry {:?}: {fault}", entry.name));
    program.entries.iter().try_for_each(check)
}

/// As [`verify`], for one function.
pub fn verify_function(program: &Program, id: FunctionId) -> Result<(), String> {
    verify_body(program, id, &signatures(program)?)
}

fn place(program: &Program, id: usize, fault: &str) -> String {
    format!("function @{id} {:?}: {fault}", program.functions[id].name)
}

fn signatures(program: &Program) -> Verdict<Vec<Signature>> {
    let mut signatures = Vec::new();
    for (id, function) in program.functions.iter().enumerate() {
        signatures.push(Signature::of(function).map_err(|fault| place(program, id, &fault))?);
    }
    for (position, &id) in program.globals.iter().enumerate() {
        require(signature(&signatures, id)?.params.is_empty(), || format!("global {id} has parameters"))?;
        require(signatures[id.0].global.replace(position).is_none(), || format!("global {id} is listed twice"))?;
    }
    Ok(signatures)
}

fn verify_body(program: &Program, FunctionId(id): FunctionId, signatures: &[Signature]) -> Verdict {
    let function = &program.functions[id];
    let mut verifier = Verifier {
        signatures,
        own: &signatures[id],
        types: &function.types,
        states: vec![State::Unbound; function.types.len()],
        used_accumulators: Vec::new(),
        depth: 0,
    };
    verifier.lambda(&function.lambda, &signatures[id].params).map(drop).map_err(|fault| place(program, id, &fault))
}

fn verify_entry(entry: &Entry, signatures: &[Signature]) -> Verdict {
    let leaves: Vec<Type> = entry.params.iter().flat_map(|param| param.ty.leaves()).collect();
    let (validate, function) = (signature(signatures, entry.validate)?, signature(signatures, entry.function)?);
    same("the validator's parameters", &validate.params, &leaves)?;
    same("the validator's results", &validate.results, &[])?;
    same("parameters", &function.params, &leaves)?;
    same("results", &function.results, &entry.result.leaves())
}

struct Signature {
    params: Vec<Type>,
    results: Vec<Type>,
    /// Its position among the globals.
    global: Option<usize>,
}

impl Signature {
    fn of(Function { lambda, types, .. }: &Function) -> Verdict<Self> {
        let params = lambda.params.iter().map(|&param| type_of(param.into(), types)).collect::<Verdict<_>>()?;
        let results = lambda.body.results.iter().map(|&result| type_of(result, types)).collect::<Verdict<_>>()?;
        Ok(Self { params, results, global: None })
    }
}

fn signature(signatures: &[Signature], id: FunctionId) -> Verdict<&Signature> {
    signatures.get(id.0).ok_or_else(|| format!("there is no function {id}"))
}

fn type_of(atom: Atom, types: &[Type]) -> Verdict<Type> {
    require(atom.as_var().is_none_or(|var| (var.0 as usize) < types.len()), || format!("{atom} has no type"))?;
    Ok(atom.ty(types))
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

fn same(what: &str, found: &[Type], expected: &[Type]) -> Verdict {
    require(found == expected, || format!("{what}: expected ({}), found ({})", list(expected), list(found)))
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unbound,
    /// Bound inside this many lambdas.
    InScope(usize),
    /// An accumulator that has been used.
    Spent,
    OutOfScope,
}

struct Verifier<'a> {
    signatures: &'a [Signature],
    own: &'a Signature,
    types: &'a [Type],
    states: Vec<State>,
    /// In order, so that what one branch spent can be given back to the other.
    used_accumulators: Vec<Var>,
    /// How many lambdas are open.
    depth: usize,
}

impl Verifier<'_> {
    fn bind(&mut self, vars: &[Var]) -> Verdict<Vec<Type>> {
        let bind = |&var: &Var| {
            let ty = type_of(var.into(), self.types)?;
            require(!ty.is_accumulator || ty.rank > 0, || format!("{var} is an accumulator but no array"))?;
            let before = std::mem::replace(&mut self.states[var.0 as usize], State::InScope(self.depth));
            require(before == State::Unbound, || format!("{var} is bound twice")).map(|()| ty)
        };
        vars.iter().map(bind).collect()
    }

    fn unbind(&mut self, vars: &[Var]) {
        vars.iter().for_each(|var| self.states[var.0 as usize] = State::OutOfScope);
    }

    /// The type of an operand, which is not used up.
    fn peek(&self, atom: Atom) -> Verdict<Type> {
        let ty = type_of(atom, self.types)?;
        let state = atom.as_var().map(|var| self.states[var.0 as usize]);
        require(!matches!(state, Some(State::Unbound | State::OutOfScope)), || format!("{atom} is not in scope"))?;
        Ok(ty)
    }

    /// The type of an operand that may be an accumulator.
    fn pass(&mut self, atom: Atom) -> Verdict<Type> {
        let ty = self.peek(atom)?;
        if let Some(var) = atom.as_var().filter(|_| ty.is_accumulator) {
            let before = std::mem::replace(&mut self.states[var.0 as usize], State::Spent);
            require(before != State::Spent, || format!("accumulator {var} is used twice"))?;
            require(before == State::InScope(self.depth), || format!("accumulator {var} is used inside a lambda"))?;
            self.used_accumulators.push(var);
        }
        Ok(ty)
    }

    fn pass_all(&mut self, atoms: &[Atom]) -> Verdict<Vec<Type>> {
        atoms.iter().map(|&atom| self.pass(atom)).collect()
    }

    /// The types of a body's results.
    fn body(&mut self, body: &Body) -> Verdict<Vec<Type>> {
        for statement in &body.statements {
            let mut check = || {
                let declared = statement.results.first().map(|&var| type_of(var.into(), self.types)).transpose()?;
                let expected = self.operation(&statement.op, declared)?;
                same("results", &self.bind(&statement.results)?, &expected)
            };
            check()
                .map_err(|fault| format!("{fault}\n  in ({}) = {}", list(&statement.results), head(&statement.op)))?;
        }
        let results = self.pass_all(&body.results)?;
        body.statements.iter().for_each(|statement| self.unbind(&statement.results));
        Ok(results)
    }

    fn lambda(&mut self, lambda: &Lambda, params: &[Type]) -> Verdict<Vec<Type>> {
        self.depth += 1;
        same("a lambda's parameters", &self.bind(&lambda.params)?, params)?;
        let results = self.body(&lambda.body)?;
        self.unbind(&lambda.params);
        self.depth -= 1;
        Ok(results)
    }

    fn branches(&mut self, then: &Body, otherwise: &Body) -> Verdict<Vec<Type>> {
        let mark = self.used_accumulators.len();
        let results = self.body(then)?;
        let mut spent = self.used_accumulators.split_off(mark);
        spent.retain(|var| self.states[var.0 as usize] == State::Spent);
        spent.iter().for_each(|var| self.states[var.0 as usize] = State::InScope(self.depth));
        same("the second branch's results", &self.body(otherwise)?, &results)?;
        spent.retain(|var| self.states[var.0 as usize] != State::Spent);
        spent.iter().for_each(|var| self.states[var.0 as usize] = State::Spent);
        self.used_accumulators.extend(spent);
        Ok(results)
    }
}
