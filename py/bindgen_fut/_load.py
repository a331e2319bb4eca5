"""The function `load`."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from . import _native, _registry
from ._errors import CompileWarning
from ._module import Module

Backend: TypeAlias = Literal["jit", "c", "multicore", "opencl", "cuda", "hip"]
Fallback: TypeAlias = Literal["generic", "builtin", "none"]
_Path: TypeAlias = str | os.PathLike[str]


def load(
    path: _Path | None = None,
    *,
    source: str | None = None,
    name: str | None = None,
    backend: Backend | None = None,
    compiler: _Path | None = None,
    library: _Path | None = None,
    optimise: bool = True,
    safe: bool = False,
    entries: Iterable[str] = (),
    explain: bool = False,
    vendors: Iterable[str] = (),
    symbols: _Path | None = None,
    fallbacks: Mapping[str, Fallback] | None = None,
) -> Module:
    """Load a Futhark program, and give a module with the API of the package that would be generated from it.

    An unchanged program gives the same module for as long as that lives. An edited one gives a new module.

    Args:
        path: A `.fut` file, or the manifest of a compiled library.
        source: A program's text, instead of `path`. Its imports are found from the current folder.
        name: What to call `source`, as if it were the file `NAME.fut`. The default is `program`.
        backend: By default a program starts on the JIT, and its hot entries move to C if there is a C compiler.
            `jit` stays on the JIT. The others go through the C compiler first.
        compiler: Upstream's compiler, such as `futhark`, instead of the bundled one. `hip` needs it.
        library: A manifest's shared library, if that is not beside it.
        optimise: Whether to fuse and vectorise loops.
        safe: Whether to check even the code that is marked `#[unsafe]`.
        entries: Functions to treat as entry points, besides those that are.
        explain: Whether to print, on standard error, what the compiler fused and chose for each loop, and
            whether hot entries will move to C.
        vendors: Libraries that may do large matrix products, such as `["blas"]`.
        symbols: A TOML file that registers C functions.
        fallbacks: What each symbol does where nothing that is registered fits. The default is `generic`.

    Raises:
        CompileError: The program has a fault.
        LoadError: A manifest or a library has one, or a tool is missing.
        OSError: `path`, `library` or `symbols` can't be read.
    """
    request: dict[str, object] = {
        "path": _main_file(path, source, name),
        "source": None if source is None else _text("source", source),
        "backend": None if backend is None else _text("backend", backend),
        "compiler": None if compiler is None else os.fsdecode(compiler),
        "library": None if library is None else _readable(library),
        "optimise": bool(optimise),
        "safe": bool(safe),
        "entries": _names("entries", entries),
        "explain": bool(explain),
        "vendors": _names("vendors", vendors),
        "symbols": None if symbols is None else _readable(symbols),
        "fallbacks": ["=".join(_names("fallbacks", pair)) for pair in _mapping("fallbacks", fallbacks).items()],
    }
    outcome = _native.load(request)
    for warning in outcome.warnings:
        warnings.warn(warning.rstrip(), CompileWarning, stacklevel=2)
    if outcome.explanation:
        print(outcome.explanation.rstrip(), file=sys.stderr)
    return _registry.module_of(outcome)


def _text(parameter: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"argument `{parameter}`: expected a str, not {type(value).__name__}")
    value.encode()  # Fails on a lone surrogate, and says where it is.
    return value


def _names(parameter: str, names: Iterable[object]) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"`{parameter}` is a list of names, such as [{names!r}]")
    return [_text(parameter, name) for name in names]


def _mapping(parameter: str, value: object) -> Mapping[object, object]:
    if not isinstance(value, Mapping | None):
        raise TypeError(f"argument `{parameter}`: expected a mapping, not {type(value).__name__}")
    return value or {}


def _main_file(path: _Path | None, source: str | None, name: str | None) -> str:
    if (path is None) == (source is None):
        raise TypeError("load() takes either a path or `source`")
    if path is not None:
        if name is not None:
            raise TypeError("`name` goes with `source`; a file's module is named after the file")
        return _readable(path)
    if name is not None and (not _text("name", name) or "/" in name):
        raise ValueError(f"{name!r} can't name a program: it must be a file's name, with no folder")
    return f"{name or 'program'}.fut"


def _readable(path: _Path) -> str:
    """The path, or Python's usual error for it."""
    text = os.fsdecode(path)
    try:
        open(text, "rb").close()
    except OSError as error:
        if "\n" in text or text.lstrip().startswith(("entry ", "def ")):
            error.add_note("To load a program's text, call load(source=...)")
        raise
    return text
