"""What only `load` does, as it has the compiler at hand."""

import kernels
import torch
import torch_twins
from torch_twins import LAYER, X, loss_of, of_variables, variables

dense = kernels.futhark.to_torch(kernels.dense)


def test_second_derivatives_are_right():
    assert torch.autograd.gradgradcheck(of_variables(dense), variables(), check_fwd_over_rev=True)
    ours, right = (torch.func.hessian(loss_of(f), 1)(LAYER, X) for f in [dense, torch_twins.dense])
    torch.testing.assert_close(ours, right)
