"""The module of a loaded program."""

from types import ModuleType
from typing import Any

from . import _pickling
from ._native import Outcome
from ._tiers import ModuleTiers
from .futhark import _context, _frames, _handles, _inputs, _native, _operators
from .futhark._interface import Interface

# What `futhark/__init__.py` imports in a generated package.
_SHARED: dict[str, object] = {
    name: getattr(module, name)
    for module, names in [
        (_context, ["BaseContext"]),
        (_frames, ["to_arrow", "to_pandas"]),
        (_handles, ["BaseArray", "Handle", "OpaqueArray", "RecordArray"]),
        (_inputs, ["ArrayLike", "BoolLike", "Columns", "Fields", "FloatLike", "IntLike"]),
        (_operators, ["to_jax", "to_torch"]),
    ]
    for name in names
}


class Module(ModuleType):
    """What `load` gives: the classes and functions of one version of a Futhark program."""

    __module__ = "bindgen_fut"

    def __init__(self, outcome: Outcome) -> None:
        tiers = ModuleTiers(outcome)
        compile_derived = tiers.derive if outcome.can_derive else None
        interface = Interface(outcome.library, outcome.name, _pickling.LoadedClass, compile_derived)
        super().__init__(outcome.name, f"The Futhark library `{outcome.name}`. Loaded by bindgen-fut.")
        self.__recipe__ = outcome.recipe, outcome.build
        vars(self).update(interface.members, futhark=_Futhark(self, interface, tiers))
        _pickling.enrol(self, interface.members.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce_module(*self.__recipe__)

    def __repr__(self) -> str:
        return f"<Futhark module {self.__name__!r} at {id(self):#x}>"


class _Futhark(ModuleType):
    def __init__(self, parent: Module, interface: Interface, tiers: ModuleTiers) -> None:
        super().__init__(
            f"{parent.__name__}.futhark", "Facts about the library, conversions, and types for annotations."
        )
        self._parent, self._binding, self._registered = parent, interface.binding, interface.registered
        own = {"backend": interface.backend, "tuning_params": interface.tuning_params}
        members = {**_SHARED, **own, "default_context": self.default_context, "is_registered": self.is_registered}
        members |= {"tiers": tiers.tiers, "wait_for_c": tiers.wait_for_c}
        vars(self).update(members, __all__=sorted(members))

    def default_context(self) -> Any:
        """The context of calls whose arguments name none."""
        return _native.default_context(self._binding)

    def is_registered(self, symbol: str) -> bool:
        """Whether a function symbol, such as `gemm`, had an implementation when the program was loaded."""
        return symbol in self._registered

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce_member(self._parent, "futhark")
