//! The functions of entry points.

use bindgen_fut_manifest::{EntryPoint, Input, Output};

use super::types::{TypeId, is_tuple};
use super::{Writer, argument_param, names, result_param};
use crate::CApi;
use crate::backend::c::{CBuilder, string};
use crate::backend::calls::Calls;
use crate::backend::lower::EntryRoutines;
use crate::ir::{ApiKind, ApiType, Entry};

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

impl Writer {
    /// The parameters of an entry's function, and the statements that run it.
    fn call(&mut self, outputs: &[TypeId], inputs: &[(TypeId, bool)]) -> (Vec<String>, String) {
        let (results, arguments) = (self.results(outputs), self.arguments(inputs.iter().copied()));
        let call = format!("return fut_enter(ctx, &entry, cells, {}, {})", results.list, arguments.list);
        ([results.params, arguments.params].concat(), call)
    }

    /// The same for scalars alone, which go to and from the cells with no list of parts to walk.
    fn direct_call(&self, outputs: &[TypeId], inputs: &[(TypeId, bool)]) -> (Vec<String>, String) {
        let results = outputs.iter().enumerate().map(|(at, &id)| result_param(&self.types.list[id], at));
        let arguments = inputs.iter().enumerate().map(|(at, &(id, _))| argument_param(&self.types.list[id], at));
        let writes = (0..inputs.len()).map(|at| format!("memcpy(&cells[{at}], &in{at}, sizeof in{at});\n  "));
        let call = "int status = fut_enter(ctx, &entry, cells, NULL, NULL);\n  if (status) return status;\n  ";
        let reads = (0..outputs.len()).map(|at| format!("memcpy(out{at}, &cells[{at}], sizeof *out{at});\n  "));
        (
            results.chain(arguments).collect(),
            writes.chain([call.to_owned()]).chain(reads).collect::<String>() + "return 0",
        )
    }

    pub(super) fn entry(
        &mut self,
        entry: &Entry,
        routines: &EntryRoutines,
        calls: &Calls,
        code: &CBuilder,
        c_api: CApi,
    ) -> EntryPoint {
        let inputs: Vec<_> = entry.params.iter().map(|it| (self.types.add(&it.ty), it.is_consumed)).collect();
        let (outputs, fresh): (Vec<_>, Vec<_>) =
            outputs(entry, c_api).into_iter().map(|(ty, is_fresh)| (self.types.add(ty), is_fresh)).unzip();
        let is_scalar = |id: &TypeId| self.types.list[*id].is_scalar();
        let is_direct =
            routines.validate.is_none() && outputs.iter().chain(inputs.iter().map(|it| &it.0)).all(is_scalar);
        let (params, call) = if is_direct { self.direct_call(&outputs, &inputs) } else { self.call(&outputs, &inputs) };
        let marks = items(entry).into_iter().map(|(ty, fresh)| if fresh { "1" } else { "0" }.repeat(ty.leaves().len()));
        let json_name = serde_json::Value::from(&*entry.name).to_string();
        let body = format!(
            "static const struct fut_entry entry = {{{}, {}, {}, \"{}\"}};\n  union fut_cell cells[{}];\n  {call}",
            string(&json_name),
            routines.validate.map_or("NULL", |routine| code.name(routine)),
            code.name(routines.run),
            marks.collect::<String>(),
            routines.cells.max(1),
        );
        let name = format!("entry_{}", names::mangle(&entry.name));
        let cfun = self.function("int ", name, &params, &body);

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
            ..EntryPoint::default()
        }
    }
}
