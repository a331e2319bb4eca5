"""Operators of libraries from upstream's compiler, which `FUTHARK` names."""

import os

import bindgen_fut
import jax
import numpy as np
import pytest

SOURCE = """
entry sums [n] [m] (p: {rows: [n][m]f32, scale: f32}) : ([n]f32, f32) =
  (map (\\r -> p.scale * f32.sum r) p.rows, p.scale)
entry total (xs: *[]f32) = f32.sum (xs with [0] = 0)
"""
ROWS = np.float32([[1, 2], [3, 4], [5, 6]])


@pytest.fixture(params=["c", "multicore"])
def lib(request, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    return bindgen_fut.load(source=SOURCE, compiler=os.environ["FUTHARK"], backend=request.param)


def test_an_entry_works_given_its_shapes(lib):
    sums = lib.futhark.to_jax(lib.sums, shapes=lambda p: (p["rows"].shape[:1], ()))
    assert [it.tolist() for it in jax.jit(sums)({"rows": ROWS, "scale": 2})] == [[6, 14, 22], 2]
    assert jax.jit(jax.vmap(lib.futhark.to_jax(lib.total)))(ROWS).tolist() == [2, 4, 6]


def test_what_it_lacks_is_explained(lib):
    sums = lib.futhark.to_jax(lib.sums)
    assert sums({"rows": ROWS, "scale": 1})[0].tolist() == [3, 7, 11]
    with pytest.raises(TypeError, match="size of a result is not in the library's manifest.* give `shapes`"):
        jax.jit(sums)({"rows": ROWS, "scale": 1})
    with pytest.raises(NotImplementedError, match="only the bundled compiler derives one"):
        jax.grad(lib.futhark.to_jax(lib.total))(ROWS[0])
