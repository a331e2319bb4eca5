"""Hot entries move from the JIT to C: when, with which compiler, and what that leaves behind."""

import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from bindgen_fut import Module, Tier, load

SOURCE = """
entry spin (n: i64) = loop x = 1u32 for i < n do x * x + u32.i64 i
entry next (x: i32) = x + 1
"""
LOAD = f"import bindgen_fut, os, sys, time; module = bindgen_fut.load(source={SOURCE!r})"
CC = shutil.which("cc")
# It makes a temporary file, and has a child that outlasts a polite request.
HANGING = 'touch "$TMPDIR/partial"; (trap "" TERM; exec sleep 600) & echo $$ $! >>pids; wait'

Script = Callable[..., str]


@pytest.fixture(autouse=True)
def allow_builds(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BINDGEN_FUT_JIT_ONLY", "0")
    monkeypatch.delenv("CC", raising=False)


def write_compiler(path: str, body: str) -> str:
    """A script that counts its runs, and then does this."""
    (file := Path(path).absolute()).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\necho >>runs\n{body}\n")
    file.chmod(0o700)
    return str(file)


@pytest.fixture
def use_compiler(monkeypatch: pytest.MonkeyPatch) -> Callable[[str], None]:
    return lambda body: monkeypatch.setenv("CC", write_compiler("my cc", body))


def runs() -> int:
    return len(Path("runs").read_text()) if Path("runs").exists() else 0


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def tier(module: Module, entry: str = "spin") -> Tier:
    found: Tier = module.futhark.tiers()[entry]
    return found


def cached() -> list[Path]:
    return sorted(Path(os.environ["BINDGEN_FUT_CACHE"]).glob("loaded/*/*"))


def compiler_processes() -> list[str]:
    """Those of the hanging compiler that are running. One that has ended has no command line."""

    def is_running(pid: str) -> bool:
        try:
            return bool(Path("/proc", pid, "cmdline").read_bytes())
        except OSError:
            return False

    return list(filter(is_running, Path("pids").read_text().split())) if Path("pids").exists() else []


def test_many_cheap_calls_move_an_entry_and_the_next_process_finds_it(use_compiler: Script, run_python: Script) -> None:
    use_compiler('exec cc "$@"')
    module = load(source=SOURCE)
    expected = module.spin(1000)
    assert tier(module) == ("jit", "it has not run for long enough")
    assert (runs(), cached()) == (0, [])
    until(lambda: {module.spin(1000) for _ in range(5000)} == {expected} and tier(module).name == "c")
    assert module.spin(1000) == expected and "my cc` has compiled it" in tier(module).reason
    assert tier(module, "next") == ("jit", "it does too little for C to be quicker")
    assert module.futhark.wait_for_c() and runs() == 1
    assert [path.parent.name for path in cached()] == ["entries", "hot"]

    script = f"""
        {LOAD}
        module.spin(1)
        for _ in range(10_000):
            if module.futhark.tiers()["spin"].name == "c":
                break
            time.sleep(0.01)
        print(module.spin(1000), module.futhark.tiers()["spin"].reason)
    """
    assert run_python(script).startswith(f"{expected} the cache had it") and runs() == 1


def test_a_build_starts_during_a_long_first_call(use_compiler: Script) -> None:
    use_compiler(HANGING)
    with subprocess.Popen([sys.executable, "-c", f"{LOAD}; module.spin(1 << 60)"]) as process:
        try:
            until(compiler_processes)
        finally:
            process.kill()
    until(lambda: not compiler_processes() and not cached())


@pytest.mark.parametrize("how", ["backend", "variable"])
def test_it_can_be_kept_on_the_jit(how: str, use_compiler: Script, monkeypatch: pytest.MonkeyPatch) -> None:
    use_compiler('exec cc "$@"')
    monkeypatch.setenv("BINDGEN_FUT_JIT_ONLY", "1" if how == "variable" else "")
    module = load(source=SOURCE, backend="jit" if how == "backend" else None)
    start = time.monotonic()
    until(lambda: module.spin(10**7) is not None and time.monotonic() - start > 0.4)
    assert not module.futhark.wait_for_c()
    assert ("BINDGEN_FUT_JIT_ONLY is set" if how == "variable" else "by name") in tier(module).reason
    assert runs() == 0 and not Path(os.environ["BINDGEN_FUT_CACHE"]).exists()


def test_a_pickle_keeps_the_choice(run_python: Script) -> None:
    modules = [load(source=SOURCE, backend="jit"), load(source=SOURCE)]
    script = "import pickle, sys; print([it.futhark.wait_for_c() for it in pickle.load(sys.stdin.buffer)])"
    assert run_python(script, pickle.dumps(modules)) == "[False, True]\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("echo out; echo no licence >&2; exit 3", "failed (exit status: 3)\nout\nno licence"),
        ("exit 0", "can't read"),
        ('exec cc "$@" -ffast-math', "would change results"),
        ('exec cc "$@" -fsingle-precision-constant', "would change results"),
        ('exec cc "$@" -fsanitize=address', "adds a sanitizer"),
        ('exec cc "$@" -fpack-struct', "lays out structs differently"),
    ],
)
def test_the_jit_carries_on_in_silence(body: str, reason: str, use_compiler: Script, run_python: Script) -> None:
    use_compiler(body)
    script = f"""
        {LOAD}
        before = module.spin(9)
        assert not module.futhark.wait_for_c() and module.spin(9) == before
        print(*module.futhark.tiers()["spin"])
    """
    printed = run_python(script)
    assert printed.startswith("jit ") and reason in printed
    assert "scratch" not in [path.parent.name for path in cached()]


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("PATH", "", "there is no C compiler"),
        ("CC", "absent", "can't find the program `absent`"),
        ("BINDGEN_FUT_CACHE", "/dev/null/cache", "can't keep a cache"),
    ],
)
def test_what_is_missing_is_named(
    name: str, value: str, reason: str, monkeypatch: pytest.MonkeyPatch, capfd: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv(name, value)
    module = load(source=SOURCE, explain=True)
    assert f"Every entry stays on the JIT: {reason}" in capfd.readouterr().err
    assert not module.futhark.wait_for_c() and module.spin(2) == 2 and reason in tier(module).reason
    assert capfd.readouterr() == ("", "")


def test_flags_of_the_users_are_left_out(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> None:
    monkeypatch.setenv("CC", "cc -Ofast -fsanitize=address")
    monkeypatch.setenv("CFLAGS", "-ffast-math -fsanitize=address")
    module = load(source=SOURCE, explain=True)
    assert f"a hot one moves to C, compiled by `{CC}`" in capsys.readouterr().err
    assert module.futhark.wait_for_c() and tier(module).name == "c"


def test_a_script_that_fuses_products_changes_nothing(use_compiler: Script) -> None:
    use_compiler('exec cc "$@" -ffp-contract=fast')
    module = load(source="entry errors (xs: []f64) = map (\\x -> x * x - 1) xs")
    xs = np.full(99, 1 + 2**-27)
    # Where the processor can fuse them, the code is refused.
    assert module.futhark.wait_for_c() or "would change results" in tier(module, "errors").reason
    assert module.errors(xs).tolist() == (xs * xs - 1).tolist()


def test_ziglang_stands_in_for_a_broken_compiler(monkeypatch: pytest.MonkeyPatch) -> None:
    write_compiler("bin/cc", "exit 1")
    drop_zigs_words = 'for it; do shift; case $it in cc|-mcpu=*) ;; *) set -- "$@" "$it"; esac; done'
    write_compiler("site/ziglang/zig", f'{drop_zigs_words}; exec cc "$@"')
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    monkeypatch.syspath_prepend(Path("site").absolute())
    module = load(source=SOURCE)
    assert module.futhark.wait_for_c() and "ziglang/zig` has compiled" in tier(module).reason and runs() == 2


@pytest.mark.parametrize("end", ["sys.exit()", "os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_exit_leaves_nothing_even_if_a_forked_child_lives_on(end: str, use_compiler: Script) -> None:
    use_compiler(HANGING)
    script = f"""{LOAD}
assert not module.futhark.wait_for_c(timeout=0)
sys.stdin.readline()
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
{end}"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        until(lambda: len(compiler_processes()) == 2)
        assert process.stdin and [path.parent.name for path in cached()] == ["scratch"]
        process.stdin.write(b"\n")
        assert process.wait(60) in (0, -signal.SIGKILL)
        until(lambda: not compiler_processes() and not cached())


def test_dropping_a_module_cancels_its_build(use_compiler: Script) -> None:
    use_compiler(HANGING)
    module = load(source=SOURCE)
    assert not module.futhark.wait_for_c("spin", timeout=0.01)
    until(compiler_processes)
    assert tier(module) == ("jit", "its C is being compiled") and module.spin(2) == 2
    assert os.getpriority(os.PRIO_PROCESS, int(compiler_processes()[0])) == min(os.nice(0) + 1, 19)
    del module
    gc.collect()
    until(lambda: not compiler_processes() and not cached())


def test_both_sides_of_a_fork_in_the_middle_of_a_build_get_c(use_compiler: Script, run_python: Script) -> None:
    use_compiler('until [ -e forked ]; do sleep 0.01; done; exec cc "$@"')
    script = f"""
        {LOAD}
        expected = module.spin(99)
        while not os.path.exists("runs"):
            module.futhark.wait_for_c(timeout=0.01)
        child = os.fork()
        open("forked", "w").close()
        is_right = module.spin(99) == expected and module.futhark.wait_for_c() and module.spin(99) == expected
        if child == 0:
            os._exit(0 if is_right else 1)
        print(is_right, os.waitpid(child, 0)[1])
    """
    assert run_python(script) == "True 0\n"


def test_registered_functions_and_the_blas_carry_on() -> None:
    example = Path(__file__).parents[3] / "examples/tridiagonal"
    product = "entry product [n] (a: [n][n]f64) = map (\\x -> map (\\y -> f64.sum (map2 (*) x y)) (transpose a)) a"
    source, a = (example / "rod.fut").read_text() + product, np.random.default_rng(1).random((130, 130))
    module = load(source=source, symbols=example / "symbols.toml", vendors=["blas"], fallbacks={"gemm": "none"})

    def results() -> list[object]:
        with pytest.raises(module.ProgramError, match="a pivot is zero") as failure:
            module.settle(0, [1])
        return [str(failure.value), module.settle(0.3, [2, 5, 7]).tolist(), module.product(a).tolist()]

    before = results()
    assert module.futhark.wait_for_c(), module.futhark.tiers()
    assert results() == before and {tier(module, it).name for it in ["settle", "product"]} == {"c"}


def test_an_operators_derivative_moves_too(run_python: Script) -> None:
    script = """
        import bindgen_fut, jax, numpy as np
        module = bindgen_fut.load(source="entry loss (xs: []f32) = f32.sum (map f32.tanh xs)")
        gradient, xs = jax.grad(module.futhark.to_jax(module.loss)), np.arange(99, dtype=np.float32) / 50
        before = np.array(gradient(xs))
        assert module.futhark.wait_for_c() and (gradient(xs) == before).all()
        print({entry: tier.name for entry, tier in module.futhark.tiers().items()})
    """
    assert run_python(script) == "{'loss': 'c', 'loss/vjp:1:1': 'c'}\n"


def test_a_module_of_another_back_end_has_nothing_to_wait_for() -> None:
    module = load(source=SOURCE, backend="c")
    assert module.futhark.wait_for_c("next", timeout=0) and tier(module).name == "c"
    with pytest.raises(ValueError, match="there is no entry 'spun'; the module has next, spin"):
        module.futhark.wait_for_c("spun")
    with pytest.raises(TypeError, match="expected the name of an entry"):
        module.futhark.wait_for_c(module.spin)
    with pytest.raises(ValueError, match="`timeout` is a number of seconds"):
        module.futhark.wait_for_c(timeout=float("nan"))


def test_a_damaged_object_is_made_again(use_compiler):
    use_compiler(f'exec {CC} "$@"')
    for _ in range(2):
        subprocess.run([sys.executable, "-c", f"{LOAD}; assert module.futhark.wait_for_c()"], check=True)
        [shared] = Path(os.environ["BINDGEN_FUT_CACHE"]).glob("loaded/entries/*/program.so")
        os.truncate(shared, 1000)
    assert runs() == 2


def test_a_build_starts_again_if_the_cache_is_deleted(use_compiler):
    use_compiler(f'[ "$(wc -l <runs)" = 1 ] && rm -r "$BINDGEN_FUT_CACHE"; exec {CC} "$@"')
    assert load(source=SOURCE).futhark.wait_for_c()
    assert runs() == 2


def test_a_limit_on_the_size_of_files_only_stops_the_build():
    limit = "import resource as r, signal as s; r.setrlimit(r.RLIMIT_FSIZE, (99, 99)); s.signal(s.SIGXFSZ, s.SIG_DFL)"
    subprocess.run([sys.executable, "-c", f"{LOAD}; {limit}; assert not module.futhark.wait_for_c()"], check=True)


def test_an_option_in_cc_is_dropped_with_its_value(monkeypatch):
    monkeypatch.setenv("CC", f"{CC} -D NAME -U OTHER")
    assert load(source=SOURCE).futhark.wait_for_c()
