"""`load` with upstream's compiler, which `FUTHARK` names."""

import gc
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bindgen_fut import CompileError, CompileWarning, load

FUTHARK = os.environ["FUTHARK"]
TOTAL = "entry total (xs: []i32) = i32.sum xs\n"


def test_its_errors_and_warnings_are_the_compilers():
    with pytest.raises(CompileError, match=r'^Error at program.fut:1:11.*\nUnknown name "x"'):
        load(source="entry f = x", compiler=FUTHARK)
    for _ in ["compiled", "cached"]:
        with pytest.warns(CompileWarning, match="Warning at program.fut:1:24"):
            assert load(source="entry f (x: i32) = let y = 1 in x", backend="c", compiler=FUTHARK).f(1) == 1


def test_a_pickle_needs_no_source(run_python):
    Path("one.fut").write_text("def one = 1i32")
    module = load(source='import "one"\nentry f (x: i32) = x + one', backend="c", compiler=FUTHARK)
    Path("one.fut").unlink()
    assert run_python("import pickle, sys; print(pickle.load(sys.stdin.buffer)(5))", pickle.dumps(module.f)) == "6\n"


def test_a_library_with_threads_is_closed_with_its_module(folder):
    Path("total.fut").write_text(TOTAL)
    subprocess.run([FUTHARK, "multicore", "--library", "total.fut"], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-pthread", "total.c", "-o", "total.so", "-lm"], check=True)
    for _ in range(20):
        assert load("total.json").total(np.ones(1 << 20, np.int32)) == 1 << 20
        gc.collect()
    # The thread that frees the last context may still be ending.
    copies = {
        line.split(maxsplit=5)[5] for line in Path("/proc/self/maps").read_text().splitlines() if folder.name in line
    }
    assert len(copies) <= 1


def test_a_stale_library_gives_way_to_its_c():
    Path("total.fut").write_text(TOTAL)
    subprocess.run([FUTHARK, "c", "--library", "total.fut"], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", "total.c", "-o", "total.so", "-lm"], check=True)
    Path("total.fut").write_text("entry total (xs: []i32) = f32.i32 (i32.sum xs)")
    subprocess.run([FUTHARK, "c", "--library", "total.fut"], check=True)
    assert load("total.json").total([1, 2]) == 3


def test_a_gpu_library_with_no_platform_raises(run_python, folder, monkeypatch):
    Path("total.fut").write_text(TOTAL)
    subprocess.run([FUTHARK, "opencl", "--library", "total.fut"], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", "total.c", "-o", "total.so", "-lm", "-lOpenCL"], check=True)
    monkeypatch.setenv("OCL_ICD_VENDORS", str(folder))
    code = """
        import bindgen_fut
        try:
            bindgen_fut.load("total.json").total([1])
        except bindgen_fut.ContextError as error:
            print(error)
    """
    assert "there is no OpenCL platform" in run_python(code)


def test_its_pool_obeys_a_workers_share_of_threads(run_python, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    script = f"""
        import bindgen_fut, os
        module = bindgen_fut.load(source={TOTAL!r}, compiler={FUTHARK!r})
        before = len(os.listdir("/proc/self/task"))
        print(module.total([1, 2]), len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(script) == "3 0\n"
