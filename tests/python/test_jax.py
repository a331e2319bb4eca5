"""Arrays to and from JAX, on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sim

jax.config.update("jax_platforms", "cpu")


class OnlyDLPack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


@pytest.mark.parametrize("spell", [lambda tensor: tensor, OnlyDLPack, memoryview])
def test_tensors_go_in_and_never_change(spell):
    xs = jnp.array([1, 2], jnp.float32)
    same, poked = sim.identity(spell(xs)), sim.poke(spell(xs), 0, 5)
    assert (poked.tolist(), xs.tolist()) == ([5, 2], [1, 2])
    xs.delete()
    assert same.tolist() == [1, 2]
    assert sim.row_sums(spell(jnp.array([[1, 2], [3, 4]]).T)).tolist() == [4, 6]


def test_scalars_and_columns_go_in():
    assert sim.add(jnp.int32(1), 2) == 3
    assert sim.total_mass({"mass": jnp.ones(3), "pos": {"x": jnp.zeros(3), "y": jnp.zeros(3)}}) == 3
    with pytest.raises(TypeError, match="`xs`: Futhark has no arrays of bfloat16"):
        sim.identity(jnp.ones(2, jnp.bfloat16))


@pytest.mark.parametrize("read", [jnp.from_dlpack, jnp.asarray])
def test_arrays_go_out_and_neither_side_changes_the_other(read):
    overwrite = jax.jit(lambda tensor: tensor.at[0].set(9), donate_argnums=0)
    # JAX shares only memory that happens to be aligned as it likes.
    arrays = [sim.scale(2, np.ones(100, np.float32)) for _ in range(16)]
    for xs in arrays:
        kept = read(xs)
        assert (overwrite(read(xs))[0], xs[0]) == (9, 2)
        sim.poke(xs, 0, 5)
        assert (kept.dtype, set(kept.tolist())) == (np.float32, {2})
    assert (read(sim.positive([1, -1])).tolist(), read(sim.halve([1])).dtype) == ([True, False], np.float16)


def test_an_array_can_be_given_away():
    assert jnp.from_dlpack(sim.scale(2, [1, 2]).into_dlpack()).tolist() == [2, 4]
