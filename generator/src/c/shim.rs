//! The C file that includes a library, renames its symbols, and offers its functions as one table.

use std::ops::RangeInclusive;
use std::sync::Arc;

use askama::Template;
use bindgen_fut_manifest::{Link, Version};
use bindgen_fut_runtime::description::{CType, Description, FunctionId, Kind, Ops, Structure, Type, TypeId};

use super::call::body;
use super::names::Names;
use super::verify::verify;
use super::{CLibrary, foreign, scan};
use crate::files::Files;
use crate::model::CFunction;
use crate::{Backend, Result, Source};

/// The releases whose private structs we know.
const KNOWN_VERSIONS: RangeInclusive<(u32, u32, u32)> = (0, 25, 27)..=(0, 27, 1);

/// What `private.h` relies on. A library that lacks any of it is treated as unknown, whatever its version.
const PRIVATE_NAMES: [&str; 3] = ["int *references;", "int memblock_alloc(", "bool program_initialised;"];

/// What it relies on to bound the cache of freed blocks. No result depends on that, so it goes by these alone.
const CACHE_NAMES: [&str; 7] = [
    "struct free_list free_list;",
    "static void free_all_in_free_list(struct futhark_context* ctx) {",
    "peak_mem_usage_default;",
    "struct free_list_entry {\n  size_t size;",
    "l->entries[i].valid",
    "l->capacity",
    "l->used",
];

/// What it also relies on where there is a pool of threads.
const SCHEDULER_NAMES: [&str; 3] =
    ["scheduler->error = 0;", "int subtask_queue_dequeue(", "int subtask_queue_is_empty("];

/// The members of `struct bf_api` that are one of the library's own functions, if it has that.
const OWN_FUNCTIONS: [(&str, &str); 17] = [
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
    pub(crate) link: Option<&'s Link>,
    backend: Backend,
    /// Whether we reach into the private structs of a library from upstream's compiler, or of one from ours.
    private: bool,
    bundled: bool,
    has_known_cache: bool,
    /// The table has a thunk for each of these, and then our own.
    functions: Arc<Vec<CFunction<'s>>>,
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
    bundled: bool,
    has_known_cache: bool,
    functions: &'a [CFunction<'a>],
    thunks: &'a [Thunk],
    members: &'a [(&'static str, String)],
}

#[derive(Template)]
#[template(path = "c/names.h")]
struct NamesFile<'a> {
    prefix: &'a str,
    globals: Names,
}

#[derive(Template)]
#[template(path = "c/kernels.ispc")]
struct KernelsFile;

impl<'s> Shim<'s> {
    /// Checks the library against `functions`, and adds the shim's own functions to `description`.
    pub(crate) fn new(
        source: &'s Source,
        c: &'s CLibrary,
        functions: Arc<Vec<CFunction<'s>>>,
        description: &mut Description,
    ) -> Result<Self> {
        let (backend, defined) = (source.backend, verify(source, c, &functions)?);
        let arrays = private_arrays(source, c);
        let mut shim = Self {
            c,
            link: source.manifest.link.as_ref(),
            backend,
            private: arrays.is_some(),
            bundled: c.is_bundled(),
            has_known_cache: CACHE_NAMES.iter().all(|name| c.source.contains(name)),
            functions,
            thunks: Vec::new(),
            members: Vec::new(),
        };
        for (c_type, (tag, arrays)) in arrays.iter().flatten().enumerate() {
            shim.add_private_thunks(description, c_type, tag, arrays);
        }
        if shim.bundled {
            shim.add_bundled_thunks(description);
        }
        let own = OWN_FUNCTIONS.iter().filter(|(_, function)| defined.contains(function));
        shim.members.extend(own.map(|&(member, function)| (member, function.to_owned())));
        let ours = [
            (&["config_new", "context_new", "context_is_whole", "context_free", "sync", "clear_caches"][..], true),
            (&["device_detach", "device_attach"], backend == Backend::Cuda && !shim.bundled),
            (&["recover"], shim.private),
            (&["trim_cache"], shim.has_known_cache),
            (&["lend"], (shim.private || shim.bundled) && !backend.is_gpu()),
            (&["recover", "forfeit"], shim.bundled),
            (&["cuda"], backend == Backend::Cuda && shim.bundled),
        ];
        let ours = ours.into_iter().filter(|&(_, wanted)| wanted).flat_map(|(members, _)| members);
        shim.members.extend(ours.map(|&member| (member, format!("bf_{member}"))));
        Ok(shim)
    }

    /// The back end whose toolkit it is built with. Our own libraries find their drivers when they run.
    pub(crate) fn toolkit(&self) -> Backend {
        if self.bundled && self.backend.is_gpu() { Backend::C } else { self.backend }
    }

    /// Gives its position in the table.
    fn add(&mut self, thunk: Thunk) -> usize {
        self.thunks.push(thunk);
        self.functions.len() + self.thunks.len() - 1
    }

    fn add_private_thunks(&mut self, description: &mut Description, c_type: usize, tag: &str, arrays: &[PrivateArray]) {
        let Description { types, c_types, .. } = description;
        let c_type = &mut c_types[c_type];
        if !needs_counts(types, c_type) {
            return;
        }
        let mut add = |purpose: &str, slot: usize, body: Vec<String>| {
            let statements = [format!("struct {tag} *it = s[{slot}].pointer;")].into_iter().chain(body);
            let statements = statements.chain(["return 0;".to_owned()]).collect();
            self.add(Thunk { name: format!("bf_{purpose}_{tag}"), statements })
        };
        let counts =
            arrays.iter().enumerate().map(|(at, it)| format!("s[{at}].pointer = {}->mem.references;", it.place));
        c_type.counts = Some((add("counts", arrays.len(), counts.collect()), arrays.len()));
        let mends = arrays.iter().filter(|it| it.may_be_units).map(|PrivateArray { place, .. }| {
            format!("if (bf_mend(ctx, &{place}->mem, {place}->shape, sizeof {place}->shape) != 0) return 1;")
        });
        c_type.mend = Some(mends.collect::<Vec<_>>()).filter(|it| !it.is_empty()).map(|body| add("mend", 0, body));
    }

    fn add_bundled_thunks(&mut self, description: &mut Description) {
        list_bundled_counts(description, |at, count| {
            let statements = vec![format!("return fut_counts(ctx, &s->pointer, {count});")];
            self.add(Thunk { name: format!("bf_counts_{at}"), statements })
        });
    }

    /// The files of the folder `c`.
    pub(crate) fn files(&self, prefix: &str) -> Result<Files> {
        let Self { c, link, backend, private, bundled, has_known_cache, functions, thunks, members } = self;
        let shim = ShimFile {
            prefix,
            gpu: backend.is_gpu(),
            threaded: backend.is_threaded(),
            private: *private,
            bundled: *bundled,
            has_known_cache: *has_known_cache,
            functions,
            thunks,
            members,
        };
        let mut globals = scan::globals(&[&c.source, c.ispc.as_deref().map_or("", String::as_str)]);
        link.iter().flat_map(|link| &link.defined).for_each(|name| globals.push(name));
        let written = [
            ("c/names.h", NamesFile { prefix, globals }.render()?),
            ("c/shim.c", shim.render()? + "\n"),
            ("c/api.h", include_str!("../../embedded/c/api.h").to_owned()),
            ("c/device.h", include_str!("../../embedded/c/device.h").to_owned()),
            ("c/private.h", include_str!("../../embedded/c/private.h").to_owned()),
        ];
        let mut files = Files::from(written.map(|(path, text)| (path.to_owned(), text)));
        files.insert("c/library.c".into(), Arc::clone(&c.source));
        if let Some(link) = link {
            files.extend(foreign::files(link, prefix)?);
        }
        if let Some(kernels) = &c.ispc {
            files.insert("c/library.ispc".into(), Arc::clone(kernels));
            files.insert("c/kernels.ispc".into(), KernelsFile.render()? + "\n");
        }
        Ok(files)
    }
}

/// Has `add` give the function that finds the reference counts of each C type of our own compiler's that needs one. It
/// takes the type's number and how many arrays it has.
pub(crate) fn list_bundled_counts(description: &mut Description, mut add: impl FnMut(usize, usize) -> FunctionId) {
    let Description { types, c_types, .. } = description;
    for (at, c_type) in c_types.iter_mut().enumerate().filter(|(_, c_type)| needs_counts(types, c_type)) {
        let count = array_count(types, c_type.ty, false);
        c_type.counts = Some((add(at, count), count));
    }
}

/// The runtime takes records apart at once, and never asks about the whole.
fn needs_counts(types: &[Type], c_type: &CType) -> bool {
    let ty = &types[c_type.ty];
    let taken_apart = matches!(ty.kind, Kind::Tuple(_) | Kind::Record(_))
        || matches!(c_type.ops, Ops::Opaque { structure: Structure::Array { columns: Some(_), .. }, .. });
    !ty.plain && !taken_apart
}

/// How many arrays our own compiler keeps for a type: inside an array, one for each scalar, unit and tag.
fn array_count(types: &[Type], ty: TypeId, in_array: bool) -> usize {
    let of_all = |parts: &[TypeId]| parts.iter().map(|&part| array_count(types, part, in_array)).sum::<usize>();
    match &types[ty].kind {
        Kind::Array { element, .. } => array_count(types, *element, true),
        Kind::Sum(variants) => usize::from(in_array) + variants.iter().map(|it| of_all(&it.payload)).sum::<usize>(),
        kind if kind.parts().is_empty() => usize::from(in_array),
        kind => of_all(&kind.parts()),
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
        && PRIVATE_NAMES.iter().chain(&CACHE_NAMES).all(|name| c.source.contains(name))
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
