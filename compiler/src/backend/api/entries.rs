//! The functions of entry points.

use bindgen_fut_manifest::{EntryPoint, Input, Output};

use super::types::{Type, TypeId, is_tuple};
use super::{Builder, names};
use crate::backend::calls::Calls;
use crate::backend::lower::EntryRoutines;
use crate::ir::{ApiKind, ApiType, Entry};
use crate::platform::CApi;

/// It takes an address for each output, and then the inputs.
pub struct EntryFunction {
    pub name: String,
    /// The entry's own name, as a JSON string.
    pub label: String,
    pub routines: EntryRoutines,
    /// For each leaf of the results, `1` if it must share memory with nothing, and else `0`.
    pub fresh: String,
    pub outputs: Vec<TypeId>,
    /// Each with whether it is consumed.
    pub inputs: Vec<(TypeId, bool)>,
}

impl EntryFunction {
    /// Whether it has only scalars, which go to and from the cells with no list of parts to walk.
    pub fn is_direct(&self, types: &[Type]) -> bool {
        let mut all = self.outputs.iter().chain(self.inputs.iter().map(|(id, _)| id));
        self.routines.validate.is_none() && all.all(|&id| types[id].is_scalar())
    }
}

/// The parts of an entry's result that are fresh or not as a whole.
fn items(entry: &Entry) -> Vec<(&ApiType, bool)> {
    match &entry.result.kind {
        ApiKind::Record(fields) if is_tuple(fields) && fields.len() == entry.fresh.len() && !fields.is_empty() => {
            fields.iter().map(|(_, ty)| ty).zip(entry.fresh.iter().copied()).collect()
        }
        _ => vec![(&entry.result, entry.fresh.contains(&true))],
    }
}

/// What the C function writes, and whether any of each is fresh.
fn outputs(entry: &Entry, c_api: CApi) -> Vec<(&ApiType, bool)> {
    match (&entry.result, c_api) {
        (ApiType { name: None, kind: ApiKind::Record(fields), .. }, CApi::Outputs) if is_tuple(fields) => {
            fields.iter().enumerate().map(|(at, (_, ty))| (ty, entry.fresh.get(at) == Some(&true))).collect()
        }
        _ => vec![(&entry.result, entry.fresh.contains(&true))],
    }
}

impl Builder {
    pub(super) fn entry(&mut self, entry: &Entry, routines: EntryRoutines, calls: &Calls, c_api: CApi) -> EntryPoint {
        let inputs: Vec<_> = entry.params.iter().map(|it| (self.types.add(&it.ty), it.is_consumed)).collect();
        let (outputs, fresh): (Vec<_>, Vec<_>) =
            outputs(entry, c_api).into_iter().map(|(ty, is_fresh)| (self.types.add(ty), is_fresh)).unzip();
        let marks = items(entry).into_iter().map(|(ty, fresh)| if fresh { "1" } else { "0" }.repeat(ty.leaves().len()));
        let cfun = self.function_name(&format!("entry_{}", names::mangle(&entry.name)));
        self.entries.push(EntryFunction {
            name: cfun.clone(),
            label: serde_json::Value::from(&*entry.name).to_string(),
            routines,
            fresh: marks.collect(),
            outputs: outputs.clone(),
            inputs: inputs.clone(),
        });

        let key = |id: usize| self.types.list[id].key.clone();
        let inputs = entry.params.iter().zip(inputs).map(|(param, (id, is_consumed))| Input {
            ty: key(id),
            name: Some(param.name.clone()),
            unique: Some(is_consumed),
            ..Input::default()
        });
        let mut outputs = outputs.into_iter().zip(fresh).map(|(id, it)| Output {
            ty: key(id),
            unique: Some(it),
            ..Output::default()
        });
        let (outputs, output) = match c_api {
            CApi::Outputs => (Some(outputs.collect()), None),
            CApi::SingleOutput => (None, outputs.next()),
        };
        EntryPoint {
            cfun,
            inputs: inputs.collect(),
            outputs,
            output,
            tuning_params: Some(calls.tunables_of(entry.function)),
            attributes: Some(entry.attributes.clone()),
            doc: (!entry.doc.is_empty()).then(|| Some(entry.doc.clone())),
            signature: Some(entry.signature.clone()),
            shapes: entry.shapes.clone(),
            derived: entry.derived.clone(),
            ..EntryPoint::default()
        }
    }
}
