"""Three packages in one process: one library on two back ends, and another library."""

import importlib.metadata
import pickle

import pytest
import sim
import threaded_sim
import values


def test_each_runs_its_own_code():
    assert (sim.futhark.backend, threaded_sim.futhark.backend) == ("c", "multicore")
    assert (sim.add(1, 2), threaded_sim.add(3, 4), values.count_true([True])) == (3, 7, 1)
    assert not issubclass(sim.ProgramError, threaded_sim.FutharkError)
    assert importlib.metadata.requires("threaded-sim") == ["numpy>=2.1"]


def test_anothers_array_of_scalars_is_read_and_never_consumed():
    xs = sim.scale(2, [1, 2])
    assert (threaded_sim.poke(xs, 0, 5).tolist(), xs.tolist()) == ([5, 4], [2, 4])
    assert values.count_true(sim.positive(xs)) == 2
    assert type(pickle.loads(pickle.dumps(threaded_sim.Array(xs)))) is threaded_sim.Array


def test_anothers_other_values_are_refused():
    with pytest.raises(TypeError, match="expected threaded_sim.State or a dict, not sim.State"):
        threaded_sim.step(sim.start([1]))
    with pytest.raises(TypeError, match="not sim.Particle"):
        threaded_sim.total_mass(sim.spawn(1))
    with pytest.raises(TypeError, match="expected threaded_sim.Context as the context, not sim.Context"):
        threaded_sim.Context.add(sim.Context(), 1, 2)
    with pytest.raises(threaded_sim.ContextError, match="another library"):
        threaded_sim.Context().adopt(sim.start([1]))


def test_stored_values_cross_over():
    assert threaded_sim.step(threaded_sim.State.from_bytes(sim.start([1]).to_bytes())).samples[0] == 2
    assert values.PointArray.from_bytes(sim.spawn(2).pos.to_bytes())[1] == values.Point(x=1, y=0)
