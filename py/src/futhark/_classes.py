"""Makes the class for each of a library's types."""

import dataclasses
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from . import _native, _reprs
from ._description import Type, Variant, docstring
from ._handles import Handle, OpaqueArray, RecordArray
from ._trees import is_traced


def signature(
    names: list[str], receiver: str | None = None, *, takes_context: bool = False, by_name: bool = False
) -> Signature:
    """A signature with these parameters. No name is `futhark`, so the receiver takes that if its own is in use."""
    parameters = [
        Parameter(name, Parameter.KEYWORD_ONLY if by_name else Parameter.POSITIONAL_OR_KEYWORD) for name in names
    ]
    if receiver:
        parameters.insert(0, Parameter("futhark" if receiver in names else receiver, Parameter.POSITIONAL_ONLY))
    if takes_context:
        parameters.append(Parameter("context", Parameter.KEYWORD_ONLY, default=None))
    return Signature(parameters)


class Home(NamedTuple):
    """What all of a library's classes have in common."""

    module: str
    metaclass: type[type] = type

    def define(self, base: type, path: str, doc: str | None, /, **members: object) -> type:
        namespace = {"__module__": self.module, "__qualname__": path, "__doc__": doc, **members}
        return self.metaclass(path.rpartition(".")[2], (base,), namespace)

    def subclass(self, base: type, path: str, doc: str | None, /, **members: object) -> type:
        """A class whose instances have no attributes beyond those of `base`."""
        return self.define(base, path, doc, __slots__=(), **members)


class _PlainSum:
    """The base of sums with no array inside, whose values are those of their variants' classes."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__qualname__} is made by one of its variants")


def _shown_as_call(names: list[str], *, keywords: bool) -> Callable[[object], str]:
    def show(value: object) -> str:
        if isinstance(value, Handle) and not _native.is_node(value):
            _native.shape_of(value)  # Fails if the handle was consumed, even if it has no parts.
        parts = (f"{name}=" * keywords + repr(getattr(value, name)) for name in names)
        return _reprs.bracketed(f"{type(value).__qualname__}(", parts, ")")

    return show


def _has_no_order(fields: list[str]) -> bool:
    """Futhark sorts a record's fields, so the positions of several are not those that the program shows."""
    return len(fields) > 1


def _plain_class(home: Home, base: type, path: str, doc: str, names: list[str], *, keywords: bool) -> type:
    # Without a `field`, one named `mro` would have the method of `type` for its default.
    fields = {name: dataclasses.field() for name in names}
    show = _shown_as_call(names, keywords=keywords)
    made = home.define(base, path, doc, __annotations__=dict.fromkeys(names, Any), __repr__=show, **fields)
    return dataclasses.dataclass(made, repr=False, frozen=True, slots=True, kw_only=keywords and _has_no_order(names))


def _properties(names: list[str]) -> dict[str, object]:
    def getter(at: int) -> Callable[[Handle], object]:
        return lambda handle: _native.part_of(handle, at)

    return {"__part_count__": len(names), **{name: property(getter(at)) for at, name in enumerate(names)}}


def _handle_members(ty: int, tag: int, names: list[str], *, keywords: bool) -> dict[str, object]:
    """What a record or a variant has if there is an array inside it."""
    by_name = keywords and _has_no_order(names)
    parameters = signature(names, "cls", takes_context=True, by_name=by_name)

    def construct(cls: type[Handle], /, *args: object, **kwargs: Any) -> object:
        if by_name and args:
            example = ", ".join(f"{name}=..." for name in names)
            raise TypeError(f"a record takes its fields by name only: {cls.__qualname__}({example})")
        given = parameters.bind(cls, *args, **kwargs).arguments
        parts = [(name, given[name]) for name in names]
        # A record that is made under `jit` or for autograd must keep the very arrays that it is given.
        if keywords and is_traced(fields := tuple(part for _, part in parts)):
            return _native.build_node(cls.__binding__, ty, fields)
        return _native.build_parts(cls.__binding__, ty, tag, parts, given.get("context"))

    vars(construct)["__signature__"] = parameters
    show = _shown_as_call(names, keywords=keywords)
    positional = () if by_name else tuple(names)
    return {"__new__": construct, "__match_args__": positional, "__show__": show, **_properties(names)}


def _add_variant(home: Home, total: type, ty: int, tag: int, variant: Variant) -> None:
    path, doc = f"{total.__name__}.{variant['name']}", docstring("", f"#{variant['futhark']}")
    names = [f"_{at}" for at in range(len(variant["payload"]))]
    if issubclass(total, Handle):
        made = home.subclass(total, path, doc, **_handle_members(ty, tag, names, keywords=False))
    else:
        made = _plain_class(home, total, path, doc, names, keywords=False)
    setattr(total, variant["name"], made)


def make_class(home: Home, name: str, ty: int, described: Type) -> type:
    """The class for the type with the number `ty`."""
    kind, doc = described["kind"], docstring(described.get("doc", ""), described["futhark"])
    if "record" in kind:
        names = [field["name"] for field in kind["record"]]
        if described["plain"]:
            return _plain_class(home, object, name, doc, names, keywords=True)
        return home.subclass(Handle, name, doc, __type__=ty, **_handle_members(ty, 0, names, keywords=True))
    if "array" in kind:
        if not (columns := kind["array"]["columns"]):
            return home.subclass(OpaqueArray, name, doc, __type__=ty)
        names, labels = [column["name"] for column in columns], tuple(column["futhark"] for column in columns)
        members = {"__columns__": labels, "__attributes__": tuple(names), **_properties(names)}
        return home.subclass(RecordArray, name, doc, __type__=ty, **members)
    made = home.subclass(_PlainSum, name, doc) if described["plain"] else home.subclass(Handle, name, doc, __type__=ty)
    for tag, variant in enumerate(kind.get("sum", [])):
        _add_variant(home, made, ty, tag, variant)
    return made
