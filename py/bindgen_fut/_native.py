"""What the extension module has beyond that of a generated package. `tool/src/lib.rs` defines it."""

from collections.abc import Callable
from typing import Protocol

from .futhark import _native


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


version: str = vars(_native)["version"]
load: Callable[[dict[str, object]], Outcome] = vars(_native)["load"]
load_again: Callable[[str], Outcome] = vars(_native)["load_again"]
derive: Callable[[str, str, str], _native.Library] = vars(_native)["derive"]
