"""Each test has a folder of its own to work in, with a space in its name, and a cache of its own."""

import gc
import subprocess
import sys
import textwrap
from pathlib import Path

import bindgen_fut
import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "my programs é").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("BINDGEN_FUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CFLAGS", "-O0")
    yield folder
    # The next test may load the same program, and must not get this one's module.
    gc.collect()


@pytest.fixture
def sim_file(folder):
    (file := folder / "sim.fut").write_bytes((Path(__file__).parents[2] / "scenarios/sim/sim.fut").read_bytes())
    return file


@pytest.fixture
def sim(sim_file):
    return bindgen_fut.load(sim_file)


@pytest.fixture
def run_python():
    def run(code, stdin=b""):
        """What a script prints. It must succeed, with nothing on standard error."""
        Path("script.py").write_text(textwrap.dedent(code))
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "script.py"]
        result = subprocess.run(command, input=stdin, capture_output=True, timeout=300)
        assert (result.returncode, result.stderr.decode()) == (0, "")
        return result.stdout.decode()

    return run


@pytest.fixture
def command():
    return Path(bindgen_fut.__file__).parents[1] / "bin/bindgen-fut"
