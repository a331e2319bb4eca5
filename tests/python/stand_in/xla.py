"""Calls the handler for CUDA as XLA would, since XLA itself needs a real GPU. The structs are those of its FFI 0.3."""

import ctypes
import sys
from ctypes import CFUNCTYPE, POINTER, addressof, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p, cast

from other_library import driver, pointer_in, primary

TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]
BUFFER, SCALAR, EXECUTE = 1, 3, 3
# The positions of these among the API's functions.
NEW_ERROR, GET_STREAM, GET_DEVICE = 0, 4, 17
FUNCTION = CFUNCTYPE(c_void_p, c_void_p)


def struct(*types):
    """A struct that starts with its size and its extensions, and is made from the fields after those."""
    fields = [(f"field_{at}", ty) for at, ty in enumerate([c_size_t, c_void_p, *types])]
    made = type("Struct", (ctypes.Structure,), {"_fields_": fields})
    made.of = lambda *values: made(ctypes.sizeof(made), None, *values)
    return made


Version, NewError = struct(c_int, c_int), struct(c_char_p, c_int)
Api = struct(Version, c_void_p, FUNCTION * 18)
Buffer = struct(c_int, c_void_p, c_int64, POINTER(c_int64))
Buffers = struct(c_int64, POINTER(c_int), POINTER(POINTER(Buffer)))
Attributes = struct(c_int64, POINTER(c_int), c_void_p, POINTER(c_void_p))
Frame = struct(POINTER(Api), c_void_p, c_int, Buffers, Buffers, Attributes, c_void_p)


class Scalar(ctypes.Structure):
    _fields_ = (("type", c_int), ("value", POINTER(c_int64)))


def array(ty, items):
    return (ty * len(items))(*items)


def buffers(tensors):
    def buffer(tensor):
        it = tensor.elements
        return ctypes.pointer(
            Buffer.of(TYPES.index(it.dtype.name) + 1, tensor.start, it.ndim, array(c_int64, it.shape))
        )

    return Buffers.of(
        len(tensors), array(c_int, [BUFFER] * len(tensors)), array(POINTER(Buffer), [*map(buffer, tensors)])
    )


def custom_call(entry, stream, arguments, results, device=0):
    """Gives the message of its error, if there is one."""
    origin, errors = entry.__entry__, []
    native = sys.modules[type(origin).__module__]._native
    callee = origin.library.kernel(origin.position, None).compiled.xla_callee

    def answering(ty, value):
        return FUNCTION(lambda query: setattr(struct(c_void_p, ty).from_address(query), "field_3", value))

    functions = (FUNCTION * 18)()
    functions[NEW_ERROR] = FUNCTION(lambda error: errors.append(NewError.from_address(error).field_2.decode()) or 1)
    functions[GET_STREAM], functions[GET_DEVICE] = answering(c_void_p, stream), answering(c_int, device)
    key = Scalar(TYPES.index("int64") + 1, ctypes.pointer(c_int64(callee.key)))
    attributes = Attributes.of(1, array(c_int, [SCALAR]), None, array(c_void_p, [addressof(key)]))
    api = ctypes.pointer(Api.of(Version.of(0, 3), None, functions))
    frame = Frame.of(api, None, EXECUTE, buffers(arguments), buffers(results), attributes)
    capsule = native.xla_capsules()["execute_on_cuda"]
    driver.cuCtxPushCurrent_v2(primary)
    failed = cast(pointer_in(id(capsule), None), FUNCTION)(addressof(frame))
    driver.cuCtxPopCurrent_v2(byref(c_void_p()))
    return errors.pop() if failed else None
