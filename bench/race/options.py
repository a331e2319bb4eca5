"""The options that every race has."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from tools import Compilers, Failure, run

ROOT = Path(__file__).resolve().parents[2]


def release_build() -> Path:
    print("building bindgen-fut", file=sys.stderr)
    run("cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml", "--package", "bindgen-fut")
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "release", "bindgen-fut")


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--compiler", help="the bindgen-fut to measure (default: a release build)")
    parser.add_argument("--upstream", help="upstream's futhark (default: that of scripts/upstream-futhark)")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure only these programs")


def compilers(args: argparse.Namespace) -> Compilers:
    def find(name: str) -> Path:
        if not (path := shutil.which(name)):
            raise Failure(f"no such compiler: {name}")
        return Path(path).absolute()

    ours = find(args.compiler or str(release_build()))
    return Compilers(ours, find(args.upstream or os.fsdecode(run(ROOT / "scripts/upstream-futhark").strip())))


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Compilers, list[str]]:
    """Adds them to a race's own, and gives the arguments, the compilers and the names of the programs."""
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "bench/programs", help="default: bench/programs")
    add_common(parser)
    args = parser.parse_args()

    present = {program.stem for program in args.folder.glob("*.fut")}
    names = sorted(set(args.only or present))
    if not names or not present.issuperset(names):
        parser.error(f"{args.folder} has no {', '.join(sorted(set(names) - present)) or 'programs'}")
    return args, compilers(args), names
