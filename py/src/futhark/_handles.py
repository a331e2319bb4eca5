"""The bases of the classes whose values live in a context."""

import dataclasses
import math
import operator
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Self, SupportsIndex, TypeVar, cast, overload

import numpy as np
import numpy.typing as npt

from . import _arrow, _dlpack, _equality, _native, _reprs
from ._context import BaseContext
from ._errors import ConsumedError
from ._inputs import ArrayLike, as_ndarray
from ._numpy import NumPyMembers
from ._tables import Table, opened
from ._trees import is_traced

_Scalar_co = TypeVar("_Scalar_co", bound=np.generic, covariant=True)
_Element_co = TypeVar("_Element_co", covariant=True)
_Row_co = TypeVar("_Row_co", covariant=True)
_Input_contra = TypeVar("_Input_contra", contravariant=True)

_ITERATION_CHUNK = 4096


class Handle(_native.Handle):
    """A value with an array inside. It never changes, keeps its context alive, and frees itself."""

    __slots__ = ()
    __binding__: ClassVar[_native.Binding]
    # `Array` has none, as it serves every array of scalars.
    __type__: ClassVar[int]
    # How many fields, columns or parts of a payload there are, in a class that has those.
    __part_count__: ClassVar[int]

    def __new__(cls) -> Self:
        raise TypeError(f"a {cls.__qualname__} comes from an entry, from `from_bytes` or, for a sum, from a variant")

    @property
    def context(self) -> BaseContext:
        """The context that the value belongs to."""
        context: BaseContext = _native.context_of(self)
        return context

    def to_bytes(self) -> bytes:
        """The value in a form that opens in any language and on any back end."""
        return _native.to_bytes(self)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview, *, context: BaseContext | None = None) -> Self:
        """Open what `to_bytes` gave for a value of this type."""
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        value = _native.from_bytes(cls.__binding__, getattr(cls, "__type__", None), data, context)
        if not isinstance(value, cls):
            raise TypeError(f"the stored value is a {type(value).__qualname__}, not a {cls.__qualname__}")
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def __copy__(self) -> Self:
        """A second handle to the value, which stays usable if this one is consumed."""
        shared: Self = _native.share(self)
        return shared

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __eq__(self, other: object) -> bool:
        return _equality.are_equal(self, other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return _equality.hash_of(self)

    def __sizeof__(self) -> int:
        """Its arrays count, so that a scheduler such as Dask's knows what it costs to keep or move."""
        return super().__sizeof__() + _native.size_of_value(self)

    def __repr__(self) -> str:
        try:
            return self.__show__()
        except ConsumedError:
            return f"<{type(self).__qualname__}, consumed>"

    # Names with underscores at both ends can't meet those of a record's fields.
    def __show__(self) -> str:
        _native.shape_of(self)  # Fails if the handle was consumed.
        return f"<{type(self).__qualname__}>"


def _within_bounds(index: tuple[SupportsIndex, ...], shape: tuple[int, ...]) -> list[int]:
    """The index, which may be of the first dimensions only, with nothing counted from the end."""
    places = [operator.index(at) for at in index]
    if not all(-size <= at < size for at, size in zip(places, shape, strict=False)):
        raise IndexError(f"the index {places} is out of bounds for an array of shape {shape}")
    return [at % size for at, size in zip(places, shape, strict=False)]


def _element_index(index: SupportsIndex | tuple[SupportsIndex, ...], shape: tuple[int, ...]) -> list[int]:
    index = index if isinstance(index, tuple) else (index,)
    if len(index) != len(shape):
        raise IndexError(f"an element of an array of shape {shape} has {len(shape)} indices, not {len(index)}")
    return _within_bounds(index, shape)


def _read_on_host(elements: ArrayLike) -> tuple[object, np.dtype[Any], int]:
    """What to build an array from, with its type and rank."""
    array = as_ndarray(elements)
    # NumPy may round a list's numbers to give them one type. Anything else may be a stream, which reads only once.
    exact = elements if isinstance(elements, Sequence) else array
    if array.dtype == object and array.size:
        array = np.asarray(array.tolist())
    return exact, array.dtype, array.ndim


class _Shaped(Handle):
    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of the array's dimensions."""
        return _native.shape_of(self)

    def __len__(self) -> int:
        return self.shape[0]


def _is_element(value: object) -> bool:
    return isinstance(value, Handle) and not isinstance(value, _Shaped)


# Its `==` and its hash are NumPy's, and not those of other handles.
class BaseArray(NumPyMembers[_Scalar_co], _Shaped, _native.Array):  # type: ignore[misc]
    """An array of scalars in a context. It works as a read-only NumPy array, and `np.asarray` gives a view of it."""

    __slots__ = ()

    def __new__(
        cls, elements: ArrayLike, dtype: npt.DTypeLike | None = None, *, context: BaseContext | None = None
    ) -> Self:
        """Copy an array into a context, so that later calls need not."""
        form = _native.form_of_cuda_tensor(cls.__binding__, elements)
        exact, own_type, rank = (elements, *form) if form else _read_on_host(elements)
        if rank == 0:
            raise TypeError(f"argument `elements`: expected an array, not {type(elements).__name__}")
        numpy_type = own_type if dtype is None else np.dtype(dtype)
        ty = _native.array_type(cls.__binding__, numpy_type.newbyteorder("="), rank)
        built: Self = _native.build_array(cls.__binding__, ty, exact, context)
        return built

    @property
    def dtype(self) -> np.dtype[_Scalar_co]:
        """The NumPy type of the elements."""
        return _native.dtype_of(self)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
        return self.size * self.itemsize

    def __getitem__(self, index: Any) -> Any:
        """An integer for each dimension gives a Python number. Any other index is applied to the NumPy view."""
        places, shape = index if isinstance(index, tuple) else (index,), self.shape
        if len(places) == len(shape) and all(type(at) is int or isinstance(at, np.integer) for at in places):
            return _native.element_of(self, _within_bounds(places, shape))
        return _native.view(self)[index]

    def __iter__(self) -> Iterator[Any]:
        view = _native.view(self)
        if view.ndim > 1:
            return iter(view)
        starts = range(0, len(view), _ITERATION_CHUNK)
        return (element for start in starts for element in view[start : start + _ITERATION_CHUNK].tolist())

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[_Scalar_co]:
        if copy is False and not _native.is_on_host(self):
            raise ValueError("the array is on a device, so it can't be read without a copy")
        view = _native.view(self)
        return view if dtype is None and not copy else np.array(view, dtype, copy=copy)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Share the elements with a reader of Arrow. Inner dimensions are lists of a fixed size."""
        return _native.to_arrow_capsules(self)

    def __arrow_array__(self, type: object = None) -> object:
        """Serve `pyarrow.array`, which only this way casts to its `type`, and refuses a `mask` that it would ignore."""
        return sys.modules["pyarrow"].array(SimpleNamespace(__arrow_c_array__=self.__arrow_c_array__))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Export a read-only tensor, or a copy to a reader that could write to it. `copy=False` forbids the copy."""
        reader = sys._getframe(1).f_globals.get("__name__", "")
        return _dlpack.Request(stream, max_version, dl_device, copy).lend(self, reader)

    def into_dlpack(self) -> npt.NDArray[_Scalar_co]:
        """Consume the handle, and give a writable array for any `from_dlpack`. Unshared memory is not copied."""
        if _native.cuda_device_of(self) is None:
            return _native.take(self)
        # The stub of a package for CUDA overrides this type.
        return cast("npt.NDArray[_Scalar_co]", _dlpack.CudaTensor(_native.move(self)))

    def __show__(self) -> str:
        view = _native.view(self)
        elements = np.array2string(view, separator=", ", prefix="Array(")
        is_whole = 0 < view.size <= np.get_printoptions()["threshold"]
        return f"Array({elements}, {'' if is_whole else f'shape={view.shape}, '}dtype={view.dtype})"


class OpaqueArray(_Shaped, Generic[_Element_co, _Row_co, _Input_contra]):
    """An array of records, tuples, sums or other opaque values."""

    __slots__ = ()

    def __new__(cls, elements: object, *, context: BaseContext | None = None) -> Self:
        built: Self = _native.build_array(cls.__binding__, cls.__type__, elements, context)
        return built

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Row_co: ...
    @overload
    def __getitem__(self, index: tuple[SupportsIndex, ...]) -> _Element_co: ...
    def __getitem__(self, index: SupportsIndex | tuple[SupportsIndex, ...]) -> Any:
        """An index for each dimension gives a copy of an element. One index of several gives lists of them."""
        array = opened(self)
        shape = array.shape

        def below(places: list[int]) -> Any:
            if len(places) == len(shape):
                return _native.element_of(array, places)
            return [below([*places, at]) for at in range(shape[len(places)])]

        return below(_element_index(index, shape) if isinstance(index, tuple) else _within_bounds((index,), shape))

    def __iter__(self) -> Iterator[_Row_co]:
        array = opened(self)
        return (array[at] for at in range(len(array)))

    def __contains__(self, value: object) -> bool:
        return any(row == value for row in self)

    def __eq__(self, other: object) -> bool:
        """It compares as a list does, but refuses an element, for which NumPy gives a mask and a list `False`."""
        if isinstance(other, tuple) or dataclasses.is_dataclass(other) or _is_element(other):
            raise TypeError("an array can't be compared with one element; for a mask, compare each of its elements")
        return list(self) == other if isinstance(other, list) else super().__eq__(other)

    __hash__ = Handle.__hash__

    def set(self, index: SupportsIndex | tuple[SupportsIndex, ...], element: _Input_contra) -> Self:
        """Consume the array, and give it with one element replaced."""
        changed: Self = _native.with_element(self, _element_index(index, self.shape), element)
        return changed

    def __show__(self) -> str:
        return _reprs.array(type(self).__qualname__, self.shape, lambda index: _native.element_of(self, index))


class RecordArray(OpaqueArray[_Element_co, _Row_co, _Input_contra]):
    """An array of records or tuples, which is kept as an array for each field."""

    __slots__ = ()
    # Their names in Futhark.
    __columns__: ClassVar[tuple[str, ...]]
    # Their names in Python.
    __attributes__: ClassVar[tuple[str, ...]]

    def __new__(cls, elements: object, *, context: BaseContext | None = None) -> Self:
        # One that is made under `jit` or for autograd must keep the very columns that it is given.
        if isinstance(elements, dict) and is_traced(elements):
            for names in (cls.__attributes__, cls.__columns__):
                if elements.keys() == set(names):
                    return cast(
                        Self, _native.build_node(cls.__binding__, cls.__type__, tuple(map(elements.get, names)))
                    )
        return super().__new__(cls, elements, context=context)

    def __show__(self) -> str:
        if not _native.is_node(self):
            return super().__show__()
        columns = (f"{name!r}: {getattr(self, name)!r}" for name in self.__attributes__)
        return _reprs.bracketed(f"{type(self).__qualname__}({{", columns, "})")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[np.void]:
        if copy is False:
            raise ValueError("the array is kept in columns, so it can't be read as records without a copy")
        return np.asarray(Table.of(self).to_numpy(), dtype)

    def __arrow_c_array__(self, requested_schema: object = None) -> object:
        return _arrow.write_structs(Table.of(self)).__arrow_c_array__(requested_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _arrow.write(Table.of(self)).__arrow_c_stream__(requested_schema)
