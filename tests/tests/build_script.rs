//! The API for a crate's `build.rs`, as a dependency by git URL.

use bindgen_fut_tests::{Checkout, Library, QUICK_GENERATOR, UserCrate, fails, succeeds, warns, write};

const MAIN: &str = r#"
bindgen_fut_runtime::bindings!("kernels");
bindgen_fut_runtime::bindings!("simulation");
bindgen_fut_runtime::bindings!("one");
bindgen_fut_runtime::bindings!("two");

fn main() -> kernels::Result<()> {
    let shifted = kernels::Context::new()?.shift(&[1, 2])?.to_vec()?;
    print!("{shifted:?} {}", simulation::Context::new()?.add(2, 3)?);
    assert_eq!([one::Context::new()?.own(0)?, two::Context::new()?.own(0)?], [1, 2]);
    assert!(one::futhark::is_registered("gemm") && !two::futhark::is_registered("gemm"));
    assert_eq!(one::Context::new()?.dot(&vec![1.0; 300_000], &vec![2.0; 300_000])?, 600_000.0);
    Ok(())
}
"#;

const FOREIGN: &str = "#[dispatch(own)] entry own (x: i32) = x
#[dispatch(dot)] entry dot [n] (_xs: [n]f32) (_ys: [n]f32) = 0f32";

/// Two libraries, each with its own C function of one name.
const WITH_SYMBOLS: &str = r#"
let with = |name: &str| bindgen_fut::Build::new("foreign.fut").name(name).symbols(format!("{name}/symbols.toml"));
with("one").vendor(bindgen_fut::Vendor::blas()).fallback("dot", bindgen_fut::Fallback::None).run();
with("two").run();
"#;

#[test]
fn one_statement_compiles_links_and_follows_imports() {
    let checkout = Checkout::new("build-script-git");
    let from_git = format!("{{ {} }}", checkout.dependency());
    let without_jit = format!("{{ {}, default-features = false }}", checkout.dependency());
    let dependencies = format!("bindgen-fut-runtime = {from_git}\n[build-dependencies]\nbindgen-fut = {without_jit}");
    let user = UserCrate::new("with-build-script", &[], &dependencies);
    let put = |path: &str, text: &str| write(&user.folder.join(path), text);
    let from_manifest =
        format!("bindgen_fut::Build::new({:?}).name(\"simulation\").run();", Library::bundled("sim").manifest());
    put(
        "build.rs",
        &format!("fn main() {{ bindgen_fut::build(\"my code/kernels.fut\"); {from_manifest} {WITH_SYMBOLS} }}"),
    );
    put("foreign.fut", FOREIGN);
    for (name, result) in [("one", 1), ("two", 2)] {
        let symbols = "own = { signature = 'i32 -> i32', cpu = { function = 'own', sources = ['own.c', 'empty.c'] } }";
        put(&format!("{name}/symbols.toml"), symbols);
        put(&format!("{name}/empty.c"), "");
        put(
            &format!("{name}/own.c"),
            &format!("int own(int x, int *y, const char **e) {{ *y = {result}; return 0; }}"),
        );
    }
    put("src/main.rs", MAIN);
    put("my code/kernels.fut", "import \"../lib/step\"\nentry shift (xs: []i32) = map (+ step) xs");
    put("lib/step.fut", "module amounts = import \"amounts\"\ndef step = amounts.one");
    succeeds(&mut user.cargo(&["fetch"]));
    checkout.remove();
    assert!(!succeeds(&mut user.cargo(&["tree"])).contains("cranelift"));
    let run = || {
        let mut command = user.cargo(&["run"]);
        command.envs(QUICK_GENERATOR);
        command
    };
    for (amount, printed) in [(1, "[2, 3] 5"), (10, "[11, 12] 5")] {
        put("lib/amounts.fut", &format!("def one = {amount}i32"));
        assert_eq!(succeeds(&mut run()), printed);
    }
    put("lib/amounts.fut", "def one = let unused = 2i32 in 1i32");
    assert!(warns(&mut run()).contains("amounts.fut:1:15: warning"));
    put("lib/amounts.fut", "def one = none");
    assert!(fails(&mut run()).contains("amounts.fut:1:"));
}
