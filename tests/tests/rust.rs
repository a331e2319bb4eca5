//! Generated Rust crates, used from another crate.

use std::fs;
use std::path::{Path, PathBuf};

use bindgen_fut::Language;
use bindgen_fut_tests::{Form, Library, cargo, generate, lock, scenario, scenario_tests, scratch, succeeds, write};

scenario_tests!(run_driver);

/// A crate named `name` that depends on a package for each library, and has these source files.
fn user_crate(name: &str, libraries: &[(&str, Library)], files: &[(&str, &Path)]) -> PathBuf {
    let folder = scratch("rust").join(name);
    let mut manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n");
    for &(package, library) in libraries {
        generate(&library.manifest(), Language::Rust, Some(package), &folder.join(package));
        manifest += &format!("{package}.path = '{package}'\n");
    }
    write(&folder.join("Cargo.toml"), &(manifest + "[workspace]\n[profile.dev]\ndebug = 'line-tables-only'\n"));
    for (path, source) in files {
        write(&folder.join(path), &fs::read_to_string(source).unwrap());
    }
    folder
}

fn run_driver(library: Library) {
    let (name, _building) = (library.scenario, lock(&format!("rust-{}", library.label())));
    let driver = scenario(name).join(format!("{name}_test.rs"));
    let folder = user_crate(&library.label(), &[(name, library)], &[("tests/driver.rs", &driver)]);
    let _ = Form::Latest;
    succeeds(cargo(&folder).arg("test"));
}
