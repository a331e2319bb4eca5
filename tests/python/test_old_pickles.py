"""`sim-first-release.pickle` is from release 0.1.0's package of `sim`, in protocols 0 and 5 in turn."""

import pickle
from pathlib import Path

import sim


def test_records_that_were_pickled_with_their_fields_in_order_open():
    position = sim.Vec2(x=3, y=4)
    with Path(__file__).with_name("sim-first-release.pickle").open("rb") as file:
        for _ in range(2):
            particle, force, state, particles = pickle.load(file)
            assert (particle, force) == (sim.Particle(pos=position, mass=2), sim.Force.Spring(position, 5))
            assert (state.rounds, state.samples.tolist(), list(particles)) == (6, [7, 8], [particle])
