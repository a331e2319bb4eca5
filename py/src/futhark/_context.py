"""Contexts."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from . import _native
from ._errors import ContextError

_Value = TypeVar("_Value")


def _path(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class BaseContext(_native.Context):
    """A place where a library's entries run and its arrays live.

    Any thread may use it, and its calls take turns. A setting that the back end can't honour is a `ValueError`.

    Args:
        threads: The most threads to use, instead of one for each processor.
        device: Picks the GPU whose name contains this text. `#2` is the third GPU.
        platform: Picks the OpenCL platform whose name contains this text.
        build_options: Options for the compiler of GPU kernels.
        unified_memory: Whether arrays use managed memory, on CUDA and HIP.
        tuning_params: Values for the names in `futhark.tuning_params`, and for GPU defaults.
        cache_file: Keeps compiled GPU kernels, so that the next context starts sooner.
        logging: Whether Futhark logs what it does, to standard error unless there is a log file.
        log_file: Turns logging on, and appends to this file.
        debugging: Whether Futhark prints its debugging output and waits for each kernel.
        profiling: Whether Futhark records timings for `report`.
    """

    __slots__ = ()
    __binding__: ClassVar[_native.Binding]

    def __new__(
        cls,
        *,
        threads: int | None = None,
        device: str | None = None,
        platform: str | None = None,
        build_options: Sequence[str] = (),
        unified_memory: bool | None = None,
        tuning_params: Mapping[str, int] | None = None,
        cache_file: str | os.PathLike[str] | None = None,
        logging: bool = False,
        log_file: str | os.PathLike[str] | None = None,
        debugging: bool = False,
        profiling: bool = False,
    ) -> Self:
        settings: dict[str, object] = {
            "threads": threads,
            "device": device,
            "platform": platform,
            "build_options": build_options,
            "unified_memory": unified_memory,
            "tuning_params": dict(tuning_params) if isinstance(tuning_params, Mapping) else tuning_params,
            "cache_file": _path(cache_file),
            "logging": logging,
            "log_file": _path(log_file),
            "debugging": debugging,
            "profiling": profiling,
        }
        return super().__new__(cls, _native.start_context(cls.__binding__, settings))

    def adopt(self, value: _Value) -> _Value:
        """Copy a handle, or a tuple with handles in it, from another context. Plain data needs no copy."""
        adopted: Any = value
        if isinstance(value, tuple):
            adopted = tuple(map(self.adopt, value))
        elif isinstance(value, _native.Handle) and getattr(value, "__binding__", None) is self.__binding__:
            adopted = _native.adopt(value, self)
        elif hasattr(value, "__binding__"):
            raise ContextError("the value belongs to another library; copy it with `to_bytes` and `from_bytes`")
        elif isinstance(value, list | dict):
            raise TypeError(f"adopt() takes a handle or a tuple, not a {type(value).__name__}")
        result: _Value = adopted
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a context and its methods belong to one process; the module's functions do pickle")

    def __repr__(self) -> str:
        return f"<{type(self).__module__}.{type(self).__qualname__}{', closed' if self.closed else ''}>"
