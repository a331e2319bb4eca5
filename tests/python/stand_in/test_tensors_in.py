"""Another library's tensors as arguments, on a driver that runs work only when something waits for it."""

import numpy as np
import pyarrow as pa
import pytest
import sim
from other_library import CUDA, LEGACY, OldTensor, Relabelled, Tensor, counting, exports

# Far more bytes than a call moves for its own purposes.
XS = np.arange(20_000, dtype=np.float32)
OWN_BYTES = XS.nbytes // 4


def crosses_the_host(counts):
    return counts["uploaded"] + counts["downloaded"] > OWN_BYTES


@pytest.fixture(autouse=True)
def every_capsule_is_let_go():
    sim.futhark.default_context()
    yield
    assert not exports


@pytest.mark.parametrize(
    "make", [Tensor, OldTensor, lambda xs: Tensor(xs, offset=4), lambda xs: Tensor(xs, stream=LEGACY)]
)
def test_a_tensor_is_read_where_it_is_once_it_is_written(make):
    tensor = make(XS)
    with counting() as counts:
        doubled = sim.scale(2, tensor)
    assert not crosses_the_host(counts) and (counts["copied"], counts["device_waits"], tensor.releases) == (0, 0, 1)
    assert np.array_equal(doubled, 2 * XS)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_numpys_own_structs_are_understood(max_version):
    with counting() as counts:
        assert sim.extent(Relabelled(XS[1:], CUDA, max_version)) == (1, XS[-1])
    assert not crosses_the_host(counts)


def test_a_producer_that_orders_nothing_would_be_noticed():
    class Careless(Tensor):
        def __dlpack__(self, *, stream, max_version):
            return super().__dlpack__(stream=self.stream, max_version=max_version)

    assert not np.array_equal(sim.scale(1, Careless(XS)), XS)


class Recycled(Tensor):
    """As under a caching allocator, its memory goes to other work on its stream as soon as it is released."""

    def on_release(self):
        self.write(np.full_like(self.span, 7))
        self.read()


def test_no_result_follows_the_memory_once_it_is_released():
    assert np.array_equal(sim.scale(2, Recycled(XS)), 2 * XS)
    assert np.array_equal(sim.identity(Recycled(XS)), XS)
    assert np.array_equal(sim.start(Recycled(XS)).samples, XS)
    assert sim.extent(Recycled(XS)) == (0, XS[-1])


@pytest.mark.parametrize(
    "keep",
    [sim.identity, sim.Array, lambda xs: sim.Array(xs, np.float32), lambda xs: sim.State(rounds=1, samples=xs).samples],
)
def test_a_tensor_that_is_kept_is_copied_once_on_the_device(keep):
    tensor = Tensor(XS)
    with counting() as counts:
        kept = keep(tensor)
    assert not crosses_the_host(counts) and counts["copied"] == XS.nbytes
    tensor.write(-XS)
    assert np.array_equal(tensor.read(), -XS) and np.array_equal(kept, XS)


@pytest.mark.parametrize(
    "update", [lambda xs: sim.poke(xs, 0, 1), lambda xs: sim.step({"rounds": 0, "samples": xs}).samples]
)
def test_a_consuming_parameter_works_on_one_copy(update):
    tensor = Tensor(XS)
    with counting() as counts:
        updated = update(tensor)
    assert not crosses_the_host(counts) and counts["copied"] == XS.nbytes
    assert (updated[0], updated[2]) == (1, 2) and np.array_equal(tensor.read(), XS)


def test_columns_are_borrowed():
    ones = Tensor(np.ones_like(XS))
    with counting() as counts:
        assert sim.total_mass({"mass": ones, "pos": {"x": ones, "y": ones}}) == len(XS)
    assert not crosses_the_host(counts) and counts["copied"] == 0


ROWS = np.array([[0.0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize("rows", [ROWS, ROWS[1:], ROWS[:, None][:, 0], ROWS[::5], ROWS[:0], ROWS[:, :0]])
def test_row_major_tensors_need_no_help_from_their_library(rows):
    assert sim.row_sums(OldTensor(rows)).tolist() == sim.row_sums(Tensor(rows)).tolist() == rows.sum(1).tolist()


@pytest.mark.parametrize(
    ("rows", "options"),
    [(ROWS.T, {}), (ROWS[:, ::2], {}), (ROWS[::-1], {}), (ROWS.astype(np.int16), {}), (ROWS, {"offset": 4})],
)
def test_other_tensors_go_through_the_host_or_are_refused(rows, options):
    assert sim.row_sums(Tensor(rows, **options)).tolist() == rows.sum(1).tolist()
    with pytest.raises(BufferError, match="`rows`: the tensor is on a device"):
        sim.row_sums(OldTensor(rows, **options))


def test_an_arrow_array_is_not_asked_for_a_device():
    class Older:
        """As in the releases of pyarrow that raise for a type that DLPack lacks."""

        __arrow_c_array__ = pa.array([[1, 2], [3, 4]]).__arrow_c_array__

        def __dlpack_device__(self):
            raise pa.ArrowTypeError("DataType is not compatible with DLPack spec")

    assert sim.row_sums(Older()).tolist() == [3, 7]


def test_a_later_major_version_is_not_read():
    tensor = Tensor(XS, major=2)
    with counting() as counts:
        assert sim.extent(tensor) == (0, XS[-1])
    assert crosses_the_host(counts)


def test_a_wrong_rank_or_value_names_the_parameter():
    with pytest.raises(ValueError, match="`rows`: expected an array of rank 2"):
        sim.row_sums(Tensor(np.ones(3)))
    with pytest.raises(ValueError, match="`xs`: 0.5"):
        sim.total(Tensor(np.array([0.5], np.float32)))
    with pytest.raises(TypeError, match="`xs`: Futhark has no arrays of complex64"):
        sim.total(Tensor(np.ones(1, np.complex64)))


def test_a_tensor_on_another_device_is_refused_by_name():
    tensor, second = Tensor(XS, device=1), sim.Context(device="#1")
    with pytest.raises(ValueError, match='`ys`: it is on CUDA device 1, but the context is on device 0.*"#1"'):
        sim.dot(XS, tensor)
    with pytest.raises(ValueError, match="`elements`: it is on CUDA device 1"):
        sim.Array(tensor)
    # The context is that of a handle, even one that comes later.
    assert sim.dot(tensor, second.scale(0, XS)) == 0


def test_a_failed_call_lets_go_of_its_tensors():
    xs, indices = Tensor(XS), Tensor(np.array([0, -77]))
    with pytest.raises(sim.ProgramError, match="-77"):
        sim.gather(xs, indices)
    assert (xs.releases, indices.releases, sim.gather(xs, [5]).tolist()) == (1, 1, [5])
