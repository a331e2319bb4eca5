"""A generated package has only the derivatives that it was asked for."""

import subprocess
import sys

import jax
import jax_twins
import kernels
import numpy as np
import pytest
from cases import LAYER, X

to_jax = kernels.futhark.to_jax


def test_what_is_missing_is_explained():
    with pytest.raises(NotImplementedError, match="`differences` has no derivative.* `--differentiable differences`"):
        jax.jacfwd(to_jax(kernels.differences))(X)
    with pytest.raises(NotImplementedError, match="only the first derivatives of `picked`"):
        jax.hessian(to_jax(kernels.picked))(X, [0])
    with pytest.raises(NotImplementedError, match=r"`decay` has no derivative .* `#\[differentiable\(...\)\]` omits"):
        jax.jacfwd(to_jax(kernels.decay), 2)(3, 0.5, 8.0)


def test_the_derivatives_are_entries_too():
    bias, weights, x = kernels.dense_vjp(LAYER["bias"], LAYER["weights"], X, result_adjoint=np.ones(3))
    right = jax.grad(lambda *it: jax_twins.dense(*it).sum(), (0, 1))(LAYER, X)
    jax_twins.assert_same(({"bias": np.array(bias), "weights": np.array(weights)}, np.array(x)), right)
    assert kernels.picked_jvp([1, 2], [1], xs_tangent=[0, 1]) == 12


def test_a_seed_of_the_wrong_shape_is_refused():
    with pytest.raises(kernels.ProgramError, match="`result_adjoint` has an array of size 2 where its type needs 3"):
        kernels.dense_vjp(LAYER["bias"], LAYER["weights"], X, np.ones(2))
    with pytest.raises(kernels.ProgramError, match="`xs_tangent` has an array of size 1 where its type needs 2"):
        kernels.picked_jvp([1, 2], [1], [0])
    with pytest.raises(kernels.ProgramError, match="`x` has an array of size 3 where its type needs 4"):
        kernels.dense_vjp(LAYER["bias"], LAYER["weights"], X[:3], np.ones(3))


def test_neither_framework_is_imported_unasked():
    code = "import kernels, sys; kernels.picked([1], [0]); print({'jax', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
