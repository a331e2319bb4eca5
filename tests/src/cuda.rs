//! Stand-ins for NVIDIA's driver, cuBLAS and NVRTC, from the C in `tests/gpu`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::{lock, repository, scratch, succeeds};

fn toolkit() -> PathBuf {
    env::var_os("CUDA_HOME").expect("CUDA_HOME is not set; run this under scripts/toolkits").into()
}

/// The C compiler, making a shared library with NVIDIA's headers.
pub fn cc() -> Command {
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", "-isystem"]).arg(toolkit().join("include"));
    cc
}

/// Their folder, which also keeps the kernels that they have compiled. Other source gets another.
static STAND_INS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (sources, mut hasher) = (repository("tests/tests/gpu"), DefaultHasher::new());
    for name in ["driver.c", "streams.h", "kernel.h", "nvrtc.c", "device.hpp"] {
        fs::read(sources.join(name)).unwrap().hash(&mut hasher);
    }
    let (folder, _building) = (scratch(&format!("cuda/{:x}", hasher.finish())), lock("cuda"));
    let places = [format!("-DSOURCES={sources:?}"), format!("-DKERNELS={folder:?}")];
    for (source, library) in [("driver.c", "libcuda.so.1"), ("nvrtc.c", "nvrtc.so")] {
        if !folder.join(library).exists() {
            succeeds(cc().args(&places).arg("-O1").arg(sources.join(source)).arg("-o").arg(folder.join(library)));
        }
    }
    folder
});

/// Gives a command the stand-in driver and cuBLAS, with the real NVRTC. No kernel is run.
pub fn on_stand_in(command: &mut Command) -> &mut Command {
    let path = env::join_paths([STAND_INS.clone(), toolkit().join("lib")]).unwrap();
    command.env("LD_LIBRARY_PATH", path).env("BINDGEN_FUT_CUBLAS", STAND_INS.join("libcuda.so.1"))
}

/// Gives a command every stand-in, so that its kernels run.
pub fn with_kernels_on_the_cpu(command: &mut Command) -> &mut Command {
    on_stand_in(command).env("BINDGEN_FUT_NVRTC", STAND_INS.join("nvrtc.so"))
}
