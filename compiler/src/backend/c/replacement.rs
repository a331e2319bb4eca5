//! One entry's routines as a shared object, which runs on the JIT's runtime in place of the JIT's code.

use std::collections::BTreeSet;
use std::fmt::Write;

use bindgen_fut_manifest::Link;

use super::builder::ATTRIBUTES;
use super::{CBuilder, FEATURES, STANDARD_HEADERS, runtime};
use crate::backend::lower::EntryRoutines;

/// The name of its `struct fut_replacement`, which is all that it exports.
pub const EXPORT: &str = "fut_replacement";

/// The runtime's functions that have static state or start threads, and those that take long to compile.
const IMPORTED: [&str; 8] = [
    "fut_allocate",
    "fut_blas_product",
    "fut_check_stack",
    "fut_cut",
    "fut_deallocate",
    "fut_share_loop",
    "fut_shrink",
    "fut_zeros",
];

/// The source file, from a builder that has been given the whole program for this target.
pub fn source(builder: &CBuilder, entry: EntryRoutines, link: Option<&Link>, target: usize) -> String {
    let routines = builder.reached_from(entry.validate.into_iter().chain([entry.run]));
    let checks = include_str!("../../../runtime/replacement.c");
    let (runtime, imported) = runtime::importing(&IMPORTED, [checks, &routines]);
    let math = math_functions(&routines);
    let pointers: String = math.iter().map(|it| format!("static __typeof__(&{it}) fut_library_{it};\n")).collect();
    let of_runtime = imported.iter().map(|name| format!("{{\"{name}\", &{name}}}, "));
    let imports: String =
        of_runtime.chain(math.iter().map(|it| format!("{{\"{it}\", &fut_library_{it}}}, "))).collect();
    format!(
        "{FEATURES}{STANDARD_HEADERS}\n{}\n{runtime}{}\n#define FUT_TARGET {}\n{checks}\n{pointers}{}{routines}\n\
         static const struct fut_import fut_imports[] = {{{imports}{{NULL, NULL}}}};\n\
         __attribute__((visibility(\"default\"))) const struct fut_replacement {EXPORT} = {{\n  \
         {}, {}, fut_is_exact, sizeof(struct futhark_context), fut_imports}};\n",
        include_str!("../../../runtime/header.h"),
        include_str!("../../../runtime/replacement.h"),
        ATTRIBUTES[target],
        link.map(registered).unwrap_or_default(),
        entry.validate.map_or("NULL", |routine| builder.name(routine)),
        builder.name(entry.run),
    )
}

/// Those of the C library that some routines call.
fn math_functions(routines: &str) -> BTreeSet<&str> {
    let calls = runtime::outside_strings(routines).flat_map(|code| code.split("FUT_FROM_LIBRARY(").skip(1));
    calls.filter_map(|call| Some(call.split_once(')')?.0)).collect()
}

/// Macros for the names by which routines call what was registered for the program.
fn registered(link: &Link) -> String {
    let mut macros =
        format!("#define fut_linked_blas (*(struct fut_blas *)fut_registered(ctx, {}))\n", link.functions.len());
    for (at, (name, prototype)) in link.functions.iter().enumerate() {
        // Inside a routine, a local might hide the user's name.
        _ = writeln!(macros, "{prototype}\ntypedef __typeof__({name}) *fut_pointer_to_{name};");
        _ = writeln!(macros, "#define fut_foreign_{name} ((fut_pointer_to_{name})fut_registered(ctx, {at}))");
    }
    macros
}
