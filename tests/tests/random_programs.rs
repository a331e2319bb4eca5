//! Seeded random programs that are well typed and can't fail, whose results must equal those of upstream's compiler.
//!
//! `RANDOM_PROGRAMS=100` tries more of them.
#![cfg(feature = "upstream")]

use std::fs::File;
use std::process::Command;

use bindgen_fut_tests::{Compiler, succeeds, tool, write};
use fastrand::Rng;

const INTEGERS: [&str; 5] = ["i8", "u16", "i32", "i64", "u64"];
const SIZES: [&str; 3] = ["n", "m", "3"];
const FUNCTIONS: usize = 12;

#[derive(Clone, PartialEq)]
enum Type {
    Integer(&'static str),
    Float,
    Bool,
    Pair(Box<Type>, Box<Type>),
    Maybe(Box<Type>),
    Array(&'static str, Box<Type>),
}

const INDEX: Type = Type::Integer("i64");

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(name) => write!(out, "{name}"),
            Self::Float => write!(out, "f64"),
            Self::Bool => write!(out, "bool"),
            Self::Pair(a, b) => write!(out, "({a}, {b})"),
            Self::Maybe(inner) => write!(out, "(maybe ({inner}))"),
            Self::Array(size, inner) => write!(out, "[{size}]{inner}"),
        }
    }
}

impl Type {
    /// A function from a value to an `i64` that depends on all of it.
    fn digest(&self) -> String {
        let body = match self {
            Self::Integer(name) => format!("i64.{name} v"),
            Self::Float => "i64.f64 (16 * v)".to_owned(),
            Self::Bool => "i64.bool v".to_owned(),
            Self::Pair(a, b) => format!("mix ({} v.0) ({} v.1)", a.digest(), b.digest()),
            Self::Maybe(inner) => format!("match v case #none -> 7 case #some w -> mix 1 ({} w)", inner.digest()),
            Self::Array(_, inner) => format!("foldl mix 3 (map {} v)", inner.digest()),
        };
        format!("(\\(v: {self}) : i64 -> {body})")
    }
}

struct Generator {
    random: Rng,
    scope: Vec<(String, Type)>,
    names: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn ty(&mut self, depth: u32) -> Type {
        match self.random.u32(..if depth == 0 { 4 } else { 9 }) {
            0 | 1 => Type::Integer(self.pick(&INTEGERS)),
            2 => Type::Float,
            3 => Type::Bool,
            4 => Type::Pair(self.ty(depth - 1).into(), self.ty(depth - 1).into()),
            5 => Type::Maybe(self.ty(depth - 1).into()),
            _ => Type::Array(self.pick(&SIZES), self.ty(depth - 1).into()),
        }
    }

    /// Patterns for new variables of these types, and an expression that may use them.
    fn binding<const N: usize>(&mut self, types: [&Type; N], result: &Type, depth: u32) -> ([String; N], String) {
        let patterns = types.map(|ty| {
            self.names += 1;
            self.scope.push((format!("x{}", self.names), ty.clone()));
            format!("(x{}: {ty})", self.names)
        });
        let body = self.expr(result, depth);
        self.scope.truncate(self.scope.len() - N);
        (patterns, body)
    }

    fn lambda<const N: usize>(&mut self, types: [&Type; N], result: &Type, depth: u32) -> String {
        let (patterns, body) = self.binding(types, result, depth);
        format!("(\\{} -> {body})", patterns.join(" "))
    }

    fn expr(&mut self, ty: &Type, depth: u32) -> String {
        let known: Vec<String> = self.scope.iter().filter(|(_, it)| it == ty).map(|(name, _)| name.clone()).collect();
        if !known.is_empty() && self.random.u32(..2 + 3 * depth) == 0 {
            return known[self.random.usize(..known.len())].clone();
        }
        let text = match depth.checked_sub(1) {
            None => self.simplest(ty),
            Some(depth) if self.random.bool() => self.of_any_type(ty, depth),
            Some(depth) => self.of_this_type(ty, depth),
        };
        format!("(({text}) : {ty})")
    }

    fn simplest(&mut self, ty: &Type) -> String {
        let indices: Vec<&String> = self.scope.iter().filter(|(_, it)| *it == INDEX).map(|(name, _)| name).collect();
        let index = indices[self.random.usize(..indices.len())].clone();
        match ty {
            Type::Integer(name) => format!("{name}.i64 ({index} * {} + 1)", self.random.u32(..1000)),
            Type::Float => format!("f64.i64 ({index} % 100) / 4"),
            Type::Bool => format!("{index} % 3 != {}", self.random.u32(..3)),
            Type::Array(size, inner) => format!("tabulate {size} {}", self.lambda([&INDEX], inner, 0)),
            Type::Pair(..) | Type::Maybe(_) => self.of_this_type(ty, 0),
        }
    }

    fn of_any_type(&mut self, ty: &Type, depth: u32) -> String {
        let (other, size) = (self.ty(2), self.pick(&SIZES));
        let array_of = |element: &Type| Type::Array(size, element.clone().into());
        match self.random.u32(..10) {
            0 | 1 => {
                let (value, ([pattern], body)) = (self.expr(&other, depth), self.binding([&other], ty, depth));
                format!("let {pattern} = {value} in {body}")
            }
            2 => format!(
                "if {} then {} else {}",
                self.expr(&Type::Bool, depth),
                self.expr(ty, depth),
                self.expr(ty, depth)
            ),
            3 => {
                let subject = self.expr(&Type::Maybe(other.clone().into()), depth);
                let (none, ([pattern], some)) = (self.expr(ty, depth), self.binding([&other], ty, depth));
                format!("match {subject} case #none -> {none} case #some {pattern} -> {some}")
            }
            4 => {
                let (start, ([carried, item], body)) = (self.expr(ty, depth), self.binding([ty, &other], ty, depth));
                format!("loop {carried} = {start} for {item} in {} do {body}", self.expr(&array_of(&other), depth))
            }
            5 => {
                let (array, at) = (self.expr(&array_of(ty), depth), self.expr(&INDEX, depth));
                format!("if {size} == 0i64 then {} else {array}[{at} % {size}]", self.expr(ty, 0))
            }
            6 => format!("{}.1", self.expr(&Type::Pair(other.into(), ty.clone().into()), depth)),
            7 => format!("twice {} {}", self.lambda([ty], ty, depth), self.expr(ty, depth)),
            8 => {
                let (keep, array) = (self.lambda([&other], &Type::Bool, depth), self.expr(&array_of(&other), depth));
                format!("foldl {} {} (filter {keep} {array})", self.lambda([ty, &other], ty, depth), self.expr(ty, 0))
            }
            _ => {
                let slice =
                    self.pick(&["::2", "::-1", "::-3", &format!("{size} / 2:"), &format!(":{size} / 2")]).to_owned();
                let (step, array) = (self.lambda([ty, &other], ty, depth), self.expr(&array_of(&other), depth));
                format!("foldl {step} {} {array}[{slice}]", self.expr(ty, 0))
            }
        }
    }

    fn of_this_type(&mut self, ty: &Type, depth: u32) -> String {
        let (other, size) = (self.ty(1), self.pick(&SIZES));
        match (ty, self.random.u32(..5)) {
            (Type::Integer(name), 0) => format!("{name}.i64 ({} {})", other.digest(), self.expr(&other, depth)),
            (Type::Integer(name), 1) => {
                let function = self.pick(&["sum", "product", "maximum", "minimum"]);
                format!("{name}.{function} {}", self.expr(&Type::Array(size, ty.clone().into()), depth))
            }
            (Type::Integer(_), 2) => {
                let operator = self.pick(&["/", "%", "//", "%%", "<<", ">>", "**"]);
                format!("{} {operator} (({} & 3) + 1)", self.expr(ty, depth), self.expr(ty, depth))
            }
            (Type::Integer(_), _) => format!(
                "{} {} {}",
                self.expr(ty, depth),
                self.pick(&["+", "-", "*", "^", "&", "|"]),
                self.expr(ty, depth)
            ),
            // Small quarters stay exact, so no rounding can differ.
            (Type::Float, _) => {
                let (a, operator, b) = (self.expr(ty, depth), self.pick(&["+", "-", "*"]), self.expr(ty, depth));
                format!("f64.max (-99) (f64.min 99 (f64.floor (4 * ({a} {operator} {b})) / 4))")
            }
            (Type::Bool, 0 | 1) => {
                format!("{} {} !{}", self.expr(ty, depth), self.pick(&["&&", "||"]), self.expr(ty, depth))
            }
            (Type::Bool, _) => {
                let compared = if self.random.bool() { Type::Float } else { Type::Integer(self.pick(&INTEGERS)) };
                format!(
                    "{} {} {}",
                    self.expr(&compared, depth),
                    self.pick(&["<", ">=", "=="]),
                    self.expr(&compared, depth)
                )
            }
            (Type::Pair(a, b), _) => format!("({}, {})", self.expr(a, depth), self.expr(b, depth)),
            (Type::Maybe(_), 0) => "#none".to_owned(),
            (Type::Maybe(inner), _) => format!("#some {}", self.expr(inner, depth)),
            (Type::Array(own, inner), _) => self.array(own, inner, &other, depth),
        }
    }

    fn array(&mut self, size: &'static str, element: &Type, other: &Type, depth: u32) -> String {
        let array_of = |element: &Type| Type::Array(size, element.clone().into());
        let ty = array_of(element);
        match (self.random.u32(..8), element) {
            (0, _) => format!("replicate {size} {}", self.expr(element, depth)),
            (1, _) => format!("rotate ({} % 9) (reverse {})", self.expr(&INDEX, depth), self.expr(&ty, depth)),
            (2, _) => {
                let (array, at, value) = (self.expr(&ty, depth), self.expr(&INDEX, depth), self.expr(element, depth));
                format!("let a = copy {array} in if {size} == 0i64 then a else a with [{at} % {size}] = {value}")
            }
            (3, _) => format!(
                "scatter (copy {}) (map (\\i -> 2 * i - 1) (iota {size})) {}",
                self.expr(&ty, depth),
                self.expr(&ty, depth)
            ),
            (4, Type::Array(inner_size, inner)) => {
                format!("transpose {}", self.expr(&Type::Array(inner_size, array_of(inner).into()), depth))
            }
            (4, Type::Pair(a, b)) => {
                format!("zip {} {}", self.expr(&array_of(a), depth), self.expr(&array_of(b), depth))
            }
            (4, Type::Integer(_)) => format!("scan (+) 0 {}", self.expr(&ty, depth)),
            (5, Type::Integer(_)) => format!(
                "hist (^) 0 {size} (map (% 5) {}) {}",
                self.expr(&array_of(&INDEX), depth),
                self.expr(&ty, depth)
            ),
            _ => format!("map {} {}", self.lambda([other], element, depth), self.expr(&array_of(other), depth)),
        }
    }
}

fn program(seed: u64) -> String {
    let scope = ["n", "m", "k"].map(|name| (name.to_owned(), INDEX)).to_vec();
    let mut generator = Generator { random: Rng::with_seed(seed), scope, names: 0 };
    let mut text = "type maybe 'a = #none | #some a\ndef mix (a: i64) (b: i64) = a * 1000003 + b\ndef twice 'a (f: a -> a) (x: a) = f (f x)\n".to_owned();
    for at in 0..FUNCTIONS {
        let ty = generator.ty(2);
        text += &format!(
            "#[noinline]\ndef f{at} (n: i64) (m: i64) (k: i64) = {} {}\n",
            ty.digest(),
            generator.expr(&ty, 3)
        );
    }
    let calls: Vec<String> = (0..FUNCTIONS).map(|at| format!("f{at} n m k")).collect();
    text + &format!("def main ns ms ks = map3 (\\n m k -> [{}]) ns ms ks\n", calls.join(", "))
}

#[test]
fn results_equal_upstreams() {
    let folder = tempfile::tempdir().unwrap();
    let (source, input, theirs) = (folder.path().join("p.fut"), folder.path().join("input"), folder.path().join("p"));
    write(&input, "[4i64, 0i64, 1i64, 5i64] [2i64, 3i64, 0i64, 5i64] [17i64, -5i64, 123456789012i64, 0i64]");
    for seed in 0..std::env::var("RANDOM_PROGRAMS").map_or(4, |count| count.parse().unwrap()) {
        write(&source, &program(seed));
        succeeds(
            Command::new(Compiler::Upstream.options().compiler.unwrap())
                .args(["c", "-w"])
                .arg(&source)
                .env("CFLAGS", "-O0 -fwrapv"),
        );
        let expected = succeeds(Command::new(&theirs).stdin(File::open(&input).unwrap()));
        for backend in ["jit", "multicore"] {
            let mut run = tool();
            run.args(["run", "--backend", backend]).arg(&source).env("CFLAGS", "-O1");
            let found = succeeds(run.stdin(File::open(&input).unwrap()));
            assert!(
                expected.matches("i64").count() == 4 * FUNCTIONS && found == expected,
                "seed {seed}, {backend}:\n{found}{expected}{}",
                program(seed)
            );
        }
    }
}
