"""The modules that are alive, so that a program has one module however often it is loaded or unpickled."""

import gc
import json
import os
import threading
from collections import deque
from functools import lru_cache
from weakref import WeakValueDictionary

from . import _native
from ._module import Module

_FEW = 16

_modules: WeakValueDictionary[tuple[str, str], Module] = WeakValueDictionary()
# Nothing else holds a worker's modules between its tasks.
_unpickled: deque[Module] = deque(maxlen=8)
_lock = threading.RLock()
_collect_at = _FEW


def _after_fork() -> None:
    """The thread that held the lock may not exist in the child."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)


def module_of(outcome: _native.Outcome) -> Module:
    """The module of a program that has just been loaded."""
    with _lock:
        module = _modules.get(key := (outcome.recipe, outcome.build))
        if module is None:
            _free_dropped_modules()
            module = _modules[key] = Module(outcome)
        return module


def _free_dropped_modules() -> None:
    """Only the collector frees classes, and it can't see the code, arrays and threads that they hold."""
    global _collect_at
    if len(_modules) >= _collect_at and gc.isenabled():
        gc.collect()
        _collect_at = 2 * len(_modules) + _FEW


def find_or_load(recipe: str, build: str) -> Module:
    """The module that was pickled, or else the latest of the same program, or else a new one."""
    if (module := _modules.get((recipe, build))) is not None:
        return module
    with _lock:
        wanted = _program(recipe)
        for (other, _), module in reversed(list(_modules.items())):
            if _program(other) == wanted:
                return module
        _unpickled.append(module := module_of(_native.load_again(recipe)))
        return module


@lru_cache(maxsize=2 * _FEW)
def _program(recipe: str) -> str:
    """The recipe, whichever folder its source files were in and whichever release wrote it."""
    parts = json.loads(recipe)
    if texts := parts.get("texts"):
        folder, parts["path"] = os.path.split(parts["path"])
        # Deep enough that no path climbs out of it.
        root = "/_" * max(path.count("..") for path in texts)
        start = f"{root}/{folder}"
        parts["texts"] = sorted((os.path.relpath(f"{root}/{path}", start), text) for path, text in texts.items())
    # An option that a later release adds is off by default.
    parts |= parts.pop("compile", {})
    return json.dumps({name: value for name, value in parts.items() if value}, sort_keys=True)
