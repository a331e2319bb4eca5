//! The fixed C in `runtime/`, less the functions that a program doesn't use.
//!
//! Those files have a blank line between top-level items and none inside one, and define a function before its use. The
//! few that `gpu/options.c` declares ahead are always kept.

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
    let mut used: FxHashSet<&str> = users.into_iter().flat_map(names).collect();
    let mut items = Vec::new();
    for item in files.iter().rev().flat_map(|file| file.trim_end().rsplit("\n\n")) {
        if static_function(item).is_none_or(|name| used.contains(name)) {
            used.extend(names(item));
            items.push(item);
        }
    }
    items.iter().rev().flat_map(|&item| [item, "\n\n"]).collect()
}

fn static_function(item: &str) -> Option<&str> {
    let head = item.lines().find(|line| !line.starts_with("//"))?.strip_prefix("static ")?;
    head.split_once('(')?.0.rsplit([' ', '*']).next()
}

/// The runtime's names in some C, outside its comments and strings.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let outside_strings = code.flat_map(|line| line.split('"').step_by(2));
    let words = outside_strings.flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with("fut_"))
}
