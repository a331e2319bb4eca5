//! The API for a crate's `build.rs`, as a dependency by git URL.

use bindgen_fut_tests::{Checkout, Library, QUICK_GENERATOR, UserCrate, fails, succeeds, warns, write};

const MAIN: &str = r#"
bindgen_fut_runtime::bindings!("kernels");
bindgen_fut_runtime::bindings!("simulation");

fn main() -> kernels::Result<()> {
    let shifted = kernels::Context::new()?.shift(&[1, 2])?.to_vec()?;
    print!("{shifted:?} {}", simulation::Context::new()?.add(2, 3)?);
    Ok(())
}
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
    put("build.rs", &format!("fn main() {{ bindgen_fut::build(\"my code/kernels.fut\"); {from_manifest} }}"));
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
