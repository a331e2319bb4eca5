"""One primitive of JAX, which calls any kernel through XLA's FFI."""

import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import compress
from typing import Any

import numpy as np

from . import _native
from ._kernels import Kernel, Step, spread
from ._operators import Operator
from ._sizes import Shape, why_unknown
from ._trees import Branch, Leaf, branches_with_classes, children, items_in, rebuild

# A type checker would follow plain imports, and then read all of JAX for a user who has no need of it.
jax: Any = import_module("jax")
jnp: Any = import_module("jax.numpy")
if not hasattr(jax.core.ShapedArray, "manual_axis_type"):
    raise ImportError(f"to_jax() needs JAX 0.10.2 or later, and this is {jax.__version__}")
core: Any = import_module("jax.extend.core")
ad: Any = import_module("jax.interpreters.ad")
batching: Any = import_module("jax.interpreters.batching")
mlir: Any = import_module("jax.interpreters.mlir")

# Each generated package has a handler of its own.
_TARGET = f"futhark_{__name__.rsplit('.', 2)[0]}"

_primitive = core.Primitive("futhark")
_primitive.multiple_results = True

_pytree_classes: weakref.WeakSet[type] = weakref.WeakSet()
_registering = threading.Lock()
# Only an executable for the CPU holds its own reference to a callee.
_on_cuda: set[_native.XlaCallee] = set()


def _dtype(leaf: Leaf) -> Any:
    """With x64 disabled this has 32 bits where Futhark's has 64, and the handler converts."""
    return jax.dtypes.canonicalize_dtype(leaf.dtype)


def _varying_axes(aval: Any) -> frozenset[Any]:
    """The axes of a `shard_map` along which a value differs."""
    return frozenset(aval.manual_axis_type.varying)


class _Framework:
    def call(self, kernel: Kernel, leaves: Sequence[Any], shapes: Sequence[Shape]) -> Sequence[Any]:
        axes = [_varying_axes(jax.typeof(leaf)) for leaf in leaves]
        if every := frozenset[Any]().union(*axes):
            leaves = [jax.lax.pcast(it, tuple(every - own), to="varying") for it, own in zip(leaves, axes, strict=True)]
        results: Sequence[Any] = _primitive.bind(*leaves, kernel=kernel, shapes=tuple(map(tuple, shapes)))
        return results

    def zeros(self, leaf: Leaf, shape: Shape, beside: Sequence[Any]) -> Any:
        return jnp.zeros(shape, _dtype(leaf))


_FRAMEWORK = _Framework()


def _require_known(kernel: Kernel, shapes: Sequence[Shape]) -> None:
    if cause := why_unknown(shapes):
        raise TypeError(
            f"JAX must know the shapes of `{kernel.root.entry['name']}` to trace it, but the size of a result {cause}. "
            "Call it outside `jit` and `vmap`, or give `shapes` to `to_jax`"
        )


def _abstract_eval(*avals: Any, kernel: Kernel, shapes: Sequence[Shape]) -> list[Any]:
    _require_known(kernel, shapes)
    results = [jax.core.ShapedArray(shape, _dtype(leaf)) for leaf, shape in zip(kernel.outputs, shapes, strict=True)]
    if avals and _varying_axes(avals[0]):
        whole = avals[0].sharding.update(spec=jax.sharding.PartitionSpec())
        return [it.update(sharding=whole, manual_axis_type=avals[0].manual_axis_type) for it in results]
    return results


def _evaluate(*leaves: Any, kernel: Kernel, shapes: Sequence[Shape]) -> Sequence[Any]:
    if why_unknown(shapes):
        # XLA can't give room to a result of unknown size, so this is an ordinary call.
        return list(map(_from_result, kernel.outputs, kernel.compiled.run(leaves)))
    if kernel.dispatch is None:

        def call(*leaves: Any, shapes: Sequence[Shape]) -> Any:
            return _primitive.bind(*leaves, kernel=kernel, shapes=shapes)

        call.__name__ = kernel.name
        kernel.dispatch = jax.jit(call, static_argnames="shapes")
    with jax.disable_jit(False):
        results: Sequence[Any] = kernel.dispatch(*leaves, shapes=shapes)
    return results


def _from_result(leaf: Leaf, result: Any) -> Any:
    exact = np.asarray(result, leaf.dtype)
    narrowed = exact.astype(_dtype(leaf), copy=False)
    if not leaf.is_float and narrowed is not exact and not np.array_equal(narrowed, exact):
        raise OverflowError(f"a result doesn't fit in {narrowed.dtype}; set JAX's option `jax_enable_x64`")
    return jnp.array(narrowed)


def _lower(context: Any, *operands: Any, kernel: Kernel, shapes: Sequence[Shape], is_cuda: bool = False) -> Any:
    callee = kernel.compiled.xla_callee
    context.module_context.add_keepalive(callee)
    if is_cuda:
        _on_cuda.add(callee)
    return jax.ffi.ffi_lowering(_TARGET)(context, *operands, key=np.int64(callee.key))


def _unless_zero(tangent: Any) -> Any:
    return None if isinstance(tangent, ad.Zero) else tangent


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, kernel: Kernel, shapes: Sequence[Shape]) -> Any:
    results = _FRAMEWORK.call(kernel, primals, shapes)
    primals = list(map(jnp.asarray, primals))
    derived = kernel.jvp(_FRAMEWORK, primals, list(map(_unless_zero, tangents)), [it.shape for it in results])
    pairs = zip(derived, results, strict=True)
    return results, [ad.Zero(jax.typeof(result).to_tangent_aval()) if it is None else it for it, result in pairs]


def _transpose(cotangents: Sequence[Any], *leaves: Any, kernel: Kernel, shapes: Sequence[Shape]) -> list[Any]:
    """JAX asks this only of a call that is linear in the leaves that it leaves undefined."""
    is_linear, seeds = list(map(ad.is_undefined_primal, leaves)), list(map(_unless_zero, cotangents))
    parent, step = kernel.parent, kernel.step
    count = len(parent.inputs) if parent else 0
    if parent is None or step is None or step.mode == "map" or any(is_linear[:count]):
        # The derivative of a linear function is the same everywhere.
        point = [ad.zeros_like_aval(it.aval) if ad.is_undefined_primal(it) else jnp.asarray(it) for it in leaves]
        return kernel.vjp(_FRAMEWORK, point, seeds, shapes, is_linear)
    # The transpose of either mode is the other.
    primals = list(map(jnp.asarray, leaves[:count]))
    if step.mode == "jvp":
        wanted = list(map(bool, spread(is_linear[count:], step.inputs)))
        results = parent.vjp(_FRAMEWORK, primals, spread(seeds, step.outputs), spread(shapes, step.outputs), wanted)
        return [None] * count + list(compress(results, step.inputs))
    seed_shapes = [(it.aval if ad.is_undefined_primal(it) else it).shape for it in leaves[count:]]
    own = parent.jvp(_FRAMEWORK, primals, spread(seeds, step.inputs), spread(seed_shapes, step.outputs), step.outputs)
    pairs = zip(compress(own, step.outputs), is_linear[count:], strict=True)
    return [None] * count + [it if flag else None for it, flag in pairs]


def _batch(leaves: Sequence[Any], axes: Sequence[int | None], *, kernel: Kernel, shapes: Sequence[Shape]) -> Any:
    _require_known(kernel, shapes)
    mapped = tuple(axis is not None for axis in axes)
    leaves = [it if axis is None else jnp.moveaxis(it, axis, 0) for it, axis in zip(leaves, axes, strict=True)]
    batches = list(compress(leaves, mapped))
    stacked = [(len(batches[0]), *shape) for shape in shapes]

    def call_on(rows: Sequence[Any]) -> Sequence[Any]:
        pairs = zip(spread(rows, mapped), leaves, strict=True)
        return _FRAMEWORK.call(kernel, [whole if row is None else row for row, whole in pairs], shapes)

    if not len(batches[0]) or not shapes:
        results: Any = [_FRAMEWORK.zeros(leaf, it, leaves) for leaf, it in zip(kernel.outputs, stacked, strict=True)]
    elif kernel.can_derive:
        results = _FRAMEWORK.call(kernel.then(Step("map", mapped)), leaves, stacked)
    else:
        results = jax.lax.map(call_on, batches)
    return results, [0] * len(results)


def _register() -> None:
    capsules = _native.xla_capsules()
    jax.ffi.register_ffi_type(_TARGET, {name: capsules[name] for name in ("type_id", "type_info")}, platform="cpu")
    handlers = {"instantiate": capsules["instantiate"], "execute": capsules["execute_on_host"]}
    jax.ffi.register_ffi_target(_TARGET, handlers, platform="cpu")
    jax.ffi.register_ffi_target(_TARGET, capsules["execute_on_cuda"], platform="CUDA")
    _primitive.def_impl(_evaluate)
    _primitive.def_abstract_eval(_abstract_eval)
    mlir.register_lowering(_primitive, _lower, platform="cpu")
    mlir.register_lowering(_primitive, partial(_lower, is_cuda=True), platform="cuda")
    ad.primitive_jvps[_primitive] = _jvp
    ad.primitive_transposes[_primitive] = _transpose
    batching.primitive_batchers[_primitive] = _batch


_register()


def _register_pytree(tree: Branch) -> None:
    keys = list(map(jax.tree_util.GetAttrKey, tree.names))
    jax.tree_util.register_pytree_with_keys(
        tree.cls,
        lambda value: (list(zip(keys, children(tree, value, np.asarray), strict=True)), None),
        lambda _, parts: rebuild(tree, list(parts)),
    )


def _not_an_array(place: str, value: object) -> str:
    return f"argument `{place}`: JAX can't make an array of this {type(value).__name__}"


class Adapter(Operator):
    framework = "jax"

    def __init__(self, entry: Callable[..., Any], kernel: Kernel, shapes: object) -> None:
        super().__init__(entry, kernel, shapes)
        with _registering:
            for tree in [*branches_with_classes(kernel.root.params), *branches_with_classes(kernel.root.result)]:
                if tree.cls not in _pytree_classes:
                    _register_pytree(tree)
                    _pytree_classes.add(tree.cls)

    def _as_array(self, leaf: Leaf, place: str, value: Any) -> Any:
        dtype, items = _dtype(leaf), items_in(value)
        kind, is_list = leaf.kind_of_numbers(place, items), isinstance(value, list | tuple)
        is_jaxs = any(isinstance(item, jax.Array) or hasattr(item, "__jax_array__") for item in items)
        try:
            # JAX would narrow a large integer in silence, so what is not yet its own stays exact until it is checked.
            array = jnp.asarray(value) if is_jaxs else np.asarray(value, dtype if kind else None)
            found = jax.dtypes.canonicalize_dtype(array.dtype, allow_extended_dtype=True)
        except OverflowError as error:
            raise OverflowError(f"argument `{place}`: {error}") from None
        except (TypeError, ValueError) as error:
            raise TypeError(_not_an_array(place, value)) from error
        if not isinstance(found, np.dtype) or found.kind in "OSU":
            raise TypeError(_not_an_array(place, value))
        is_weak = bool(kind) or is_list or getattr(value, "weak_type", False)
        leaf.check(place, kind or (leaf.dtype if found == dtype else found.name), array.shape, is_weak=is_weak)
        if is_jaxs and found == dtype:
            return array
        if leaf.is_float or np.can_cast(array.dtype, dtype) or not array.size:
            return jnp.asarray(value if is_jaxs else array, dtype)
        if found == array.dtype:
            # The handler converts it, and fails if an integer doesn't fit.
            return jnp.asarray(array)
        if not np.array_equal(narrowed := array.astype(dtype), array):
            raise OverflowError(f"argument `{place}`: an integer doesn't fit in {dtype}; set `jax_enable_x64`")
        return jnp.asarray(narrowed)

    def _as_size(self, value: Any) -> int | None:
        try:
            return int(value) if isinstance(value, np.bool) else operator.index(value)
        except TypeError:
            return None

    def _apply(self, leaves: list[Any], shapes: list[Shape]) -> Sequence[Any]:
        return _FRAMEWORK.call(self._kernel, leaves, shapes)
