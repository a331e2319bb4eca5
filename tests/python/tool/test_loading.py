"""What `load` takes, what it gives, and how it fails."""

import ast
import dataclasses
import inspect
import os
import signal
import sys
import threading
import warnings
from pathlib import Path

import bindgen_fut
import numpy as np
import pytest
from bindgen_fut import CompileError, CompileWarning, LoadError, load

NEXT = "entry next (x: i32) = x + 1\n"


def test_the_module_has_a_generated_packages_api(sim):
    package = Path(os.environ["GENERATED_SIM"])

    def exported(tree):
        [names] = [node.value for node in tree.body if ast.unparse(node).startswith("__all__ =")]
        return sorted(ast.literal_eval(names))

    stub = ast.parse((package / "__init__.pyi").read_text())
    assert sim.__all__ == exported(stub)
    assert sorted(name for name in dir(sim) if not name.startswith("__")) == sorted([*sim.__all__, "futhark"])
    generated = exported(ast.parse((package / "futhark/__init__.py").read_text()))
    assert sim.futhark.__all__ == sorted([*generated, "tiers", "wait_for_c"])
    for function in [node for node in stub.body if isinstance(node, ast.FunctionDef)]:
        loaded = getattr(sim, function.name)
        assert inspect.getdoc(loaded) == ast.get_docstring(function)
        assert list(inspect.signature(loaded).parameters) == [parameter.arg for parameter in function.args.args]
    assert inspect.ismodule(sim) and "sim" not in sys.modules
    assert (sim.__name__, sim.Vec2.__module__, sim.Force.Spring.__qualname__) == ("sim", "sim", "Force.Spring")
    assert dataclasses.asdict(sim.Vec2(x=1, y=2)) == {"x": 1, "y": 2}


def test_every_module_has_the_packages_errors(sim):
    assert sim.ProgramError is bindgen_fut.ProgramError
    with pytest.raises(bindgen_fut.ProgramError, match=r"sim.fut:\d+"):
        sim.gather([1], [5])


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_how_a_file_was_saved_changes_nothing(start, line_end):
    text = start + 'import "my lib/one"\n-- | Café.\nentry next (x: i32) =\n  x + one\n'.replace("\n", line_end)
    Path("my lib").mkdir()
    Path("my lib/one.fut").write_bytes(f"{start}def one = 1i32{line_end}".encode())
    Path("My Kernels.FUT").write_bytes(text.encode())
    for module in [load("My Kernels.FUT"), load(Path("My Kernels.FUT").absolute()), load(source=text)]:
        assert module.next(1) == 2 and module.next.__doc__.startswith("Café.\n\nFuthark:")


def test_names():
    Path("My Kernels.fut").write_text(NEXT)
    modules = [load("My Kernels.fut"), load(source=NEXT), load(source=NEXT, name="mine")]
    assert [module.__name__ for module in modules] == ["my_kernels", "program", "mine"]


def test_text_takes_the_place_of_a_file_of_its_name():
    Path("program.fut").write_text("not Futhark")
    assert load(source=NEXT).next(1) == 2


def test_options(capsys):
    text = "def first (xs: []i32) = #[unsafe] xs[0]\nentry sum (xs: []i32) = i32.sum (map (+ 1) xs)"
    module = load(source=text, entries=("first",), safe=True, backend="jit")
    with pytest.raises(module.ProgramError, match="out of bounds"):
        module.first([])
    for optimise in [True, False]:
        assert load(source=text, explain=True, optimise=optimise).sum([1, 2]) == 5
        assert ("fused" in capsys.readouterr().err) == optimise
    with pytest.raises(CompileError, match="absent"):
        load(source=text, entries=["absent"])


def test_a_compile_error_has_the_diagnostic():
    Path("bad.fut").write_text(f"{NEXT}entry f (x: i32): bool = x\n")
    with pytest.raises(CompileError) as caught:
        load("bad.fut")
    assert str(caught.value).startswith("bad.fut:2:26: error: ") and "2 | entry f (x: i32)" in str(caught.value)
    with pytest.raises(CompileError, match=r"(?s)program.fut:1:.*absent.fut"):
        load(source='import "absent"')


def test_warnings_are_pythons():
    text = "entry f (x: i32) = let unused = 1 in x"
    with pytest.warns(CompileWarning, match="program.fut:1:24: warning: `unused` is never used") as caught:
        assert load(source=text).f(1) == 1
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"), pytest.raises(CompileWarning):
        load(source=text)
    with pytest.warns(CompileWarning, match="no entry points"):
        load(source="", explain=True)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "either a path or `source`"),
        ({"path": "next.fut", "source": NEXT}, TypeError, "either a path or `source`"),
        ({"path": "absent.fut"}, FileNotFoundError, "absent.fut"),
        ({"path": NEXT}, FileNotFoundError, r"load\(source=\.\.\.\)"),
        ({"path": "."}, IsADirectoryError, "directory"),
        ({"path": 3}, TypeError, "not int"),
        ({"path": "latin.fut"}, LoadError, "latin.fut is not UTF-8"),
        ({"path": "next.txt"}, LoadError, "the manifest has 1 fault\nnext.txt"),
        ({"path": "next.txt", "backend": "jit"}, ValueError, "needs a .fut file"),
        ({"path": "next.txt", "safe": True}, LoadError, "need a .fut file"),
        ({"path": "next.fut", "name": "other"}, TypeError, "`name` goes with `source`"),
        ({"path": "next.fut", "library": "next.txt"}, LoadError, "goes with a manifest"),
        ({"source": NEXT.encode()}, TypeError, "argument `source`: expected a str, not bytes"),
        ({"source": "-- \udc80"}, UnicodeError, "surrogate"),
        ({"source": NEXT, "name": ""}, ValueError, "can't name a program"),
        ({"source": NEXT, "name": "a/b"}, ValueError, "can't name a program"),
        ({"source": NEXT, "entries": "next"}, TypeError, "a list of names"),
        ({"source": NEXT, "entries": [None]}, TypeError, "argument `entries`"),
        ({"source": NEXT, "backend": "metal"}, ValueError, "one of jit, c, multicore"),
        ({"source": NEXT, "backend": "ispc"}, ValueError, "one of jit, c, multicore"),
        ({"source": NEXT, "backend": "hip"}, ValueError, "set `compiler`"),
        ({"source": NEXT, "backend": "jit", "compiler": "futhark"}, ValueError, "can't go with `compiler`"),
        ({"source": NEXT, "explain": True, "compiler": "futhark"}, ValueError, "can't go with `compiler`"),
        ({"source": NEXT, "compiler": "./absent"}, LoadError, "can't find the program"),
    ],
)
def test_bad_arguments(arguments, error, message):
    Path("next.fut").write_text(NEXT)
    Path("next.txt").write_text(NEXT)
    Path("latin.fut").write_bytes(f"-- é\n{NEXT}".encode("latin-1"))
    with pytest.raises(error, match=message):
        load(**arguments)


def test_other_threads_run_while_it_compiles():
    # The compiler waits in the pipe for what only another thread can write.
    os.mkfifo("one.fut")
    writer = threading.Thread(target=Path("one.fut").write_text, args=["def one = 1i32"])
    writer.start()
    signal.alarm(300)
    assert load(source='import "one"\nentry f = one').f() == 1
    signal.alarm(0)
    writer.join()


def test_a_deep_program_loads_on_a_thread_with_a_small_stack(run_python):
    code = """
        import bindgen_fut, threading
        text = "entry f (x: i32) = " + "(x + " * 500 + "1" + ")" * 500
        threading.stack_size(256 << 10)
        threading.Thread(target=lambda: print(bindgen_fut.load(source=text).f(2))).start()
    """
    assert run_python(code) == "1001\n"


def test_a_forked_child_compiles_and_loads(run_python, sim_file):
    code = f"""
        import bindgen_fut, os, numpy as np
        sim, ones = bindgen_fut.load("sim.fut"), np.ones(1 << 20, np.int32)
        sim.total(ones)
        if os.fork() == 0:
            print(sim.total(ones), sim.add(1, 2), bindgen_fut.load(source={NEXT!r}).next(3), flush=True)
            os._exit(0)
        print(os.wait()[1], sim.add(2, 3))
    """
    assert run_python(code) == "1048576 3 4\n0 5\n"


def test_an_array_crosses_to_another_module(sim):
    other = load(source="entry last (xs: []f32) = xs[length xs - 1]")
    assert other.last(sim.scale(2, np.arange(3))) == 4


def test_a_program_that_is_first_used_in_a_jax_callback_keeps_its_subnormals(run_python):
    script = """
        import bindgen_fut, jax, numpy as np
        source = "entry halve (xs: []f32) = map (\\\\x -> f32.sqrt x * 0 + x * 0.5 + 1e-38 / 100) xs"
        tiny, results = np.full(2_000_000, 1e-39, np.float32), []
        def inside(x):
            global module
            module = bindgen_fut.load(source=source)
            results.append(module.halve(tiny))
            return x
        jax.jit(lambda x: jax.pure_callback(inside, x, x))(np.ones(4, np.float32)).block_until_ready()
        results += [module.halve(tiny) for _ in range(4)]
        print(np.all(np.array(results) == tiny * np.float32(0.5) + np.float32(1e-38) / np.float32(100)))
    """
    assert run_python(script) == "True\n"
