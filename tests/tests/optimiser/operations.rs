//! Every scalar operation gives the same bits in lanes as in scalar code.

use fastrand::Rng;

use crate::server::Calls;
use crate::unchanged;
use crate::value::{Value, size_of};

const INTEGERS: [&str; 8] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"];
const FLOATS: [&str; 3] = ["f16", "f32", "f64"];

/// Expressions on `a` and `b`, with `T` for their type.
fn operations(ty: &str) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    let mut add = |form: &str, words: &str| all.extend(words.split(' ').map(|word| form.replace('_', word)));
    add("_.T a", &[&INTEGERS[..], &FLOATS, &["bool"]].concat().join(" "));
    add("a _ b", "== != < <=");
    add("if a _ b then a else b", "< >=");
    if ty == "bool" {
        add("a _ b", "&& || > >=");
        add("_", "!a");
        return all;
    }
    add("a _ b", "+ - *");
    add("T._ a b", "min max");
    add("T._ a", "neg abs sgn");
    if INTEGERS.contains(&ty) {
        add("a _ b", "& | ^ << >> T.>>>");
        add("a _ (if b == 0 then 1 else b)", "/ % // %%");
        add("_", "a**(b&127) a**0 a**3 a**100 T.mul_hi(a)(b)");
        add("T._ a", "not popc clz ctz");
        for constant in ["7", "(T.i8 (-1))", "T.highest"] {
            add(&format!("a _ {constant}"), "/ % // %% << >>");
        }
        for constant in ["1", "8", "100", "(T.highest/3)", "(T.highest/2+2)"] {
            add(&format!("a _ {constant}"), "/ % // %%");
        }
        // These moduli are next to a power of two, from half of the width up.
        let bits = 8 * size_of(ty);
        for power in [bits / 2, bits / 2 + 1, bits - 2].into_iter().chain(ty.starts_with('u').then_some(bits - 1)) {
            add("a % _", &format!("{} {}", (1u64 << power) - 1, (1u64 << power) + 1));
        }
    } else {
        add("a _ b", "/ % **");
        add("T._ a b", "copysign nextafter hypot atan2");
        add("T._ a", "isnan isinf to_bits sqrt ceil floor round trunc log1p asin acos atan sinh cosh");
        add("T._ a", "exp log log2 log10 sin cos tan tanh cbrt sinpi cospi");
        add("T._ a", "asinh acosh atanh gamma lgamma erf erfc");
        add("_", "T.fma(a)(b)(a) T.ldexp(a)(i32.T(b)) T.from_bits(T.to_bits(a)+1) a/4 a**2 a**3 a*(-1)");
    }
    all
}

/// One line, in which `b` is in turn the same in all lanes and different in each.
fn entry(ty: &str) -> String {
    let all: Vec<String> = operations(ty).iter().map(|it| it.replace('T', ty)).collect();
    let uniform =
        all.iter().filter(|it| it.contains(" b") || it.contains("(b")).map(|it| format!("let b = same in {it}"));
    let results: Vec<String> = uniform.chain(all.iter().cloned()).collect();
    // This loop gains so much from vectors that they pay, whatever the rest costs.
    let lane = format!("u{}", 8 * size_of(ty));
    let ballast = format!("loop s = {lane}.{ty} a for _ < 999 do (s + 1) ^ (s >> 1)");
    let element = format!("\\a b -> ({}, {ballast})", results.join(", "));
    format!(
        "entry on_{ty} [n] (xs: [n]{ty}) (yss: [][n]{ty}) = map (\\ys -> let same = opaque ys[0] in map2 ({element}) xs ys) yss\n"
    )
}

fn edges(ty: &str) -> Vec<u64> {
    let bits = 8 * size_of(ty) as u64;
    let top = 1u64 << (bits - 1);
    let positive: Vec<u64> = match ty {
        "bool" => return vec![0, 1, 1, 0, 1],
        "f16" => vec![0, 1, 0x3ff, 0x400, 0x3800, 0x3c00, 0x3e00, 0x4100, 0x5c01, 0x7bff, 0x7c00, 0x7c01, 0x7e00],
        "f32" | "f64" => {
            let near = |number: f64| if ty == "f32" { (number as f32).to_bits().into() } else { number.to_bits() };
            let plain = [0.0, 1.0, 1.5, 2.5, 3.0, 200.7, 65520.0, 3e9, 1e30, f64::NAN].map(near);
            let powers = [-1, 23, 31, 32, 52, 63, 64].map(|it| near(2f64.powi(it)));
            let (normal, infinity) = (1 << if ty == "f32" { 23 } else { 52 }, near(f64::INFINITY));
            let limits = powers.into_iter().chain([normal, infinity]).flat_map(|it| [it - 1, it]);
            // The number after infinity is a signalling NaN.
            plain.into_iter().chain(limits).chain([1, infinity + 1]).collect()
        }
        _ => {
            let sizes = [1, 2, 3, 7, bits - 1, bits, bits + 1, 100, top / 3, top - 2, top - 1, (top >> 7) + 1];
            return sizes
                .into_iter()
                .flat_map(|it| [it, it.wrapping_neg()])
                .chain([0, top, top + (top >> 24) + 1])
                .collect();
        }
    };
    positive.into_iter().flat_map(|it| [it, it | top]).collect()
}

fn assert_unchanged(types: &[&str]) {
    let program: String = types.iter().map(|ty| entry(ty)).collect();
    let calls = |ty: &&str| {
        let (edges, count) = (edges(ty), edges(ty).len());
        // A row that didn't fill the widest vectors would be scalar.
        let length = count.max(130);
        let row = |shift: usize| Vec::from_iter(edges.iter().copied().cycle().skip(shift).take(length));
        let arguments =
            vec![Value::new(ty, &[length], row(0)), Value::new(ty, &[count, length], (0..count).flat_map(row))];
        Calls::of_each([format!("on_{ty}")], arguments)
    };
    let (outcomes, explanation) = unchanged::assert_unchanged(&program, &Vec::from_iter(types.iter().map(calls)), &[1]);
    assert_eq!(explanation.matches(": vectors: ").count(), types.len(), "{explanation}");
    outcomes.into_iter().for_each(|outcome| _ = outcome.unwrap());
}

#[test]
fn on_integers() {
    assert_unchanged(&INTEGERS);
}

#[test]
fn on_floats() {
    assert_unchanged(&FLOATS);
}

#[test]
fn on_truth_values() {
    assert_unchanged(&["bool"]);
}

/// The edges above are so large that they send every vector to the scalar operation.
#[test]
fn long_integers_are_divided_in_lanes_while_they_are_short() {
    let (mut random, mut program, mut calls) = (Rng::with_seed(1), String::new(), Vec::new());
    for ty in ["i64", "u64"] {
        let each = |b: &str| ["/", "%", "//", "%%"].map(|op| format!("a {op} {b}")).join(", ");
        let results = ["b", "bs[0]", "1000"].map(each).join(", ");
        program += &format!("entry on_{ty} (xs: []{ty}) (bs: []{ty}) = map2 (\\a b -> ({results})) xs bs\n");
        let mut number = |bits: usize| {
            let size = [(1 << bits) - 1, random.u64(..1 << bits)][random.usize(..2)].max(1);
            if ty == "i64" && random.bool() { size.wrapping_neg() } else { size }
        };
        // The dividends grow, so that only the last vectors have long ones.
        let xs = Value::new(ty, &[55 * 256], (0..55 * 256).map(|at| number(at / 256)));
        let divisors = Value::new(ty, &[55 * 256], (0..55 * 256).map(|at| number((at + 3) % 51)));
        calls.push(Calls::of_each([format!("on_{ty}")], vec![xs, divisors]));
    }
    let (outcomes, explanation) = unchanged::assert_unchanged(&program, &calls, &[1]);
    assert_eq!(explanation.matches(": vectors: ").count(), 2, "{explanation}");
    outcomes.into_iter().for_each(|outcome| _ = outcome.unwrap());
}

/// Results are given as bits, so that those of a NaN are compared too.
#[test]
fn every_f16_is_converted_alike_and_so_is_each_number_halfway_to_the_next() {
    let program = "
        def around (x: f16) (step: i64) =
          let halfway = (f64.f16 x + f64.f16 (f16.from_bits (f16.to_bits x + 1))) / 2
          let finite = if f64.isnan halfway then 1e9 else halfway
          in (f16.to_bits (f16.f64 (f64.from_bits (f64.to_bits finite + u64.i64 step))),
              f16.to_bits (f16.f32 (f32.from_bits (f32.to_bits (f32.f64 finite) + u32.i64 step))))
        entry main (xs: []f16) (others: []f32) =
          map2 (\\x y -> (f32.to_bits (f32.f16 x), f16.to_bits (f16.f32 y), around x (-1), around x 0, around x 1)) xs others";
    let mut random = Rng::with_seed(2);
    let others = Value::new("f32", &[1 << 16], (0..1 << 16).map(|_| random.u32(..).into()));
    let calls = Calls::of_each(["main".to_owned()], vec![Value::new("f16", &[1 << 16], 0..1 << 16), others]);
    let (outcomes, explanation) = unchanged::assert_unchanged(program, &[calls], &[1]);
    assert!(outcomes[0].is_ok() && explanation.contains(": vectors: "), "{explanation}");
}

#[test]
fn a_comparison_reads_floats_at_any_address() {
    let program = "entry above (xs: []f64) = i64.sum (map (\\x -> i64.bool (x > 5)) xs[1:])";
    let xs = Value::new("f64", &[40], (0..40).map(|it| f64::from(it).to_bits()));
    let (outcomes, _) = unchanged::assert_unchanged(program, &[Calls::of_each(["above".to_owned()], vec![xs])], &[1]);
    assert_eq!(outcomes[0].as_ref().unwrap()[0].to_bytes(), Value::new("i64", &[], [34]).to_bytes());
}
