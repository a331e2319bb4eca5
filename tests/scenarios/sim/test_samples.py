"""The kept samples of stored values, on every back end."""

import os
from pathlib import Path
from typing import Any

import sim


def reopened(name: str, value: Any) -> Any:
    assert f"\n{name} {value.to_bytes().hex()}\n" in Path(os.environ["STORED_SAMPLES"]).read_text()
    return type(value).from_bytes(value.to_bytes())


def test_kept_samples_open_on_this_back_end() -> None:
    assert reopened("grid", sim.grid(2, 2)).tolist() == [[0, 1], [10, 11]]
    state = sim.step(reopened("state", sim.step(sim.start([1, 2]))))
    assert (state.rounds, state.samples.tolist()) == (2, [3, 2])
    assert reopened("hits", sim.search([1, 0, 1], 1))._0.tolist() == [0, 2]
    assert list(reopened("particles", sim.spawn(2))) == list(sim.spawn(2))
    assert list(reopened("forces", sim.forces(2))) == list(sim.forces(2))
