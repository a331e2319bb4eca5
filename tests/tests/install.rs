//! The tool, installed as users install it, with the checkout gone.

use std::fs;
use std::path::Path;
use std::process::Command;

use bindgen_fut::{Language, Package, Source, SourceOptions};
use bindgen_fut_tests::{Checkout, QUICK_GENERATOR, cargo, quick_build, scenario, scratch, succeeds, tool, write};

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

/// And it must build the very archive that they would, though in another folder.
fn assert_builds(folder: &Path, language: &str) {
    write(&folder.join("small.fut"), "entry next (x: i32) = x + 1");
    let mut installed = Command::new(folder.join("bin/bindgen-fut"));
    quick_build(&mut installed);
    let [theirs, ours] = [(installed, "installed"), (tool(), "workspace")].map(|(mut tool, out)| {
        tool.args(["small.fut", "--lang", language, "--build", "--out", out]);
        succeeds(tool.current_dir(folder).env("CFLAGS", "-O0"));
        fs::read(fs::read_dir(folder.join(out).join("dist")).unwrap().next().unwrap().unwrap().path()).unwrap()
    });
    assert!(theirs == ours, "the archives differ");
}

#[test]
fn from_git() {
    let checkout = Checkout::new("install-git");
    let mut install = cargo(&checkout.parent);
    install.args(["install", "--debug", "--locked", "--root", ".", "--git", &checkout.url(), "bindgen-fut"]);
    // Cargo takes what it built from another commit for fresh, unless a setting differs too.
    let units = 256 + u32::from_str_radix(&checkout.revision[..5], 16).unwrap();
    for package in ["bindgen-fut", "bindgen-fut-compiler", "bindgen-fut-manifest", "bindgen-fut-runtime"] {
        install.args(["--config", &format!("profile.dev.package.{package}.codegen-units = {units}")]);
    }
    for package in ["bindgen-fut-compiler", "miniz_oxide", "sha2"] {
        install.args(["--config", &format!("profile.dev.package.{package}.opt-level = 0")]);
    }
    succeeds(install.envs(QUICK_GENERATOR));
    let folder = checkout.remove();
    assert_generates_everything(&folder);
    assert_builds(&folder, "python");
}

#[test]
fn from_packaged_crates() {
    let checkout = Checkout::new("install-crates");
    let source = checkout.parent.join("checkout");
    // The crates of the wheel and of the npm package are built only in a checkout.
    let crates = ["--workspace", "--exclude", "*-tool"];
    succeeds(cargo(&source).arg("package").args(crates).args(["--no-verify", "--target-dir", "../packaged"]));
    fs::copy(source.join("scripts/install-crates"), checkout.parent.join("install-crates")).unwrap();
    let folder = checkout.remove();
    let mut install = Command::new("bash");
    install.args(["install-crates", "packaged/package", "--debug", "--root", "."]).current_dir(&folder);
    succeeds(install.env("CARGO_TARGET_DIR", scratch("target")).envs(QUICK_GENERATOR));
    assert_generates_everything(&folder);
    assert_builds(&folder, "node");
}
