"""A manifest, with a shared library or with its C."""

import os
import pickle
import subprocess
from pathlib import Path

import pytest
from bindgen_fut import CompileWarning, LoadError, load

NEXT = "entry next (x: i32) = x + 1\n"


def cc(*arguments):
    subprocess.run(["cc", "-shared", "-fPIC", "-pthread", *arguments, "-lm"], check=True)


@pytest.fixture
def write_c(command):
    def write(text, backend="c"):
        Path("next.fut").write_text(text)
        subprocess.run([command, backend, "--library", "next.fut"], check=True)

    return write


@pytest.fixture
def library(write_c):
    write_c(NEXT)
    cc("next.c", "-o", "libnext.so")
    return Path("libnext.so")


def test_the_library_is_found_beside_the_manifest_or_named(library, run_python, monkeypatch):
    Path("next.c").unlink()
    Path("next.json").write_bytes(b"\xef\xbb\xbf" + Path("next.json").read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setenv("PATH", "")
    assert load("next.json").next(1) == 2
    library = library.rename("next.so")
    assert load(Path("next.json"), backend="c").next(1) == 2
    library = library.rename("other name")
    with pytest.raises(LoadError, match="there is no libnext.so, next.so or next.c"):
        load("next.json")
    task = pickle.dumps(load("next.json", library=library).next)
    assert sorted(os.listdir()) == ["next.fut", "next.h", "next.json", "other name"]
    assert run_python("import os, pickle, sys; os.chdir('/'); print(pickle.load(sys.stdin.buffer)(5))", task) == "6\n"


def test_with_no_library_its_c_is_compiled(write_c):
    write_c(NEXT)
    assert load("next.json").next(1) == 2


def test_a_library_that_is_rebuilt_in_place_gives_a_new_module(library, write_c):
    old = load("next.json")
    assert load("next.json") is old
    write_c(NEXT.replace("1", "2"))
    cc("next.c", "-o", "new.so")
    library.write_bytes(Path("new.so").read_bytes())
    assert (load("next.json").next(1), old.next(1), pickle.loads(pickle.dumps(old.next))(1)) == (3, 2, 2)


def test_the_library_of_another_program_is_refused(library, write_c):
    for text, backend, fault in [
        (f"{NEXT}entry more = 1i32", "c", "has no `futhark_entry_more`"),
        ("def none = 0", "c", "also has `futhark_entry_next`"),
        (NEXT, "multicore", "is not for the multicore back end"),
    ]:
        write_c(text, backend)
        with pytest.raises(LoadError, match=f"libnext.so {fault}, so it is not the library of next.json"):
            load("next.json")


def test_other_types_are_noticed_in_the_header_or_suspected_from_the_date(library, write_c):
    header = Path("next.h").read_text()
    write_c(NEXT.replace("i32", "i64"))
    os.utime(library, (0, 0))
    with pytest.warns(CompileWarning, match="libnext.so is older than next.json"):
        load("next.json")
    Path("next.h").write_text(header)
    with pytest.raises(LoadError, match="next.json does not match next.h"):
        load("next.json")


def test_what_is_no_futhark_library_is_refused_before_it_runs(library):
    whole = library.read_bytes()
    Path("other.c").write_text("#include <stdlib.h>\n__attribute__((constructor)) void start(void) { abort(); }")
    cc("other.c", "-o", "other.so")
    for contents, message in [
        (b"", "can't load libnext.so: "),
        (b"text " * 100, "can't load libnext.so: "),
        (whole[: len(whole) // 2], "libnext.so: it is damaged"),
        (Path("other.so").read_bytes(), "libnext.so has none of Futhark's functions"),
    ]:
        library.write_bytes(contents)
        with pytest.raises(LoadError, match=message):
            load("next.json")
    with pytest.raises(LoadError, match="load its manifest"):
        load("other.so")
    with pytest.raises(FileNotFoundError, match="absent.so"):
        load("next.json", library="absent.so")
