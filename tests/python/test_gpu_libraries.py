"""Arrays to and from PyTorch, JAX and CuPy on a real GPU.

Each library does its work on a stream that waits for no other, behind a kernel that takes long. So if anything is out
of order, the wrong elements are there to be read.
"""

import gc
import json

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sim
import torch

XS = np.arange(1 << 22, dtype=np.float32)
# About a quarter of a second.
CYCLES = 500_000_000


class PyTorch:
    from_dlpack = staticmethod(torch.from_dlpack)
    takes_read_only = True

    def side_stream(self):
        return torch.cuda.stream(torch.cuda.Stream())

    def upload(self, elements):
        return torch.from_numpy(elements).cuda()

    def download(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def double_late(self, tensor):
        torch.cuda._sleep(CYCLES)
        return tensor * 2


class CuPy:
    from_dlpack = staticmethod(cupy.from_dlpack)
    takes_read_only = True
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin(long long cycles) { for (long long start = clock64(); '
        "clock64() - start < cycles;); }",
        "spin",
    )

    def side_stream(self):
        return cupy.cuda.Stream(non_blocking=True)

    def upload(self, elements):
        return cupy.asarray(elements)

    def download(self, tensor):
        return tensor.get()

    def address(self, tensor):
        return tensor.data.ptr

    def double_late(self, tensor):
        self.spin((1,), (1,), (np.int64(CYCLES),))
        return tensor * 2


@jax.jit
def double_after_products(tensor, square):
    # They are unrolled, as the host might wait inside a loop.
    for _ in range(40):
        square = jnp.tanh(square @ square)
    return tensor * jnp.where(square[0, 0] > 5, 3, 2)


class Jax:
    from_dlpack = staticmethod(jnp.from_dlpack)
    takes_read_only = False

    def side_stream(self):
        """Its streams are its own already. This fails if it has found no GPU."""
        return jax.default_device(jax.devices("cuda")[0])

    def upload(self, elements):
        return jnp.asarray(elements)

    def download(self, tensor):
        return np.asarray(tensor)

    def address(self, tensor):
        return tensor.unsafe_buffer_pointer()

    def double_late(self, tensor):
        return double_after_products(tensor, jnp.ones((8192, 8192), jnp.float32))


@pytest.fixture(params=[PyTorch, Jax, CuPy])
def library(request):
    library = request.param()
    with library.side_stream():
        # Compiling or first allocating would wait for the device, and so hide a fault. It leaves only zeros behind.
        library.download(library.double_late(library.upload(np.zeros_like(XS))))
        yield library


@pytest.fixture
def context():
    context = sim.Context()
    # So would loading a kernel.
    context.extent(context.scale(1, [1, 2]))
    return context


def arrays_at_peak(context):
    """How many arrays as large as `XS` the context has held at once."""
    return sum(json.loads(context.report())["memory"].values()) // XS.nbytes


def test_a_tensor_is_read_where_it_is_once_it_is_written(library, context):
    assert context.extent(library.double_late(library.upload(XS))) == (0, 2 * XS[-1])
    assert arrays_at_peak(context) == 0
    assert np.array_equal(context.scale(3, library.double_late(library.upload(-XS))), -6 * XS)
    assert arrays_at_peak(context) == 1


def test_no_result_follows_memory_that_its_library_reuses(library, context):
    results = [keep(library.upload(XS)) for keep in [context.identity, sim.Array, lambda xs: context.scale(1, xs)]]
    gc.collect()
    others = [library.upload(-XS) for _ in range(4)]
    assert np.array_equal(library.download(others[-1]), -XS)
    assert all(np.array_equal(result, XS) for result in results)


def test_a_consuming_parameter_leaves_the_tensor_as_it_is(library, context):
    tensor = library.upload(XS)
    assert context.poke(tensor, 0, 9)[0] == 9
    assert np.array_equal(library.download(tensor), XS)


def test_any_layout_and_type_gives_the_right_value(library):
    rows = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert sim.row_sums(library.upload(rows).T).tolist() == [3, 5, 7]
    tensor = library.upload(rows.ravel())
    assert [sim.total(part) for part in [tensor, tensor[1:], tensor[::2], tensor[:0]]] == [15, 15, 6, 0]
    assert sim.halve(library.upload(np.array([1, 3], np.float16))).tolist() == [0.5, 1.5]
    assert sim.Array(tensor > 3).tolist() == [False] * 4 + [True] * 2
    with pytest.raises(ValueError, match="`xs`: 0.5"):
        sim.total(library.upload(np.array([0.5], np.float32)))


def test_a_reader_that_writes_changes_no_array(library, context):
    xs = context.scale(2, library.upload(XS))
    tensor = library.from_dlpack(xs)
    tensor += 1
    assert np.array_equal(library.download(tensor), 2 * XS + 1) and np.array_equal(xs, 2 * XS)


def test_an_array_is_shared_with_a_reader_that_forbids_a_copy(library, context):
    xs = context.scale(2, library.upload(XS))
    first, second = library.from_dlpack(xs, copy=False), library.from_dlpack(xs, copy=False)
    assert first.__dlpack_device__() == xs.__dlpack_device__() == (2, 0)
    assert (library.address(first) == library.address(second)) == library.takes_read_only
    assert context.poke(xs, 0, 9)[0] == 9
    assert np.array_equal(library.download(first), 2 * XS)


def test_an_array_is_given_away_without_a_copy(library, context):
    tensor = library.from_dlpack(context.scale(2, library.upload(XS)).into_dlpack())
    assert np.array_equal(library.download(tensor), 2 * XS) and arrays_at_peak(context) == 1
    # It is in the context's own memory, and so takes no more to come back.
    assert context.extent(tensor) == (0, 2 * XS[-1]) and arrays_at_peak(context) == 1


def test_every_kind_of_array_goes_out(library):
    for array in [sim.halve([1]), sim.positive([1, -1]), sim.primes(), sim.scale(1, []), sim.spawn(3).pos.x]:
        elements = library.download(library.from_dlpack(array))
        assert elements.dtype == array.dtype and np.array_equal(elements, array)


@pytest.mark.parametrize("give", [lambda xs: xs, sim.Array.into_dlpack])
def test_memory_is_not_reused_under_a_readers_queued_work(library, context, give):
    source = library.upload(XS)
    doubled = library.double_late(library.from_dlpack(give(context.scale(2, source))))
    gc.collect()
    # A tensor as the argument would make the call wait for the library's stream anyway.
    others = [sim.Array(-XS, context=context) for _ in range(2)]
    assert np.array_equal(library.download(doubled), 4 * XS) and np.array_equal(others[0], -XS)


def test_a_failure_is_raised_and_the_device_stays_usable(library, context):
    with pytest.raises(sim.ProgramError, match="-77"):
        library.from_dlpack(context.gather(library.upload(XS), [0, -77]))
    assert library.download(library.from_dlpack(context.gather(library.upload(XS), [5]))).tolist() == [5]


def test_a_tensor_that_needs_a_gradient_is_refused_with_advice():
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        sim.identity(torch.ones(2, device="cuda", requires_grad=True))
