//! What each command does.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Instant;

use bindgen_fut_manifest::{Field, SCALARS};
use bindgen_fut_runtime::description::Kind;
use bindgen_fut_runtime::{Config, Context, Handle, Value};

use super::variables::Variables;
use crate::data::{self, Reader};
use crate::program::{Port, Program};
use crate::{Result, tuning};

/// Every command, with its arguments.
const USAGE: [&str; 19] = [
    "types",
    "entry_points",
    "inputs ENTRY",
    "outputs ENTRY",
    "call ENTRY OUTPUT... INPUT...",
    "restore FILE VARIABLE TYPE...",
    "store FILE VARIABLE...",
    "free VARIABLE...",
    "rename OLD NEW",
    "clear",
    "pause_profiling",
    "unpause_profiling",
    "report",
    "set_tuning_param PARAMETER VALUE",
    "tuning_params ENTRY",
    "tuning_param_class PARAMETER",
    "fields TYPE",
    "new VARIABLE TYPE FIELD...",
    "project VARIABLE RECORD FIELD",
];

pub struct Server<'p> {
    program: &'p Program,
    config: Config,
    context: Context,
    variables: Variables,
}

impl<'p> Server<'p> {
    pub fn new(program: &'p Program, config: Config) -> Result<Self> {
        Ok(Self { program, context: Context::new(&program.library, &config)?, config, variables: Variables::default() })
    }

    /// Gives the lines of the answer.
    pub fn execute(&mut self, words: &[&str]) -> Result<Vec<String>> {
        let (program, manifest) = (self.program, &self.program.manifest);
        let spell = |port: &Port<'_>| format!("{}{}", if port.is_unique { "*" } else { "" }, port.type_name);
        let class =
            |name: &str| program.tuning_params.get(name).ok_or(format!("there is no tuning parameter `{name}`"));
        Ok(match *words {
            ["types"] => SCALARS.map(String::from).into_iter().chain(manifest.types.keys().cloned()).collect(),
            ["entry_points"] => manifest.entry_points.keys().cloned().collect(),
            ["inputs", entry] => program.entry(entry)?.inputs.iter().map(spell).collect(),
            ["outputs", entry] => program.entry(entry)?.outputs.iter().map(spell).collect(),
            ["fields", ty] => self.fields(ty)?.iter().map(|field| format!("{} {}", field.name, field.ty)).collect(),
            ["tuning_params", entry] => {
                let line = |name: &String| class(name).map(|class| format!("{name} {class}"));
                program.entry(entry)?.tuning_params.iter().map(line).collect::<Result<_, _>>()?
            }
            ["tuning_param_class", name] => vec![class(name)?.clone()],
            ["report"] => vec![self.context.report()?.trim_end().to_owned()],
            ["call", entry, ref variables @ ..] => vec![format!("runtime: {}", self.call(entry, variables)?)],
            _ => self.act(words).map(|()| Vec::new())?,
        })
    }

    /// The commands that answer nothing.
    fn act(&mut self, words: &[&str]) -> Result<()> {
        match *words {
            [] => Ok(()),
            ["restore", file, ref pairs @ ..] if pairs.len() % 2 == 0 => self.restore(file, pairs.as_chunks().0),
            ["store", file, ref names @ ..] => self.store(file, names),
            ["free", ref names @ ..] => names.iter().try_for_each(|name| self.variables.free(name)),
            ["rename", old, new] => self.variables.rename(old, new),
            ["clear"] => Ok(self.context.clear_caches()?),
            ["pause_profiling"] => Ok(self.context.set_profiling_paused(true)?),
            ["unpause_profiling"] => Ok(self.context.set_profiling_paused(false)?),
            ["set_tuning_param", name, value] => self.tune(name, value),
            ["new", name, ty, ref fields @ ..] => self.new_record(name, ty, fields),
            ["project", name, record, field] => self.project(name, record, field),
            [command, ..] => Err(match USAGE.iter().find(|usage| usage.split(' ').next() == Some(command)) {
                Some(usage) => format!("usage: {usage}").into(),
                None => format!("there is no command `{command}`").into(),
            }),
        }
    }

    /// Gives the microseconds that the call took.
    fn call(&mut self, name: &str, variables: &[&str]) -> Result<u128> {
        let entry = self.program.entry(name)?;
        let (output_count, input_count) = (entry.outputs.len(), entry.inputs.len());
        if variables.len() != output_count + input_count {
            let needed = format!("{output_count} for its outputs and {input_count} for its inputs");
            return Err(format!("`{name}` was given {} variables, but needs {needed}", variables.len()).into());
        }
        let (outputs, inputs) = variables.split_at(output_count);
        self.variables.check_new(outputs.iter().copied())?;
        // `futhark bench` passes a variable again after it was consumed, so the entry gets a copy, made off the clock.
        let argument = |(name, port): (&&str, &Port<'_>)| {
            let value = self.variables.value(name, port.ty)?;
            Ok(if port.is_unique { self.context.adopt(&value)? } else { value })
        };
        let arguments = inputs.iter().zip(&entry.inputs).map(argument).collect::<Result<_>>()?;
        let start = Instant::now();
        let results = entry.call(&self.context, arguments)?;
        let elapsed = start.elapsed();
        for ((name, port), value) in outputs.iter().zip(&entry.outputs).zip(results) {
            self.variables.set(name, Handle::new(self.context.clone(), port.ty, value));
        }
        Ok(elapsed.as_micros())
    }

    fn restore(&mut self, file: &str, variables: &[[&str; 2]]) -> Result<()> {
        self.variables.check_new(variables.iter().map(|&[name, _]| name))?;
        let types = variables.iter().map(|[_, ty]| self.program.ty(ty)).collect::<Result<Vec<_>>>()?;
        let bytes = fs::read(file).map_err(|cause| format!("can't read {file}: {cause}"))?;
        let values = data::read_values(Reader::new(file, &bytes), &self.context, types.iter().copied())?;
        for (([name, _], ty), value) in variables.iter().zip(types).zip(values) {
            self.variables.set(name, Handle::new(self.context.clone(), ty, value));
        }
        Ok(())
    }

    fn store(&self, file: &str, names: &[&str]) -> Result<()> {
        let handles = names.iter().map(|name| self.variables.get(name)).collect::<Result<Vec<_>>>()?;
        let write = || -> Result<()> {
            let mut out = BufWriter::new(File::create(file)?);
            handles.iter().try_for_each(|handle| data::store(handle, &mut out))?;
            Ok(out.flush()?)
        };
        Ok(write().map_err(|cause| format!("can't write {file}: {cause}"))?)
    }

    /// A context's settings are fixed, so the variables move to a new one.
    fn tune(&mut self, name: &str, value: &str) -> Result<()> {
        let tuned = Self::new(self.program, tuning::tune(self.config.clone(), name, value)?)?;
        *self = Self { variables: self.variables.copy_to(&tuned.context)?, ..tuned };
        Ok(())
    }

    fn fields(&self, type_name: &str) -> Result<&'p [Field]> {
        if self.program.library.ty(self.program.ty(type_name)?).kind.is_unit() {
            return Ok(&[]);
        }
        Ok(self.program.fields(type_name).ok_or_else(|| format!("the type `{type_name}` is not a record"))?)
    }

    fn new_record(&mut self, name: &str, type_name: &str, variables: &[&str]) -> Result<()> {
        self.variables.check_new([name])?;
        let fields = self.fields(type_name)?;
        if fields.len() != variables.len() {
            return Err(format!("`{type_name}` has {} fields, not {}", fields.len(), variables.len()).into());
        }
        let parts = fields.iter().zip(variables).map(|(it, name)| self.variables.value(name, self.program.ty(&it.ty)?));
        let record = Value::Parts(parts.collect::<Result<_>>()?);
        self.variables.set(name, Handle::new(self.context.clone(), self.program.ty(type_name)?, record));
        Ok(())
    }

    fn project(&mut self, name: &str, record_name: &str, field: &str) -> Result<()> {
        self.variables.check_new([name])?;
        let record = self.variables.get(record_name)?;
        let ty = self.program.library.ty(record.ty());
        let position = match &ty.kind {
            Kind::Tuple(items) => field.parse().ok().filter(|&at| at < items.len()),
            Kind::Record(fields) => fields.iter().position(|it| it.futhark == field),
            _ => None,
        };
        let at =
            position.ok_or_else(|| format!("`{record_name}` has type {}, which has no field `{field}`", ty.futhark))?;
        self.variables.set(name, Handle::new(self.context.clone(), ty.kind.parts()[at], record.part(at)?));
        Ok(())
    }
}
