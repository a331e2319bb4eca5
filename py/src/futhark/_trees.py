"""Values as JAX and PyTorch see them: trees of tuples and records, whose leaves are scalars and arrays of scalars."""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from . import _native
from ._description import Type

_KINDS = {"i": "int", "u": "uint", "f": "float"}
_INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]


class Leaf:
    """The type of a leaf. Its `dtype` is the name that NumPy, JAX and PyTorch all have for that of its elements."""

    def __init__(self, dtype: str, rank: int) -> None:
        self.dtype, self.rank, self.is_float = dtype, rank, dtype.startswith("float")
        narrower = [it for it in _INTEGERS if dtype in _INTEGERS and np.can_cast(it, dtype)]
        self.accepted = (dtype, *narrower)
        self._bounds = (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if dtype in _INTEGERS else None

    def kind_of_numbers(self, place: str, items: Sequence[object]) -> str | None:
        """What `check` takes for their `dtype`, if all are Python's numbers. A framework might wrap a large one."""
        kind = "bool"
        for item in items:
            if isinstance(item, float):
                kind = "float"
            elif not isinstance(item, int):
                return None
            elif self._bounds and not self._bounds[0] <= item <= self._bounds[1]:
                raise OverflowError(f"argument `{place}`: {item} doesn't fit in {self.dtype}")
            elif kind == "bool" and not isinstance(item, bool):
                kind = "int"
        return kind if items else self.dtype

    def check(self, place: str, dtype: str, shape: Sequence[int], *, is_weak: bool) -> None:
        """Refuses an argument that can't stand for this leaf. Python's own numbers are weak, and take its type."""
        if len(shape) != self.rank:
            wanted = f"an array of rank {self.rank}" if self.rank else "a scalar"
            raise TypeError(f"argument `{place}`: expected {wanted}, not one of shape {tuple(shape)}")
        if is_weak and "int" in dtype:
            fits = self.dtype != "bool"
        elif is_weak and "float" in dtype:
            fits = self.is_float or 0 in shape
        else:
            fits = dtype in self.accepted
        if not fits:
            raise TypeError(f"argument `{place}`: expected {self.dtype}, not {dtype}; convert it first")


def items_in(value: Any) -> list[Any]:
    """What nested lists hold, or else the value itself."""
    return [item for part in value for item in items_in(part)] if isinstance(value, list | tuple) else [value]


@dataclasses.dataclass(eq=False)
class Branch:
    """The type of a tuple, a record, or an array of either, which is a tuple or a record of arrays."""

    parts: tuple["Leaf | Branch", ...]
    is_tuple: bool
    # These are what only a type with a class has.
    names: tuple[str, ...] = ()
    futhark_names: tuple[str, ...] = ()
    cls: Any = None


Tree = Leaf | Branch


def tree_of(types: Sequence[Type], classes: Mapping[str, type], ty: int) -> Tree:
    """The structure of the type with this number, or a `TypeError` if it has more than leaves and branches."""
    described = types[ty]
    kind = described["kind"]
    if "scalar" in kind:
        name = kind["scalar"]
        return Leaf(name if name == "bool" else _KINDS[name[0]] + name[1:], 0)
    if "tuple" in kind:
        return Branch(tuple(tree_of(types, classes, item) for item in kind["tuple"]), is_tuple=True)
    fields, is_tuple = kind.get("record"), False
    if "array" in kind:
        element = types[kind["array"]["element"]]["kind"]
        if "scalar" in element:
            return Leaf(leaves_of(tree_of(types, classes, kind["array"]["element"]))[0].dtype, kind["array"]["rank"])
        fields, is_tuple = kind["array"]["columns"], "tuple" in element
    if not fields:
        raise TypeError(f"an operator has only scalars, arrays, tuples and records, and not {described['futhark']}")
    parts = tuple(tree_of(types, classes, field["ty"]) for field in fields)
    names, futhark_names = zip(*((field["name"], field["futhark"]) for field in fields), strict=True)
    return Branch(parts, is_tuple, names, futhark_names, classes[cast(str, described.get("class"))])


def leaves_of(tree: Tree) -> list[Leaf]:
    return [tree] if isinstance(tree, Leaf) else [leaf for part in tree.parts for leaf in leaves_of(part)]


def branches_with_classes(tree: Tree) -> Iterator[Branch]:
    if isinstance(tree, Branch):
        if tree.cls is not None:
            yield tree
        for part in tree.parts:
            yield from branches_with_classes(part)


def flatten(tree: Tree, value: Any, place: str, leaves: list[tuple[str, Any]], classes: list[type]) -> None:
    """Lists each leaf of a value with its place, and the library's classes that it has instances of."""
    if isinstance(tree, Leaf):
        leaves.append((place, value))
        return
    if tree.cls is not None and isinstance(value, tree.cls):
        classes.append(tree.cls)
        parts = [getattr(value, name) for name in tree.names]
    elif tree.is_tuple:
        if not isinstance(value, tuple | list) or len(value) != len(tree.parts):
            raise TypeError(f"argument `{place}`: expected a tuple of length {len(tree.parts)}")
        parts = list(value)
    else:
        parts = _fields(tree, value, place)
    for at, part in enumerate(parts):
        flatten(
            tree.parts[at], part, f"{place}[{at}]" if tree.is_tuple else f"{place}.{tree.names[at]}", leaves, classes
        )


def _fields(tree: Branch, value: Any, place: str) -> list[Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"argument `{place}`: expected {tree.cls.__name__} or a dict, not {type(value).__name__}")
    keys = [name if name in value else tree.futhark_names[at] for at, name in enumerate(tree.names)]
    if len(value) != len(keys) or not all(key in value for key in keys):
        raise TypeError(f"argument `{place}`: expected the fields {list(tree.names)}, not {list(value)}")
    return [value[key] for key in keys]


def unflatten(tree: Tree, leaves: Iterator[Any], classes: Sequence[type] | None) -> Any:
    """A value whose records are dicts unless they have one of `classes`. With `None` it is for an entry's function."""
    if isinstance(tree, Leaf):
        return next(leaves)
    parts = [unflatten(part, leaves, classes) for part in tree.parts]
    if classes and tree.cls in classes:
        return rebuild(tree, parts)
    if tree.is_tuple and (classes is not None or tree.cls is None):
        return tuple(parts)
    return {name: parts[at] for at, name in enumerate(tree.names)}


def rebuild(tree: Branch, parts: Sequence[Any]) -> Any:
    """An instance of a record's class that holds these parts, whatever they are."""
    if issubclass(tree.cls, _native.Handle):
        return _native.build_node(tree.cls.__binding__, tree.cls.__type__, tuple(parts))
    return tree.cls(**{name: parts[at] for at, name in enumerate(tree.names)})


def children(tree: Branch, value: object, convert: Callable[[Any], object]) -> list[object]:
    """The parts of an instance of a record's class, with each `Array` converted to what the framework takes."""
    parts = (getattr(value, name) for name in tree.names)
    return [convert(part) if isinstance(part, _native.Array) else part for part in parts]


def is_traced(value: object) -> bool:
    """Whether JAX or PyTorch is following a part of it, which therefore can't be copied to a context."""
    jax, torch = sys.modules.get("jax"), sys.modules.get("torch")
    if not (jax or torch):
        return False
    if isinstance(value, tuple | dict):
        return any(map(is_traced, value.values() if isinstance(value, dict) else value))
    if dataclasses.is_dataclass(value):
        return any(is_traced(getattr(value, field.name)) for field in dataclasses.fields(value))
    if isinstance(value, _native.Handle):
        count = getattr(value, "__part_count__", 0) if _native.is_node(value) else 0
        return any(is_traced(_native.part_of(value, at)) for at in range(count))
    if torch and isinstance(value, torch.Tensor):
        is_reverse = value.requires_grad and torch.is_grad_enabled()
        # Any record comes here, also beside a PyTorch that is too old for operators.
        unwrap = getattr(getattr(torch, "func", None), "debug_unwrap", None)
        is_wrapped = unwrap is not None and unwrap(value) is not value
        return is_reverse or is_wrapped or torch.autograd.forward_ad.unpack_dual(value).tangent is not None
    return jax is not None and isinstance(value, jax.core.Tracer)
