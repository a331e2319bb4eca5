//! The tool, installed as users install it, with the checkout gone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut::{Language, Package, Source, SourceOptions};
use bindgen_fut_tests::{QUICK_GENERATOR, cargo, repository, scenario, scratch, succeeds};

fn shell(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", script]).current_dir(folder);
    command.env("REPOSITORY", repository("")).env("CARGO_TARGET_DIR", scratch("target")).envs(QUICK_GENERATOR);
    command
}

/// An empty folder with the working tree committed in `checkout`.
fn fresh_checkout(name: &str) -> PathBuf {
    fs::remove_dir_all(scratch(name)).unwrap();
    let folder = scratch(name);
    let script = r#"mkdir checkout && cd checkout
        tar -C "$REPOSITORY" --exclude ./.git --exclude ./target --exclude ./node_modules -c . | tar -x --no-same-owner
        git init --quiet && git add . && git -c user.name=test -c user.email=test@example.org commit --quiet -m test"#;
    succeeds(&mut shell(&folder, script));
    folder
}

/// The installed tool must write the very files that the other tests build and run.
fn assert_generates_everything(folder: &Path) {
    let program = scenario("sim").join("sim.fut");
    let source = Source::open(&program, &SourceOptions::default()).unwrap();
    for language in [Language::Rust, Language::Python, Language::Node] {
        let (mut tool, out) = (Command::new(folder.join("bin/bindgen-fut")), folder.join(language.name()));
        succeeds(tool.arg(&program).args(["--lang", language.name(), "--out"]).arg(&out));
        for (path, text) in Package::generate(&source, language, &Default::default()).unwrap().files() {
            assert!(fs::read_to_string(out.join(path)).unwrap() == text, "{path} differs");
        }
    }
}

#[test]
fn from_git() {
    let folder = fresh_checkout("install-git");
    let url = format!("file://{}", folder.join("checkout").display());
    let mut install = cargo(&folder);
    install.args(["install", "--debug", "--locked", "--root", ".", "--git", &url, "bindgen-fut"]).envs(QUICK_GENERATOR);
    succeeds(install.args(["--config", "profile.dev.package.bindgen-fut-compiler.opt-level = 0"]));
    fs::remove_dir_all(folder.join("checkout")).unwrap();
    assert_generates_everything(&folder);
}

#[test]
fn from_packaged_crates() {
    let folder = fresh_checkout("install-crates");
    let script = r#"(cd checkout && cargo package --workspace --no-verify --target-dir ../packaged)
        cp checkout/scripts/install-crates . && rm -rf checkout
        ./install-crates packaged/package --debug --root ."#;
    succeeds(&mut shell(&folder, script));
    assert_generates_everything(&folder);
}
