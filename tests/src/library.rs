//! A scenario's program, compiled by upstream Futhark.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bindgen_fut::Backend;

use crate::{lock, repository, restate, scenario, scratch, succeeds, write};

/// A release of upstream's compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upstream {
    /// The one on the PATH, else Debian's newest.
    Current,
    /// 0.25.27, the oldest whose private structs we know.
    Oldest,
}

impl Upstream {
    /// The path of the program, which is fetched on first use.
    pub fn program(self) -> PathBuf {
        let _fetching = lock("upstream");
        let suite = (self == Self::Oldest).then_some("trixie");
        succeeds(Command::new(repository("scripts/upstream-futhark")).args(suite)).trim_end().into()
    }
}

/// A generation of Futhark that a library is made to look like, for want of a compiler of that generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As the compiler wrote it.
    Unchanged,
    /// A release that we don't know, and so use only through its public API.
    UnknownVersion,
    /// 0.20.3: no version, no structure of opaques, no raw arrays and no indexing.
    Earliest,
    /// 0.26 and later: a single `output`, `consumed`, awkward doc comments, and `new` and `set` for opaque arrays.
    Latest,
}

/// One way to compile a scenario.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The scenario's name, which is also that of its package.
    pub scenario: &'static str,
    /// The back end.
    pub backend: Backend,
    /// The compiler.
    pub upstream: Upstream,
    /// What is then done to its output.
    pub form: Form,
}

impl Library {
    /// The scenario as the current compiler writes it.
    pub const fn new(scenario: &'static str, backend: Backend) -> Self {
        Self { scenario, backend, upstream: Upstream::Current, form: Form::Unchanged }
    }

    /// The same from another compiler.
    #[must_use]
    pub const fn by(self, upstream: Upstream) -> Self {
        Self { upstream, ..self }
    }

    /// The same in another form.
    #[must_use]
    pub const fn as_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// A name for its folders.
    pub fn label(self) -> String {
        format!("{}-{}-{:?}-{:?}", self.scenario, self.backend.name(), self.upstream, self.form).to_lowercase()
    }

    /// Compiles it, and gives the path of its manifest.
    pub fn manifest(self) -> PathBuf {
        let (compiler, _compiling) = (self.upstream.program(), lock(&self.label()));
        let (source, fresh) = (scenario(self.scenario).join(self.scenario), tempfile::tempdir().unwrap());
        let stem = fresh.path().join(self.scenario);
        let mut compile = Command::new(compiler);
        succeeds(
            compile.args([self.backend.name(), "--library"]).arg(source.with_extension("fut")).arg("-o").arg(&stem),
        );
        restate::apply(self.form, self.scenario, &stem);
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
            sim_on_c: "sim", C, Current, Unchanged;
            sim_on_multicore: "sim", Multicore, Current, Unchanged;
            sim_on_opencl: "sim", OpenCl, Current, Unchanged;
            sim_from_an_unknown_version: "sim", Multicore, Current, UnknownVersion;
            awkward: "awkward", C, Current, Unchanged;
            awkward_from_the_oldest_compiler: "awkward", C, Oldest, Unchanged;
            values: "values", C, Current, Unchanged;
            values_in_the_latest_form: "values", C, Current, Latest;
            opaques_in_the_earliest_form: "opaque", C, Current, Earliest;
        }
    };
    ($run:path; $($test:ident: $scenario:literal, $backend:ident, $upstream:ident, $form:ident;)*) => {$(
        #[test]
        fn $test() {
            let library = $crate::Library::new($scenario, ::bindgen_fut::Backend::$backend);
            $run(library.by($crate::Upstream::$upstream).as_form($crate::Form::$form));
        }
    )*};
}
