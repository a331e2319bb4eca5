//! Compiles the C runtime that the JIT's code runs on.

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    #[cfg(feature = "jit")]
    cc::Build::new()
        .file("runtime/jit.c")
        .std("gnu99")
        .opt_level(2)
        .flag("-ffp-contract=off")
        // Compiled code has instructions for many of the runtime's small functions.
        .flag("-Wno-unused-function")
        .compile("bindgen_fut_jit_host");
}
