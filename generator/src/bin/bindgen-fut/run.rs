//! One call of an entry point, from standard input to standard output.

use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

use bindgen_fut::{Compiled, SharedObject, Standing};
use bindgen_fut_runtime::{Config, Context, Handle};
use clap::{Args, Parser};

use crate::Result;
use crate::compile::{CompilerArgs, show_warnings};
use crate::data::{self, Reader};
use crate::program::Program;
use crate::settings::Settings;
use crate::target::Target;

// Here `--entry-point` chooses what runs, as it does for upstream's executables.
#[derive(Args)]
#[command(mut_arg("entry", |entry| entry.alias(None)))]
pub struct Run {
    /// The program's main file
    file: PathBuf,
    /// The back end to compile for [default: jit, then cached C if it runs long; multicore with --compiler]
    #[arg(long)]
    backend: Option<Target>,
    #[command(flatten)]
    call: Call,
    #[command(flatten)]
    compiler: CompilerArgs,
}

/// Calls an entry point with the values on standard input, and prints its result.
#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Call {
    /// The entry point to call [default: main]
    #[arg(short, long, value_name = "NAME")]
    entry_point: Option<String>,
    /// Print the result in the binary data format
    #[arg(short, long)]
    binary_output: bool,
    /// Don't print the result
    #[arg(short, long)]
    no_print_result: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Run {
    pub fn run(mut self) -> Result<()> {
        // Upstream's executables take `--entry` for `--entry-point`, and a function is added only to be run.
        match (&self.call.entry_point, &self.compiler.options().entries[..]) {
            (None, [only]) => self.call.entry_point = Some(only.clone()),
            (None, [_, ..]) => return Err("there are several --entry options; choose the one to run with -e".into()),
            _ => {}
        }
        let Some(backend) = self.compiler.target(self.backend).backend() else {
            let (loaded, _) = self.compiler.load(&self.file, self.backend.is_some())?;
            let (tiers, program) = (loaded.tiers.clone(), Program::new(loaded));
            // There is only one call, so its C is of use only if that is there beforehand.
            let position = program.entry(self.call.entry_name())?.position;
            tiers.recall(position);
            if self.backend.is_none() && self.compiler.explains_choices() {
                let Standing { tier, reason, .. } = tiers.standings().swap_remove(position);
                eprintln!("The tier of this call is {}: {reason}.", tier.name());
            }
            return self.call.run(&program);
        };
        let compiled = Compiled::new(&self.file, backend, &self.compiler.options())?;
        show_warnings(compiled.warnings());
        let object = SharedObject::build(&compiled)?;
        drop(compiled);
        self.call.run(&Program::of_object(object)?)
    }
}

impl Call {
    fn entry_name(&self) -> &str {
        self.entry_point.as_deref().unwrap_or("main")
    }

    pub fn run(self, program: &Program) -> Result<()> {
        let entry = program.entry(self.entry_name())?;
        let context = Context::new(&program.library, &self.settings.apply(Config::new())?)?;
        let mut input = Vec::new();
        if !entry.inputs.is_empty() {
            io::stdin().read_to_end(&mut input).map_err(|cause| format!("can't read standard input: {cause}"))?;
        }
        let types = entry.inputs.iter().map(|input| input.ty);
        let arguments = data::read_values(Reader::new("standard input", &input), &context, types)?;
        drop(input);
        let results = entry.call(&context, arguments)?;
        if self.no_print_result {
            return Ok(());
        }
        let mut out = BufWriter::new(io::stdout().lock());
        for (output, value) in entry.outputs.iter().zip(results) {
            let handle = Handle::new(context.clone(), output.ty, value);
            if self.binary_output {
                data::store(&handle, &mut out)?;
            } else {
                data::print(&handle, &mut out)?;
                writeln!(out)?;
            }
        }
        Ok(out.flush()?)
    }
}
