"""Fits the material of a bouncing ball to noisy heights with Optax, and plots the fit."""

import argparse
from pathlib import Path

import bindgen_fut
import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib.figure import Figure

jax.config.update("jax_enable_x64", True)

ball = bindgen_fut.load(Path(__file__).with_name("ball.fut"))
heights = ball.futhark.to_jax(ball.heights)

FRAMES, FRAME_TIME, START = 180, 1 / 60, 2.0
TIMES = FRAME_TIME * np.arange(FRAMES)
TRUTH = ball.Material(drag=0.08, stiffness=900.0, damping=0.05)
GUESS = ball.Material(drag=0.3, stiffness=300.0, damping=0.2)
STEPS = 300


def film(material: ball.Material) -> jax.Array:
    return heights(FRAMES, FRAME_TIME, START, material)


def fit(measured: jax.Array) -> ball.Material:
    """Works on the logarithms of the parameters, which keeps them positive and on one scale."""
    optimiser = optax.adam(optax.cosine_decay_schedule(0.05, STEPS))

    def loss(logs: ball.Material, seconds: float) -> jax.Array:
        errors = film(jax.tree.map(jnp.exp, logs)) - measured
        return jnp.mean(errors**2, where=seconds >= TIMES)

    @jax.jit
    def step(logs: ball.Material, state: optax.OptState, seconds: float) -> tuple[ball.Material, optax.OptState]:
        updates, state = optimiser.update(jax.grad(loss)(logs, seconds), state)
        return optax.apply_updates(logs, updates), state

    logs = jax.tree.map(jnp.log, GUESS)
    state = optimiser.init(logs)
    # A later bounce can be matched with the wrong one, so the film is shown a little at a time.
    for seconds in np.linspace(1, 2 * TIMES[-1], STEPS):
        logs, state = step(logs, state, seconds)
    return jax.tree.map(jnp.exp, logs)


def plot(measured: jax.Array, fitted: ball.Material, path: Path) -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(TIMES, measured, ".", color="0.5", markersize=4, label="measured")
    axes.plot(TIMES, film(GUESS), "--", color="tab:orange", label="first guess")
    axes.plot(TIMES, film(fitted), color="tab:blue", label="fit")
    axes.set(xlabel="time (s)", ylabel="height (m)")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default="fit.png", help="where to write the picture")
    options = parser.parse_args()
    measured = film(TRUTH) + np.random.default_rng(0).normal(scale=0.03, size=FRAMES)
    fitted = fit(measured)
    for name in ["drag", "stiffness", "damping"]:
        print(f"{name}: {getattr(fitted, name):.4g} (truly {getattr(TRUTH, name):.4g})")
    plot(measured, fitted, options.plot)


if __name__ == "__main__":
    main()
