//! What a command can run a program on.

use bindgen_fut::Backend;
use clap::ValueEnum;

/// Each is also a command, under the same name.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Target {
    Jit,
    C,
    Multicore,
    Opencl,
    Cuda,
}

impl Target {
    /// The back end whose C is compiled for it.
    pub fn backend(self) -> Option<Backend> {
        match self {
            Self::Jit => None,
            Self::C => Some(Backend::C),
            Self::Multicore => Some(Backend::Multicore),
            Self::Opencl => Some(Backend::OpenCl),
            Self::Cuda => Some(Backend::Cuda),
        }
    }

    pub fn name(self) -> &'static str {
        self.backend().map_or("jit", Backend::name)
    }
}
