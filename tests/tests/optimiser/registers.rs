//! More values than a machine has registers, through branches, loops and calls.

use fastrand::Rng;

use crate::seeds;
use crate::server::Calls;
use crate::unchanged::assert_unchanged;
use crate::value::Value;

const TYPES: [&str; 6] = ["i64", "u32", "i16", "u8", "f32", "f64"];

/// Makes statements that each bind all of the variables `v0`, `v1` and so on again.
struct Writer {
    random: Rng,
    types: Vec<&'static str>,
    /// Whether it may call `again`, which keeps a map out of lanes.
    may_call: bool,
}

impl Writer {
    fn all(&self) -> String {
        Vec::from_iter((0..self.types.len()).map(|at| format!("v{at}"))).join(", ")
    }

    fn of_type(&mut self, ty: &str) -> usize {
        self.random.choice(Vec::from_iter((0..self.types.len()).filter(|&at| self.types[at] == ty))).unwrap()
    }

    /// Floats stay small, so that there is no NaN.
    fn expression(&mut self, ty: &'static str) -> String {
        let (a, b, other) = (self.of_type(ty), self.of_type(ty), self.random.usize(..self.types.len()));
        match (self.random.usize(..5), ty.starts_with('f')) {
            (0, _) => format!("{ty}.u8 (u8.i32 (i32.{} v{other}))", self.types[other]),
            (1, _) => format!("if {} then v{a} else v{b}", self.condition()),
            (2, true) => format!("{ty}.min 99 ({ty}.abs (v{a} * v{b} - 3))"),
            (_, true) => format!("(v{a} - v{b}) / 2"),
            (2, false) => format!("v{a} / (v{b} | 1) + 5"),
            (3, false) => format!("(v{a} >> 1) ^ v{b}"),
            (_, false) => format!("v{a} * 3 + v{b}"),
        }
    }

    fn condition(&mut self) -> String {
        let ty = self.random.choice(TYPES).unwrap();
        format!("v{} < v{}", self.of_type(ty), self.of_type(ty))
    }

    fn block(&mut self, depth: usize) -> String {
        let statements: String = (0..3).map(|_| self.statement(depth)).collect();
        format!("({statements} in ({}))", self.all())
    }

    fn statement(&mut self, depth: usize) -> String {
        let (all, types) = (self.all(), self.types.clone());
        let values = match self.random.usize(..if depth == 0 { 2 } else { 6 }) {
            0 => Vec::from_iter(types.iter().map(|ty| format!("v{}", self.of_type(ty)))).join(", "),
            2 => format!("if {} then {} else {}", self.condition(), self.block(depth - 1), self.block(depth - 1)),
            3 => format!("loop ({all}) for _ < v{} & 3 do {}", self.of_type("i64"), self.block(depth - 1)),
            4 => {
                let (goes_on, body) = (self.condition(), self.block(depth - 1));
                format!("(loop (k, ({all})) = (0i32, ({all})) while k < 3 && {goes_on} do (k + 1, {body})).1")
            }
            5 if self.may_call => format!("again 2 ({all})"),
            _ => {
                let changed = |(at, &ty)| if self.random.bool() { self.expression(ty) } else { format!("v{at}") };
                Vec::from_iter(types.iter().enumerate().map(changed)).join(", ")
            }
        };
        format!("let ({all}) = ({values})\n")
    }
}

#[test]
fn every_value_survives() {
    for seed in seeds::chosen().unwrap_or(0..3) {
        println!("trying seed {seed}");
        let types = Vec::from_iter(TYPES.into_iter().cycle().take([12, 30, 60][seed as usize % 3]));
        let mut writer = Writer { random: Rng::with_seed(seed), types: types.clone(), may_call: false };
        let (all, tuple) = (writer.all(), types.join(", "));
        let start = Vec::from_iter(types.iter().zip(0..).map(|(ty, at)| format!("{ty}.u8 (u8.i64 (x * {at} + 7))")));
        let start = format!("let ({all}) = ({})", start.join(", "));
        let (step, in_lanes) = (writer.block(0), writer.block(2));
        writer.may_call = true;
        let program = format!(
            "def again (n: i32) (({all}): ({tuple})) : ({tuple}) =
               if n == 0 then ({all}) else let ({all}) = again (n - 1) {step} in {step}
             entry in_lanes (xs: []i64) = map (\\x -> {start} in {in_lanes}) xs
             entry calling (xs: []i64) = map (\\x -> {start} let ({all}) = again 1 ({all}) in {}) xs",
            writer.block(2)
        );
        let xs = Value::new("i64", &[150], (0..150).map(|_| writer.random.u64(..1000)));
        let calls = Calls::of_each(["in_lanes", "calling"].map(str::to_owned), vec![xs]);
        assert_unchanged(&program, &[calls], &[1]).0.into_iter().for_each(|outcome| _ = outcome.unwrap());
    }
}

#[test]
fn a_constant_that_a_loop_carries_is_narrowed() {
    let program = "entry main (x: i8) (n: i64) =
        (loop (a, k) = (x, 1000i64) for _ < n do (if i8.i64 k < a then a + 1 else a - 1, k)).0";
    let calls = Calls::of_each(["main".to_owned()], vec![Value::new("i8", &[], [3]), Value::new("i64", &[], [5])]);
    assert_eq!(assert_unchanged(program, &[calls], &[1]).0[0].as_ref().unwrap()[0].bits, [8]);
}
