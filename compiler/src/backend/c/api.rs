//! The C API as text. Each function is one call of the runtime, with a description of its types.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::CBuilder;
use super::text::string;
use crate::backend::api::{Api, EntryFunction, Leaf, Meaning, Operation, Run, Type, TypeId, ValueFunction};
use crate::platform::Backend;

struct Writer<'a> {
    types: &'a [Type],
    /// What comes before the name of an array's raw memory.
    raw: &'static str,
    declarations: String,
    definitions: String,
    /// The types whose descriptions the definitions refer to.
    described: BTreeSet<TypeId>,
}

/// Parameters of a function, and the runtime's list of parts for them.
struct Parts {
    params: Vec<String>,
    list: String,
}

/// The declarations for the header, and the definitions for the source file.
pub fn write(api: &Api, code: &CBuilder, backend: Backend) -> (String, String) {
    let raw = match backend {
        Backend::C | Backend::Multicore => "unsigned char *",
        Backend::OpenCl => "struct _cl_mem *",
        Backend::Cuda => "unsigned long long ",
    };
    let (definitions, described) = Default::default();
    let mut writer = Writer { types: &api.types, raw, declarations: "\n".to_owned(), definitions, described };
    api.entries.iter().for_each(|entry| writer.entry(entry, code));
    for of_one_type in api.of_values.chunk_by(|a, b| a.ty == b.ty) {
        writer.declarations += "\n";
        of_one_type.iter().for_each(|function| writer.value_function(function));
    }
    let handles = api.types.iter().filter(|ty| !ty.is_scalar());
    let structs: String = handles.map(|ty| format!("struct futhark_{};\n", ty.stem)).collect();
    let descriptions: String = writer.described.iter().map(|&id| description(id, &api.types[id])).collect();
    (format!("\n{structs}{}", writer.declarations), format!("\n{descriptions}{}", writer.definitions))
}

fn description(id: TypeId, ty: &Type) -> String {
    let form = |&Leaf { element, rank, shared, meaning, variants }: &Leaf| {
        let meaning = match meaning {
            Meaning::Number => "NUMBER",
            Meaning::Bool => "BOOL",
            Meaning::Unit => "UNIT",
            Meaning::Tag => "TAG",
        };
        format!("{{\"{:>4}\", {}, {rank}, {shared}, FUT_{meaning}, {variants}}}", element.name(), element.size())
    };
    format!(
        "static const struct fut_form fut_forms{id}[] = {{{}}};\n\
         static const struct fut_type fut_type{id} = {{{}, {}, fut_forms{id}}};\n",
        ty.leaves.iter().map(form).collect::<Vec<_>>().join(", "),
        ty.is_scalar(),
        ty.leaves.len()
    )
}

/// A parameter for each dimension, and an array of them.
fn per_axis(prefix: &str, rank: usize) -> (Vec<String>, String) {
    let names: Vec<String> = (0..rank).map(|axis| format!("{prefix}{axis}")).collect();
    (names.iter().map(|name| format!("int64_t {name}")).collect(), format!("(int64_t[]){{{}}}", names.join(", ")))
}

fn argument_param(ty: &Type, at: usize) -> String {
    format!("const {}in{at}", ty.declarator())
}

fn result_param(ty: &Type, at: usize) -> String {
    format!("{}*out{at}", ty.declarator())
}

impl Writer<'_> {
    /// Writes a function, which takes the context before `params`.
    fn function(&mut self, returns: &str, name: &str, params: &[String], body: &str) {
        let params: String = params.iter().map(|param| format!(", {param}")).collect();
        let head = format!("{returns}{name}(struct futhark_context *ctx{params})");
        _ = writeln!(self.declarations, "{head};");
        _ = writeln!(self.definitions, "\n{head} {{\n  {body};\n}}");
    }

    /// The address of a type's `struct fut_type`.
    fn describe(&mut self, id: TypeId) -> String {
        self.described.insert(id);
        format!("&fut_type{id}")
    }

    /// Takes the type of each argument, and whether it is consumed.
    fn arguments(&mut self, arguments: impl IntoIterator<Item = (TypeId, bool)>) -> Parts {
        self.parts(arguments, |ty, at| {
            let address = if ty.is_scalar() { "&" } else { "" };
            (argument_param(ty, at), format!("{address}in{at}"))
        })
    }

    fn results(&mut self, results: &[TypeId]) -> Parts {
        let results = results.iter().map(|&id| (id, false));
        self.parts(results, |ty, at| (result_param(ty, at), format!("out{at}")))
    }

    /// `spell` gives the parameter at a position, and the expression for its part.
    fn parts(
        &mut self,
        parts: impl IntoIterator<Item = (TypeId, bool)>,
        spell: impl Fn(&Type, usize) -> (String, String),
    ) -> Parts {
        let (mut params, mut list) = (Vec::new(), "(struct fut_part[]){".to_owned());
        for (id, is_consumed) in parts {
            let (param, place) = spell(&self.types[id], params.len());
            params.push(param);
            _ = write!(list, "{{{}, {place}, {is_consumed}}}, ", self.describe(id));
        }
        Parts { params, list: list + "{NULL, NULL, false}}" }
    }

    fn entry(&mut self, entry @ EntryFunction { routines, .. }: &EntryFunction, code: &CBuilder) {
        let (params, call) = if entry.is_direct(self.types) { self.direct_call(entry) } else { self.call(entry) };
        let body = format!(
            "static const struct fut_entry entry = {{{}, {}, {}, \"{}\"}};\n  union fut_cell cells[{}];\n  {call}",
            string(&entry.label),
            routines.validate.map_or("NULL", |routine| code.name(routine)),
            code.name(routines.run),
            entry.fresh,
            routines.cells.max(1),
        );
        self.function("int ", &entry.name, &params, &body);
    }

    /// The parameters of an entry's function, and the statements that run it.
    fn call(&mut self, EntryFunction { outputs, inputs, .. }: &EntryFunction) -> (Vec<String>, String) {
        let (results, arguments) = (self.results(outputs), self.arguments(inputs.iter().copied()));
        let call = format!("return fut_enter(ctx, &entry, cells, {}, {})", results.list, arguments.list);
        ([results.params, arguments.params].concat(), call)
    }

    fn direct_call(&self, EntryFunction { outputs, inputs, .. }: &EntryFunction) -> (Vec<String>, String) {
        let results = outputs.iter().enumerate().map(|(at, &id)| result_param(&self.types[id], at));
        let arguments = inputs.iter().enumerate().map(|(at, &(id, _))| argument_param(&self.types[id], at));
        let writes = (0..inputs.len()).map(|at| format!("memcpy(&cells[{at}], &in{at}, sizeof in{at});\n  "));
        let call = "int status = fut_enter(ctx, &entry, cells, NULL, NULL);\n  if (status) return status;\n  ";
        let reads = (0..outputs.len()).map(|at| format!("memcpy(out{at}, &cells[{at}], sizeof *out{at});\n  "));
        (
            results.chain(arguments).collect(),
            writes.chain([call.to_owned()]).chain(reads).collect::<String>() + "return 0",
        )
    }

    fn value_function(&mut self, ValueFunction { name, ty: id, operation }: &ValueFunction) {
        let (this, (rank, element)) = (self.types[*id].declarator(), self.types[*id].as_array(*id));
        let ((dims, shape), (indices, position)) = (per_axis("dim", rank), per_axis("i", rank));
        let (one, array, value) =
            (self.types[element].declarator(), format!("{this}array"), format!("const {this}value"));
        let (returns, params, call) = match operation {
            Operation::Free => ("int ", vec![format!("{this}value")], "fut_free(ctx, value)".to_owned()),
            Operation::Shape => ("const int64_t *", vec![array], "fut_shape(ctx, array)".to_owned()),
            Operation::NewArray { is_raw } => (
                &*this,
                [vec![if *is_raw { format!("{}data", self.raw) } else { format!("const {one}*data") }], dims].concat(),
                format!("fut_new_array(ctx, {}, (const void *)data, {shape}, {is_raw})", self.describe(*id)),
            ),
            Operation::Values => {
                ("int ", vec![array, format!("{one}*data")], "fut_values(ctx, array, data)".to_owned())
            }
            Operation::ValuesRaw => {
                (self.raw, vec![array], format!("({})fut_values_raw(ctx, array)", self.raw.trim_end()))
            }
            Operation::IndexScalar => (
                "int ",
                [vec![format!("{one}*out"), array], indices].concat(),
                format!("fut_index_scalar(ctx, out, array, {position})"),
            ),
            Operation::Store => (
                "int ",
                vec![value, "void **bytes".to_owned(), "size_t *size".to_owned()],
                "fut_store(ctx, value, bytes, size)".to_owned(),
            ),
            Operation::Restore => (
                &*this,
                vec!["const void *bytes".to_owned()],
                format!("fut_restore(ctx, {}, bytes)", self.describe(*id)),
            ),
            Operation::Variant => ("int ", vec![value], "fut_variant(ctx, value)".to_owned()),
            Operation::Join(Run { variant, first, parts }) => {
                let Parts { params, list } = self.arguments(parts.iter().map(|&part| (part, false)));
                let call = format!("fut_join(ctx, out, {}, {variant}, {first}, {list})", self.describe(*id));
                ("int ", [vec![format!("{this}*out")], params].concat(), call)
            }
            Operation::Split(Run { variant, first, parts }) => {
                let Parts { params, list } = self.results(parts);
                ("int ", [params, vec![value]].concat(), format!("fut_split(ctx, value, {variant}, {first}, {list})"))
            }
            Operation::Index => (
                "int ",
                [vec![format!("{one}*out"), array], indices].concat(),
                format!("fut_index(ctx, out, {}, array, {rank}, {position})", self.describe(element)),
            ),
            Operation::Set => (
                "int ",
                [vec![array, format!("{one}element")], indices].concat(),
                format!("fut_set(ctx, array, element, {rank}, {position})"),
            ),
            Operation::Stack => (
                "int ",
                [vec![format!("{this}*out"), format!("{one}*elements")], dims].concat(),
                format!("fut_stack(ctx, out, {}, elements, {rank}, {shape})", self.describe(*id)),
            ),
        };
        self.function(returns, name, &params, &format!("return {call}"));
    }
}
