//! Resolving a manifest's entry points.

use bindgen_fut_manifest::EntryPoint;
use bindgen_fut_runtime::description::{Derived, Entry, Kind, Output, Param, Shapes, TypeId};

use super::types::{Resolver, Used};
use super::{Owner, Returns, text};

impl<'m> Resolver<'m> {
    pub(super) fn entries(&mut self) -> Vec<Entry> {
        let (entries, convention) = (&self.manifest.entry_points, self.convention);
        let names = convention.scope(convention.entries).spell_all(convention.case, entries.keys().map(String::as_str));
        entries.iter().zip(names).map(|((futhark, entry), name)| self.entry(futhark, name, entry)).collect()
    }

    fn entry(&mut self, futhark: &'m str, name: String, entry: &'m EntryPoint) -> Entry {
        self.owner = Owner::Entry(futhark);
        let inputs: Vec<Used> = entry.inputs.iter().map(|input| self.used(&input.ty)).collect();
        let results: Vec<Used> = entry.results().iter().map(|output| self.used(&output.ty)).collect();
        let c_params = results.iter().map(|it| it.param.output()).chain(inputs.iter().map(|it| it.param));
        let function = self.function(&entry.cfun, Returns::Status, c_params.collect::<Vec<_>>());
        let result = match &results[..] {
            [only] => only.ty,
            _ => self.tuple(results.iter().map(|it| it.ty).collect()),
        };
        let params: Vec<Param> = (entry.inputs.iter().zip(&inputs).zip(self.param_names(entry)))
            .map(|((input, used), name)| Param {
                name,
                ty: used.ty,
                consumed: input.is_consumed(),
                passing: used.passing,
            })
            .collect();
        let outputs = (entry.results().iter().zip(&results))
            .map(|(output, used)| Output { passing: used.passing, unique: output.unique == Some(true) })
            .collect();
        Entry {
            name,
            futhark: text::line(futhark),
            doc: text::doc(&entry.doc),
            signature: self.signature(futhark, entry, &params, result),
            shapes: entry.shapes.as_ref().map(|it| Shapes { inputs: it.inputs.clone(), outputs: it.outputs.clone() }),
            derived: entry.derived.as_ref().map(|it| Derived { of: text::line(&it.of), steps: it.steps.clone() }),
            params,
            result,
            function,
            outputs,
            tuning_params: entry.tuning_params.iter().flatten().map(|name| text::line(name)).collect(),
        }
    }

    fn tuple(&mut self, items: Vec<TypeId>) -> TypeId {
        let ty = self.intern(Kind::Tuple(items));
        self.types[ty].futhark = self.spell(ty);
        ty
    }

    /// A parameter that is a pattern, or `_`, is named by its position.
    fn param_names(&self, entry: &EntryPoint) -> Vec<String> {
        let wanted = entry.inputs.iter().enumerate().map(|(at, input)| match input.name.as_deref() {
            Some(name) if !name.trim_matches('_').is_empty() => (name, self.convention.case.spell(name)),
            _ => ("_", format!("arg{at}")),
        });
        self.convention.scope(self.convention.params).assign(wanted.collect())
    }

    /// Types are spelled by structure, so that the text is the same for either generation of the C API.
    fn signature(&self, futhark: &str, entry: &EntryPoint, params: &[Param], result: TypeId) -> String {
        let is_operator = !futhark.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let mut signature = if is_operator { format!("entry ({futhark})") } else { format!("entry {futhark}") };
        for (input, param) in entry.inputs.iter().zip(params) {
            let (name, star) = (input.name.as_deref().unwrap_or("_"), if param.consumed { "*" } else { "" });
            signature += &format!(" ({name}: {star}{})", self.types[param.ty].futhark);
        }
        text::line(&format!("{signature} : {}", self.types[result].futhark))
    }
}
