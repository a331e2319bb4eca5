"""What only `load` does, as it has the compiler at hand."""

import gc
import mmap
import os
import time
from pathlib import Path

import bindgen_fut
import jax
import jax.numpy as jnp
import jax_twins
import kernels
import numpy as np
import pytest
from cases import BATCH, LAYER, X
from jax_twins import assert_same

dense = kernels.futhark.to_jax(kernels.dense)


def total(f):
    return lambda x: (f(LAYER, x) ** 2).sum()


USES = {
    "hessian": lambda f: jax.jit(jax.hessian(total(f)))(X),
    "reverse over reverse": lambda f: jax.jacrev(jax.grad(total(f)))(X),
    "reverse over forward": lambda f: jax.jacrev(jax.jacfwd(total(f)))(X),
    "third": lambda f: jax.grad(jax.grad(jax.grad(lambda t: total(f)(t * X))))(0.7),
    "grad of per-example grads": lambda f: jax.grad(lambda xs: (jax.vmap(jax.grad(total(f)))(xs) ** 2).sum())(BATCH),
}


@pytest.mark.parametrize("use", USES)
def test_higher_derivatives_agree_with_jaxs_own(use):
    assert_same(USES[use](dense), USES[use](jax_twins.dense))


def test_a_batch_is_one_call():
    text = jax.jit(jax.grad(lambda xs: jax.vmap(dense, (None, 0))(LAYER, xs).sum())).lower(BATCH).as_text()
    assert text.count("custom_call @futhark_") == 1 and "while" not in text


def test_an_entry_needs_no_mark_and_a_linear_one_transposes():
    differences = kernels.futhark.to_jax(kernels.differences)
    assert_same(jax.jacrev(differences)(X), jax.jacrev(jnp.diff)(X))
    assert_same(jax.linear_transpose(differences, X)(X[:3]), jax.linear_transpose(jnp.diff, X)(X[:3]))


def test_an_infinite_slope_of_what_is_not_differentiated_does_no_harm():
    lib = bindgen_fut.load(source="entry f (a: f64) (b: f64) = (a * 2 + f64.sqrt b, f64.sqrt a)")
    f = lib.futhark.to_jax(lib.f)
    assert jax.jvp(lambda a: f(a, 0.0)[0], (1.0,), (1.0,))[1] == jax.grad(lambda a: f(a, 1.0)[0])(0.0) == 2


def test_the_c_back_end_derives_too(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    lib = bindgen_fut.load(source="entry cubes (xs: []f64) = f64.sum (map (** 3) xs)", backend="c")
    assert_same(jax.jit(jax.grad(lib.futhark.to_jax(lib.cubes)))(X), 3 * X**2)


def test_an_executable_keeps_its_context_and_then_lets_it_go():
    def threads():
        gc.collect()
        return len(os.listdir("/proc/self/task"))

    def settles_at(count):
        deadline = time.monotonic() + 20
        while threads() > count and time.monotonic() < deadline:
            time.sleep(0.01)
        return threads() == count

    def compiled():
        lib = bindgen_fut.load(source="entry waves (xs: []f64) = map f64.sin xs")
        lowered = jax.jit(lib.futhark.to_jax(lib.Context(threads=8).waves)).lower(xs)
        # This is XLA's own object, to which JAX's Python code adds no reference of ours.
        return lowered.compile().runtime_executable()

    xs = jnp.arange(1e6)
    jax.jit(jnp.sin)(xs).block_until_ready()
    before, executable = threads(), compiled()
    jax.clear_caches()
    gc.collect()
    [[result]] = executable.execute_sharded([xs]).disassemble_into_single_device_arrays()
    assert_same(result, np.sin(xs))
    assert threads() > before
    del executable, result
    assert settles_at(before)


@pytest.mark.parametrize("release", ["clear_caches", "close"])
def test_a_derivative_gives_back_its_memory_with_the_context(release):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    # So large a block goes back to the system as soon as it is freed.
    context, xs = kernels.Context(), jnp.ones(5 << 20)
    square_first = kernels.futhark.to_jax(context.square_first)
    tangent = jax.jit(lambda xs: jax.jvp(square_first, (xs,), (xs,))[1])(xs).block_until_ready()
    before = resident()
    getattr(context, release)()
    assert before - resident() > tangent.nbytes / 2
