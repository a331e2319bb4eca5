"""Entries as functions of their leaves, and the derivatives and batched forms of those. JAX and PyTorch share this."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from . import _native
from ._sizes import Shape
from ._trees import Branch, Leaf, Tree, flatten, leaves_of, unflatten

if TYPE_CHECKING:
    from ._interface import Interface


class Step(NamedTuple):
    """What makes one kernel of another: `jvp`, `vjp` or `map`, with whether each input and output takes part."""

    mode: str
    inputs: tuple[bool, ...]
    outputs: tuple[bool, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        mode, *lists = text.split(":")
        return cls(mode, *(tuple(digit == "1" for digit in digits) for digits in lists))

    def __str__(self) -> str:
        lists = ("".join("01"[flag] for flag in flags) for flags in (self.inputs, self.outputs) if flags)
        return ":".join([self.mode, *lists])

    def covers(self, other: Self) -> bool:
        pairs = zip(self.inputs + self.outputs, other.inputs + other.outputs, strict=False)
        return self.mode == other.mode and all(own or not needed for own, needed in pairs)


class Framework(Protocol):
    """What the rules of derivatives need of JAX or PyTorch."""

    def call(self, kernel: "Kernel", leaves: Sequence[Any], shapes: Sequence[Shape]) -> Sequence[Any]: ...
    def zeros(self, leaf: Leaf, shape: Shape, beside: Sequence[Any]) -> Any: ...


class Compiled:
    """An entry of a library, in one context."""

    def __init__(self, library: "Interface", position: int, context: _native.Context) -> None:
        self.library, self.position, self.context = library, position, context
        self.entry = library.description["entries"][position]
        self.params = Branch(tuple(library.tree(param["ty"]) for param in self.entry["params"]), is_tuple=True)
        self.result: Tree = library.tree(self.entry["result"])

    @cached_property
    def xla_callee(self) -> _native.XlaCallee:
        return _native.XlaCallee(self.context, self.position)

    def run(self, leaves: Iterable[Any]) -> list[Any]:
        """The leaves of the result: Python's numbers, and each `Array` with no other handle to it."""
        result = getattr(self.context, self.entry["name"])(*unflatten(self.params, iter(leaves), None))
        found: list[tuple[str, Any]] = []
        flatten(self.result, result, "result", found, [])
        return [leaf for _, leaf in found]


class Kernel:
    """An entry, or what some steps make of one. Its code is made only when it is needed."""

    def __init__(self, root: Compiled, parent: Self | None = None, step: Step | None = None) -> None:
        self.root, self.parent, self.step = root, parent, step
        self.name: str = root.entry["name"]
        self.steps: str = ""
        self.inputs: list[Leaf] = leaves_of(root.params)
        self.outputs: list[Leaf] = leaves_of(root.result)
        if parent and step:
            self.name, self.steps = f"{parent.name}_{step.mode}", f"{parent.steps}/{step}".lstrip("/")
            self.inputs, self.outputs = _leaves_after(step, parent.inputs, parent.outputs)
        self._children: dict[Step, Self] = {}
        # The framework's own callable for it.
        self.dispatch: Callable[..., Any] | None = None

    def __repr__(self) -> str:
        return self.name

    @property
    def can_derive(self) -> bool:
        return self.root.library.compile_derived is not None

    def then(self, step: Step) -> Self:
        return self._children.get(step) or self._children.setdefault(step, type(self)(self.root, self, step))

    @cached_property
    def _built_in(self) -> dict[str, int]:
        """The position of each derivative of the root that its library has, by its steps."""
        derivations = enumerate(entry.get("derived") for entry in self.root.library.description["entries"])
        return {it["steps"]: at for at, it in derivations if it and it["of"] == self.root.entry["futhark"]}

    @cached_property
    def compiled(self) -> Compiled:
        root = self.root
        if not self.steps:
            return root
        if self.steps in self._built_in:
            return Compiled(root.library, self._built_in[self.steps], root.context)
        library = root.library.derived(root.entry["futhark"], self.steps)
        return Compiled(library, 0, _native.start_sibling(library.binding, root.context))

    def _nearest(self, wanted: Step) -> Step:
        """The step itself if the compiler is at hand, and otherwise one in the library that does as much."""
        if self.can_derive:
            return wanted
        entry = self.root.entry
        if not self._built_in:
            has_compiler = "shapes" in entry
            remedy = f"mark it `#[differentiable]`, or compile it with `--differentiable {entry['futhark']}`"
            fault = remedy if has_compiler else "only the bundled compiler derives one"
            raise NotImplementedError(f"`{entry['name']}` has no derivative in this library; {fault}")
        if self.steps:
            raise NotImplementedError(
                f"this library has only the first derivatives of `{entry['name']}`; `bindgen_fut.load` derives any"
            )
        for step in map(Step.parse, self._built_in):
            if step.covers(wanted):
                return step
        raise NotImplementedError(
            f"`{entry['name']}` has no derivative in this library for a parameter that `#[differentiable(...)]` omits"
        )

    def jvp(
        self,
        framework: Framework,
        primals: Sequence[Any],
        tangents: Sequence[Any],
        shapes: Sequence[Shape],
        wanted: Sequence[bool] | None = None,
    ) -> list[Any]:
        """The tangent of each output, or of each that is wanted. `shapes` are theirs, and `None` is a zero."""
        varied = tuple(leaf.is_float and it is not None for leaf, it in zip(self.inputs, tangents, strict=True))
        observed = tuple(leaf.is_float and (wanted is None or wanted[at]) for at, leaf in enumerate(self.outputs))
        if not (any(varied) and any(observed)):
            return [None] * len(observed)
        step = self._nearest(Step("jvp", varied, observed))
        given = compress(zip(self.inputs, tangents, primals, strict=True), step.inputs)
        seeds = [framework.zeros(leaf, primal.shape, primals) if it is None else it for leaf, it, primal in given]
        results = framework.call(self.then(step), [*primals, *seeds], list(compress(shapes, step.outputs)))
        return spread(results, step.outputs)

    def vjp(
        self,
        framework: Framework,
        primals: Sequence[Any],
        adjoints: Sequence[Any],
        shapes: Sequence[Shape],
        wanted: Sequence[bool],
    ) -> list[Any]:
        """The adjoint of each input that is wanted, given those of the outputs, which have these shapes."""
        varied = tuple(leaf.is_float and flag for leaf, flag in zip(self.inputs, wanted, strict=True))
        observed = tuple(leaf.is_float and it is not None for leaf, it in zip(self.outputs, adjoints, strict=True))
        if not (any(varied) and any(observed)):
            return [None] * len(varied)
        step = self._nearest(Step("vjp", varied, observed))
        given = compress(zip(self.outputs, adjoints, shapes, strict=True), step.outputs)
        seeds = [framework.zeros(leaf, shape, primals) if it is None else it for leaf, it, shape in given]
        own_shapes = [tuple(primal.shape) for primal in compress(primals, step.inputs)]
        results = spread(framework.call(self.then(step), [*primals, *seeds], own_shapes), step.inputs)
        return [result if flag else None for result, flag in zip(results, varied, strict=True)]


def spread(items: Iterable[Any], flags: Iterable[bool]) -> list[Any]:
    """The next item for each flag that is set, and `None` for each other."""
    rest = iter(items)
    return [next(rest) if flag else None for flag in flags]


def _leaves_after(step: Step, inputs: list[Leaf], outputs: list[Leaf]) -> tuple[list[Leaf], list[Leaf]]:
    if step.mode == "map":
        stacked = [Leaf(leaf.dtype, leaf.rank + flag) for leaf, flag in zip(inputs, step.inputs, strict=True)]
        return stacked, [Leaf(leaf.dtype, leaf.rank + 1) for leaf in outputs]
    varied, observed = list(compress(inputs, step.inputs)), list(compress(outputs, step.outputs))
    return (inputs + varied, observed) if step.mode == "jvp" else (inputs + observed, varied)
