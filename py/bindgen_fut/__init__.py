"""Loads Futhark programs into Python, with nothing built beforehand.

sim = bindgen_fut.load("sim.fut")
sim.dot([1, 2], [3, 4])
"""

from typing import Any

from ._errors import CompileError, CompileWarning, LoadError
from ._load import load
from ._module import Module
from ._native import version as __version__
from ._tiers import Tier
from .futhark._errors import ConsumedError, ContextError, FutharkError, ProgramError

__all__ = [
    "CompileError",
    "CompileWarning",
    "ConsumedError",
    "ContextError",
    "FutharkError",
    "LoadError",
    "Module",
    "ProgramError",
    "Tier",
    "__version__",
    "load",
    "load_ipython_extension",
]


def load_ipython_extension(shell: Any) -> None:
    """Add the cell magic `%%futhark`. IPython calls this for `%load_ext bindgen_fut`."""
    from ._magic import register

    register(shell)
