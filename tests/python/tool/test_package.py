"""The installed package, and its command."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import bindgen_fut

PROGRAM = "-- ==\n-- input { 1 } output { 2 }\nentry main (x: i32) = x + 1\n"


def output(*command, stdin=""):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_metadata(command):
    installed = metadata.distribution("bindgen-fut")
    assert output(command, "--version").split()[1] == bindgen_fut.__version__ == installed.version
    assert "Tag: cp311-abi3-" in installed.read_text("WHEEL")
    assert installed.requires == ["numpy>=2.1", 'ziglang>=0.17; extra == "zig"']
    assert {"bindgen_fut/py.typed", "bindgen_fut/futhark/_native.pyi"} <= set(map(str, installed.files))


def test_the_command_runs_and_tests_with_no_compiler(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("next.fut").write_text(PROGRAM)
    assert output(command, "run", "next.fut", stdin="4") == "5i32\n"
    output(sys.executable, "-m", "bindgen_fut", "test", "next.fut")
    assert subprocess.run([sys.executable, "-m", "bindgen_fut", "check", "absent.fut"]).returncode != 0


def test_the_command_makes_executables_and_packages(command):
    Path("next.fut").write_text(PROGRAM)
    output(command, "c", "next.fut")
    assert output("./next", stdin="4") == "5i32\n"
    output(command, "next.fut", "--lang", "python", "--out", "package")
    assert Path("package/python/next/futhark/_handles.py").is_file()
