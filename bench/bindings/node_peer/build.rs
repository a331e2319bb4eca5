//! Compiles the library whose C file `KERNELS_C` names.

fn main() {
    let source = std::env::var("KERNELS_C").expect("KERNELS_C should name the library's C file");
    println!("cargo::rerun-if-env-changed=KERNELS_C");
    println!("cargo::rerun-if-changed={source}");
    cc::Build::new().file(source).warnings(false).compile("kernels");
    napi_build::setup();
}
