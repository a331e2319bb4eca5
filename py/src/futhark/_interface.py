"""Makes all that a library's module has."""

import json
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, cast

from . import _inputs, _native
from ._classes import Home, make_class, signature
from ._context import BaseContext
from ._description import Description, Entry, docstring
from ._errors import ConsumedError, ContextError, FutharkError, ProgramError
from ._handles import BaseArray, Handle
from ._kernels import Compiled, Kernel
from ._trees import Tree, tree_of


class Origin(NamedTuple):
    """Which entry a function calls."""

    library: "Interface"
    position: int
    is_method: bool


class Interface:
    """The classes and functions of a library, for the module of this name."""

    def __init__(
        self,
        library: _native.Library,
        module: str,
        metaclass: type[type] = type,
        compile_derived: Callable[[str, str], _native.Library] | None = None,
    ) -> None:
        description: Description = json.loads(library.describe())
        self.description, self.compile_derived = description, compile_derived
        self._derived: dict[tuple[str, str], Interface] = {}
        self._kernels: dict[int, Kernel] = {}
        self._home = Home(module, metaclass)
        classes = self._classes_by_name = self._classes(description)
        self.binding = _native.Binding(library, classes, _inputs)
        for made in classes.values():
            if issubclass(made, Handle | BaseContext):
                made.__binding__ = self.binding

        self.backend = description["backend"]
        self.registered = frozenset(description.get("registered", ()))
        self.tuning_params: Mapping[str, tuple[str, ...]] = MappingProxyType(
            {entry["name"]: tuple(entry.get("tuning_params", ())) for entry in description["entries"]}
        )
        self.members: dict[str, object] = dict(classes)
        for position, entry in enumerate(description["entries"]):
            self.members[entry["name"]] = self._function(position, entry, is_method=False)
            setattr(classes["Context"], entry["name"], self._function(position, entry, is_method=True))
        self.members["__all__"] = sorted(self.members)

    def tree(self, ty: int) -> Tree:
        return tree_of(self.description["types"], self._classes_by_name, ty)

    def kernel(self, position: int, context: _native.Context | None) -> Kernel:
        """An entry as an operator runs it. Those in the default context are kept, and so share their derivatives."""
        if context is not None:
            return Kernel(Compiled(self, position, context))
        context, kernel = _native.default_context(self.binding), self._kernels.get(position)
        if kernel is None or kernel.root.context != context:
            kernel = self._kernels[position] = Kernel(Compiled(self, position, context))
        return kernel

    def derived(self, entry: str, steps: str) -> "Interface":
        """The library whose one entry these steps make of one of this library's."""
        if (known := self._derived.get((entry, steps))) is not None:
            return known
        assert self.compile_derived is not None
        made = Interface(self.compile_derived(entry, steps), self._home.module)
        return self._derived.setdefault((entry, steps), made)

    def _classes(self, description: Description) -> dict[str, type]:
        classes: dict[str, type] = {it.__name__: it for it in (FutharkError, ProgramError, ConsumedError, ContextError)}
        classes["Context"] = self._home.subclass(BaseContext, "Context", BaseContext.__doc__)
        # Naming the base's parameter lets annotations such as `Array[np.float32]` be evaluated.
        generic = cast(Any, BaseArray)[vars(BaseArray)["__parameters__"]]
        classes["Array"] = self._home.subclass(BaseArray, "Array", BaseArray.__doc__, __orig_bases__=(generic,))
        for ty, described in enumerate(description["types"]):
            if name := cast(str | None, described.get("class")):
                made = make_class(self._home, name, ty, described)
                classes |= dict.fromkeys([name, *described.get("aliases", [])], made)
        return classes

    def _function(self, position: int, entry: Entry, *, is_method: bool) -> object:
        function = _native.make_function(self.binding, position, is_method)
        vars(function).update(
            __entry__=Origin(self, position, is_method),
            __module__=self._home.module,
            __name__=entry["name"],
            __qualname__=f"Context.{entry['name']}" if is_method else entry["name"],
            __doc__=docstring(entry["doc"], entry["signature"]),
            __signature__=signature([param["name"] for param in entry["params"]], "self" if is_method else None),
        )
        return function
