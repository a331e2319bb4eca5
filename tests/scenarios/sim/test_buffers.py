"""Memory shared through the buffer protocol and DLPack."""

import array
import ctypes
import gc
import hashlib
import io
import itertools
import mmap

import numpy as np
import pytest
import sim

ON_GPU = sim.futhark.backend in {"opencl", "cuda", "hip"}
on_host = pytest.mark.skipif(ON_GPU, reason="an array on a device has no buffer")

CUDA = 2


@on_host
def test_an_array_is_a_read_only_buffer():
    grid = sim.grid(2, 3)
    view = memoryview(grid)
    assert (view.format, view.shape, view.strides, view.readonly) == ("d", (2, 3), (24, 8), True)
    assert view.tolist() == grid.tolist() == [[0, 1, 2], [10, 11, 12]]
    assert np.shares_memory(view, np.frombuffer(grid))
    expected, file = np.array(grid.tolist()).tobytes(), io.BytesIO()
    file.write(grid)
    assert bytes(grid) == file.getvalue() == expected
    assert hashlib.sha256(grid).digest() == hashlib.sha256(expected).digest()
    assert (memoryview(sim.grid(0, 3)).shape, bytes(sim.grid(3, 0))) == ((0, 3), b"")


@on_host
def test_a_buffer_can_never_be_written_to():
    xs = sim.scale(1, [1, 2])
    for given in [xs, memoryview(xs), memoryview(xs).obj]:
        with pytest.raises(TypeError):
            io.BytesIO(bytes(8)).readinto(given)
        with pytest.raises(TypeError, match="not writable"):
            ctypes.c_float.from_buffer(given)
        for view in [np.asarray(given), np.frombuffer(given), np.ndarray(2, np.float32, given)]:
            with pytest.raises(ValueError, match="WRITEABLE"):
                view.setflags(write=True)
    assert xs.tolist() == [1, 2]


def test_only_a_live_array_of_scalars_on_the_host_is_a_buffer():
    xs = sim.scale(1, [1, 2])
    if ON_GPU:
        with pytest.raises(BufferError, match="on a device; `np.asarray` copies"):
            memoryview(xs)
    sim.poke(xs, 0, 0)
    with pytest.raises(sim.ConsumedError):
        memoryview(xs)
    for other in [sim.spawn(1), sim.start([1])]:
        with pytest.raises(TypeError, match="bytes-like"):
            memoryview(other)


# Each makes a reader from a handle and a `memoryview` of it. NumPy releases some of these buffers at once.
READERS = {
    "memoryview": lambda xs, view: memoryview(xs),
    "slice": lambda xs, view: view[:],
    "asarray": lambda xs, view: np.asarray(xs),
    "asarray of a view": lambda xs, view: np.asarray(view),
    "frombuffer": lambda xs, view: np.frombuffer(xs, np.float32),
    "frombuffer of a view": lambda xs, view: np.frombuffer(view, np.float32),
    "ndarray": lambda xs, view: np.ndarray(len(xs), np.float32, xs),
    "ndarray of a view": lambda xs, view: np.ndarray(len(xs), np.float32, view),
    "dlpack": lambda xs, view: np.from_dlpack(xs),
}


@on_host
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize("consume", [lambda xs: sim.poke(xs, 0, 9), lambda xs: xs.into_dlpack().fill(9)])
def test_no_order_of_letting_go_changes_what_a_reader_sees(read, consume):
    ones = np.ones(64, np.float32)
    for order in itertools.permutations(["release", "consume", "drop", "close"]):
        context = sim.Context(threads=1)
        xs = context.scale(2, ones)
        view = memoryview(xs)
        reader = read(xs, view)
        for step in order:
            if step == "release":
                view.release()
            elif step == "consume" and xs is not None and not context.closed:
                consume(xs)
            elif step == "drop":
                xs = None
            elif step == "close":
                context.close()
            gc.collect(0)
            # This would take the place of memory that had been freed.
            other = (sim if context.closed else context).scale(7, ones)
            assert (set(reader.tolist()), other[0]) == ({2}, 7), order


@on_host
def test_a_released_view_no_longer_costs_a_copy():
    xs = sim.poke(np.ones(1000, np.float32), 0, 2)
    with memoryview(xs) as view:
        first = np.asarray(view).ctypes.data
    assert np.asarray(sim.poke(xs, 1, 3)).ctypes.data == first


def test_any_buffer_goes_in_and_is_let_go():
    with mmap.mmap(-1, 3) as mapped:
        mapped.write(b"\1\2\3")
        assert sim.total(mapped) == 6
    growing = array.array("f", [1, 2])
    same = sim.identity(growing)
    growing.extend([3] * 1000)
    assert same.tolist() == [1, 2]
    assert sim.row_sums(((ctypes.c_double * 2) * 2)((1, 2), (3, 4))).tolist() == [3, 7]
    assert sim.total(memoryview(array.array("i", [1, 10, 2, 20]))[::2]) == 3


class DeviceTensor:
    """Stands for a tensor on a GPU, which reaches the host only if a reader asks for it there."""

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0)
        return np.array([1, 2], np.int32).__dlpack__(**options)


class ReluctantTensor(DeviceTensor):
    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit copy to the host")


class OldTensor(DeviceTensor):
    def __dlpack__(self, stream=None):
        raise BufferError("only for the same device")


def test_a_tensor_on_a_device_is_copied_or_refused():
    assert sim.total(DeviceTensor()) == sim.total(ReluctantTensor()) == 3
    with pytest.raises(BufferError, match="`xs`: the tensor is on a device .* move it to the CPU"):
        sim.total(OldTensor())


def test_a_tensor_goes_out_only_to_the_host():
    xs = sim.scale(1, [1, 2])
    assert (xs.__dlpack_device__(), np.from_dlpack(xs, device="cpu").tolist()) == ((1, 0), [1, 2])
    with pytest.raises(BufferError, match="device"):
        xs.__dlpack__(max_version=(1, 0), dl_device=(CUDA, 0))
