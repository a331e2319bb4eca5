"""Loading through the C compiler, and what is kept of that."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bindgen_fut import CompileError, LoadError, load

NEXT = "entry next (x: i32) = x + 1\n"


@pytest.fixture
def compilations(folder, monkeypatch):
    """Counts the runs of the C compiler."""
    (log := folder / "log").touch()
    (script := folder / "counting cc").write_text(f'#!/bin/sh\necho >>"{log}"\nexec cc "$@"\n')
    script.chmod(0o700)
    monkeypatch.setenv("CC", str(script))
    return lambda: len(log.read_text())


def entries():
    return sorted(Path(os.environ["BINDGEN_FUT_CACHE"], "loaded/objects").iterdir())


def test_only_a_change_compiles_again(compilations, monkeypatch, run_python):
    (file := Path("next.fut")).write_text(NEXT)
    first = load(file, backend="c")
    assert (first.next(1), first.futhark.backend, compilations()) == (2, "c", 1)
    assert load(file, backend="c") is first
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(5))"
    assert (run_python(code, pickle.dumps(first.next)), compilations()) == ("6\n", 1)

    file.write_text(NEXT.replace("1", "2"))
    edited = load(file, backend="c")
    assert (edited.next(1), first.next(1), compilations()) == (3, 2, 2)
    monkeypatch.setenv("CFLAGS", "-O0 -DOTHER")
    assert load(file, backend="c") is not edited and compilations() == 3
    assert pickle.loads(pickle.dumps(edited)) is edited

    shutil.rmtree(os.environ["BINDGEN_FUT_CACHE"])
    assert (load(file, backend="c").next(1), edited.next(1), compilations()) == (3, 3, 4)


def test_the_cache_is_bounded():
    load(source=NEXT, backend="c")
    [first] = entries()
    for number in range(70):
        os.utime(shutil.copytree(first, first.with_name(f"{number:032x}")) / "used", (number, number))
    load(source=NEXT, backend="multicore")
    assert len(entries()) == 64 and first in entries()


def test_processes_share_it_at_once():
    code = f"import bindgen_fut; print(bindgen_fut.load(source={NEXT!r}, backend='c').next(1))"
    rivals = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(3)]
    assert [rival.communicate()[0] for rival in rivals] == [b"2\n"] * 3 and len(entries()) == 1


def test_failures_name_their_cause(monkeypatch):
    with pytest.raises(CompileError, match="program.fut:1:11: error"):
        load(source="entry f = x", backend="c")
    Path("open").mkdir()
    Path("open").chmod(0o777)
    for name, value, message in [
        ("CFLAGS", "--no-such-option", "(?s)`cc` failed.*no-such-option"),
        ("CC", "no-such-compiler", "can't find the program `no-such-compiler`; install gcc or clang"),
        ("BINDGEN_FUT_CACHE", "open", "other users can write to it"),
    ]:
        monkeypatch.setenv(name, value)
        with pytest.raises(LoadError, match=message):
            load(source=NEXT, backend="c")
    assert load(source=NEXT).next(1) == 2


def test_a_dropped_modules_code_is_closed():
    for _ in range(3):
        module = load(source="entry total (n: i64) = i64.sum (map (% 2) (iota n))", backend="multicore")
        assert module.Context(threads=3).total(1 << 22) == 1 << 21
        assert str(entries()[0]) in Path("/proc/self/maps").read_text()
        del module
        gc.collect()
        assert str(entries()[0]) not in Path("/proc/self/maps").read_text()
