//! The C file that includes a library, renames its symbols, and offers its functions as one table.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use askama::Template;
use bindgen_fut_manifest::Version;
use bindgen_fut_runtime::description::{Description, Kind, Ops, Structure};

use super::verify::verify;
use super::{CLibrary, scan};
use crate::model::{CFunction, Returns};
use crate::output::Files;
use crate::{Backend, Result, Source};

/// The releases whose private structs we know.
const KNOWN_VERSIONS: RangeInclusive<(u32, u32, u32)> = (0, 25, 27)..=(0, 27, 1);

/// What `private.h` relies on. A library that lacks any of it is treated as unknown, whatever its version.
const PRIVATE_NAMES: [&str; 6] = [
    "int *references;",
    "struct free_list free_list;",
    "static void free_all_in_free_list(",
    "int memblock_alloc(",
    "peak_mem_usage_default;",
    "bool program_initialised;",
];

/// What it also relies on where there is a pool of threads.
const SCHEDULER_NAMES: [&str; 3] =
    ["scheduler->error = 0;", "int subtask_queue_dequeue(", "int subtask_queue_is_empty("];

/// The members of `struct bf_api` that are one of the library's own functions, if it has that.
const OWN_FUNCTIONS: [(&str, &str); 18] = [
    ("config_new", "futhark_context_config_new"),
    ("config_free", "futhark_context_config_free"),
    ("set_debugging", "futhark_context_config_set_debugging"),
    ("set_profiling", "futhark_context_config_set_profiling"),
    ("set_logging", "futhark_context_config_set_logging"),
    ("set_threads", "futhark_context_config_set_num_threads"),
    ("set_unified_memory", "futhark_context_config_set_unified_memory"),
    ("set_cache_file", "futhark_context_config_set_cache_file"),
    ("set_device", "futhark_context_config_set_device"),
    ("set_platform", "futhark_context_config_set_platform"),
    ("add_build_option", "futhark_context_config_add_build_option"),
    ("add_build_option", "futhark_context_config_add_nvrtc_option"),
    ("set_tuning_param", "futhark_context_config_set_tuning_param"),
    ("take_error", "futhark_context_get_error"),
    ("report", "futhark_context_report"),
    ("pause_profiling", "futhark_context_pause_profiling"),
    ("resume_profiling", "futhark_context_unpause_profiling"),
    ("set_log_file", "futhark_context_set_logging_file"),
];

#[derive(Debug)]
pub(crate) struct Shim<'s> {
    c: &'s CLibrary,
    backend: Backend,
    /// Whether we reach into the library's private structs.
    private: bool,
    thunks: Vec<Thunk>,
    members: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Thunk {
    name: String,
    statements: Vec<String>,
}

#[derive(Template)]
#[template(path = "c/shim.c")]
struct ShimFile<'a> {
    prefix: &'a str,
    gpu: bool,
    threaded: bool,
    private: bool,
    thunks: &'a [Thunk],
    members: &'a [(&'static str, String)],
}

#[derive(Template)]
#[template(path = "c/names.h")]
struct NamesFile<'a> {
    prefix: &'a str,
    globals: BTreeSet<&'a str>,
}

#[derive(Template)]
#[template(path = "c/kernels.ispc")]
struct KernelsFile;

impl<'s> Shim<'s> {
    /// Checks the library against `functions`, and adds the shim's own functions to `description`.
    pub(crate) fn new(
        source: &Source,
        c: &'s CLibrary,
        functions: Vec<CFunction>,
        description: &mut Description,
    ) -> Result<Self> {
        let (backend, defined) = (source.backend, scan::functions(&c.source, '{'));
        verify(source, c, &functions, &defined)?;
        let arrays = private_arrays(source, c);
        let mut shim = Self {
            c,
            backend,
            private: arrays.is_some(),
            thunks: functions.iter().map(Thunk::calling).collect(),
            members: Vec::new(),
        };
        for (c_type, (tag, arrays)) in arrays.iter().flatten().enumerate() {
            shim.add_private_thunks(description, c_type, tag, arrays);
        }
        let own = OWN_FUNCTIONS.iter().filter(|(_, function)| defined.contains_key(function));
        shim.members.extend(own.map(|&(member, function)| (member, function.to_owned())));
        let ours = [
            (&["context_new", "context_is_whole", "context_free", "sync", "clear_caches"][..], true),
            (&["device_detach", "device_attach"], backend == Backend::Cuda),
            (&["recover", "trim_cache"], shim.private),
            (&["lend"], shim.private && !backend.is_gpu()),
        ];
        let ours = ours.into_iter().filter(|&(_, wanted)| wanted).flat_map(|(members, _)| members);
        shim.members.extend(ours.map(|&member| (member, format!("bf_{member}"))));
        Ok(shim)
    }

    fn add_private_thunks(&mut self, description: &mut Description, c_type: usize, tag: &str, arrays: &[PrivateArray]) {
        let Description { types, c_types, .. } = description;
        let (ty, c_type) = (&types[c_types[c_type].ty], &mut c_types[c_type]);
        // The runtime takes these apart at once, and never asks about the whole.
        let taken_apart = matches!(ty.kind, Kind::Tuple(_) | Kind::Record(_))
            || matches!(c_type.ops, Ops::Opaque { structure: Structure::Array { columns: Some(_), .. }, .. });
        if ty.plain || taken_apart {
            return;
        }
        let mut add = |purpose: &str, slot: usize, body: Vec<String>| {
            let statements = [format!("struct {tag} *it = s[{slot}].pointer;")].into_iter().chain(body);
            let statements = statements.chain(["return 0;".to_owned()]).collect();
            self.thunks.push(Thunk { name: format!("bf_{purpose}_{tag}"), statements });
            self.thunks.len() - 1
        };
        let counts =
            arrays.iter().enumerate().map(|(at, it)| format!("s[{at}].pointer = {}->mem.references;", it.place));
        c_type.counts = Some((add("counts", arrays.len(), counts.collect()), arrays.len()));
        let mends = arrays.iter().filter(|it| it.may_be_units).map(|PrivateArray { place, .. }| {
            format!("if (bf_mend(ctx, &{place}->mem, {place}->shape, sizeof {place}->shape) != 0) return 1;")
        });
        c_type.mend = Some(mends.collect::<Vec<_>>()).filter(|it| !it.is_empty()).map(|body| add("mend", 0, body));
    }

    /// The files of the folder `c`.
    pub(crate) fn files(&self, prefix: &str) -> Result<Files> {
        let Self { c, backend, private, thunks, members } = self;
        let shim = ShimFile {
            prefix,
            gpu: backend.is_gpu(),
            threaded: backend.is_threaded(),
            private: *private,
            thunks,
            members,
        };
        let globals = scan::globals(&[&c.source, c.ispc.as_deref().unwrap_or_default()]);
        let mut files = vec![
            ("shim.c", shim.render()? + "\n"),
            ("names.h", NamesFile { prefix, globals }.render()?),
            ("library.c", c.source.clone()),
            ("api.h", include_str!("../../embedded/c/api.h").to_owned()),
            ("device.h", include_str!("../../embedded/c/device.h").to_owned()),
            ("private.h", include_str!("../../embedded/c/private.h").to_owned()),
        ];
        if let Some(kernels) = &c.ispc {
            files.extend([("library.ispc", kernels.clone()), ("kernels.ispc", KernelsFile.render()? + "\n")]);
        }
        Ok(files.into_iter().map(|(name, text)| (format!("c/{name}"), text)).collect())
    }
}

impl Thunk {
    fn calling(CFunction { name, returns, params, .. }: &CFunction) -> Self {
        let first = usize::from(!matches!(returns, Returns::Status));
        let arguments = params.iter().zip(first..).map(|(param, at)| match param.member {
            "pointer" if param.is_output => format!(", (void *)&s[{at}]"),
            member => format!(", {}s[{at}].{member}", if param.is_output { "&" } else { "" }),
        });
        let call = format!("{name}(ctx{})", arguments.collect::<String>());
        let statements = match returns {
            Returns::Status => vec![format!("return {call};")],
            Returns::Stored => {
                vec![format!("return {name}(ctx, s[1].pointer, s[2].pointer ? &s[2].pointer : NULL, &s[0].size);")]
            }
            Returns::Object(_) => vec![format!("return (s[0].pointer = {call}) == NULL;")],
            Returns::Value(value) => {
                let cast = if value.member == "pointer" { "(void *)" } else { "" };
                vec![format!("s[0].{} = {cast}{call};", value.member), "return 0;".to_owned()]
            }
        };
        Self { name: format!("bf_call_{name}"), statements }
    }
}

/// An array inside a C object.
struct PrivateArray {
    /// How to reach it from `it`.
    place: String,
    may_be_units: bool,
}

/// The struct tag and the arrays of each C type, or nothing if we don't know this library's insides.
fn private_arrays<'s>(source: &'s Source, c: &CLibrary) -> Option<Vec<(&'s str, Vec<PrivateArray>)>> {
    let is_known =
        |version: Option<Version>| version.is_some_and(|it| !it.prerelease && KNOWN_VERSIONS.contains(&it.number));
    let known = is_known(source.manifest.compiler_version())
        && is_known(scan::version(&c.source))
        && PRIVATE_NAMES.iter().all(|name| c.source.contains(name))
        && (!source.backend.is_threaded() || SCHEDULER_NAMES.iter().all(|name| c.source.contains(name)));
    let is_array = |tag: &str| {
        c.members(tag)
            .is_some_and(|it| it.first().is_some_and(|it| it.starts_with("struct memblock") && it.ends_with(" mem")))
    };
    let arrays_of = |tag: &str| {
        if is_array(tag) {
            return Some(vec![PrivateArray { place: "it".to_owned(), may_be_units: false }]);
        }
        let pointers = c.members(tag)?.iter().filter_map(|member| member.strip_prefix("struct "));
        let array = |member: &str| {
            let (tag, name) = member.split_once(" *").filter(|(tag, _)| is_array(tag))?;
            Some(PrivateArray { place: format!("it->{name}"), may_be_units: tag.starts_with("futhark_bool_") })
        };
        pointers.map(array).collect()
    };
    let tags = source.manifest.type_order().iter().map(|key| source.manifest.types[key].struct_tag());
    known.then(|| tags.map(|tag| Some((tag?, arrays_of(tag?)?))).collect())?
}
