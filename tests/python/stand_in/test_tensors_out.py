"""Arrays as another library's tensors, on a driver that runs work only when something waits for it."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sim
from other_library import CPU, CUDA, IS_COPIED, READ_ONLY, Imported, Relabelled, call, counting

XS = np.arange(20_000, dtype=np.float32)
NEW = {"max_version": (1, 0)}
SHARING = NEW | {"copy": False}


@pytest.fixture
def context():
    return sim.Context()


def bytes_moved(counts):
    return counts["uploaded"], counts["downloaded"], counts["copied"]


def test_an_array_says_where_it_is():
    for ordinal in [0, 1]:
        xs = sim.Context(device=f"#{ordinal}").primes()
        assert xs.__dlpack_device__() == Imported(xs).device == xs.into_dlpack().__dlpack_device__() == (CUDA, ordinal)


@pytest.mark.parametrize("request_", [{}, {"dl_device": (CUDA, 0)}, {"max_version": (2, 3)}])
def test_a_reader_that_forbids_a_copy_gets_the_array_itself(context, request_):
    xs = context.scale(2, XS)
    with counting() as counts:
        tensor = Imported(xs, **SHARING | request_)
    assert (bytes_moved(counts), tensor.flags, tensor.managed.major) == ((0, 0, 0), READ_ONLY, 1)
    assert context.poke(xs, 0, 9)[0] == 9
    context.close()
    assert np.array_equal(tensor.read(), 2 * XS)


@pytest.mark.parametrize(
    ("request_", "flags"),
    [({}, None), ({"max_version": (0, 8)}, None), (NEW, IS_COPIED), (NEW | {"copy": True}, IS_COPIED)],
)
def test_any_other_reader_gets_a_copy_on_the_device(context, request_, flags):
    xs = context.scale(2, XS)
    with counting() as counts:
        tensor = Imported(xs, **request_)
    assert (bytes_moved(counts), tensor.flags) == ((0, 0, XS.nbytes), flags)
    assert np.array_equal(tensor.read(), 2 * XS)
    tensor.queue_fill(9)
    assert tensor.read()[0] == 9 and np.array_equal(xs, 2 * XS)


@pytest.mark.parametrize("stream", [None, -1, 1, 2])
@pytest.mark.parametrize("version", [{}, NEW, SHARING])
def test_a_tensor_is_ready_whatever_the_stream(context, stream, version):
    assert np.array_equal(Imported(context.scale(2, XS), stream=stream, **version).read(), 2 * XS)


@pytest.mark.parametrize("version", [{}, SHARING])
def test_every_kind_of_array_goes_out(context, version):
    # The host writes some of these, and has yet to send them to the device.
    arrays = [context.grid(2, 3), context.grid(0, 3), context.halve([1]), context.positive([1, -1]), context.primes()]
    arrays += [context.search([1, 2, 1], 1)._0, context.spawn(3).pos.x, context.poke([1, 2], 0, 5), sim.Array([1, 2])]
    for array in arrays:
        expected = np.asarray(array)
        for tensor in [Imported(array, **version), Imported(array.into_dlpack(), **version)]:
            assert tensor.read().dtype == expected.dtype and np.array_equal(tensor.read(), expected)
            assert (tensor.address == 0) == (expected.size == 0)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_numpy_understands_our_structs(context, max_version):
    for array in [context.grid(2, 3), context.halve([1]), context.positive([1, -1]), sim.Array([1, 2], np.int32)]:
        read = np.from_dlpack(Relabelled(array, CPU, max_version))
        assert (read.dtype, read.tolist()) == (array.dtype, array.tolist())
    assert not np.from_dlpack(Relabelled(context.primes(), CPU, (1, 0), copy=False)).flags.writeable
    assert np.from_dlpack(Relabelled(context.primes().into_dlpack(), CPU, (1, 0))).flags.writeable


def test_bad_requests_are_refused_and_take_nothing(context):
    xs, given = context.primes(), context.primes().into_dlpack()
    refused = [(ValueError, {"stream": 0}), (ValueError, {"stream": -2}), (TypeError, {"stream": "1"})]
    refused += [(BufferError, {"dl_device": (CUDA, 1)}), (BufferError, NEW | {"dl_device": (CPU, 0), "copy": False})]
    for source in [xs, given]:
        for error, request in refused:
            with pytest.raises(error):
                source.__dlpack__(**request)
    with pytest.raises(BufferError, match="into_dlpack"):
        xs.__dlpack__(copy=False)
    assert Imported(given, copy=False).read().tolist() == xs.tolist()


def test_numpy_gets_a_copy_on_the_host(context):
    xs = context.scale(2, [1, 2])
    for source in [xs, copy.copy(xs).into_dlpack()]:
        assert np.asarray(source).tolist() == np.from_dlpack(source, device="cpu").tolist() == [2, 4]
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(xs)


@pytest.mark.parametrize("version", [{}, NEW])
def test_unshared_memory_is_given_away_once(context, version):
    xs = context.scale(2, XS)
    with counting() as counts:
        given = xs.into_dlpack()
        tensor = Imported(given, **version)
    assert bytes_moved(counts) == (0, 0, 0) and not tensor.flags and np.array_equal(tensor.read(), 2 * XS)
    for source in [xs, given]:
        with pytest.raises(sim.ConsumedError):
            source.__dlpack__()


def test_giving_shared_memory_away_changes_no_other_value(context):
    first, second = context.scale(1, [2, 3]), context.scale(1, [2, 3])
    for xs, other in [
        (first, copy.copy(first)),
        (second, context.identity(second)),
        (context.primes(), context.primes()),
    ]:
        tensor = Imported(xs.into_dlpack())
        assert tensor.read()[1] == 3
        tensor.queue_fill(9)
        assert (tensor.read()[0], other[0]) == (9, 2)


def test_a_shared_array_is_consumed_by_way_of_a_copy_on_the_device(context):
    xs = context.scale(2, XS)
    with counting() as counts:
        poked = context.poke(copy.copy(xs), 0, 9)
    assert counts["copied"] == XS.nbytes > 4 * counts["downloaded"] and (poked[0], xs[0]) == (9, 0)


def overwrite_elsewhere(xs):
    tensor = Imported(xs.into_dlpack())
    tensor.queue_fill(9)
    tensor.read()


@pytest.mark.parametrize(
    "export", [lambda xs: Imported(xs, **SHARING), Imported, lambda xs: Imported(xs.into_dlpack())]
)
@pytest.mark.parametrize("go_on", [lambda it: it.scale(9, XS), sim.Context.clear_caches, sim.Context.close])
def test_memory_is_not_reused_or_freed_under_a_readers_queued_work(context, export, go_on):
    tensor = export(context.scale(2, XS))
    wait = tensor.queue_read()
    with ThreadPoolExecutor() as pool, counting() as counts:
        pool.submit(tensor.release).result()
    assert counts["device_waits"] == counts["waits"] == 0
    with counting() as counts:
        go_on(context)
    assert np.array_equal(wait(), 2 * XS) and counts["device_waits"] == 1


@pytest.mark.parametrize("consume", [lambda xs: sim.poke(xs, 0, 9), overwrite_elsewhere])
def test_an_array_is_not_updated_under_a_readers_queued_work(context, consume):
    xs = context.scale(2, XS)
    tensor = Imported(xs, **SHARING)
    wait = tensor.queue_read()
    tensor.release()
    consume(xs)
    assert np.array_equal(wait(), 2 * XS)


def test_a_late_write_on_a_stream_that_is_gone_spoils_no_new_array(context):
    tensor = Imported(context.scale(2, XS).into_dlpack())
    tensor.queue_fill(9)
    call("cuStreamDestroy_v2", tensor.stream)
    tensor.release()
    arrays = [sim.Array(3 * XS, context=context) for _ in range(2)]
    call("cuCtxSynchronize")
    assert all(np.array_equal(xs, 3 * XS) for xs in arrays)
    assert tensor.address in [Imported(xs, **SHARING).address for xs in arrays]


def test_memory_comes_back_whether_or_not_a_capsule_is_read(context):
    def export_some():
        for request in [{}, NEW, SHARING]:
            context.scale(2, XS).__dlpack__(**request)
            context.scale(2, XS).into_dlpack().__dlpack__(**request)
            Imported(context.scale(2, XS), **request).release()

    gc.collect()
    with counting() as counts:
        export_some()
        context.clear_caches()
    assert counts["allocations"] == counts["frees"] > 0


def test_a_failure_comes_before_there_is_anything_to_export(context):
    with pytest.raises(sim.ProgramError, match="77"):
        Imported(context.gather(XS[:1], np.full(len(XS), 77)))
    assert Imported(context.gather(XS, [5])).read().tolist() == [5]
