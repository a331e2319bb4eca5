"""Arrays of scalars for a reader of DLPack, as the array API standard has it ask for them."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._inputs import DLPACK_CPU, DLPACK_CUDA


def device_of(array: _native.Handle) -> tuple[int, int]:
    """Where the array's tensor is, unless the reader chooses."""
    ordinal = _native.cuda_device_of(array)
    return (DLPACK_CPU, 0) if ordinal is None else (DLPACK_CUDA, ordinal)


class Request(NamedTuple):
    """The arguments of `__dlpack__`."""

    stream: Any
    max_version: tuple[int, int] | None
    device: tuple[int, int] | None
    copy: bool | None

    @property
    def is_versioned(self) -> bool:
        """Whether the reader speaks DLPack 1.0, and so knows of read-only tensors."""
        return self.max_version is not None and self.max_version[0] >= 1

    def is_for_cuda(self, array: _native.Handle) -> bool:
        """Whether the tensor stays on the array's device. It is then ready when it is given, whatever the stream."""
        own = device_of(array)
        if own[0] == DLPACK_CPU or (self.device is not None and self.device[0] == DLPACK_CPU):
            return False
        if self.device is not None and tuple(self.device) != own:
            raise BufferError(f"the array is on the device {own}, and can go only there or to the CPU")
        if not isinstance(self.stream, int | None):
            raise TypeError(f"the stream must be an int or None, not {type(self.stream).__name__}")
        if self.stream is not None and self.stream < 1 and self.stream != -1:
            raise ValueError(f"{self.stream} is not a stream; CUDA's legacy default stream is 1")
        return True

    def lend(self, array: _native.Handle, reader: str = "") -> object:
        """A capsule for a reader in the named module. One that could write gets a copy, unless it forbids that."""
        is_for_cuda = self.is_for_cuda(array)
        if self.copy is False and not (self.is_versioned and (is_for_cuda or _native.is_on_host(array))):
            raise BufferError("the array can't be shared with this reader; allow a copy, or use `into_dlpack`")
        # PyTorch and CuPy take a read-only tensor, and then let it be written to.
        could_write = not self.is_versioned or is_for_cuda or reader.partition(".")[0] == "torch"
        shares = not could_write if self.copy is None else not self.copy
        if is_for_cuda:
            return _native.view_as_capsule(array) if shares else _native.copy_to_capsule(array, self.is_versioned)
        # NumPy marks the tensor as a copy only if it makes that itself.
        export = _native.view(array).__dlpack__
        return export(stream=self.stream, max_version=self.max_version, dl_device=self.device, copy=not shares)


class CudaTensor:
    """What `into_dlpack` gives on a CUDA device. The first reader to share its memory takes it, and may write to it."""

    __slots__ = ("_array", "_device")

    def __init__(self, array: _native.Handle) -> None:
        self._array, self._device = array, device_of(array)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        request = Request(stream, max_version, dl_device, copy)
        if request.is_for_cuda(self._array) and not copy:
            return _native.move_to_capsule(self._array, request.is_versioned)
        return request._replace(copy=copy is not False).lend(self._array)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("the tensor is on a device, so it can't be read without a copy")
        return np.array(_native.view(self._array), dtype)
