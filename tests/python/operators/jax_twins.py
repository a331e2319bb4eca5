"""Entries of `kernels.fut` in JAX's own operators, and a comparison with them."""

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)


def dense(layer, x):
    return jnp.tanh(layer["weights"] @ x + layer["bias"])


def summary(xs, scale):
    return scale * (xs**2).sum(), scale * jnp.sin(xs), jnp.int64(len(xs)), jnp.asarray(scale > 0)


def assert_same(got, right, tolerance=1e-11):
    assert jax.tree.structure(got) == jax.tree.structure(right)
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(right), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance, strict=True)
