//! A compiled program, loaded into this process, under the names that its manifest gives.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use bindgen_fut::{Loaded, SharedObject};
use bindgen_fut_manifest::{EntryPoint, Field, Manifest, Type};
use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{Context, Library, ScalarType, Value};
use tempfile::TempPath;

use crate::Result;

pub struct Program {
    pub library: Arc<Library>,
    pub manifest: Manifest,
    /// The class of each tuning parameter.
    pub tuning_params: BTreeMap<String, String>,
    types: BTreeMap<String, TypeId>,
}

/// An entry point in the form of Futhark 0.25, where each item of a tuple is an output.
pub struct Entry<'p> {
    pub inputs: Vec<Port<'p>>,
    pub outputs: Vec<Port<'p>>,
    pub tuning_params: &'p [String],
    /// Where it is in the manifest.
    pub position: usize,
}

/// An input or an output.
pub struct Port<'p> {
    pub type_name: &'p str,
    pub ty: TypeId,
    /// Whether an input is consumed, or an output shares no memory.
    pub is_unique: bool,
}

impl Program {
    pub fn new(Loaded { library, manifest, type_names, tuning_params, .. }: Loaded) -> Self {
        let scalars = ScalarType::ALL.map(|scalar| (scalar.name().to_owned(), scalar as TypeId));
        let others = type_names.into_iter().zip(library.description().c_types.iter().map(|c_type| c_type.ty));
        Self { types: scalars.into_iter().chain(others).collect(), library, manifest, tuning_params }
    }

    /// If the code needs a sanitizer that this process lacks, the process starts again with it.
    pub fn of_object(object: SharedObject) -> Result<Self> {
        if let Some(sanitizer) = &object.sanitizer {
            restart_with(sanitizer)?;
        }
        let ScratchFile { mut file, path, _name } = ScratchFile::new()?;
        file.write_all(&object.code)?;
        // SAFETY: the file is ours alone, and has just been given the code.
        let loaded = unsafe { object.load(&path, file)? };
        // A sanitizer reports as the process ends, and reads the code's file for names. What a static holds is no leak.
        static KEPT: OnceLock<Arc<Library>> = OnceLock::new();
        KEPT.get_or_init(|| Arc::clone(&loaded.library));
        Ok(Self::new(loaded))
    }

    pub fn ty(&self, name: &str) -> Result<TypeId> {
        Ok(*self.types.get(name).ok_or_else(|| format!("there is no type `{name}`"))?)
    }

    /// The fields of a record or a tuple.
    pub fn fields(&self, type_name: &str) -> Option<&[Field]> {
        match self.manifest.types.get(type_name)? {
            Type::Opaque(opaque) => opaque.record.as_ref().map(|record| &record.fields[..]),
            Type::Array(_) => None,
        }
    }

    pub fn entry(&self, name: &str) -> Result<Entry<'_>> {
        let entries = &self.manifest.entry_points;
        let Some((position, (_, entry))) = entries.iter().enumerate().find(|(_, (it, _))| *it == name) else {
            let names: Vec<&str> = entries.keys().map(String::as_str).collect();
            let offered = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(format!("there is no entry point `{name}`; the program has {offered}").into());
        };
        let port = |type_name, is_unique| Port { type_name, ty: self.types[type_name], is_unique };
        let inputs = entry.inputs.iter().map(|input| port(&input.ty, input.is_consumed())).collect();
        let outputs = match self.items_of_single_output(entry) {
            Some(items) => items.iter().map(|item| port(&item.ty, false)).collect(),
            None => entry.results().iter().map(|output| port(&output.ty, output.unique == Some(true))).collect(),
        };
        Ok(Entry { inputs, outputs, tuning_params: entry.tuning_params.as_deref().unwrap_or_default(), position })
    }

    /// A tuple that goes by a name of its own stays whole, as it does in the older form.
    fn items_of_single_output(&self, entry: &EntryPoint) -> Option<&[Field]> {
        let name = &entry.output.as_ref().filter(|output| output.ty.starts_with('('))?.ty;
        let is_tuple = matches!(self.library.ty(self.types[name]).kind, Kind::Tuple(_));
        self.fields(name).filter(|items| is_tuple && !items.is_empty())
    }
}

impl Entry<'_> {
    /// Gives a value for each output.
    pub fn call(&self, context: &Context, mut arguments: Vec<Value<'static>>) -> Result<Vec<Value<'static>>> {
        Ok(match context.call(self.position, &mut arguments)? {
            Value::Parts(items) if self.outputs.len() != 1 => items,
            result => vec![result],
        })
    }
}

/// Returns only if the process already has the library, or can't be replaced.
fn restart_with(library: &Path) -> Result<()> {
    const VARIABLE: &str = "LD_PRELOAD";
    if env::var_os(VARIABLE).is_some_and(|loaded| loaded == library) {
        return Ok(());
    }
    // A program may ask for too much memory, which is an error of its own and no fault. The user's options come last.
    let options = format!("allocator_may_return_null=1:{}", env::var("ASAN_OPTIONS").unwrap_or_default());
    let mut command = Command::new(env::current_exe()?);
    let cause = command.args(env::args_os().skip(1)).env(VARIABLE, library).env("ASAN_OPTIONS", options).exec();
    Err(format!("can't start again with {}: {cause}", library.display()).into())
}

/// A file that C can open by its path. On Linux it is in no folder, so not even a killed process leaves it behind.
pub struct ScratchFile {
    pub file: File,
    pub path: PathBuf,
    _name: Option<TempPath>,
}

impl ScratchFile {
    pub fn new() -> io::Result<Self> {
        let (file, name) = tempfile::NamedTempFile::new()?.into_parts();
        let by_descriptor = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        Ok(match by_descriptor.exists() {
            true => Self { file, path: by_descriptor, _name: None },
            false => Self { file, path: name.to_path_buf(), _name: Some(name) },
        })
    }
}
