"""`load` with vendors, symbols and fallbacks."""

import pickle
import shutil
from pathlib import Path

import bindgen_fut
import numpy as np
import pytest
from bindgen_fut import load

EXAMPLE = Path(__file__).parents[3] / "examples/tridiagonal"
PRODUCT = """
entry product [n][m][p] (a: [n][m]f64) (b: [m][p]f64) = map (\\x -> map (\\y -> f64.sum (map2 (*) x y)) (transpose b)) a
"""


@pytest.mark.parametrize("backend", ["jit", "c"])
def test_the_blas_agrees_with_numpy(backend):
    module = load(source=PRODUCT, vendors=["blas"], fallbacks={"gemm": "none"}, backend=backend)
    a, b = np.random.default_rng(1).random((2, 130, 130))
    np.testing.assert_allclose(module.product(a, b), a @ b)
    assert module.futhark.is_registered("gemm")
    assert not module.futhark.is_registered("tridiagonal")
    assert not load(source=PRODUCT).futhark.is_registered("gemm")


def test_edited_c_gives_a_new_module_and_a_pickle_carries_its_own(run_python):
    shutil.copytree(EXAMPLE, "rod")
    first = load("rod/rod.fut", symbols="rod/symbols.toml")
    Path("rod/thomas.c").write_text((EXAMPLE / "thomas.c").read_text().replace("a pivot is zero", "singular"))
    for module, message in [(load("rod/rod.fut", symbols="rod/symbols.toml"), "singular"), (first, "a pivot is zero")]:
        with pytest.raises(module.ProgramError, match=message):
            module.settle(0, [1])
        assert module.settle(1, [2]).tolist() == [1]
    shutil.rmtree("rod")
    script = """
        import pickle, sys
        try:
            pickle.load(sys.stdin.buffer)(0, [1])
        except Exception as error:
            print(error)
    """
    assert "a pivot is zero" in run_python(script, pickle.dumps(first.settle))


def test_a_bool_reaches_c_as_0_or_1():
    Path("first.c").write_text(
        "#include <stdbool.h>\n#include <stdint.h>\n#include <string.h>\n"
        "int first(int64_t n, const bool *flags, uint8_t *byte, const char **e) { memcpy(byte, flags, 1); return 0; }"
    )
    Path("s.toml").write_text(
        "f = { signature = '[n]bool -> u8', cpu = { function = 'first', sources = ['first.c'] } }"
    )
    module = load(source="#[dispatch(f)] entry f [n] (_flags: [n]bool) = 9u8", symbols="s.toml")
    assert module.f(np.array([7], np.uint8).view(bool)) == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"vendors": "blas"}, TypeError, "a list of names"),
        ({"vendors": ["mkl"]}, ValueError, "not a vendor"),
        ({"fallbacks": ["gemm"]}, TypeError, "expected a mapping"),
        ({"fallbacks": {"gemm": "fast"}}, ValueError, "`generic`, `builtin` or `none`"),
        ({"fallbacks": {"gemm": "none"}}, bindgen_fut.CompileError, "no implementation"),
        ({"symbols": "absent.toml"}, FileNotFoundError, "absent.toml"),
        ({"vendors": ["blas"], "compiler": "futhark"}, ValueError, "can't go with `compiler`"),
    ],
)
def test_a_wrong_option_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        load(source=PRODUCT, **options)
