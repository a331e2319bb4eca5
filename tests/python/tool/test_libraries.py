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


POKE = "type p = {a: i32, b: i32}\nentry f [n] (xs: [n]i32) (ys: [n]i32) (p: p) (k: i32) = xs[0] + ys[0] + p.a + k"


def test_a_library_with_the_fingerprint_of_another_manifest_is_refused(write_c, command):
    write_c(POKE)
    cc("next.c", "-O2", "-s", "-fdata-sections", "-Wl,--gc-sections", "-o", "libnext.so")
    old_c = Path("next.c").read_text()
    for change in [("k: i32) = ", "j: i32) = let k = j in "), ("b: i32", "b: f32"), ("ys: [n]", "ys: []")]:
        write_c(POKE.replace(*change))
        with pytest.raises(LoadError, match="libnext.so has the fingerprint of a manifest with other entries or types"):
            load("next.json")
    Path("next.c").write_text(old_c)
    Path("libnext.so").unlink()
    with pytest.raises(LoadError, match="the C file has the fingerprint of another manifest"):
        load("next.json")
    generated = subprocess.run([command, "next.json", "--lang", "node"], capture_output=True, text=True)
    assert "the C file has the fingerprint of another manifest" in generated.stderr


def test_a_manifest_that_disagrees_with_its_header_is_refused(library, write_c):
    header = Path("next.h").read_text()
    write_c(NEXT.replace("i32", "i64"))
    Path("next.h").write_text(header)
    with pytest.raises(LoadError, match="next.json does not match next.h"):
        load("next.json")


def test_an_older_library_is_used_if_it_was_built_from_the_same_c(library, write_c, monkeypatch):
    os.utime(library, (0, 0))
    with monkeypatch.context() as patch:
        patch.setenv("CC", "false")
        assert load("next.json").next(1) == 2
    write_c(NEXT.replace("1", "2"))
    assert load("next.json").next(1) == 3
    with pytest.warns(CompileWarning, match="it has the same types, but may be from an earlier version"):
        assert load("next.json", library=library).next(1) == 2


def test_an_older_library_with_no_fingerprint_gives_way_to_the_c(write_c, monkeypatch):
    write_c(NEXT)
    Path("old.c").write_text(Path("next.c").read_text().replace("bindgen-fut fingerprint", ""))
    cc("old.c", "-o", "libnext.so")
    assert load("next.json").next(1) == 2
    write_c(NEXT.replace("i32", "f64"))
    assert load("next.json").next(0.5) == 1.5
    with pytest.warns(CompileWarning, match="libnext.so is older than next.json, so next.c is used instead"):
        assert load("next.json", library="libnext.so").next(0.5) == 1.5
    os.utime("libnext.so", (0, 0))
    monkeypatch.setenv("PATH", "")
    with pytest.warns(CompileWarning, match="if a type has changed since, calls will corrupt memory"):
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
