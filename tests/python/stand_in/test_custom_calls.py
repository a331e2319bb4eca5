"""XLA's custom calls on a device, on a driver that runs work only when something waits for it."""

import numpy as np
import sim
from other_library import Tensor, counting, new_stream
from test_tensors_in import XS, crosses_the_host
from xla import custom_call


def call(entry, arguments, blanks, **options):
    """Each upload is still queued on the stream when the call begins. Gives its error, its results and its counts."""
    stream = new_stream()
    arguments, results = ([Tensor(np.array(it), stream=stream) for it in group] for group in (arguments, blanks))
    with counting() as counts:
        error = custom_call(entry, stream, arguments, results, **options)
    return error, [it.read() for it in results], [it.read() for it in arguments], counts


def test_arrays_stay_on_the_device_in_stream_order():
    error, [doubled], _, counts = call(sim.scale, [np.float32(2), XS], [np.zeros_like(XS)])
    assert error is None and np.array_equal(doubled, 2 * XS)
    assert not crosses_the_host(counts) and (counts["copied"], counts["device_waits"]) == (XS.nbytes, 0)


def test_scalars_empty_arrays_and_narrower_types_pass():
    assert call(sim.extent, [XS], [np.float32(7)] * 2)[1] == [0, XS[-1]]
    assert call(sim.scale, [np.float32(2), XS[:0]], [XS[:0]])[0] is None
    assert call(sim.gather, [XS, np.int32([3, 1])], [XS[:2]])[1][0].tolist() == [3, 1]


def test_a_consumed_argument_is_left_as_it_was():
    _, [poked], [given, *_], _ = call(sim.poke, [XS, np.int64(1), np.float32(9)], [np.zeros_like(XS)])
    assert poked[:3].tolist() == [0, 9, 2] and np.array_equal(given, XS)


def test_failures_are_xlas_errors():
    assert "sim.fut:34:" in call(sim.gather, [XS, np.int64([-1])], [XS[:1]])[0]
    assert "has the shape [20000], but [3] was expected" in call(sim.identity, [XS], [XS[:3]])[0]
    assert "it is on CUDA device 1, but the context is on device 0" in call(sim.identity, [XS], [XS], device=1)[0]
