//! A scenario's program, compiled.

use std::fs;
use std::path::PathBuf;

use bindgen_fut::{Backend, CApi, CompileOptions, Compiled};

use crate::{lock, restate, scenario, scratch, write};

/// A way to compile a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// Ours.
    Bundled,
    /// Ours, with the C API of Futhark 0.26.
    BundledSingleOutput,
    /// Upstream's: the one on the PATH, else Debian's newest.
    #[cfg(feature = "upstream")]
    Upstream,
    /// Upstream's 0.25.27, the oldest whose private structs we know.
    #[cfg(feature = "upstream")]
    OldestUpstream,
}

impl Compiler {
    /// The options that choose it. Upstream's program is fetched on first use.
    pub fn options(self) -> CompileOptions {
        let (compiler, c_api) = match self {
            Self::Bundled => (None, None),
            Self::BundledSingleOutput => (None, Some(CApi::SingleOutput)),
            #[cfg(feature = "upstream")]
            Self::Upstream | Self::OldestUpstream => {
                let (mut script, _fetching) =
                    (std::process::Command::new(crate::repository("scripts/upstream-futhark")), lock("upstream"));
                let suite = (self == Self::OldestUpstream).then_some("trixie");
                (Some(crate::succeeds(script.args(suite)).trim_end().into()), None)
            }
        };
        CompileOptions { compiler, c_api, ..CompileOptions::default() }
    }
}

/// What is done to a library's manifest, for want of a compiler that writes it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As the compiler wrote it.
    Unchanged,
    /// A release that we don't know, and so use only through its public API.
    UnknownVersion,
    /// Futhark 0.20.3: no version, no structure of opaques, no raw arrays and no indexing.
    Earliest,
    /// Every entry and type has a doc comment that is awkward for each host language.
    AwkwardDocs,
}

/// One way to compile a scenario.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The scenario's name, which is also that of its package.
    pub scenario: &'static str,
    /// The back end.
    pub backend: Backend,
    /// The compiler.
    pub compiler: Compiler,
    /// What is then done to its output.
    pub form: Form,
}

impl Library {
    /// The one whose doc comments are awkward.
    pub const DOCUMENTED: Self = Self::bundled("values").by(Compiler::BundledSingleOutput).as_form(Form::AwkwardDocs);

    /// One that has no threads.
    pub const SEQUENTIAL: Self = Self { backend: Backend::C, ..Self::bundled("sim").by(Compiler::BundledSingleOutput) };

    /// The one that shares a device's memory with other libraries.
    pub const CUDA: Self = Self { backend: Backend::Cuda, ..Self::bundled("sim") };

    /// The scenario as our compiler writes it by default.
    pub const fn bundled(scenario: &'static str) -> Self {
        Self { scenario, backend: Backend::Multicore, compiler: Compiler::Bundled, form: Form::Unchanged }
    }

    /// The scenario as upstream's compiler writes it.
    #[cfg(feature = "upstream")]
    pub const fn upstream(scenario: &'static str, backend: Backend) -> Self {
        Self { scenario, backend, compiler: Compiler::Upstream, form: Form::Unchanged }
    }

    /// The same from another compiler.
    #[must_use]
    pub const fn by(self, compiler: Compiler) -> Self {
        Self { compiler, ..self }
    }

    /// The same in another form.
    #[must_use]
    pub const fn as_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// A name for its folders.
    pub fn label(self) -> String {
        format!("{}-{}-{:?}-{:?}", self.scenario, self.backend.name(), self.compiler, self.form).to_lowercase()
    }

    /// Its `CFLAGS`. Optimising C takes long, so that is done for only one scenario from each compiler.
    pub fn c_flags(self) -> &'static str {
        match (self.scenario, self.backend, self.form) {
            ("sim", Backend::Multicore, Form::Unchanged) => "-O3",
            _ => "-O0",
        }
    }

    /// Compiles it, and gives the path of its manifest.
    pub fn manifest(self) -> PathBuf {
        let (options, _compiling) = (self.compiler.options(), lock(&self.label()));
        let source = scenario(self.scenario).join(self.scenario).with_extension("fut");
        let fresh = tempfile::tempdir().unwrap();
        let stem = fresh.path().join(self.scenario);
        Compiled::new(&source, self.backend, &options).unwrap().write(&stem).unwrap();
        restate::apply(self.form, &stem.with_extension("json"));
        let folder = scratch("libraries").join(self.label());
        for file in fs::read_dir(fresh.path()).unwrap().map(Result::unwrap) {
            write(&folder.join(file.file_name()), &fs::read_to_string(file.path()).unwrap());
        }
        folder.join(self.scenario).with_extension("json")
    }
}

/// Declares a test for each library that every language's drivers run against. Each calls `$run(library)`.
#[macro_export]
macro_rules! scenario_tests {
    ($run:path) => {
        $crate::scenario_tests! { $run;
            sim: "sim", Multicore, Bundled, Unchanged;
            sim_with_single_outputs: "sim", C, BundledSingleOutput, Unchanged;
            awkward: "awkward", Multicore, Bundled, Unchanged;
            awkward_with_single_outputs: "awkward", C, BundledSingleOutput, Unchanged;
            values: "values", Multicore, Bundled, Unchanged;
            values_with_single_outputs_and_awkward_docs: "values", Multicore, BundledSingleOutput, AwkwardDocs;
            opaques_in_the_earliest_form: "opaque", Multicore, Bundled, Earliest;
        }
        #[cfg(feature = "upstream")]
        $crate::scenario_tests! { $run;
            sim_on_multicore: "sim", Multicore, Upstream, Unchanged;
            sim_on_opencl: "sim", OpenCl, Upstream, Unchanged;
            sim_on_our_opencl: "sim", OpenCl, Bundled, Unchanged;
            sim_from_an_unknown_version: "sim", Multicore, Upstream, UnknownVersion;
            awkward_from_upstream: "awkward", C, Upstream, Unchanged;
            awkward_from_the_oldest_compiler: "awkward", C, OldestUpstream, Unchanged;
            values_from_upstream: "values", C, Upstream, Unchanged;
        }
        #[cfg(feature = "cuda")]
        $crate::scenario_tests! { $run;
            sim_on_cuda: "sim", Cuda, Upstream, Unchanged;
            values_on_cuda: "values", Cuda, Upstream, Unchanged;
            sim_on_our_cuda: "sim", Cuda, Bundled, Unchanged;
            values_on_our_cuda: "values", Cuda, Bundled, Unchanged;
        }
    };
    ($run:path; $($test:ident: $scenario:literal, $backend:ident, $compiler:ident, $form:ident;)*) => {$(
        #[test]
        fn $test() {
            $run($crate::Library {
                scenario: $scenario,
                backend: ::bindgen_fut::Backend::$backend,
                compiler: $crate::Compiler::$compiler,
                form: $crate::Form::$form,
            });
        }
    )*};
}
