"""Which code runs each entry of a loaded program, and waiting for the faster kind."""

import time
from collections.abc import Collection
from typing import Literal, NamedTuple

from . import _native
from .futhark._native import Library

_PAUSE_SECONDS = 0.01


class Tier(NamedTuple):
    """The code that an entry's next call runs, and why. The wording of the reason may change."""

    name: Literal["jit", "c"]
    reason: str


Tier.__module__ = "bindgen_fut"


class ModuleTiers:
    """Those of a module's own entries, and of the entries that its operators have derived."""

    def __init__(self, outcome: _native.Outcome) -> None:
        self._recipe, self._own = outcome.recipe, outcome.tiers
        self._derived: dict[str, tuple[Library, _native.Tiers]] = {}

    def derive(self, entry: str, steps: str) -> Library:
        """The library whose one entry these steps make of one of the module's. Threads that race get the same one."""
        return self._derived.setdefault(f"{entry}/{steps}", _native.derive(self._recipe, entry, steps))[0]

    def tiers(self) -> dict[str, Tier]:
        """The tier of each entry. One that an operator has derived has a key such as `loss/vjp:10:1`."""
        own = {entry: Tier(name, reason) for entry, name, reason in self._own.standings()}
        return own | {key: Tier(*tiers.standings()[0][1:]) for key, (_, tiers) in self._derived.copy().items()}

    def wait_for_c(self, *entries: str, timeout: float | None = None) -> bool:
        """Move the entries of these names, or else all, to C now, and wait for that or for `timeout` seconds.

        Returns:
            Whether each of them now runs C, or does too little to gain from it. If not, `tiers()` says why.
        """
        known = self.tiers()
        for entry in entries:
            if not isinstance(entry, str):
                raise TypeError(f"expected the name of an entry, not {type(entry).__name__}")
            if entry not in known:
                raise ValueError(f"there is no entry {entry!r}; the module has {', '.join(known)}")
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"`timeout` is a number of seconds that is not negative, and not {timeout}")
        wanted, start = set(entries or known), time.monotonic()
        while (answer := self._hasten(wanted)) is None:
            if timeout is not None and time.monotonic() - start >= timeout:
                return False
            time.sleep(_PAUSE_SECONDS)
        return answer

    def _hasten(self, wanted: Collection[str]) -> bool | None:
        derived = [tiers for key, (_, tiers) in self._derived.copy().items() if key in wanted]
        answers = [self._own.hasten(list(wanted)), *(tiers.hasten(None) for tiers in derived)]
        return None if None in answers else all(answers)
