//! Seeded random nests of sums, records and arrays. The runtime works out where a library keeps each part of these,
//! so each value is rebuilt and stored by the host, and the library must then find it unchanged.

use bindgen_fut::{Language, Package, Source, SourceOptions};
use bindgen_fut_tests::{Compiler, UserCrate, succeeds, write};
use fastrand::Rng;

const SCALARS: [&str; 8] = ["i8", "u8", "i32", "u32", "i64", "f32", "f64", "bool"];

/// Declares types `tN`, each with `make_N: i64 -> tN` and `digest_N: tN -> i64`.
struct Program {
    random: Rng,
    text: String,
    count: usize,
}

impl Program {
    fn declare(&mut self, ty: &str, make: &str, digest: &str) -> usize {
        let id = self.count;
        self.count += 1;
        self.text += &format!("type t{id} = {ty}\ndef make_{id} (s: i64) : t{id} = {make}\n");
        self.text += &format!("def digest_{id} (x: t{id}) : i64 = {digest}\n");
        id
    }

    /// Upstream's C doesn't compile with an unsigned array deep in a sum, so arrays hold only the others.
    fn any(&mut self, depth: u32, in_array: bool) -> usize {
        match self.random.u32(..if depth == 0 { 1 } else { 6 }) {
            0 | 1 => {
                let scalar = *self
                    .random
                    .choice(SCALARS.iter().filter(|it| !in_array || !it.starts_with('u')).collect::<Vec<_>>())
                    .unwrap();
                self.declare(scalar, &format!("{scalar}.i64 (s % 251)"), &format!("i64.{scalar} x"))
            }
            2 => {
                let (a, b) = (self.any(depth - 1, in_array), self.any(depth - 1, in_array));
                let make = format!("{{a = make_{a} (mix s 1), b = make_{b} (mix s 2)}}");
                self.declare(&format!("{{a: t{a}, b: t{b}}}"), &make, &format!("mix (digest_{a} x.a) (digest_{b} x.b)"))
            }
            3 => {
                let item = self.any(depth - 1, true);
                let digest = format!("mix (digest_{item} x[0]) (digest_{item} x[1])");
                self.declare(&format!("[2]t{item}"), &format!("tabulate 2 (\\i -> make_{item} (mix s i))"), &digest)
            }
            _ => self.sum(depth, in_array),
        }
    }

    fn sum(&mut self, depth: u32, in_array: bool) -> usize {
        let count = self.random.usize(2..=3);
        let (mut variants, mut make, mut digest) = (Vec::new(), format!("match s % {count}"), "match x".to_owned());
        for tag in 0..count {
            let payload: Vec<usize> = (0..self.random.usize(..=2)).map(|_| self.any(depth - 1, in_array)).collect();
            let each = |item: &dyn Fn(usize) -> String| payload.iter().map(|&id| item(id)).collect::<String>();
            variants.push(format!("#v{tag}{}", each(&|id| format!(" t{id}"))));
            let pattern = if tag + 1 == count { "_".to_owned() } else { tag.to_string() };
            make += &format!(" case {pattern} -> #v{tag}{}", each(&|id| format!(" (make_{id} (mix s {id}))")));
            let (names, digests) = (each(&|id| format!(" p{id}")), each(&|id| format!(" `mix` digest_{id} p{id}")));
            digest += &format!(" case #v{tag}{names} -> {tag}{digests}");
        }
        self.declare(&variants.join(" | "), &make, &digest)
    }
}

fn survives_the_host(seed: u64, compiler: Compiler) {
    let prelude = "def mix (a: i64) (b: i64) : i64 = ((a * 7919 + b + 1) * 104729 % 1000003) / 7\n";
    let (mut program, mut driver) =
        (Program { random: Rng::with_seed(seed), text: prelude.into(), count: 0 }, String::new());
    for _ in 0..6 {
        let id = program.sum(3, false);
        program.text += &format!("entry make{id} (n: i64) : []t{id} = tabulate n make_{id}\n");
        program.text += &format!("entry digest{id} (xs: []t{id}) : []i64 = map digest_{id} xs\n");
        program.text += &format!("entry digest_one{id} (x: t{id}) : i64 = digest_{id} x\n");
        driver += &format!(
            "#[test]
            fn sums_{id}() -> random::Result<()> {{
                let ctx = random::Context::new()?;
                let made = ctx.make{id}(40)?;
                let (expected, rows) = (ctx.digest{id}(&made)?.to_vec()?, made.to_vec()?);
                assert_eq!(ctx.digest{id}(&rows)?.to_vec()?, expected);
                assert_eq!(ctx.digest{id}(&rows[7..8])?.to_vec()?, expected[7..8]);
                assert_eq!(ctx.digest_one{id}(rows[9].clone())?, expected[9]);
                assert_eq!(ctx.digest{id}(random::T{id}Array::from_bytes(&ctx, &made.to_bytes()?)?)?.to_vec()?, expected);
                Ok(())
            }}\n"
        );
    }
    let name = format!("random-{seed}");
    let user = UserCrate::new(&name, &[], &format!("random.path = '{name}-random'"));
    let path = user.folder.join("random.fut");
    write(&path, &program.text);
    write(&user.folder.join("tests/driver.rs"), &driver);
    let options = SourceOptions { compile: compiler.options(), ..Default::default() };
    let package =
        Package::generate(&Source::open(&path, &options).unwrap(), Language::Rust, &Default::default()).unwrap();
    package.write(&user.folder.join(format!("{name}-random"))).unwrap();
    user.share_runtime("random");
    assert!(succeeds(&mut user.cargo(&["test"])).contains("6 passed"));
}

#[test]
fn on_the_bundled_compiler() {
    survives_the_host(3, Compiler::Bundled);
}

#[cfg(feature = "upstream")]
#[test]
fn on_the_current_compiler() {
    survives_the_host(1, Compiler::Upstream);
}

#[cfg(feature = "upstream")]
#[test]
fn on_the_oldest_compiler() {
    survives_the_host(2, Compiler::OldestUpstream);
}
