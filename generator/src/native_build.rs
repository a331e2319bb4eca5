//! Compiles and links a Futhark library from a build script. Every generated package carries a copy of this file.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What a GPU back end needs from the machine that builds it.
struct Toolkit {
    header: &'static str,
    libraries: &'static [&'static str],
    /// Variables that name its folder, and then where it is by default.
    homes: (&'static [&'static str], Option<&'static str>),
    remedy: &'static str,
}

const OPENCL: Toolkit = Toolkit {
    header: "CL/cl.h",
    libraries: &["OpenCL"],
    homes: (&["OPENCL_HOME"], None),
    remedy: "install OpenCL's headers and loader (Debian's ocl-icd-opencl-dev), or set OPENCL_HOME to their folder",
};

const CUDA: Toolkit = Toolkit {
    header: "nvrtc.h",
    libraries: &["cuda", "cudart", "nvrtc"],
    homes: (&["CUDA_HOME", "CUDA_PATH"], Some("/usr/local/cuda")),
    remedy: "install the CUDA toolkit, or set CUDA_HOME to its folder",
};

const HIP: Toolkit = Toolkit {
    header: "hip/hiprtc.h",
    libraries: &["amdhip64", "hiprtc"],
    homes: (&["ROCM_PATH"], Some("/opt/rocm")),
    remedy: "install ROCm's HIP development files, or set ROCM_PATH to their folder",
};

/// Fails the build with a message, which Cargo shows without a backtrace.
pub fn fail(message: &str) {
    message.lines().for_each(|line| println!("cargo::error={line}"));
}

/// Compiles the shim in `folder` to the archive `name`, and tells Cargo what to link.
pub fn compile(folder: &Path, name: &str, backend: &str) -> Result<(), String> {
    let scratch = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?).join(name);
    std::fs::create_dir_all(&scratch).map_err(|cause| format!("can't make {}: {cause}", scratch.display()))?;
    let mut build = cc::Build::new();
    // Kernels are optimised in every profile: unoptimised, they are too slow to be of use even for debugging.
    build.std("c99").opt_level(3).debug(false).warnings(false).flag("-w").flag("-pthread").out_dir(&scratch);
    // Fusing a multiplication with an addition would change results.
    build.flag("-ffp-contract=off");
    check_compiler(&build)?;

    let on_mac = env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple");
    let mut libraries = vec!["m", "pthread"];
    match backend {
        "opencl" if on_mac => libraries.push("framework=OpenCL"),
        "opencl" => libraries.extend(OPENCL.find(&mut build, &scratch, backend)?),
        "cuda" => libraries.extend(CUDA.find(&mut build, &scratch, backend)?),
        "hip" => libraries.extend(HIP.find(&mut build, &scratch, backend)?),
        "ispc" => _ = build.object(compile_ispc(folder, &scratch)?),
        _ => {}
    }
    let failed = |cause| format!("the C compiler could not compile the Futhark library: {cause}");
    build.file(folder.join("shim.c")).try_compile(name).map_err(failed)?;
    libraries.iter().for_each(|library| println!("cargo::rustc-link-lib={library}"));
    Ok(())
}

fn check_compiler(build: &cc::Build) -> Result<(), String> {
    let missing = |cause: String| {
        format!("a Futhark library needs a C compiler ({cause}); install gcc or clang, or name one with CC")
    };
    let compiler = build.try_get_compiler().map_err(|cause| missing(cause.to_string()))?;
    let cannot_run = |cause| missing(format!("can't run `{}`: {cause}", compiler.path().display()));
    compiler.to_command().arg("--version").output().map(drop).map_err(cannot_run)
}

impl Toolkit {
    /// Adds the toolkit to `build`, after linking a tiny program with it, so that its absence gets a plain message.
    fn find(&self, build: &mut cc::Build, scratch: &Path, backend: &str) -> Result<&[&'static str], String> {
        let (variables, default) = self.homes;
        variables.iter().for_each(|variable| println!("cargo::rerun-if-env-changed={variable}"));
        let home = variables.iter().find_map(env::var_os).map(PathBuf::from).or(default.map(PathBuf::from));
        let mut folders = Vec::new();
        if let Some(home) = home.filter(|home| home.is_dir()) {
            build.include(home.join("include"));
            // CUDA's stubs stand in for the driver when linking.
            folders.extend(["lib64", "lib", "lib64/stubs", "lib/stubs"].map(|folder| home.join(folder)));
            folders.retain(|folder| folder.is_dir());
        }

        let probe = scratch.join("probe.c");
        let text =
            format!("#define __HIP_PLATFORM_AMD__\n#include <{}>\nint main(void) {{ return 0; }}\n", self.header);
        std::fs::write(&probe, text).map_err(|cause| format!("can't write {}: {cause}", probe.display()))?;
        let mut command = build.get_compiler().to_command();
        command.arg(&probe).arg("-o").arg(scratch.join("probe"));
        for folder in &folders {
            command.arg("-L").arg(folder);
            println!("cargo::rustc-link-search=native={}", folder.display());
        }
        command.args(self.libraries.iter().map(|library| format!("-l{library}")));
        let missing = |cause| format!("can't build for the {backend} back end; {}\n{cause}", self.remedy);
        run(&mut command).map(|()| self.libraries).map_err(missing)
    }
}

fn compile_ispc(folder: &Path, scratch: &Path) -> Result<PathBuf, String> {
    ["ISPC", "ISPCFLAGS"].iter().for_each(|variable| println!("cargo::rerun-if-env-changed={variable}"));
    let object = scratch.join("kernels.o");
    let mut command = Command::new(env::var_os("ISPC").unwrap_or_else(|| "ispc".into()));
    command.arg(folder.join("kernels.ispc")).arg("-o").arg(&object).args(["--addressing=64", "--pic", "-O3", "--woff"]);
    command.args(env::var("ISPCFLAGS").unwrap_or_default().split_whitespace());
    let remedy = "install a recent ISPC from https://ispc.github.io, or name it with ISPC";
    run(&mut command).map(|()| object).map_err(|cause| format!("can't build for the ispc back end; {remedy}\n{cause}"))
}

fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|cause| format!("can't run {:?}: {cause}", command.get_program()))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
