"""Entries of `kernels.fut` in PyTorch's own operators, and their arguments as tensors."""

import cases
import torch

LAYER = {name: torch.tensor(value) for name, value in cases.LAYER.items()}
BATCH = torch.tensor(cases.BATCH)
X = BATCH[0]


def dense(layer, x):
    return torch.tanh(layer["weights"] @ x + layer["bias"])


def loss_of(f):
    return lambda layer, x: (f(layer, x) ** 2).sum()


def variables():
    return [it.clone().requires_grad_() for it in (LAYER["weights"], LAYER["bias"], X)]


def of_variables(f):
    return lambda weights, bias, x: f({"weights": weights, "bias": bias}, x)
