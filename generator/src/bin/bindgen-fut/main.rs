//! The `bindgen-fut` command.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use bindgen_fut::{Backend, Language, Package, Result, Source, SourceOptions};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

/// Turns a Futhark library into a safe, typed Rust, Python or Node package.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    generate: Option<Generate>,
}

#[derive(Args)]
struct Generate {
    /// A .fut file, or the .json manifest of a compiled library
    file: PathBuf,
    /// The language of the package
    #[arg(long)]
    lang: Language,
    /// The folder to write: new, empty, or written by bindgen-fut before [default: NAME-LANG]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The name of the package [default: that of the file]
    #[arg(long)]
    name: Option<String>,
    /// Also compile the package, leaving a wheel or tarball in DIR/dist
    #[arg(long)]
    build: bool,
    /// The back end to compile a .fut file for [default: multicore]
    #[arg(long, value_parser = backends())]
    backend: Option<Backend>,
    /// The Futhark compiler [default: $FUTHARK, else futhark]
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,
    /// The manifest's .c file, with its header beside it [default: the one beside the manifest]
    #[arg(long, value_name = "PATH")]
    c_file: Option<PathBuf>,
    /// Do without C files: the package type-checks, but can't be linked
    #[arg(long, conflicts_with_all = ["build", "c_file"])]
    interface_only: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Report every fault in a .fut file or a manifest
    Check {
        /// A .fut file or a .json manifest
        file: PathBuf,
        /// The Futhark compiler [default: $FUTHARK, else futhark]
        #[arg(long, value_name = "PATH")]
        compiler: Option<PathBuf>,
    },
    /// Print the JSON Schema that manifests are validated against
    Schema,
}

fn backends() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.map(Backend::name))
        .try_map(|name| Backend::ALL.into_iter().find(|backend| backend.name() == name).ok_or("unknown back end"))
}

fn generate(
    Generate { file, lang, out, name, build, backend, compiler, c_file, interface_only }: Generate,
) -> Result<()> {
    let source = Source::open(&file, &SourceOptions { backend, compiler, c_file, interface_only })?;
    let package = Package::generate(&source, lang, name.as_deref())?;
    let folder = out.unwrap_or_else(|| format!("{}-{}", package.name(), lang.name()).into());
    package.write(&folder)?;
    eprintln!("wrote the {} package `{}` to {}", lang.name(), package.name(), folder.display());
    if build { package.build(&folder) } else { Ok(()) }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command {
        Some(Command::Check { file, compiler }) => bindgen_fut::check(&file, compiler.as_deref()),
        Some(Command::Schema) => {
            let printed = writeln!(std::io::stdout(), "{:#}", bindgen_fut_manifest::schema());
            return if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
        None => cli.generate.map_or(Ok(()), generate),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
