"""The compilers in the race, and how to run them."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

BACKENDS = ("c", "multicore")
CC = shlex.split(os.environ.get("CC", "cc"))
# What both compilers give the C compiler unless told otherwise.
DEFAULT_FLAGS = ("-O3", "-std=c99")
ROUNDS = 3


@dataclass(frozen=True)
class Compilers:
    ours: Path
    upstream: Path


class Failure(Exception):
    """Something that stops a measurement, in words for the user."""


def run(*command: str | Path, given: bytes = b"", most_seconds: float | None = None) -> bytes:
    """Returns what a command prints."""
    words = " ".join(map(str, command))
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=most_seconds, check=False)
    except subprocess.TimeoutExpired:
        raise Failure(f"`{words}` took more than {most_seconds} seconds") from None
    except OSError as error:
        raise Failure(f"can't run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Failure(f"`{words}` ended with status {done.returncode}:\n{done.stderr.decode(errors='replace')}")
    return done.stdout
