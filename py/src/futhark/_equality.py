"""Comparing and hashing handles by the values that they hold, as plain records and sums are."""

import dataclasses
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from . import _native

# A hash takes in so many leaves, and so many elements of each array among them.
_HASHED = 64


def _leaves(value: Any) -> Iterator[Any]:
    """Views, numbers, shapes and variants' classes, in an order that the type and those before them decide."""
    if isinstance(value, _native.Array):
        yield _native.view(value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    elif dataclasses.is_dataclass(value):
        yield type(value)
        yield from _leaves(tuple(getattr(value, field.name) for field in dataclasses.fields(value)))
    elif not isinstance(value, _native.Handle):
        yield value
    elif _native.is_node(value):
        yield from _leaves(_native.share(value))
    elif hasattr(value, "__part_count__"):
        _native.shape_of(value)  # Fails if the handle was consumed, even if it has no parts.
        yield type(value)
        yield from _leaves(tuple(_native.part_of(value, at) for at in range(value.__part_count__)))
    elif shape := _native.shape_of(value):
        yield shape
        for index in np.ndindex(shape):
            yield from _leaves(_native.element_of(value, index))
    else:
        yield _native.to_bytes(value)


def are_equal(first: _native.Handle, second: _native.Handle) -> bool:
    """Whether two handles of one class hold equal values. As in a list, each equals itself even if it holds a NaN."""
    if first is second:
        return True
    pairs = zip_longest(_leaves(first), _leaves(second))
    return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)


def hash_of(handle: _native.Handle) -> int:
    def key(leaf: object) -> object:
        if isinstance(leaf, np.ndarray):
            # Adding 0 gives both zeros the same bits.
            return leaf.shape, (leaf.flat[:_HASHED] + 0).tobytes()
        # The hash of a NaN is its address, which is another each time that the handle is read.
        return leaf if leaf == leaf else None

    return hash(tuple(map(key, islice(_leaves(handle), _HASHED))))
