#!/usr/bin/env python3
"""Times what an operator adds to a call inside `jax.jit`, beside JAX's own addition. It fails if that is too much.

It needs the packages bindgen_fut and jax.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from statistics import median
from typing import Any

import bindgen_fut

jax: Any = import_module("jax")

MOST_ADDED = 5e-6
TURNS = 41
CALLS = 200
CHAIN = 100

SOURCE = """
entry increment [n] (xs: [n]f32) : [n]f32 = map (+ 1) xs

entry mix [n] (p: {scale: f32, shift: [n]f32}) (xs: [n]f32) : ([n]f32, f32) =
  (map2 (\\x s -> p.scale * x + s) xs p.shift, f32.sum xs)
"""


def timing(function: Callable[..., Any], *arguments: Any) -> Callable[[], float]:
    compiled = jax.jit(function)
    jax.block_until_ready(compiled(*arguments))

    def turn() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            compiled(*arguments).block_until_ready()
        return (time.perf_counter() - start) / CALLS

    return turn


def chained(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def chain(xs: Any) -> Any:
        for _ in range(CHAIN):
            xs = function(xs)
        return xs

    return chain


def main() -> int:
    lib = bindgen_fut.load(source=SOURCE)
    increment, mix = lib.futhark.to_jax(lib.increment), lib.futhark.to_jax(lib.mix)
    xs = jax.numpy.ones(4, "float32")
    record = {"scale": xs[0], "shift": xs}
    rows: list[tuple[str, int, Callable[..., Any], Callable[..., Any], tuple[Any, ...]]] = [
        ("One array in and out", 1, increment, lambda xs: xs + 1, (xs,)),
        (
            "Three leaves in and two out",
            1,
            lambda *it: mix(*it)[0],
            lambda p, x: p["scale"] * x + p["shift"],
            (record, xs),
        ),
        (f"{CHAIN} operators in a row", CHAIN, chained(increment), chained(lambda xs: xs + 1), (xs,)),
    ]
    print("| Work | Ours | JAX's own | Ratio | Added by each operator |\n|---|---|---|---|---|")
    missed = False
    for work, count, ours, peer, arguments in rows:
        our_turn, peer_turn = timing(ours, *arguments), timing(peer, *arguments)
        pairs = [(our_turn(), peer_turn()) for _ in range(TURNS)]
        own, other = (median(side) for side in zip(*pairs, strict=True))
        added = median(a - b for a, b in pairs) / count
        missed |= added > MOST_ADDED
        print(f"| {work} | {own * 1e6:.3g} µs | {other * 1e6:.3g} µs | {own / other:.3g} | {added * 1e6:.2g} µs |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
