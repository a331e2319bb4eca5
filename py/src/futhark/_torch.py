"""One custom operator of PyTorch, which calls any kernel."""

import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial, reduce
from importlib import import_module
from itertools import count, islice
from typing import Any

import numpy as np

from . import _native
from ._kernels import Kernel, Step
from ._operators import Operator
from ._sizes import Shape
from ._trees import Branch, Leaf, branches_with_classes, children, items_in, rebuild

# A type checker would follow plain imports, and then read all of PyTorch for a user who has no need of it.
torch: Any = import_module("torch")
pytree: Any = import_module("torch.utils._pytree")

# Each generated package has an operator of its own.
_NAME = f"futhark_{__name__.rsplit('.', 2)[0].replace('.', '_')}::call"
_UNKNOWN = -1

# A graph holds only text, so it names a kernel by that of its entry here and then by its steps.
_entries: weakref.WeakValueDictionary[str, Kernel] = weakref.WeakValueDictionary()
_names: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
# Nothing says when a graph goes, so what has been traced stays.
_traced: set[Kernel] = set()
_pytree_classes: weakref.WeakSet[type] = weakref.WeakSet()
_registering = threading.Lock()


def _name_of(kernel: Kernel) -> str:
    return f"{_names[kernel.root]}/{kernel.steps}".rstrip("/")


def _kernel_named(name: str) -> Kernel:
    entry, *steps = name.split("/")
    if (kernel := _entries.get(entry)) is None:
        raise RuntimeError(f"the Futhark operator {entry} is not in this process; make it with `to_torch` first")
    return reduce(Kernel.then, map(Step.parse, steps), kernel)


def _sizes_of(shapes: Sequence[Shape]) -> list[Any]:
    """The operator takes the shapes of all its results in one list."""
    return [_UNKNOWN if isinstance(size, str) else size for shape in shapes for size in shape]


def _shapes_of(kernel: Kernel, sizes: Sequence[int]) -> list[tuple[int, ...]]:
    rest = iter(sizes)
    return [tuple(islice(rest, leaf.rank)) for leaf in kernel.outputs]


def _device_of(leaves: Sequence[Any]) -> Any:
    """Where the results go. As in PyTorch's own operators, a scalar on the CPU may stand beside tensors elsewhere."""
    return next((leaf.device for leaf in leaves if leaf.device.type != "cpu"), torch.device("cpu"))


def _to_argument(tensor: Any) -> Any:
    return tensor.detach().resolve_neg().contiguous() if tensor.is_cuda else tensor.numpy(force=True)


def _to_tensor(leaf: Leaf, result: Any, device: Any) -> Any:
    if leaf.rank == 0:
        return torch.tensor(result, dtype=getattr(torch, leaf.dtype), device=device)
    if _native.cuda_device_of(result) is not None and device.type == "cuda":
        return torch.from_dlpack(result.into_dlpack()).to(device)
    return torch.from_numpy(_native.take(result)).to(device)


def _run(leaves: Sequence[Any], name: str, sizes: Sequence[int]) -> list[Any]:
    kernel, device = _kernel_named(name), _device_of(leaves)
    results = kernel.compiled.run(map(_to_argument, leaves))
    tensors = [_to_tensor(leaf, result, device) for leaf, result in zip(kernel.outputs, results, strict=True)]
    # Compiled code reads as much as it was promised.
    for tensor, shape in zip(tensors, _shapes_of(kernel, sizes), strict=True):
        if any(size not in (found, _UNKNOWN) for found, size in zip(tensor.shape, shape, strict=True)):
            raise ValueError(f"a result of `{kernel}` has the shape {tuple(tensor.shape)}, but {shape} was expected")
    return tensors


def _fake(leaves: Sequence[Any], name: str, sizes: Sequence[int]) -> list[Any]:
    kernel, device = _kernel_named(name), _device_of(leaves)
    _traced.add(_entries[_names[kernel.root]])
    sizes = [torch.library.get_ctx().new_dynamic_size() if type(it) is int and it == _UNKNOWN else it for it in sizes]
    pairs = zip(kernel.outputs, _shapes_of(kernel, sizes), strict=True)
    return [torch.empty(shape, dtype=getattr(torch, leaf.dtype), device=device) for leaf, shape in pairs]


class _Framework:
    def call(self, kernel: Kernel, leaves: Sequence[Any], shapes: Sequence[Shape]) -> Sequence[Any]:
        return _apply(_name_of(kernel), _sizes_of(shapes), *leaves)

    def zeros(self, leaf: Leaf, shape: Shape, beside: Sequence[Any]) -> Any:
        return torch.zeros(shape, dtype=getattr(torch, leaf.dtype), device=_device_of(beside))


_FRAMEWORK = _Framework()


def _save(context: Any, name: str, leaves: Sequence[Any], results: Sequence[Any]) -> None:
    context.kernel = _kernel_named(name)
    context.shapes = [tuple(result.shape) for result in results]
    context.set_materialize_grads(False)
    context.save_for_backward(*leaves)


def _backward(context: Any, adjoints: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    primals = context.saved_tensors
    results = context.kernel.vjp(_FRAMEWORK, primals, adjoints, context.shapes, wanted)
    return [it if it is None else it.to(primal.device) for it, primal in zip(results, primals, strict=True)]


def _batch(size: int, axes: Sequence[int | None], name: str, sizes: Sequence[int], leaves: Sequence[Any]) -> Any:
    kernel, mapped = _kernel_named(name), tuple(axis is not None for axis in axes)
    leaves = [it if axis is None else it.movedim(axis, 0) for it, axis in zip(leaves, axes, strict=True)]
    stacked = [(size, *shape) for shape in _shapes_of(kernel, sizes)]
    if size == 0 or not stacked:
        pairs = zip(kernel.outputs, stacked, strict=True)
        empty = [_FRAMEWORK.zeros(leaf, tuple(max(it, 0) for it in shape), leaves) for leaf, shape in pairs]
        # Adding this changes no element, as there is none, but lets `backward` reach the arguments.
        link = sum(leaf.sum() for leaf in leaves if leaf.is_floating_point())
        return tuple(it + link if it.is_floating_point() else it for it in empty)
    if kernel.can_derive:
        return _FRAMEWORK.call(kernel.then(Step("map", mapped)), leaves, stacked)
    rows = ([it[at] if flag else it for it, flag in zip(leaves, mapped, strict=True)] for at in range(size))
    return tuple(map(torch.stack, zip(*(_apply(name, list(sizes), *row) for row in rows), strict=True)))


_call = torch.library.custom_op(
    _NAME, _run, mutates_args=(), schema="(Tensor[] leaves, str kernel, SymInt[] sizes) -> Tensor[]"
)
_call.register_fake(_fake)
_call.register_autograd(
    lambda context, adjoints: (_backward(context, adjoints, context.needs_input_grad[0]), None, None),
    setup_context=lambda ctx, inputs, output: _save(ctx, inputs[1], inputs[0], output),
)


def _refuse_tangents(usual: Any, keys: Any, leaves: Sequence[Any], name: str, sizes: Sequence[int]) -> Any:
    """An exported graph calls the operator without `_Call`, and PyTorch would then give zeros in forward mode."""
    if any(torch.autograd.forward_ad.unpack_dual(leaf).tangent is not None for leaf in leaves):
        raise NotImplementedError(f"`{_kernel_named(name)}` has no forward mode in an exported graph")
    return usual.call_boxed(keys, leaves, name, sizes)


_overrides = torch.library.Library(_NAME.partition("::")[0], "IMPL")
# An older PyTorch has no way to wrap a kernel.
for _key in ("AutogradCPU", "AutogradCUDA") if hasattr(torch.library, "get_kernel") else ():
    _overrides.impl("call", partial(_refuse_tangents, torch.library.get_kernel(_NAME, _key)), _key, with_keyset=True)


class _Call(torch.autograd.Function):  # type: ignore[misc]
    """The rules that a custom operator can't have itself: forward mode, and those that `torch.func` needs."""

    @staticmethod
    def forward(name: str, sizes: Any, *leaves: Any) -> tuple[Any, ...]:
        return tuple(_call(list(leaves), name, sizes.items))

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        _save(context, inputs[0], inputs[2:], results)
        context.save_for_forward(*inputs[2:])

    @staticmethod
    def backward(context: Any, *adjoints: Any) -> tuple[Any, ...]:
        return None, None, *_backward(context, adjoints, context.needs_input_grad[2:])

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> tuple[Any, ...]:
        return tuple(context.kernel.jvp(_FRAMEWORK, context.saved_tensors, tangents[2:], context.shapes))

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], name: str, sizes: Any, *leaves: Any) -> Any:
        results = _batch(info.batch_size, axes[2:], name, sizes.items, leaves)
        return results, (0,) * len(results)


class _Sizes:
    """`torch.func` would take a list apart, and count each size as an argument."""

    def __init__(self, items: list[int]) -> None:
        self.items = items


def _apply(name: str, sizes: list[int], *leaves: Any) -> Sequence[Any]:
    results: Sequence[Any] = _Call.apply(name, _Sizes(sizes), *leaves)
    return results


# Dynamo refuses a function with a rule for forward mode. The stage after it traces through this, down to the operator.
torch.compiler.allow_in_graph(_apply)


def _register_pytree(tree: Branch) -> None:
    def parts(value: object) -> list[object]:
        # Unlike `from_numpy`, this gives a plain tensor even while `torch.func` is at work.
        return children(tree, value, lambda array: torch.from_dlpack(np.array(array)))

    keys = list(map(pytree.GetAttrKey, tree.names))
    pytree.register_pytree_node(
        tree.cls,
        lambda value: (parts(value), None),
        lambda parts, _: rebuild(tree, list(parts)),
        flatten_with_keys_fn=lambda value: (list(zip(keys, parts(value), strict=True)), None),
    )


def _enrol(kernel: Kernel) -> str:
    """Names an entry's kernel, in the same way in each process, so that PyTorch's caches can serve the next."""
    with _registering:
        for tree in [*branches_with_classes(kernel.root.params), *branches_with_classes(kernel.root.result)]:
            if tree.cls not in _pytree_classes:
                _register_pytree(tree)
                _pytree_classes.add(tree.cls)
        if kernel.root not in _names:
            stem = f"{kernel.name}@{kernel.root.library.description['fingerprint'][:16]}"
            name = _names[kernel.root] = next(it for serial in count() if (it := f"{stem}.{serial}") not in _entries)
            _entries[name] = kernel
        return _names[kernel.root]


class Adapter(Operator):
    framework = "torch"

    def __init__(self, entry: Callable[..., Any], kernel: Kernel, shapes: object) -> None:
        super().__init__(entry, kernel, shapes)
        self._name = _enrol(kernel)

    def _as_array(self, leaf: Leaf, place: str, value: Any) -> Any:
        dtype = getattr(torch, leaf.dtype)
        kind = "int" if isinstance(value, torch.SymInt) else leaf.kind_of_numbers(place, items_in(value))
        try:
            tensor = torch.tensor(value, dtype=dtype, device="cpu") if kind else _as_tensor(value)
        except (TypeError, ValueError, RuntimeError) as error:
            fault = f"PyTorch can't make a tensor of this {type(value).__name__}"
            raise TypeError(f"argument `{place}`: {fault}") from error
        is_weak = bool(kind) or (leaf.is_float and isinstance(value, list | tuple))
        leaf.check(place, kind or str(tensor.dtype).removeprefix("torch."), tensor.shape, is_weak=is_weak)
        return tensor.to(dtype)

    def _as_size(self, value: Any) -> int | None:
        if isinstance(value, int | torch.SymInt):
            size: int = value
            return size
        return operator.index(value) if isinstance(value, np.integer) else None

    def _apply(self, leaves: list[Any], shapes: list[Shape]) -> Sequence[Any]:
        return _apply(self._name, _sizes_of(shapes), *leaves)


def _as_tensor(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, list | tuple):
        # NumPy would drop the derivatives of tensors in it.
        return torch.stack([_as_tensor(item) for item in value])
    array = np.asarray(value)
    # PyTorch has no read-only tensors, and no negative strides. Dynamo, which can't read flags, sees to that itself.
    is_shareable = torch.compiler.is_compiling() or (array.flags.writeable and array.flags.c_contiguous)
    return torch.from_numpy(array if is_shareable else array.copy())
