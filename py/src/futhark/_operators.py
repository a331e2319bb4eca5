"""Entries as operators of JAX and PyTorch, which are imported only here and only when they are asked for."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, ClassVar

from ._classes import signature
from ._description import docstring
from ._kernels import Kernel
from ._sizes import Shape, Size, evaluate
from ._trees import Leaf, flatten, unflatten


class Operator:
    """An entry as a function of a framework's arrays."""

    # The name of its package. The module of that name here has the subclass, `Adapter`.
    framework: ClassVar[str]

    def __init__(self, entry: Callable[..., Any], kernel: Kernel, shapes: Any) -> None:
        described = kernel.root.entry
        self._entry, self._kernel, self._given_shapes = entry, kernel, shapes
        self._params, self._result = kernel.root.params.parts, kernel.root.result
        self._inputs, self._outputs = kernel.inputs, kernel.outputs
        self._names = [param["name"] for param in described["params"]]
        self._formulas = described.get("shapes")
        self.__name__ = self.__qualname__ = described["name"]
        self.__doc__ = docstring(described["doc"], described["signature"])
        self.__signature__ = signature(self._names)

    def _as_array(self, leaf: Leaf, place: str, value: Any) -> Any:
        """The framework's array for one leaf of the arguments."""
        raise NotImplementedError

    def _as_size(self, value: Any) -> int | None:
        """The value of an integer argument, if it is known while the call is traced."""
        raise NotImplementedError

    def _apply(self, leaves: list[Any], shapes: list[Shape]) -> Sequence[Any]:
        raise NotImplementedError

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        named = self._names[len(args) :]
        if len(args) + len(kwargs) != len(self._names) or not all(name in kwargs for name in named):
            raise TypeError(f"{self.__name__}() takes one argument for each of {self._names}")
        arguments = [*args, *[kwargs[name] for name in named]]
        given: list[tuple[str, Any]] = []
        classes: list[type] = []
        for at, argument in enumerate(arguments):
            flatten(self._params[at], argument, self._names[at], given, classes)
        leaves = [self._as_array(self._inputs[at], place, value) for at, (place, value) in enumerate(given)]
        shapes = self._shapes_by_type(given, [leaf.shape for leaf in leaves])
        if self._given_shapes is not None:
            shapes = self._shapes_as_given(arguments)
        return unflatten(self._result, iter(self._apply(leaves, shapes)), classes)

    def _shapes_by_type(self, given: list[tuple[str, Any]], shapes: list[Sequence[int]]) -> list[Shape]:
        """Checks the sizes of the arguments, and gives those of the result."""
        if self._formulas is None:
            return [("is not in the library's manifest",) * leaf.rank for leaf in self._outputs]

        inputs = self._formulas["inputs"]

        def value_of(at: int) -> Size:
            place, value = given[at]
            size = self._as_size(value)
            # An array of that size tells it, and the entry checks that they agree.
            for other, formulas in enumerate(inputs if size is None else ()):
                for axis, formula in enumerate(formulas):
                    if formula == ["value", at]:
                        return shapes[other][axis]
            return f"depends on the value of `{place}`, which is traced; make that static" if size is None else size

        for at, formulas in enumerate(inputs):
            for axis, formula in enumerate(formulas):
                found, wanted = shapes[at][axis], evaluate(formula, shapes, value_of)
                if not isinstance(wanted, str) and found != wanted:
                    fault = f"it has size {found} along axis {axis}, where its type needs {wanted}"
                    raise TypeError(f"argument `{given[at][0]}`: {fault}")
        results = [tuple([evaluate(it, shapes, value_of) for it in sizes]) for sizes in self._formulas["outputs"]]
        return self._checked(results)

    def _shapes_as_given(self, arguments: list[Any]) -> list[Shape]:
        given: list[tuple[str, Any]] = []
        shapes = self._given_shapes(*arguments) if callable(self._given_shapes) else self._given_shapes
        flatten(self._result, shapes, "shapes", given, [])
        results = []
        for at, (place, value) in enumerate(given):
            shape, rank = getattr(value, "shape", value), self._outputs[at].rank
            sizes = tuple([self._as_size(it) for it in shape]) if isinstance(shape, tuple | list) else None
            if sizes is None or len(sizes) != rank or any(size is None for size in sizes):
                raise TypeError(f"argument `{place}`: expected a tuple of {rank} ints, not {shape!r}")
            results.append(tuple([size for size in sizes if size is not None]))
        return self._checked(results)

    def _checked(self, shapes: Sequence[Shape]) -> list[Shape]:
        for shape in shapes:
            if any(not isinstance(size, str) and size < 0 for size in shape):
                raise TypeError(f"a result of `{self.__name__}` would have a negative size, in the shape {shape}")
        return list(shapes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _make, (self.framework, self._entry, self._given_shapes)

    def __deepcopy__(self, memo: object) -> "Operator":
        return self

    def __repr__(self) -> str:
        return f"<Futhark entry {self.__name__} for {self.framework}>"


def _make(framework: str, entry: Any, shapes: object) -> Callable[..., Any]:
    origin = getattr(entry, "__entry__", None)
    context = getattr(entry, "__self__", None)
    if origin is None or (origin.is_method and context is None):
        raise TypeError(f"to_{framework}() takes an entry, of a module or of a context, not {entry!r}")
    # An entry of another package has that package's own copy of this code.
    module = import_module(f"{type(origin).__module__.rpartition('.')[0]}._{framework}")
    made: Callable[..., Any] = module.Adapter(entry, origin.library.kernel(origin.position, context), shapes)
    return made


def to_jax(entry: Callable[..., Any], *, shapes: object = None) -> Callable[..., Any]:
    """An entry as a function of JAX's arrays, which works under `jit`, `grad`, `jvp` and `vmap`.

    Args:
        entry: A function of the module, or a method of a context to run in.
        shapes: For an entry whose type doesn't give them, the shape of each array in its result, in that result's
            structure; or a function from the arguments to that.
    """
    return _make("jax", entry, shapes)


def to_torch(entry: Callable[..., Any], *, shapes: object = None) -> Callable[..., Any]:
    """An entry as a function of PyTorch's tensors, which works with autograd, `torch.func` and `torch.compile`.

    Args:
        entry: A function of the module, or a method of a context to run in.
        shapes: As for `to_jax`. Without them, `torch.compile` treats a size that it can't know as dependent on data.
    """
    return _make("torch", entry, shapes)
