#!/usr/bin/env python3
"""Times each gradient of this folder beside the same in JAX, on one processor, and compares their results.

It needs the packages bindgen_fut and jax.
"""

import os
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import bindgen_fut
import numpy as np

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
jax: Any = import_module("jax")
jax.config.update("jax_enable_x64", True)
jnp = jax.numpy

TURNS = 15


def attention(q: Any, k: Any, v: Any) -> Any:
    return ((jax.nn.softmax(q @ k.mT) @ v) ** 2).sum()


def network(w1: Any, b1: Any, w2: Any, b2: Any, xs: Any, ys: Any) -> Any:
    zs = jnp.tanh(xs @ w1.T + b1) @ w2.T + b2
    return (jax.nn.logsumexp(zs, 1) - zs[jnp.arange(len(ys)), ys]).sum()


def fold(step: Callable[[Any, Any], Any], state: Any, items: Any) -> Any:
    return jax.lax.scan(lambda state, item: (step(state, item), None), state, items)[0]


def sequences(w: Any, u: Any, xs: Any) -> Any:
    return fold(lambda s, x: jnp.tanh(s @ w.T + x @ u.T), jnp.zeros((len(xs), len(w))), xs.swapaxes(0, 1)).sum()


def heat(u: Any, c: Any) -> Any:
    return (
        jax.lax.fori_loop(0, 200, lambda _, u: u + c * c * (jnp.roll(u, -1) - 2 * u + jnp.roll(u, 1)), u) ** 2
    ).sum()


def pendulums(ks: Any, xs: Any) -> Any:
    def step(_: Any, state: Any) -> Any:
        speeds = state[1] - 0.01 * ks * jnp.sin(state[0])
        return state[0] + 0.01 * speeds, speeds

    return jax.lax.fori_loop(0, 500, step, (xs, 0 * xs))[0].sum()


def cases() -> dict[str, tuple[Callable[..., Any], int, list[Any]]]:
    """Each function, how many of its first arguments have a gradient, and its arguments."""
    random = np.random.default_rng(0)

    def normal(*shapes: tuple[int, ...], spread: float = 0.2) -> list[Any]:
        return [random.normal(0, spread, shape) for shape in shapes]

    layers = normal((128, 64), (128,), (10, 128), (10,), (1024, 64))
    return {
        "attention": (attention, 3, normal(*[(256, 64)] * 3)),
        "convolution": (
            lambda image, w: jnp.tanh(jax.scipy.signal.correlate(image, w, "valid")).sum(),
            2,
            normal((300, 300), (5, 5)),
        ),
        "factors": (lambda u, v, r: ((u @ v.T - r) ** 2).sum(), 2, normal((500, 32), (400, 32), (500, 400))),
        "heads": (attention, 3, normal(*[(8, 128, 32)] * 3)),
        "heat": (heat, 2, normal((5000,), (5000,), spread=0.1)),
        "kmeans": (lambda cs, xs: ((xs[:, None] - cs) ** 2).sum(-1).min(1).sum(), 1, normal((20, 16), (10000, 16))),
        "layers": (
            lambda ws, xs: fold(lambda x, w: jnp.tanh(x @ w.T), xs, ws).sum(),
            1,
            normal((4, 96, 96), (512, 96)),
        ),
        "logistic": (
            lambda w, xs, ys: jnp.log(1 + jnp.exp(-ys * (xs @ w))).sum(),
            1,
            normal((100,), (10000, 100), (10000,)),
        ),
        "network": (network, 4, [*layers, random.integers(0, 10, 1024)]),
        "pendulums": (pendulums, 1, normal((1000,), (1000,))),
        "potential": (
            lambda ps, ms: (ms[:, None] * ms / jnp.sqrt(0.1 + ((ps[:, None] - ps) ** 2).sum(-1))).sum(),
            1,
            normal((1000, 3), (1000,)),
        ),
        "recurrence": (
            lambda a, b: (jax.lax.scan(lambda y, p: (y * p[0] + p[1],) * 2, 0.0, (a, b))[1] ** 2).sum(),
            2,
            normal((200000,), (200000,)),
        ),
        "recurrent": (
            lambda w, xs: fold(lambda s, x: jnp.tanh(w @ s + x), jnp.zeros(len(w)), xs).sum(),
            1,
            normal((64, 64), (500, 64), spread=0.12),
        ),
        "sequences": (sequences, 2, normal((64, 64), (64, 32), (100, 50, 32), spread=0.12)),
    }


def timed(function: Callable[..., Any], arguments: list[Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    results = function(*arguments)
    arrays = [np.asarray(it) for it in (results if isinstance(results, tuple) else [results])]
    return 1000 * (time.perf_counter() - start), arrays


def main() -> None:
    ratios = []
    print("| Gradient | JAX, ms | Ours, ms | Speed-up |\n|---|--:|--:|--:|")
    for name, (function, count, arguments) in cases().items():
        ours = bindgen_fut.load(Path(__file__).with_name(f"{name}.fut"), backend="c").main
        sides = [(jax.jit(jax.grad(function, tuple(range(count)))), jax.device_put(arguments)), (ours, arguments)]
        for expected, found in zip(*(timed(*side)[1] for side in sides), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8, err_msg=name)
        peer, own = map(min, zip(*([timed(*side)[0] for side in sides] for _ in range(TURNS)), strict=True))
        ratios.append(peer / own)
        print(f"| {name} | {peer:.2f} | {own:.2f} | **{peer / own:.2f}** |", flush=True)
    print(f"| geometric mean | | | **{geometric_mean(ratios):.2f}** |")


if __name__ == "__main__":
    main()
