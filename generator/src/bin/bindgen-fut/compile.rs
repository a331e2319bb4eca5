//! The commands that are named after a back end, and the options of every command that compiles.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bindgen_fut::{
    CApi, CompileOptions, Compiled, DispatchOptions, Language, Loaded, Recipe, SharedObject, SymbolFallback, Vendor,
    Warnings,
};
use bindgen_fut_compiler::watch::PASSES;
use clap::{Args, ValueEnum};

use crate::Result;
use crate::bundle::{Bundle, Code, Role};
use crate::target::Target;

#[derive(Clone, Copy, ValueEnum)]
pub enum ApiVersion {
    /// An entry has an output for each item of a tuple
    #[value(name = "0.25")]
    Outputs,
    /// An entry has one output
    #[value(name = "0.26")]
    SingleOutput,
}

#[derive(Args)]
pub struct CompilerArgs {
    /// Use upstream's compiler, such as `futhark`, instead of the bundled one
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,
    /// The version of Futhark whose C API and manifest to offer [default: 0.25]
    #[arg(long, value_name = "VERSION", conflicts_with = "compiler")]
    c_api: Option<ApiVersion>,
    /// Also treat this function as an entry point
    #[arg(long, value_name = "NAME", alias = "entry-point")]
    entry: Vec<String>,
    /// Add NAME_vjp and NAME_jvp, the derivatives of this entry point that JAX and PyTorch use
    #[arg(long, value_name = "NAME", conflicts_with = "compiler")]
    differentiable: Vec<String>,
    /// Check even the code that is marked #[unsafe]
    #[arg(long)]
    safe: bool,
    /// Say what was fused and chosen for each loop, and why one stayed scalar or on one thread
    #[arg(long, conflicts_with = "compiler")]
    explain: bool,
    /// Print the compiler's intermediate code after this pass
    #[arg(long, value_name = "PASS", conflicts_with_all = ["compiler", "explain"], value_parser = PASSES)]
    print_ir: Option<String>,
    /// Leave every loop as it is written, with no fusion and no vectors
    #[arg(long, conflicts_with = "compiler", alias = "no-optimize")]
    no_optimise: bool,
    /// Let a vendor's library do large matrix products: blas, blas=LIBRARY for another than OpenBLAS, or cublas
    #[arg(long, conflicts_with = "compiler")]
    vendor: Vec<Vendor>,
    /// Register the C functions in this TOML file
    #[arg(long, value_name = "FILE", conflicts_with = "compiler")]
    symbols: Option<PathBuf>,
    /// What a symbol does where nothing that is registered fits: generic, builtin or none [default: generic]
    #[arg(long, value_name = "SYMBOL=POLICY", conflicts_with = "compiler")]
    fallback: Vec<SymbolFallback>,
    /// Print no warnings
    #[arg(short = 'w', short_alias = 'W')]
    no_warnings: bool,
    /// Treat warnings as errors
    #[arg(long = "Werror")]
    warnings_are_errors: bool,
}

impl CompilerArgs {
    pub fn options(&self) -> CompileOptions {
        let c_api = self.c_api.map(|version| match version {
            ApiVersion::Outputs => CApi::Outputs,
            ApiVersion::SingleOutput => CApi::SingleOutput,
        });
        let warnings = match (self.warnings_are_errors, self.no_warnings) {
            (true, _) => Warnings::Deny,
            (false, true) => Warnings::Hide,
            (false, false) => Warnings::Show,
        };
        CompileOptions {
            compiler: self.compiler.clone(),
            c_api,
            safe: self.safe,
            entries: self.entry.clone(),
            differentiable: self.differentiable.clone(),
            derivation: None,
            unoptimised: self.no_optimise,
            explain: self.explain || self.print_ir.is_some(),
            print_ir: self.print_ir.clone(),
            warnings,
            dispatch: DispatchOptions {
                vendors: self.vendor.clone(),
                symbols: self.symbols.clone(),
                fallbacks: self.fallback.clone(),
            },
        }
    }

    /// Whether remarks are wanted, and not the IR.
    pub fn explains_choices(&self) -> bool {
        self.explain && self.print_ir.is_none()
    }

    /// The target that was chosen, or else the usual one for this compiler.
    pub fn target(&self, chosen: Option<Target>) -> Target {
        chosen.unwrap_or(if self.compiler.is_some() { Target::Multicore } else { Target::Jit })
    }

    /// Loads a program on the JIT, and shows its warnings. The recipe loads it again, and reads no file.
    pub fn load(&self, file: &Path, jit_only: bool) -> Result<(Loaded, Recipe)> {
        if self.compiler.is_some() {
            return Err("the JIT is part of the bundled compiler; choose another back end for --compiler".into());
        }
        let mut recipe = Recipe { compile: self.options(), jit_only, ..Recipe::of_file(file) };
        let loaded = recipe.load_program(Language::Rust)?;
        show_warnings(&loaded.warnings);
        eprint!("{}", loaded.explanation);
        Ok((loaded, recipe))
    }

    /// The same options, for another run of this command.
    pub fn arguments(&self) -> Vec<OsString> {
        let flags = [
            ("--safe", self.safe),
            ("--no-optimise", self.no_optimise),
            ("--explain", self.explain),
            ("-w", self.no_warnings),
            ("--Werror", self.warnings_are_errors),
        ];
        let flags = flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag.to_owned());
        let c_api = self.c_api.and_then(|it| it.to_possible_value()).map(|it| format!("--c-api={}", it.get_name()));
        let entries = self.entry.iter().map(|name| format!("--entry={name}"));
        let print_ir = self.print_ir.iter().map(|pass| format!("--print-ir={pass}"));
        let vendors = self.vendor.iter().map(|vendor| format!("--vendor={vendor}"));
        let fallbacks = self.fallback.iter().map(|fallback| format!("--fallback={fallback}"));
        let with_path = |(flag, path): (&str, &Option<PathBuf>)| {
            path.as_ref().map(|path| OsString::from_iter([flag.as_ref(), path.as_os_str()]))
        };
        let paths = [("--compiler=", &self.compiler), ("--symbols=", &self.symbols)].into_iter().filter_map(with_path);
        let words = flags.chain(c_api).chain(entries).chain(print_ir).chain(vendors).chain(fallbacks);
        words.map(OsString::from).chain(paths).collect()
    }
}

pub fn show_warnings(warnings: &[String]) {
    eprint!("{}", warnings.concat());
}

#[derive(Args)]
#[command(after_help = "CC names the C compiler [default: cc], and CFLAGS its options [default: -O3 -std=c99].")]
pub struct Compile {
    /// The program's main file
    file: PathBuf,
    /// Write OUT.c, OUT.h and OUT.json
    #[arg(long, group = "product")]
    library: bool,
    /// Write an executable that speaks Futhark's server protocol
    #[arg(long, group = "product")]
    server: bool,
    /// Write an executable that does what `run` does; this is the default
    #[arg(long, group = "product")]
    executable: bool,
    /// Where to write [default: the file without its extension]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    compiler: CompilerArgs,
}

impl Compile {
    pub fn run(self, target: Target) -> Result<()> {
        let output = self.output.unwrap_or_else(|| self.file.with_extension(""));
        let role = if self.server { Role::Server } else { Role::Executable };
        let Some(backend) = target.backend() else {
            if self.library {
                return Err("the JIT makes no C library; use the multicore back end, which has the same API".into());
            }
            let (_, recipe) = self.compiler.load(&self.file, true)?;
            bindgen_fut::check_output(&output, recipe.texts.keys().chain([&self.file]))?;
            return Bundle { role, code: Code::Source(recipe.into()) }.write(&output);
        };
        let compiled = Compiled::new(&self.file, backend, &self.compiler.options())?;
        show_warnings(compiled.warnings());
        if self.library {
            return Ok(compiled.write(&output)?);
        }
        bindgen_fut::check_output(&output, compiled.inputs())?;
        Bundle { role, code: Code::Object(SharedObject::build(&compiled)?.into()) }.write(&output)
    }
}
