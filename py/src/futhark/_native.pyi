"""The extension module, which converts values and calls the library."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Self, final, type_check_only

from numpy import dtype
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__all__ = [
    "Array",
    "Binding",
    "Context",
    "Handle",
    "Library",
    "XlaCallee",
    "adopt",
    "array_type",
    "build_array",
    "build_node",
    "build_parts",
    "context_of",
    "copy_to_capsule",
    "cuda_device_of",
    "default_context",
    "dtype_of",
    "element_of",
    "form_of_cuda_tensor",
    "from_bytes",
    "is_node",
    "is_on_host",
    "library",
    "make_function",
    "move",
    "move_to_capsule",
    "part_of",
    "shape_of",
    "share",
    "size_of_value",
    "start_context",
    "start_sibling",
    "take",
    "to_arrow_capsules",
    "to_bytes",
    "view",
    "view_as_capsule",
    "with_element",
    "xla_capsules",
]

library: Library

@final
class Library:
    def describe(self) -> str: ...

@final
class Binding:
    def __new__(cls, library: Library, classes: dict[str, type], inputs: ModuleType) -> Self: ...

@disjoint_base
class Context:
    def __new__(cls, seed: Context) -> Self: ...
    def sync(self) -> None:
        """Wait for calls on other threads and for the device. Every call already waits for its own work."""

    def clear_caches(self) -> None:
        """Give back the memory that the context keeps for reuse."""

    def report(self) -> str:
        """Futhark's report of peak memory and, with profiling on, of the timings since the last report."""

    def pause_profiling(self) -> None:
        """Stop recording timings."""

    def resume_profiling(self) -> None:
        """Record timings again."""

    def close(self) -> None:
        """Refuse calls from now on. Handles stay readable, and the context's resources go with the last of them."""

    @property
    def closed(self) -> bool:
        """Whether the context has been closed."""

    def __eq__(self, value: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@disjoint_base
class Handle:
    def __new__(cls) -> Self: ...

@disjoint_base
class Array(Handle):
    def __new__(cls) -> Self: ...
    # Before Python 3.12 the protocol has no method.
    @type_check_only
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class XlaCallee:
    def __new__(cls, context: Context, entry: int) -> Self: ...
    @property
    def key(self) -> int: ...

def make_function(binding: Binding, position: int, is_method: bool) -> Callable[..., Any]: ...
def start_context(binding: Binding, settings: dict[str, object]) -> Context: ...
def start_sibling(binding: Binding, other: Context) -> Any: ...
def default_context(binding: Binding) -> Any: ...
def build_array(binding: Binding, ty: int, elements: object, context: Context | None) -> Any: ...
def build_parts(
    binding: Binding, ty: int, tag: int, parts: Sequence[tuple[str, object]], context: Context | None
) -> Any: ...
def build_node(binding: Binding, ty: int, parts: tuple[object, ...]) -> Any: ...
def is_node(handle: Handle) -> bool: ...
def context_of(handle: Handle) -> Any: ...
def shape_of(handle: Handle) -> tuple[int, ...]: ...
def size_of_value(handle: Handle) -> int: ...
def part_of(handle: Handle, at: int) -> Any: ...
def element_of(handle: Handle, index: Sequence[int]) -> Any: ...
def with_element(array: Handle, index: Sequence[int], element: object) -> Any: ...
def share(handle: Handle) -> Any: ...
def move(handle: Handle) -> Any: ...
def adopt(handle: Handle, context: Context) -> Any: ...
def to_bytes(handle: Handle) -> bytes: ...
def from_bytes(binding: Binding, ty: int | None, data: bytes, context: Context | None) -> Any: ...
def dtype_of(handle: Handle) -> dtype[Any]: ...
def is_on_host(handle: Handle) -> bool: ...
def array_type(binding: Binding, numpy_type: dtype[Any], rank: int) -> int: ...
def view(handle: Handle) -> NDArray[Any]: ...
def take(handle: Handle) -> NDArray[Any]: ...
def to_arrow_capsules(handle: Handle) -> tuple[object, object]: ...
def form_of_cuda_tensor(binding: Binding, tensor: object) -> tuple[dtype[Any], int] | None: ...
def cuda_device_of(handle: Handle) -> int | None: ...
def view_as_capsule(handle: Handle) -> object: ...
def copy_to_capsule(handle: Handle, is_versioned: bool) -> object: ...
def move_to_capsule(handle: Handle, is_versioned: bool) -> object: ...
def xla_capsules() -> dict[str, object]: ...
