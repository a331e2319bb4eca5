//! A module imports only from those before it, in the order that `docs/architecture.md` gives.

use std::fs;
use std::path::Path;

/// Names that a `+` joins may import each other.
const STAGES: &str = "scalar source diagnostic stack explain platform \
    syntax typed check audit ir watch elaborate autodiff dispatch options optimise backend";
const BACKEND: &str = "math target code+device_code flow portable layout schedule calls ownership sole lower api c jit";

fn position(order: &str, name: &str) -> Option<usize> {
    order.split(' ').position(|names| names.split('+').any(|it| it == name))
}

/// Whether a module may name a path. What `backend` itself defines is for all of its parts.
fn may_import(module: &[&str], path: &[&str]) -> bool {
    let (order, own, other) = match (module, path) {
        ([], _) | (["backend"], ["backend", ..]) => return true,
        (["backend", _, ..], ["backend", other, ..]) if position(BACKEND, other).is_none() => return true,
        (["backend", own, ..], ["backend", other, ..]) => (BACKEND, own, other),
        ([own, ..], [other, ..]) => (STAGES, own, other),
        (_, []) => return false,
    };
    let own = position(order, own).unwrap_or_else(|| panic!("`{own}` has no place in the order"));
    position(order, other).is_some_and(|other| other <= own)
}

/// The paths in a line that start with `crate` or `super`, from the crate's root.
fn paths<'a>(module: &[&'a str], line: &'a str) -> Vec<Vec<&'a str>> {
    let code = line.split("//").next().unwrap();
    let words = code.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    let resolve = |word: &'a str| {
        let names: Vec<&str> = word.split("::").collect();
        let ups = names.iter().take_while(|&&name| name == "super").count();
        match names[..] {
            ["crate", _, ..] => Some(names[1..].to_vec()),
            ["super", _, ..] => Some([&module[..module.len() - ups], &names[ups..]].concat()),
            _ => None,
        }
    };
    words.filter_map(resolve).collect()
}

fn find_faults(root: &Path, path: &Path, faults: &mut Vec<String>) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| find_faults(root, &entry.unwrap().path(), faults));
    }
    let name = path.strip_prefix(root).unwrap().with_extension("");
    let module: Vec<&str> =
        name.iter().map(|it| it.to_str().unwrap()).filter(|&it| it != "mod" && it != "lib").collect();
    let text = fs::read_to_string(path).unwrap();
    for line in text.lines().take_while(|&line| line != "#[cfg(test)]") {
        if !paths(&module, line).iter().all(|path| may_import(&module, path)) {
            faults.push(format!("{}: {line}", name.display()));
        }
    }
}

#[test]
fn no_module_imports_from_a_later_one() {
    let (root, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    find_faults(&root, &root, &mut faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_from_a_later_module_is_noticed() {
    let is_allowed = |module: &[&str], line| paths(module, line).iter().all(|path| may_import(module, path));
    assert!(!is_allowed(&["syntax", "parser"], "use crate::dispatch;"));
    assert!(!is_allowed(&["dispatch"], "use crate::Backend;"));
    assert!(!is_allowed(&["backend", "api", "types"], "super::super::c::text::string(name)"));
    assert!(is_allowed(&["backend", "c"], "use super::api::Api;"));
}
