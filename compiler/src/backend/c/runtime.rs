//! The fixed C in `runtime/`, less the functions that a program doesn't use.
//!
//! Those files have a blank line between top-level items and none inside one, and define a function before its use. The
//! few that `gpu/options.c` declares ahead are always kept.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::platform::Backend;

macro_rules! files {
    ($($name:literal),*) => { &[$(include_str!(concat!("../../../runtime/", $name))),*] };
}

type Files = &'static [&'static str];

const OPTIONS: Files = files!["gpu/options.c"];

/// What goes ahead of a program's own C.
pub fn needed_by(program: &str, backend: Backend, has_blas: bool) -> String {
    let (options, memory): (Files, Vec<Files>) = match backend {
        Backend::C | Backend::Multicore => (&[], vec![files!["memory.c", "references.c", "vectors.c", "predicates.c"]]),
        Backend::OpenCl => (OPTIONS, on_device(files!["gpu/opencl.c"])),
        Backend::Cuda => (OPTIONS, [on_device(files!["gpu/cuda.c"]), vec![files!["gpu/cublas.c"]]].concat()),
    };
    let (pool, products): (Files, Files) = match backend {
        Backend::Multicore => (files!["processors.c", "pool.c"], files!["blas.c", "cblas.c", "blas_shared.c"]),
        _ => (&[], files!["blas.c", "cblas.c", "blas_alone.c"]),
    };
    let (first, last): ([Files; 3], [Files; 3]) = (
        [files!["platform.c", "float_mode.c"], options, files!["context.c", "scalars.c"]],
        [
            files!["profile.c", "stack.c", "values.c", "opaques.c", "entries.c"],
            pool,
            if has_blas { products } else { &[] },
        ],
    );
    let ahead = options.iter().flat_map(|file| file.rsplit("\n\n").take(1));
    used_parts(&[&first[..], &memory, &last].concat().concat(), ahead.chain([program]))
}

/// What goes ahead of routines that run on another copy of the runtime, and those of `wanted` that they need from that
/// copy. Each of those is a pointer here, and the C API is left out.
#[cfg(feature = "jit")]
pub fn importing<'t>(wanted: &[&str], users: [&'t str; 2]) -> (String, Vec<&'t str>) {
    let first: Files = files!["platform.c", "context.c", "scalars.c", "memory.c", "references.c", "vectors.c"];
    let rest: Files = files!["predicates.c", "profile.c", "stack.c", "pool.c", "blas_shared.c"];
    let mut imported = Vec::new();
    let parts = used_parts_as(&[first, rest].concat(), users, |item| match function(item) {
        Some(name) if name.starts_with("futhark_") => None,
        Some(name) if wanted.contains(&name) => {
            imported.push(name);
            let head = item.split_once(" {\n").expect("a function has a body").0;
            let pointer = head.replace(&format!("{name}("), &format!("(*{name})("));
            Some((pointer.replace("FUT_OUT_OF_LINE ", "").replace("FUT_PLAIN ", "") + ";").into())
        }
        _ => Some(item.into()),
    });
    ("struct fut_blas;\n".to_owned() + &parts, imported)
}

fn on_device(driver: Files) -> Vec<Files> {
    let rest = files!["gpu/device.c", "gpu/buffers.c", "references.c", "gpu/mirror.c", "gpu/launch.c", "gpu/start.c"];
    vec![files!["gpu/control.h", "gpu/driver.c"], driver, rest]
}

/// The source that a device compiles, which ends with a program's kernels.
pub fn around_kernels(kernels: &str, backend: Backend) -> String {
    let dialect: Files =
        if backend == Backend::Cuda { files!["gpu/cuda_dialect.cu"] } else { files!["gpu/opencl_dialect.cl"] };
    used_parts(&[dialect, files!["gpu/control.h", "gpu/thread.c", "scalars.c", "gpu/arena.c"]].concat(), [kernels])
        + kernels
}

fn used_parts<'t>(files: &[&'t str], users: impl IntoIterator<Item = &'t str>) -> String {
    used_parts_as(files, users, |item| Some(item.into()))
}

/// `spell` gives the text of each item that is used, or leaves it out. An item whose text it makes uses no other.
fn used_parts_as<'t>(
    files: &[&'t str],
    users: impl IntoIterator<Item = &'t str>,
    mut spell: impl FnMut(&'t str) -> Option<Cow<'t, str>>,
) -> String {
    let mut used: FxHashSet<&str> = users.into_iter().flat_map(names).collect();
    let mut items = Vec::new();
    for item in files.iter().rev().flat_map(|file| file.trim_end().rsplit("\n\n")) {
        if static_function(item).is_none_or(|name| used.contains(name))
            && let Some(text) = spell(item)
        {
            if let Cow::Borrowed(text) = text {
                used.extend(names(text));
            }
            items.push(text);
        }
    }
    items.iter().rev().flat_map(|item| [&**item, "\n\n"]).collect()
}

fn head(item: &str) -> Option<&str> {
    item.lines().find(|line| !line.starts_with("//"))
}

fn function(item: &str) -> Option<&str> {
    head(item)?.split_once('(')?.0.rsplit([' ', '*']).next()
}

fn static_function(item: &str) -> Option<&str> {
    function(item).filter(|_| head(item).is_some_and(|head| head.starts_with("static ")))
}

/// The parts of some C that are outside its comments and strings.
pub fn outside_strings(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split('"').step_by(2))
}

/// The runtime's names in those parts.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = outside_strings(text).flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with("fut_"))
}
