//! The example, from all three languages. What to link comes from the manifest alone.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bindgen_fut_tests::node::npm;
use bindgen_fut_tests::python::python;
use bindgen_fut_tests::{Folder, UserCrate, assert_says, fails, repository, succeeds, write};

/// A product, so that each package needs OpenBLAS too.
const PRODUCT: &str = "entry squared [n] (a: [n][n]f32) = map (\\x -> map (\\y -> f32.sum (map2 (*) x y)) a) a";

fn example(name: &str) -> String {
    fs::read_to_string(repository("examples/tridiagonal").join(name)).unwrap()
}

/// A folder with the example's library, and none of what that was made from.
fn compiled(symbols: &str) -> Folder {
    let files =
        [("rod.fut", &*(example("rod.fut") + PRODUCT)), ("symbols.toml", symbols), ("thomas.c", &example("thomas.c"))];
    let folder = Folder::with(&files);
    succeeds(&mut folder.tool("multicore rod.fut --library --symbols symbols.toml --vendor blas"));
    files.iter().for_each(|(name, _)| fs::remove_file(folder.path(name)).unwrap());
    folder
}

fn archive(folder: &Folder, language: &str) -> PathBuf {
    succeeds(&mut folder.tool(&format!("rod.json --lang {language} --build --out out")));
    fs::read_dir(folder.path("out/dist")).unwrap().next().unwrap().unwrap().path()
}

fn check(command: &mut Command) {
    let expected = "registered: true\n1.5 2.0 1.5\nrod.fut:4:5: `tridiagonal` failed in `thomas`: a pivot is zero\n";
    assert_eq!(succeeds(command).replace("True", "true"), expected);
}

#[test]
fn from_rust() {
    let user = UserCrate::new("tridiagonal", &[], "rod.path = 'tridiagonal-rod'");
    let folder = compiled(&example("symbols.toml"));
    succeeds(folder.tool("rod.json --lang rust --out").arg(user.folder.join("tridiagonal-rod")));
    user.share_runtime("rod");
    write(&user.folder.join("src/main.rs"), &example("rust/src/main.rs"));
    check(&mut user.cargo(&["run"]));
    succeeds(&mut user.cargo(&["clippy", "--workspace", "--", "--deny", "warnings"]));
}

#[test]
fn from_python() {
    let folder = compiled(&example("symbols.toml"));
    let (wheel, site) = (archive(&folder, "python"), folder.path("site"));
    assert!(!wheel.to_string_lossy().contains("manylinux"), "it needs OpenBLAS");
    succeeds(python("pip", &[]).args(["install", "--no-index", "--no-deps", "--target"]).arg(&site).arg(wheel));
    check(&mut python("main", &[&site, &repository("examples/tridiagonal")]));
}

#[test]
fn from_node() {
    let folder = compiled(&example("symbols.toml"));
    write(&folder.path("package.json"), "{}");
    write(&folder.path("main.mjs"), &example("main.mjs"));
    succeeds(npm(&folder.path("")).arg("install").arg(archive(&folder, "node")));
    check(Command::new("node").arg("main.mjs").current_dir(folder.path("")));
}

#[test]
fn what_is_missing_fails_the_build_and_not_the_import() {
    for (symbols, message) in [
        (example("symbols.toml").replace("\"thomas\"", "\"tomas\""), "tomas"),
        (example("symbols.toml") + "libraries = ['absent']", "can't link the libraries [\"absent\", \"openblas\"]"),
    ] {
        assert_says(&fails(&mut compiled(&symbols).tool("rod.json --lang node --build")), &[message]);
    }
}
