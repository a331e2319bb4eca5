//! Compiles and links a Futhark library from a build script. Every generated package carries a copy of this file.

use std::env;
use std::ffi::OsString;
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

/// The foreign code that a library calls.
#[derive(Clone, Debug, Default)]
pub struct Foreign {
    /// How many C files there are beside the library's.
    pub sources: usize,
    pub libraries: Vec<String>,
    pub library_folders: Vec<String>,
    pub include_folders: Vec<String>,
}

impl Foreign {
    pub fn file(number: usize) -> String {
        format!("foreign_{number}.c")
    }

    /// Its C files, given the library's.
    pub fn files(&self, beside: &Path) -> Vec<PathBuf> {
        (0..self.sources).map(|number| beside.with_file_name(Self::file(number))).collect()
    }

    /// What has a program look in the libraries' folders when it starts, as a C compiler takes it.
    pub fn run_paths(&self) -> impl Iterator<Item = &str> {
        self.library_folders.iter().flat_map(|folder| ["-Xlinker", "-rpath", "-Xlinker", folder])
    }
}

/// How to compile a library and link it.
pub struct Recipe {
    pub build: cc::Build,
    /// As Cargo spells them.
    pub libraries: Vec<String>,
    /// Where those are.
    pub folders: Vec<PathBuf>,
    /// The environment variables that the recipe depends on.
    pub variables: Vec<&'static str>,
}

/// Compiles `file`, which is or includes a shim, to the archive `name`, and tells Cargo what to link.
pub fn compile(file: &Path, name: &str, backend: &str, foreign: &Foreign) -> Result<(), String> {
    let scratch = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?).join(name);
    std::fs::create_dir_all(&scratch).map_err(|cause| format!("can't make {}: {cause}", scratch.display()))?;
    let Recipe { mut build, libraries, folders, variables } =
        Recipe::new(cc::Build::new(), &env::var("TARGET").unwrap_or_default(), &scratch, backend, foreign)?;
    if backend == "ispc" {
        let flags = env::var("ISPCFLAGS").unwrap_or_default();
        build.object(compile_ispc(&file.with_file_name("kernels.ispc"), &scratch, flags.split_whitespace())?);
    }
    // Otherwise another library's helper of the same name might silently take the place of one of these.
    if foreign.sources > 1 {
        build.link_lib_modifier("+whole-archive");
    }
    let failed = |cause| format!("the C compiler could not compile the Futhark library: {cause}");
    build.file(file).files(foreign.files(file)).try_compile(name).map_err(failed)?;
    variables.iter().for_each(|variable| println!("cargo::rerun-if-env-changed={variable}"));
    folders.iter().for_each(|folder| println!("cargo::rustc-link-search=native={}", folder.display()));
    libraries.iter().for_each(|library| println!("cargo::rustc-link-lib={library}"));
    foreign.run_paths().for_each(|word| println!("cargo::rustc-link-arg={word}"));
    let archives = folders.iter().flat_map(|it| foreign.libraries.iter().map(|name| it.join(format!("lib{name}.a"))));
    let watched = archives.chain(foreign.include_folders.iter().map(PathBuf::from)).filter(|path| path.exists());
    watched.for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    Ok(())
}

impl Recipe {
    /// Fails with advice if the C compiler, the back end's toolkit or a foreign library is missing.
    pub fn new(
        mut build: cc::Build,
        target: &str,
        scratch: &Path,
        backend: &str,
        foreign: &Foreign,
    ) -> Result<Self, String> {
        // Kernels are optimised in every profile: unoptimised, they are too slow to be of use even for debugging.
        build.std("c99").opt_level(3).debug(false).warnings(false).flag("-w").flag("-pthread").out_dir(scratch);
        // Fusing a multiplication with an addition would change results.
        build.flag("-ffp-contract=off");
        check_compiler(&build)?;

        build.includes(&foreign.include_folders);
        let libraries = [&foreign.libraries[..], &["m", "pthread"].map(String::from)].concat();
        let folders = foreign.library_folders.iter().map(PathBuf::from).collect();
        let mut recipe = Self { build, libraries, folders, variables: Vec::new() };
        if !foreign.libraries.is_empty() {
            let remedy = "install their development files, such as Debian's libopenblas-dev";
            let missing = |cause| format!("can't link the libraries {:?}; {remedy}\n{cause}", foreign.libraries);
            recipe.probe("stddef.h", scratch).map_err(missing)?;
        }
        match backend {
            "opencl" if target.contains("-apple-") => recipe.libraries.push("framework=OpenCL".into()),
            "opencl" => recipe.add(&OPENCL, scratch, backend)?,
            "cuda" => recipe.add(&CUDA, scratch, backend)?,
            "hip" => recipe.add(&HIP, scratch, backend)?,
            "ispc" => recipe.variables.extend(["ISPC", "ISPCFLAGS"]),
            _ => {}
        }
        Ok(recipe)
    }

    fn add(&mut self, toolkit: &Toolkit, scratch: &Path, backend: &str) -> Result<(), String> {
        let (variables, default) = toolkit.homes;
        self.variables.extend(variables);
        self.libraries.extend(toolkit.libraries.iter().map(ToString::to_string));
        let home = variables.iter().find_map(env::var_os).map(PathBuf::from).or(default.map(PathBuf::from));
        if let Some(home) = home.filter(|home| home.is_dir()) {
            self.build.include(home.join("include"));
            // CUDA's stubs stand in for the driver when linking.
            self.folders.extend(["lib64", "lib", "lib64/stubs", "lib/stubs"].map(|folder| home.join(folder)));
            self.folders.retain(|folder| folder.is_dir());
        }
        self.probe(toolkit.header, scratch)
            .map_err(|cause| format!("can't build for the {backend} back end; {}\n{cause}", toolkit.remedy))
    }

    /// Links a tiny program, so that what is missing gets a plain message.
    fn probe(&self, header: &str, scratch: &Path) -> Result<(), String> {
        let probe = scratch.join("probe.c");
        let text = format!("#define __HIP_PLATFORM_AMD__\n#include <{header}>\nint main(void) {{ return 0; }}\n");
        std::fs::write(&probe, text).map_err(|cause| format!("can't write {}: {cause}", probe.display()))?;
        let mut command = self.build.get_compiler().to_command();
        command.arg(&probe).arg("-o").arg(scratch.join("probe")).args(self.link_arguments());
        run(&mut command)
    }

    /// The libraries and their folders, as a C compiler takes them.
    pub fn link_arguments(&self) -> Vec<OsString> {
        let folders = self.folders.iter().flat_map(|folder| ["-L".into(), folder.into()]);
        let libraries = self.libraries.iter().flat_map(|library| match library.strip_prefix("framework=") {
            Some(framework) => vec!["-framework".into(), framework.into()],
            None => vec![format!("-l{library}").into()],
        });
        folders.chain(libraries).collect()
    }
}

fn check_compiler(build: &cc::Build) -> Result<(), String> {
    let missing = |cause: String| {
        format!("a Futhark library needs a C compiler ({cause}); install gcc or clang, or name one with CC")
    };
    let compiler = build.try_get_compiler().map_err(|cause| missing(cause.to_string()))?;
    let cannot_run = |cause| missing(format!("can't run `{}`: {cause}", compiler.path().display()));
    compiler.to_command().arg("--version").output().map(drop).map_err(cannot_run)
}

/// Gives the object file.
pub fn compile_ispc<'f>(file: &Path, scratch: &Path, flags: impl Iterator<Item = &'f str>) -> Result<PathBuf, String> {
    let object = scratch.join("kernels.o");
    let mut command = Command::new(env::var_os("ISPC").unwrap_or_else(|| "ispc".into()));
    command.arg(file).arg("-o").arg(&object).args(["--addressing=64", "--pic", "-O3", "--woff"]).args(flags);
    let remedy = "install a recent ISPC from https://ispc.github.io, or name it with ISPC";
    run(&mut command).map(|()| object).map_err(|cause| format!("can't build for the ispc back end; {remedy}\n{cause}"))
}

fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|cause| format!("can't run {:?}: {cause}", command.get_program()))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
