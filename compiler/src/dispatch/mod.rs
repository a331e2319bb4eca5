//! Function symbols: named operations that a vendor's library or the user's own C may do in place of Futhark code.
//!
//! `docs/dispatch.md` is the manual. `optimise/products` finds the products that have no attribute.

mod file;
mod kernels;
mod link;
mod marked;
mod registry;
mod signature;
mod typed;

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::marked::resolve;
use self::registry::Provider;
pub use self::registry::Registry;
pub use self::typed::check;
use crate::diagnostic::{Diagnostic, Result};
use crate::explain::Notes;
use crate::ir::Callee;
use crate::platform::Backend;
use crate::scalar::Scalar;
use crate::source::Span;

/// What to register.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Vendors' libraries.
    pub vendors: Vec<Vendor>,
    /// A TOML file of the user's own symbols.
    pub symbols: Option<PathBuf>,
    /// Policies, which take the place of that file's.
    pub fallbacks: Vec<SymbolFallback>,
}

/// A library whose functions are known. It is written `blas`, `blas=LIBRARY` for another than OpenBLAS, or `cublas`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vendor {
    /// CBLAS, from the library that `-l` knows by this name.
    Blas(String),
    /// cuBLAS, for the `cuda` back end. It is opened when the program runs.
    Cublas,
}

/// What a symbol does where nothing that is registered fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fallback {
    /// The Futhark code runs.
    #[default]
    Generic,
    /// The compiler's own kernel runs.
    Builtin,
    /// The build fails.
    None,
}

/// A symbol with its policy. It is written `gemm=none`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SymbolFallback(pub String, pub Fallback);

/// The symbols that every program knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Product {
    Gemm,
    Gemv,
    Dot,
}

impl Product {
    const ALL: [Self; 3] = [Self::Gemm, Self::Gemv, Self::Dot];

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|product| product.name() == name)
    }

    /// The name of its symbol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gemm => "gemm",
            Self::Gemv => "gemv",
            Self::Dot => "dot",
        }
    }

    fn signature(self) -> &'static str {
        match self {
            Self::Gemm => "[n][m]t -> [m][p]t -> [n][p]t",
            Self::Gemv => "[n][m]t -> [m]t -> [n]t",
            Self::Dot => "[n]t -> [n]t -> t",
        }
    }

    /// With fewer multiplications, a call of the BLAS costs more than it can gain.
    pub fn least_for_blas(self) -> f64 {
        match self {
            Self::Gemm => 1_000_000.0,
            Self::Gemv | Self::Dot => 250_000.0,
        }
    }
}

impl Fallback {
    fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Builtin => "builtin",
            Self::None => "none",
        }
    }
}

impl Vendor {
    /// CBLAS, from OpenBLAS.
    pub fn blas() -> Self {
        Self::Blas("openblas".to_owned())
    }
}

impl FromStr for Vendor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix("blas=") {
            None if text == "blas" => Ok(Self::blas()),
            None if text == "cublas" => Ok(Self::Cublas),
            Some(library) if bindgen_fut_manifest::is_library_name(library) => Ok(Self::Blas(library.to_owned())),
            Some(library) => Err(format!("{library:?} is not a library's name, such as `openblas`")),
            _ => Err(format!("{text:?} is not a vendor; write `blas`, `blas=LIBRARY` or `cublas`")),
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blas(library) => write!(out, "blas={library}"),
            Self::Cublas => out.write_str("cublas"),
        }
    }
}

impl FromStr for SymbolFallback {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (symbol, name) = text.split_once('=').ok_or_else(|| format!("expected SYMBOL=POLICY, not {text:?}"))?;
        let known = [Fallback::Generic, Fallback::Builtin, Fallback::None].into_iter().find(|it| it.name() == name);
        Ok(Self(symbol.to_owned(), known.ok_or_else(|| format!("{name:?} is not `generic`, `builtin` or `none`"))?))
    }
}

impl fmt::Display for SymbolFallback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.0, self.1.name())
    }
}

/// Chooses what runs at each use of a symbol, and remembers the uses.
pub struct Dispatcher<'r> {
    registry: &'r Registry,
    used: BTreeSet<String>,
    /// The places of the functions that are marked `dot`, and have the BLAS.
    dots: Vec<Span>,
    /// For the first use that has nothing to run.
    refusal: Option<Diagnostic>,
}

impl<'r> Dispatcher<'r> {
    /// One with no uses yet.
    pub fn new(registry: &'r Registry) -> Self {
        Self { registry, used: BTreeSet::new(), dots: Vec::new(), refusal: None }
    }

    /// Whether any product may become a call.
    pub fn has_products(&self) -> bool {
        Product::ALL.iter().any(|product| self.registry.symbols[product.name()].is_registered())
    }

    /// Whether a product in a sweep may become a call. A thread of a GPU can make none.
    pub fn reaches_into_sweeps(&self, product: Product) -> bool {
        product == Product::Gemm && !self.registry.backend.is_gpu()
    }

    /// Whether the sum at this place is a marked `dot`. No other is taken for one.
    pub fn is_dot(&self, span: Span) -> bool {
        self.dots.contains(&span)
    }

    /// What is registered for a use of a symbol whose `t` is `element`, or else its policy.
    pub fn choose(
        &mut self,
        name: &str,
        element: Option<Scalar>,
        span: Span,
        notes: &mut Notes,
    ) -> Result<Callee, Fallback> {
        self.used.insert(name.to_owned());
        let (symbol, backend) = (self.registry.symbols.get(name), self.registry.backend.name());
        let on_type = element.map(|element| format!(" on {element}")).unwrap_or_default();
        if let Some(provider) = symbol.and_then(|symbol| symbol.providers.get(&element)) {
            let (callee, how) = match provider {
                Provider::Blas(library) => {
                    let or_inside = if Product::named(name).is_some_and(|it| self.reaches_into_sweeps(it)) {
                        ""
                    } else {
                        " or inside a map"
                    };
                    (Callee::Blas, format!("`{library}` does it unless it is small{or_inside}"))
                }
                Provider::Own(own) => (own.callee(name), format!("it calls `{}`", own.function)),
            };
            notes.add(span, format!("symbol `{name}`{on_type}: registered; {how}"));
            return Ok(callee);
        }
        let fallback = symbol.map(|symbol| symbol.fallback).unwrap_or_default();
        notes.add(span, format!("symbol `{name}`{on_type}: not registered; the fallback is `{}`", fallback.name()));
        if fallback == Fallback::None {
            let fault = format!(
                "`{name}`{on_type} has no implementation for the {backend} back end, and its fallback is `none`"
            );
            let is_float = matches!(element, Some(Scalar::F32 | Scalar::F64));
            let hint = match (self.registry.backend, Product::named(name).filter(|_| is_float)) {
                (Backend::Cuda, Some(Product::Gemm | Product::Gemv)) => "register one with the vendor `cublas`",
                (Backend::Cuda | Backend::OpenCl, _) => "a GPU has no other, so choose another fallback",
                (_, Some(_)) => "register one with the vendor `blas`, or in a file of symbols",
                (_, None) => "register one in a file of symbols",
            };
            self.refusal.get_or_insert(Diagnostic::new(span, fault).hint(hint));
        }
        Err(fallback)
    }
}
