//! The `bindgen-fut` command. With a compiled program appended, a copy of it is that program's executable.

mod bundle;
mod compile;
mod completions;
mod data;
mod program;
mod progress;
mod run;
mod server;
mod settings;
mod target;
mod testing;
mod tuning;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use bindgen_fut::{Backend, BuildOptions, Language, Package, PackageOptions, Progress, Source, SourceOptions};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};

use crate::bundle::Bundle;
use crate::compile::{Compile, CompilerArgs, show_warnings};
use crate::progress::StatusLine;
use crate::target::Target;

/// Every error ends as a message for people.
type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Compiles Futhark, and turns a Futhark library into a safe, typed Rust, Python or Node package.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    generate: Option<Generate>,
    #[command(flatten)]
    compiler: CompilerArgs,
}

#[derive(Args)]
struct Generate {
    /// A .fut file, or the .json manifest of a compiled library
    file: PathBuf,
    /// The language of the package
    #[arg(long)]
    lang: Language,
    /// The folder to write: new, empty, or written by bindgen-fut before [default: NAME-LANG]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: Option<PathBuf>,
    /// The name of the package [default: that of the file]
    #[arg(long)]
    name: Option<String>,
    /// The name that Python or Rust code imports [default: the package's, with underscores]
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The version of the package, as SemVer or PEP 440 spells it [default: 0.1.0]
    #[arg(long, value_name = "VERSION")]
    package_version: Option<String>,
    /// What the package is for, in a line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Also compile the package, leaving a wheel or tarball in DIR/dist
    #[arg(long)]
    build: bool,
    /// The processor that built kernels may assume, such as native or x86-64-v3 [default: the platform's baseline]
    #[arg(long, requires = "build")]
    cpu: Option<String>,
    /// The back end to compile a .fut file for [default: multicore]
    #[arg(long, value_parser = backends())]
    backend: Option<Backend>,
    /// The manifest's .c file, with its header beside it [default: the one beside the manifest]
    #[arg(long, value_name = "PATH")]
    c_file: Option<PathBuf>,
    /// Do without C files: the package type-checks, but can't be linked
    #[arg(long, conflicts_with_all = ["build", "c_file"])]
    interface_only: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make an executable that runs a program on the JIT, with no C compiler
    Jit(Compile),
    /// Compile a program to sequential C
    C(Compile),
    /// Compile a program for several threads
    Multicore(Compile),
    /// Compile a program for OpenCL
    Opencl(Compile),
    /// Compile a program for CUDA
    Cuda(Compile),
    /// Type-check a .fut file, or report every fault in a manifest
    Check {
        /// A .fut file or a .json manifest
        file: PathBuf,
        #[command(flatten)]
        compiler: CompilerArgs,
    },
    /// Call an entry point with the values on standard input, and print its result
    Run(run::Run),
    /// Run the `-- ==` test blocks of programs
    Test(testing::Test),
    /// Print the JSON Schema that manifests are validated against
    Schema,
    /// Print a script that makes a shell complete these commands and options
    Completions(completions::Completions),
}

fn backends() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.map(Backend::name))
        .try_map(|name| Backend::ALL.into_iter().find(|backend| backend.name() == name).ok_or("unknown back end"))
}

impl Generate {
    fn run(self, compiler: &CompilerArgs) -> Result<()> {
        let Self { file, lang, backend, c_file, interface_only, name, module, description, .. } = self;
        let status = StatusLine::new();
        status.step("Reading the program");
        let source =
            Source::open(&file, &SourceOptions { backend, compile: compiler.options(), c_file, interface_only })?;
        drop(status);
        show_warnings(source.warnings());

        let options = PackageOptions { name, module, version: self.package_version, description };
        let package = Package::generate(&source, lang, &options)?;
        let folder = self.out.unwrap_or_else(|| format!("{}-{}", package.file_stem(), lang.name()).into());
        package.write(&folder)?;
        eprintln!("wrote the {} package `{}` to {}", lang.name(), package.name(), folder.display());
        if self.build {
            let archive = package.build(&folder, &BuildOptions { cpu: self.cpu }, &StatusLine::new())?;
            eprintln!("built {}", archive.unwrap_or(folder).display());
        }
        // The process ends here, and a large manifest is slow to free piece by piece.
        std::mem::forget(source);
        Ok(())
    }
}

fn dispatch() -> Result<ExitCode> {
    if let Some(bundle) = Bundle::of_this_executable()? {
        return bundle.start().map(|()| ExitCode::SUCCESS);
    }
    completions::answer_if_asked(Cli::command);
    let cli = Cli::parse();
    match cli.command {
        Some(Command::Jit(compile)) => compile.run(Target::Jit)?,
        Some(Command::C(compile)) => compile.run(Target::C)?,
        Some(Command::Multicore(compile)) => compile.run(Target::Multicore)?,
        Some(Command::Opencl(compile)) => compile.run(Target::Opencl)?,
        Some(Command::Cuda(compile)) => compile.run(Target::Cuda)?,
        Some(Command::Check { file, compiler }) => show_warnings(&bindgen_fut::check(&file, &compiler.options())?),
        Some(Command::Run(run)) => run.run()?,
        Some(Command::Test(test)) => return test.run(),
        Some(Command::Schema) => writeln!(io::stdout(), "{:#}", bindgen_fut_manifest::schema())?,
        Some(Command::Completions(completions)) => completions.print()?,
        None => cli.generate.ok_or("give a file and --lang, or a command; see --help")?.run(&cli.compiler)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        // The reader has all that it wants, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::FAILURE;
        }
        let is_diagnostic = error.downcast_ref().is_some_and(bindgen_fut::Error::is_diagnostic);
        eprintln!("{}{}", if is_diagnostic { "" } else { "error: " }, error.to_string().trim_end());
        ExitCode::FAILURE
    })
}
