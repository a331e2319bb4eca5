//! The verifier, the printer, dead code and serialisation, on programs built by hand.

use bindgen_fut_compiler::ir::{
    ApiKind, ApiParam, ApiType, Atom, Body, Builder, Entry, Function, FunctionId, Index, Op, Operator, Program,
    ScalarOp, Type, Var, remove_dead_code, verify,
};
use bindgen_fut_compiler::scalar::Scalar;

const ARRAY: Type = Type::array(Scalar::I64, 1);
const ACCUMULATOR: Type = Type { is_accumulator: true, ..ARRAY };

fn function(name: &str, params: &[Type], build: impl FnOnce(&mut Builder, Vec<Atom>) -> Vec<Atom>) -> Function {
    let mut builder = Builder::default();
    let lambda = builder.lambda(params, build);
    builder.finish(name.to_owned(), lambda)
}

/// A program with one entry, from an array and a number to a number. Its function is the second.
fn program(build: impl FnOnce(&mut Builder, Atom, Atom) -> Atom) -> Program {
    let api = |kind| ApiType { name: None, doc: String::new(), kind };
    let number = api(ApiKind::Scalar(Scalar::I64));
    let array = api(ApiKind::Array { rank: 1, element: Box::new(number.clone()) });
    let entry = Entry {
        shapes: None,
        derived: None,
        name: "main".to_owned(),
        doc: String::new(),
        attributes: Vec::new(),
        signature: String::new(),
        params: [array, number.clone()].map(|ty| ApiParam { name: "_".to_owned(), ty, is_consumed: false }).into(),
        result: number,
        fresh: vec![false],
        validate: FunctionId(0),
        function: FunctionId(1),
    };
    let validate = function("validate", &[ARRAY, Type::I64], |_, _| Vec::new());
    let main = function("main", &[ARRAY, Type::I64], |b, params| vec![build(b, params[0], params[1])]);
    Program { functions: vec![validate, main], entries: vec![entry], ..Program::default() }
}

fn body(b: &mut Builder, build: impl FnOnce(&mut Builder) -> Vec<Atom>) -> Body {
    b.lambda(&[], |b, _| build(b)).body
}

fn accumulate(b: &mut Builder, accumulator: Atom, value: Atom) -> Atom {
    b.emit_one(Op::Accumulate { accumulator, indices: vec![Index::At(Atom::size(0))], value }, ACCUMULATOR)
}

/// Has a map, a branch and two loops, each with one result that is used and one that is not.
fn sample() -> Program {
    program(|b, xs, n| {
        let accumulator = b.emit_one(Op::ToAccumulator(xs), ACCUMULATOR);
        let rows = b.lambda(&[Type::I64, ACCUMULATOR, Type::I64], |b, p| vec![accumulate(b, p[1], p[2]), p[0]]);
        let (accumulators, empty_rows) = (vec![accumulator], vec![Vec::new()]);
        let map = Op::Map { count: n, accumulators, inputs: vec![xs], body: rows, empty_rows };
        let mapped = b.emit(map, &[ACCUMULATOR, ARRAY])[1];
        let (size, condition) = (b.size(mapped, 0), b.scalar(ScalarOp::Less, &[n, Atom::size(9)]));
        let then = body(b, |b| {
            b.check(condition, Vec::new());
            vec![b.scalar(ScalarOp::Negate, &[n]), size]
        });
        let chosen = b.emit(Op::If { condition, then, otherwise: body_of(&[n, n]) }, &[Type::I64; 2])[1];
        // The first carried value is needed only by the second, and the third by nothing but itself.
        let step = b.lambda(&[Type::I64; 4], |b, p| vec![p[0], p[1], b.scalar(ScalarOp::Abs, &p[3..])]);
        let counted = b.emit(Op::For { bound: n, initial: vec![chosen; 3], body: step }, &[Type::I64; 3])[1];
        let types = [Type::I64, Type::BOOL, ARRAY];
        let (test, step) =
            (b.lambda(&types, |_, p| vec![p[1]]), b.lambda(&types, |_, p| vec![p[0], Atom::FALSE, p[2]]));
        b.emit(Op::While { initial: vec![counted, condition, xs], condition: test, body: step }, &types)[0]
    })
}

fn body_of(results: &[Atom]) -> Body {
    Body { statements: Vec::new(), results: results.to_vec() }
}

#[track_caller]
fn rejects(program: &Program, fault: &str) {
    let message = verify(program).expect_err(fault);
    assert!(message.contains(fault), "{message}\n{program}");
}

/// Rejects a program whose one statement is what `op` makes of the array and the number.
#[track_caller]
fn rejects_op(fault: &str, results: &[Type], op: impl FnOnce(&mut Builder, Atom, Atom) -> Op) {
    let build = |b: &mut Builder, xs, n| {
        let op = op(b, xs, n);
        b.emit(op, results);
        n
    };
    rejects(&program(build), fault);
}

#[test]
fn prints_and_removes_unused_results() {
    let mut program = sample();
    verify(&program).unwrap();
    let before = program.to_string();
    remove_dead_code(&mut program);
    verify(&program).unwrap();
    insta::assert_snapshot!(format!("{before}\n-- without dead code --\n\n{program}"));
}

#[test]
fn removes_unreached_functions_and_globals() {
    let mut program = program(|b, _, _| {
        b.emit_one(Op::Global { function: FunctionId(2), result: 0 }, Type::I64);
        b.emit_one(Op::Call(FunctionId(4), Vec::new()), Type::I64)
    });
    let reader = |b: &mut Builder, _| b.emit(Op::Global { function: FunctionId(3), result: 0 }, &[Type::I64]);
    program.functions.extend(["unused", "used"].map(|name| function(name, &[], |_, _| vec![Atom::size(1)])));
    program.functions.push(function("reader", &[], reader));
    program.globals = vec![FunctionId(2), FunctionId(3)];
    remove_dead_code(&mut program);
    verify(&program).unwrap();
    let names: Vec<&str> = program.functions.iter().map(|function| &*function.name).collect();
    assert_eq!((names, program.globals), (vec!["validate", "main", "used", "reader"], vec![FunctionId(2)]));
}

#[test]
fn survives_serialisation() {
    let text = serde_json::to_string(&sample()).unwrap();
    assert_eq!(serde_json::from_str::<Program>(&text).unwrap(), sample());
}

#[test]
fn rejects_wrong_scopes() {
    rejects(&program(|b, _, _| b.var(Type::I64).into()), "v2 is not in scope");
    rejects(&program(|_, _, _| Var(99).into()), "v99 has no type");
    rejects_op("v2 is not in scope", &[Type::I64], |b, _, n| {
        let then = body(b, |b| vec![b.scalar(ScalarOp::Negate, &[n])]);
        Op::If { condition: Atom::TRUE, otherwise: body_of(&then.results), then }
    });
    let mut twice = program(|b, _, n| b.scalar(ScalarOp::Negate, &[n]));
    twice.functions[1].lambda.body.statements.extend_from_within(..);
    rejects(&twice, "v2 is bound twice");
}

#[test]
fn rejects_wrong_types() {
    let at = |n| vec![Index::At(n)];
    rejects_op("Sqrt does not take", &[Type::I64], |_, _, n| Op::Scalar(ScalarOp::Sqrt, vec![n]));
    rejects_op("Add does not take", &[Type::I64], |_, _, n| Op::Scalar(ScalarOp::Add, vec![n, Atom::TRUE]));
    rejects_op("Reinterpret does not take", &[Type::BOOL], |_, _, n| Op::Scalar(ScalarOp::Reinterpret, vec![n]));
    rejects_op("is not a scalar", &[Type::I64], |_, xs, _| Op::Scalar(ScalarOp::Abs, vec![xs]));
    rejects_op("results: expected ([]i64), found (i64)", &[Type::I64], |_, _, n| Op::Iota(n));
    rejects_op("expected bool, found i64", &[], |_, _, n| Op::Check { condition: n, message: Vec::new() });
    rejects_op("has no axis 1", &[Type::I64], |_, array, _| Op::Size { array, axis: 1 });
    rejects_op("has a rank below 2", &[ARRAY], |_, xs, _| Op::Transpose(xs));
    rejects_op("too many indices", &[Type::I64], |_, array, n| Op::Index { array, indices: at(n).repeat(2) });
    rejects_op("expected i64, found []i64", &[ARRAY], |_, array, n| Op::Update { array, indices: at(n), value: array });
    rejects_op("arguments: expected", &[], |_, xs, _| Op::Call(FunctionId(0), vec![xs]));
    rejects_op("there is no function @7", &[], |_, _, _| Op::Call(FunctionId(7), Vec::new()));
    rejects_op("the second branch's results", &[ARRAY], |_, xs, n| Op::If {
        condition: Atom::TRUE,
        then: body_of(&[xs]),
        otherwise: body_of(&[n]),
    });
    rejects_op("a lambda's results", &[ARRAY], |b, xs, bound| Op::For {
        bound,
        initial: vec![xs],
        body: b.lambda(&[Type::I64, ARRAY], |_, p| vec![p[0]]),
    });
    rejects_op("a lambda's parameters", &[Type::I64], |b, xs, n| Op::Reduce {
        inputs: vec![xs],
        operator: Operator { combine: b.lambda(&[Type::I64], |_, p| p), neutral: vec![n], is_commutative: true },
    });
    rejects_op("shapes of empty rows", &[ARRAY.stacked()], |b, xs, count| Op::Map {
        count,
        accumulators: Vec::new(),
        inputs: Vec::new(),
        body: b.lambda(&[Type::I64], |_, _| vec![xs]),
        empty_rows: vec![Vec::new()],
    });
    rejects_op("targets: expected ([][]i64)", &[ARRAY], |_, xs, _| Op::Scatter {
        targets: vec![xs],
        indices: vec![xs, xs],
        values: vec![xs],
    });
}

#[test]
fn rejects_misused_accumulators() {
    let start = |b: &mut Builder, xs| b.emit_one(Op::ToAccumulator(xs), ACCUMULATOR);
    rejects_op("is not an accumulator", &[ARRAY], |_, xs, _| Op::FromAccumulator(xs));
    rejects_op("is used as a value", &[ARRAY], |b, xs, _| Op::Copy(start(b, xs)));
    rejects_op("is used inside a lambda", &[], |b, xs, bound| {
        let accumulator = start(b, xs);
        let body = b.lambda(&[Type::I64], |b, _| vec![accumulate(b, accumulator, bound)][1..].to_vec());
        Op::For { bound, initial: Vec::new(), body }
    });
    // Each branch may use it, but whichever does, nothing after them may.
    for uses in [[true, true], [true, false], [false, true]] {
        rejects_op("is used twice\n  in (v6) = from_accumulator", &[ARRAY], |b, xs, n| {
            let accumulator = start(b, xs);
            let [then, otherwise] = uses
                .map(|is_used| body(b, |b| vec![if is_used { accumulate(b, accumulator, n) } else { start(b, xs) }]));
            b.emit_one(Op::If { condition: Atom::TRUE, then, otherwise }, ACCUMULATOR);
            Op::FromAccumulator(accumulator)
        });
    }
}

#[test]
fn rejects_wrong_globals_and_entries() {
    let read = |b: &mut Builder| b.emit_one(Op::Global { function: FunctionId(2), result: 0 }, Type::I64);
    let mut global = program(|b, _, _| read(b));
    global.functions.push(function("own_value", &[], |b, _| vec![read(b)]));
    rejects(&global, "@2 is not a global");
    global.globals = vec![FunctionId(2)];
    rejects(&global, "@2 has not run yet");
    global.globals.push(FunctionId(2));
    rejects(&global, "@2 is listed twice");
    global.globals = vec![FunctionId(0)];
    rejects(&global, "@0 has parameters");

    rejects(&program(|_, xs, _| xs), "entry \"main\": results: expected (i64), found ([]i64)");
    let mut entry = sample();
    entry.entries[0].validate = FunctionId(1);
    rejects(&entry, "the validator's results");
    entry.entries[0].params.pop();
    rejects(&entry, "the validator's parameters");
}
