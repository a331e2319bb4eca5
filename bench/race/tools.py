"""The compilers in the race, and how to run them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

BACKENDS = ("c", "multicore")
# What both compilers give the C compiler unless told otherwise.
DEFAULT_FLAGS = ("-O3", "-std=c99")
ROUNDS = 3


@dataclass(frozen=True)
class Compilers:
    ours: Path
    upstream: Path


class Failure(Exception):
    """Something that stops a measurement, in words for the user."""


def run(*command: str | Path, given: bytes = b"") -> bytes:
    """Returns what a command prints."""
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` ended with status {done.returncode}:\n{done.stderr.decode(errors='replace')}")
    return done.stdout
