"""What the extension module has beyond that of a generated package. `tool/src/lib.rs` defines it."""

from collections.abc import Callable
from typing import Literal, Protocol

from .futhark import _native


class Tiers(Protocol):
    """Which code runs each entry of a library."""

    def standings(self) -> list[tuple[str, Literal["jit", "c"], str]]:
        """Each entry's name, its tier and the reason for that."""

    def hasten(self, entries: list[str] | None) -> bool | None:
        """Moves these entries, or all, towards C. Once that is over, it says whether none could be faster."""


class Outcome(Protocol):
    """A program that has been loaded."""

    library: _native.Library
    name: str
    # JSON from which any process can load the same program.
    recipe: str
    # Stands for all that decided the code and is not in the recipe.
    build: str
    warnings: list[str]
    explanation: str
    # Whether `derive` works on the recipe.
    can_derive: bool
    tiers: Tiers


version: str = vars(_native)["version"]
load: Callable[[dict[str, object]], Outcome] = vars(_native)["load"]
load_again: Callable[[str], Outcome] = vars(_native)["load_again"]
derive: Callable[[str, str, str], tuple[_native.Library, Tiers]] = vars(_native)["derive"]
