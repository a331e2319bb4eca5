"""The operators, methods and attributes of a read-only NumPy array, each passed on to a view. `_numpy.pyi` types them.

Ufuncs and NumPy's functions need nothing here: they read an array through its buffer, and can't write to that.
"""

import operator
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

from . import _native

_Scalar_co = TypeVar("_Scalar_co", bound=np.generic, covariant=True)

_ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
_UNARY = ["neg", "pos", "abs", "invert", "bool", "int", "float", "complex"]
_WITHOUT_ARGUMENTS = ["conj", "conjugate", "dumps", "nonzero", "tolist"]
_ATTRIBUTES = ["T", "base", "data", "device", "flags", "flat", "imag", "mT", "real", "strides"]
_METHODS = [
    *["all", "any", "argmax", "argmin", "argpartition", "argsort", "astype", "byteswap", "choose", "clip", "compress"],
    *["copy", "cumprod", "cumsum", "diagonal", "dot", "dump", "flatten", "getfield"],
    *["item", "max", "mean", "min", "prod", "ravel", "repeat", "reshape", "round", "searchsorted"],
    *["setflags", "squeeze", "std", "sum", "swapaxes", "take", "to_device", "tobytes", "tofile", "trace"],
    *["transpose", "var", "view"],
]
_WRITERS = ["__setitem__", "fill", "partition", "put", "resize", "setfield", "sort"]


def _operand(value: object) -> object:
    return _native.view(value) if isinstance(value, _native.Array) else value


def _forward(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda self, other, /: function(_native.view(self), _operand(other))


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda self, other, /: function(other, _native.view(self))


def _method(name: str) -> Callable[..., Any]:
    def method(self: _native.Array, /, *args: object, **kwargs: object) -> object:
        return getattr(_native.view(self), name)(*map(_operand, args), **kwargs)

    method.__doc__ = getattr(np.ndarray, name).__doc__
    return method


def _without_arguments(name: str) -> Callable[..., Any]:
    def method(self: _native.Array, /) -> object:
        return getattr(_native.view(self), name)()

    method.__doc__ = getattr(np.ndarray, name).__doc__
    return method


def _attribute(name: str) -> property:
    return property(lambda self: getattr(_native.view(self), name), doc=getattr(np.ndarray, name).__doc__)


def _writer() -> Callable[..., NoReturn]:
    def refuse(self: _native.Array, /, *args: object, **kwargs: object) -> NoReturn:
        """Raise `ValueError`, as a read-only NumPy array does."""
        raise ValueError("the array is read-only; compute a new one, or change what `copy()` gives")

    return refuse


class NumPyMembers(Generic[_Scalar_co]):
    __slots__ = ()
    __hash__ = None
    # This is how pandas knows a wrapper of a NumPy array. Without it, `iloc` takes a mask for the positions 0 and 1.
    _typ = "npy_extension"

    def to_numpy(self: Any) -> Any:
        """A read-only view, as `np.asarray` gives."""
        return _native.view(self)

    @property
    def ctypes(self: Any) -> Any:
        """As in NumPy. The address is valid for as long as the handle lives and is not consumed."""
        if not _native.is_on_host(self):
            raise AttributeError(
                "an array on a device has no address on the host; keep `np.asarray` of it, and use that"
            )
        return _native.view(self).ctypes


def _add_members() -> None:
    binary = {name: getattr(operator, f"__{name}__") for name in _ARITHMETIC} | {"divmod": divmod}
    methods = {
        **{f"__{name}__": _forward(function) for name, function in binary.items()},
        **{f"__r{name}__": _reflected(function) for name, function in binary.items()},
        **{f"__{name}__": _forward(getattr(operator, name)) for name in _COMPARISONS},
        **{name: _method(name) for name in [*_METHODS, "__contains__"]},
        **{name: _without_arguments(name) for name in [*_WITHOUT_ARGUMENTS, *(f"__{name}__" for name in _UNARY)]},
        # Without its own method, `xs += 1` would rebind the name, and seem to have changed the caller's array.
        **{name: _writer() for name in [*_WRITERS, *(f"__i{name}__" for name in _ARITHMETIC)]},
    }
    for name, method in methods.items():
        method.__name__, method.__qualname__ = name, f"NumPyMembers.{name}"
        setattr(NumPyMembers, name, method)
    for name in _ATTRIBUTES:
        setattr(NumPyMembers, name, _attribute(name))


_add_members()
