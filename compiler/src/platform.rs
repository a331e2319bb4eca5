//! What a program is compiled for.

use serde::{Deserialize, Serialize};

/// Where compiled code runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// On the caller's thread.
    C,
    /// On a pool of threads too.
    #[default]
    Multicore,
    /// On a device, through OpenCL.
    OpenCl,
    /// On an NVIDIA GPU.
    Cuda,
}

impl Backend {
    /// Its name on the command line and in a manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Multicore => "multicore",
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
        }
    }

    /// Whether arrays are on a device.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::OpenCl | Self::Cuda)
    }
}

/// A generation of Futhark's C API and manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CApi {
    /// That of Futhark 0.25, which existing tools read: an entry has `outputs`, one for each item of a tuple.
    #[default]
    Outputs,
    /// That of Futhark 0.26 and later: an entry has one `output`.
    SingleOutput,
}
