"""A small library of tensors on the stand-in driver, which makes and reads DLPack as PyTorch, JAX and CuPy do."""

import contextlib
import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np

CPU, CUDA = 1, 2
LEGACY = 1
READ_ONLY, IS_COPIED = 1, 2
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DELETER = ctypes.CFUNCTYPE(None, c_void_p)

driver, primary = ctypes.CDLL("libcuda.so.1"), c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(byref(primary), 0) == 0


def call(name, *arguments):
    driver.cuCtxPushCurrent_v2(primary)
    assert getattr(driver, name)(*(c_size_t(it) if isinstance(it, int) else it for it in arguments)) == 0
    driver.cuCtxPopCurrent_v2(byref(c_void_p()))


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle.value


def new_stream():
    """One that waits for no other."""
    return create("cuStreamCreate", 1)


@contextlib.contextmanager
def counting():
    """Gives a dict, which gets what the driver did in the block."""
    names = ["launches", "waits", "device_waits", "allocations", "frees", "uploaded", "downloaded", "copied"]
    counts, changes = (c_int64 * len(names)).in_dll(driver, "stand_in_counts"), {}
    before = list(counts)
    yield changes
    changes.update({name: now - then for name, now, then in zip(names, counts, before, strict=True)})


class DLTensor(ctypes.Structure):
    _fields_ = (
        *[("data", c_uint64), ("device_type", c_int32), ("device", c_int32), ("ndim", c_int32)],
        *[("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)],
    )


class Unversioned(ctypes.Structure):
    name = b"dltensor"
    _fields_ = (("tensor", DLTensor), ("manager", c_void_p), ("deleter", DELETER))


class Versioned(ctypes.Structure):
    name = b"dltensor_versioned"
    _fields_ = (
        *[("major", c_uint32), ("minor", c_uint32), ("manager", c_void_p), ("deleter", DELETER)],
        *[("flags", c_uint64), ("tensor", DLTensor)],
    )


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_function("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, DELETER)
name_of = python_function("PyCapsule_GetName", c_char_p, c_void_p)
pointer_in = python_function("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
rename = python_function("PyCapsule_SetName", ctypes.c_int, c_void_p, c_char_p)
USED = {form.name: b"used_" + form.name for form in [Unversioned, Versioned]}

# By the address of each struct that has been given out, that struct and its tensor.
exports = {}


@DELETER
def delete(address):
    exports.pop(address)[1].on_release()


@DELETER
def delete_unless_taken(capsule):
    if (name := name_of(capsule)) in USED:
        delete(pointer_in(capsule, name))


class Tensor:
    """The elements of a NumPy array, with its strides. Their upload is only queued, on a stream of its own."""

    def __init__(self, elements, *, offset=0, device=0, major=1, stream=None):
        self.elements, self.offset, self.device, self.major = elements, offset, device, major
        self.stream, self.releases = stream or new_stream(), 0
        self.span = elements if elements.base is None else elements.base
        self.start = create("cuMemAlloc_v2", offset + self.span.nbytes) if elements.size else 0
        self.write(self.span)

    def write(self, elements):
        if self.start:
            call("cuMemcpyHtoDAsync_v2", self.start + self.offset, elements.ctypes.data, elements.nbytes, self.stream)

    def read(self):
        return download(self.start + self.offset, np.empty_like(self.span), self.stream)

    def on_release(self):
        self.releases += 1

    def __dlpack_device__(self):
        return CUDA, self.device

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device == (CPU, 0):
            return self.elements.__dlpack__(max_version=max_version)
        event = create("cuEventCreate", 0)
        call("cuEventRecord", event, self.stream)
        call("cuStreamWaitEvent", stream or LEGACY, event, 0)
        call("cuEventDestroy_v2", event)
        elements, sizes = self.elements, c_int64 * self.elements.ndim
        tensor = DLTensor(self.start, CUDA, self.device, elements.ndim, CODES[elements.dtype.kind])
        tensor.bits, tensor.lanes, tensor.shape = 8 * elements.itemsize, 1, sizes(*elements.shape)
        tensor.byte_offset = self.offset + elements.ctypes.data - self.span.ctypes.data
        if max_version or not elements.flags.c_contiguous:
            tensor.strides = sizes(*(stride // elements.itemsize for stride in elements.strides))
        managed = Versioned(major=self.major) if max_version else Unversioned()
        managed.tensor, managed.deleter = tensor, delete
        exports[ctypes.addressof(managed)] = managed, self
        return new_capsule(ctypes.addressof(managed), managed.name, delete_unless_taken)


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


def download(address, target, stream):
    if target.size:
        call("cuMemcpyDtoHAsync_v2", target.ctypes.data, address, target.nbytes, stream)
    call("cuStreamSynchronize", stream)
    return target


def contents(capsule):
    form = Versioned if name_of(id(capsule)) == Versioned.name else Unversioned
    return form.from_address(pointer_in(id(capsule), form.name))


class Relabelled:
    """A tensor that claims another kind of device, so that NumPy can check our structs. All memory is the host's."""

    def __init__(self, source, kind, max_version, copy=None):
        self.source, self.kind, self.max_version, self.copy = source, kind, max_version, copy

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, **_):
        capsule = self.source.__dlpack__(max_version=self.max_version, copy=self.copy)
        contents(capsule).tensor.device_type = self.kind
        return capsule


class Imported:
    """Another library's tensor, which is used on a stream of its own."""

    def __init__(self, source, **request):
        self.stream = new_stream()
        capsule = source.__dlpack__(**{"stream": self.stream, **request})
        self.managed = contents(capsule)
        rename(id(capsule), USED[self.managed.name])
        tensor, self.flags = self.managed.tensor, getattr(self.managed, "flags", None)
        self.address, self.device = tensor.data + tensor.byte_offset, (tensor.device_type, tensor.device)
        kind = next(kind for kind, code in CODES.items() if code == tensor.code)
        self.blank = np.zeros(tensor.shape[: tensor.ndim], f"{kind}{tensor.bits // 8}")
        strides = tuple(stride * self.blank.itemsize for stride in tensor.strides[: tensor.ndim])
        assert tensor.lanes == 1 and (strides == self.blank.strides or not self.blank.size)

    def read(self):
        return download(self.address, self.blank.copy(), self.stream)

    def queue_read(self):
        """Gives a function that waits for the elements."""
        target = self.blank.copy()
        call("cuMemcpyDtoHAsync_v2", target.ctypes.data, self.address, target.nbytes, self.stream)
        return lambda: call("cuStreamSynchronize", self.stream) or target

    def queue_fill(self, value):
        elements = np.full_like(self.blank, value)
        call("cuMemcpyHtoDAsync_v2", self.address, elements.ctypes.data, elements.nbytes, self.stream)

    def release(self):
        """As ctypes calls it, the deleter runs without the GIL."""
        self.managed.deleter(ctypes.addressof(self.managed))
