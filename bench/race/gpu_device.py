"""Finds the device and its toolkit, and measures the bandwidth of the driver's own copy."""

import os
from dataclasses import dataclass
from pathlib import Path

from tools import CC, DEFAULT_FLAGS, Failure, run

HERE = Path(__file__).parent
REMEDIES = {
    "cuda": "install the CUDA toolkit, set CUDA_HOME to its folder, or run this under scripts/toolkits",
    "opencl": "install OpenCL's headers and loader (Debian's ocl-icd-opencl-dev)",
}


@dataclass(frozen=True)
class Device:
    backend: str
    name: str
    # It counts both the reading and the writing.
    copy_bytes_per_second: float


def toolkit_flags(backend: str) -> list[str]:
    """What a C compiler needs to build a caller of the driver, such as upstream's code."""
    if backend == "opencl":
        return ["-lOpenCL"]
    home = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda").absolute()
    flags = [f"-I{home / 'include'}", "-include", str(HERE / "cuda_13.h")]
    for folder in (home / "lib64", home / "lib"):
        flags += [f"-L{folder}", f"-L{folder / 'stubs'}", "-Xlinker", f"-rpath={folder}"]
    return [*flags, "-lcuda", "-lcudart", "-lnvrtc"]


def find(backend: str, copy_bytes: int, scratch: Path) -> Device:
    copier = scratch / "copy"
    try:
        run(*CC, *DEFAULT_FLAGS, HERE / f"copy_{backend}.c", "-o", copier, *toolkit_flags(backend))
    except Failure as failure:
        raise Failure(f"can't build for {backend}; {REMEDIES[backend]}\n{failure}") from None
    try:
        name, seconds = run(copier, str(copy_bytes)).decode().splitlines()
    except Failure as failure:
        raise Failure(f"there is no {backend} device to use; check the GPU and its driver\n{failure}") from None
    return Device(backend, name, 2 * copy_bytes / float(seconds))
