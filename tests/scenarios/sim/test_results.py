"""What can be done with a result."""

import copy
import ctypes
import dataclasses
import gc
import pickle
import sys

import numpy as np
import pytest
import sim


class OldReader:
    """Asks for a tensor as readers from before DLPack 1.0 do."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **_):
        return self.array.__dlpack__()


def address(array):
    return np.asarray(array).__array_interface__["data"][0]


def test_arrays_index_and_iterate():
    xs, grid = sim.scale(1, [1, 2, 3]), sim.grid(2, 3)
    assert (len(xs), xs[-1], type(xs[np.int8(0)]), xs[1:].tolist(), list(xs)) == (3, 3, float, [2, 3], [1, 2, 3])
    assert (grid.ndim, grid[-1, -2], grid[1].tolist(), [row[0] for row in grid]) == (2, 11, [10, 11, 12], [0, 10])
    assert (12 in grid, 13 in grid) == (True, False)
    assert list(sim.scale(1, np.arange(10_000))) == list(range(10_000))
    for index in [3, -4, 2**70, (0, 0)]:
        with pytest.raises(IndexError):
            xs[index]


def test_reprs():
    assert repr(sim.scale(1, [1, 2])) == "Array([1., 2.], dtype=float32)"
    assert repr(sim.grid(0, 3)) == "Array([], shape=(0, 3), dtype=float64)"
    assert repr(sim.start([1])) == "State(rounds=0, samples=Array([1.], dtype=float32))"
    assert repr(sim.search([1], 1)) == "Found.Hits(Array([0], dtype=int64))"
    assert repr(sim.forces(1)[2]) == "Force.Spring(Vec2(x=3.0, y=4.0), 0.5)"
    assert repr(sim.spawn(0)) == "ParticleArray([])"
    assert repr(sim.spawn(100)).splitlines()[::4] == ["ParticleArray([", "    ...,", "], shape=(100,))"]
    assert repr(sim.spawn(100)).splitlines()[-2] == "    Particle(mass=100.0, pos=Vec2(x=99.0, y=0.0)),"
    assert repr(sim.start(np.zeros(20))).splitlines() == [
        "State(",
        "    rounds=0,",
        "    samples=Array([0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0., 0.,",
        "           0., 0., 0.], dtype=float32),",
        ")",
    ]


def test_a_handle_weighs_what_it_keeps_alive():
    state = sim.start(np.zeros(1000))
    assert 4000 < sys.getsizeof(state) < 4500
    sim.step(state)
    assert sys.getsizeof(state) < 500


def test_a_view_can_never_be_written_to():
    xs = sim.scale(1, [1, 2])
    view = np.asarray(xs)
    for array in [view, view[:], xs[:], np.from_dlpack(xs), np.frombuffer(view.base, np.float32)]:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
    np.array(xs)[0] = 9
    assert (xs[0], np.asarray(xs, np.float64).dtype) == (1, np.float64)


def test_dlpack_shares_only_what_cannot_change():
    xs = sim.scale(1, [1, 2])
    np.from_dlpack(xs, copy=True)[0] = 9
    copied, shared = np.from_dlpack(OldReader(xs)), np.from_dlpack(xs)
    assert not np.shares_memory(copied, xs)
    with pytest.raises(BufferError, match="into_dlpack"):
        xs.__dlpack__(copy=False)
    sim.poke(xs, 0, 5)
    gc.collect()
    assert copied.tolist() == shared.tolist() == [1, 2]


def flags_of(capsule):
    locate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # They follow the version, the manager and the deleter.
    return ctypes.c_uint64.from_address(locate(capsule, b"dltensor_versioned") + 24).value


def test_a_tensor_that_was_to_be_copied_says_that_it_is():
    is_copied = 2
    for source in [sim.primes(), sim.grid(0, 2), sim.primes().into_dlpack()]:
        for device in [None, (1, 0)]:
            assert flags_of(source.__dlpack__(max_version=(1, 0), dl_device=device, copy=True)) == is_copied
    assert not flags_of(sim.primes().__dlpack__(max_version=(1, 0), dl_device=(1, 0))) & is_copied


def test_pytorch_reads_host_memory_without_a_copy_only_if_it_asks():
    xs = sim.scale(1, [1, 2])
    torch = {"__name__": "torch.utils.dlpack", "xs": xs}
    exec("class Reader:\n  def __dlpack__(self, **request): return xs.__dlpack__(**request)", torch)
    np.from_dlpack(torch["Reader"]())[0] = 9
    assert xs[0] == 1
    assert np.shares_memory(np.from_dlpack(torch["Reader"](), copy=False), xs)


def test_into_dlpack_consumes_and_changes_no_other_value():
    for xs, other in [(first := sim.scale(1, [2, 3]), np.asarray(first)), (sim.primes(), sim.primes())]:
        taken = np.from_dlpack(xs.into_dlpack())
        taken[0] = 9
        assert (taken[1], other[0]) == (3, 2)
        for use in [np.asarray, len, pickle.dumps, sim.Array.into_dlpack]:
            with pytest.raises(sim.ConsumedError):
                use(xs)
        assert repr(xs) == "<Array, consumed>"


def test_host_memory_goes_out_without_a_copy():
    xs = sim.poke(np.ones(1000, np.float32), 0, 2)
    first = address(xs)
    assert address(np.from_dlpack(xs, copy=False)) == address(np.asarray(xs, copy=False)) == first
    assert address(xs.into_dlpack()) == first


def test_an_array_can_be_made_once_for_many_calls():
    elements = np.array([1, 2], np.float32)
    xs = sim.Array(elements)
    elements[0] = 9
    assert (sim.dot(xs, xs), sim.Array([1, 2], np.int32).dtype, sim.Array[np.float32].__args__) == (
        5,
        np.int32,
        (np.float32,),
    )
    with pytest.raises(ValueError, match="0.5"):
        sim.Array([0.5], np.int32)
    with pytest.raises(sim.FutharkError, match=r"no entry of `sim` takes or returns the type \[\]u8"):
        sim.Array(b"1")
    with pytest.raises(TypeError, match="expected an array, not int"):
        sim.Array(1)


def test_plain_values_are_frozen_hashable_and_picklable():
    spring = sim.forces(1)[2]
    assert {spring, pickle.loads(pickle.dumps(spring))} == {sim.Force.Spring(sim.Vec2(x=3, y=4), 0.5)}
    assert isinstance(spring, sim.Force) and dataclasses.replace(spring._0, x=0) == sim.Vec2(x=0, y=4)
    with pytest.raises(AttributeError):
        spring._0.x = 1
    for total in [sim.Force, sim.Found]:
        with pytest.raises(TypeError, match="variant"):
            total()


def test_record_handles_look_like_plain_ones():
    match sim.State(rounds=6, samples=[1]):
        case sim.State(rounds=rounds, samples=samples) as state:
            assert (rounds, samples.tolist()) == (6, [1])
    for name in ["rounds", "other"]:
        with pytest.raises(AttributeError):
            setattr(state, name, 1)
    with pytest.raises(TypeError, match="samples"):
        sim.State(rounds=1)
    with pytest.raises(ValueError, match="argument `rounds`"):
        sim.State(rounds=0.5, samples=[])


def test_a_record_takes_its_fields_by_name_only():
    vector = sim.Vec2(y=1, x=2)
    for make in [lambda: sim.Particle(vector, 1), lambda: sim.Particle(1, pos=vector), lambda: sim.State([1], 0)]:
        with pytest.raises(TypeError, match=r"takes 1 positional argument|by name only: State\(rounds=..., samples"):
            make()
    for record, cls in [(vector, sim.Vec2), (sim.start([1]), sim.State)]:
        with pytest.raises(TypeError, match="0 positional sub-patterns"):
            match record:
                case cls(_, _):
                    pass


@pytest.mark.parametrize("make", [lambda: sim.grid(2, 2), lambda: sim.search([1], 1), lambda: sim.spawn(2)])
def test_every_handle_is_stored_and_copied(make):
    value = make()
    stored = value.to_bytes()
    opened = [type(value).from_bytes(it) for it in (stored, bytearray(stored), memoryview(stored))]
    for same in [*opened, pickle.loads(pickle.dumps(value)), copy.copy(value), copy.deepcopy(value)]:
        assert (type(same), repr(same)) == (type(value), repr(value))


def test_stored_bytes_open_only_as_their_own_class():
    with pytest.raises(sim.FutharkError, match="no array of scalars"):
        sim.Array.from_bytes(sim.start([1]).to_bytes())
    with pytest.raises(TypeError, match="is a Found.Hits, not a Found.Nothing"):
        sim.Found.Nothing.from_bytes(sim.search([1], 1).to_bytes())


def test_a_copy_outlives_the_consumption_of_its_original():
    state = sim.start([1])
    kept = copy.copy(state)
    assert (sim.step(state).samples[0], kept.samples[0]) == (2, 1)


def test_handles_compare_and_hash_by_value():
    makers = [lambda n: sim.start([n, 0.0]), lambda n: sim.start([0] * n), lambda n: sim.search([1, 2], n)]
    for make in [*makers, sim.spawn, sim.forces]:
        assert make(1) == make(1) != make(2) and make(3) != make(1)
        assert len({make(1), make(2), make(1)}) == 2
    assert sim.search([1], 2) == sim.Found.Nothing() and sim.start([0.0]) in {sim.start([-0.0])}
    for with_nan in [sim.start([np.nan]), sim.forces(np.nan)]:
        assert with_nan in {with_nan} and with_nan != copy.copy(with_nan)


def test_an_array_of_records_or_sums_compares_as_a_list_but_not_with_an_element():
    forces = sim.forces(1)
    assert forces == list(forces) and forces != list(forces)[:2] and forces not in [None, sim.spawn(3)]
    for array in [forces, sim.spawn(2)]:
        with pytest.raises(TypeError, match="compare each of its elements"):
            np.ones(len(array))[array == array[0]]
