"""`%%futhark`, in a real kernel."""

import os
import sys
from unittest import mock

import pytest
from jupyter_client.manager import KernelManager


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("kernel")
    with mock.patch.dict(os.environ, IPYTHONDIR=str(home), JUPYTER_DATA_DIR=str(home), CFLAGS="-O0"):
        manager = KernelManager(transport="ipc", ip=str(home / "socket"))
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(cwd=home, env={**os.environ, "BINDGEN_FUT_CACHE": str(home / "cache")})
    client = manager.client()

    def run(cell):
        """The cell's status, and all that it shows."""
        shown = []

        def hear(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
            shown.append("\n".join(content.get("traceback", [])))

        reply = client.execute_interactive(cell, output_hook=hear, timeout=300)["content"]
        pages = [page["data"]["text/plain"] for page in reply.get("payload", [])]
        return reply["status"], "".join(shown + pages)

    try:
        client.start_channels()
        client.wait_for_ready(timeout=300)
        assert run("%load_ext bindgen_fut") == ("ok", "")
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_entries_and_types_become_variables(run):
    run("Context = 'mine'")
    for factor in [2, 3]:
        assert run(f"%%futhark\ntype point = {{x: i32}}\nentry scale (p: point) = {factor} * p.x") == ("ok", "")
        assert run("scale(Point(x=5)), Context") == ("ok", f"({factor * 5}, 'mine')")


def test_a_name_gets_the_module(run):
    assert run("%%futhark mine --backend c --entry-point twice\ndef twice (x: i32) = 2 * x") == ("ok", "")
    assert run("mine.twice(4), mine.futhark.backend, 'twice' in globals()") == ("ok", "(8, 'c', False)")


def test_a_compile_error_is_only_the_diagnostic(run):
    status, shown = run("%%futhark\nentry f (x: i32): bool = x")
    assert status == "error" and shown.startswith("cell.fut:2:26: error: ")
    assert "2 | entry f (x: i32): bool = x" in shown and "Traceback" not in shown and ".py" not in shown


def test_warnings_and_explanations_are_shown_each_time(run):
    for _ in range(2):
        status, shown = run("%%futhark --explain\nentry f (xs: []i32) = let y = 1 in i32.sum (map (+ 1) xs)")
        assert status == "ok" and "cell.fut:2:27: warning: `y`" in shown and "fused" in shown and ".py" not in shown


@pytest.mark.parametrize("line", ["--fast", "--backend metal", "--backend hip", "3d", "a b", "'a"])
def test_a_bad_option_is_a_usage_error(run, line):
    status, shown = run(f"%%futhark {line}\nentry one = 1i32")
    assert status == "error" and shown.startswith("UsageError: ")


def test_it_has_help(run):
    assert "--no-optimise" in run("%%futhark?")[1]
