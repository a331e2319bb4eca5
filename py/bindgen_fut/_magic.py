"""The cell magic `%%futhark`."""

import argparse
import keyword
import shlex
import sys
import warnings
from functools import partial
from typing import Any, NoReturn, get_args

from IPython.core.error import UsageError

from ._errors import CompileWarning, LoadError
from ._load import Backend, load
from ._module import Module

# Every module has these, and a notebook may well have its own.
_COMMON = {"Array", "Context", "ConsumedError", "ContextError", "FutharkError", "ProgramError"}


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise argparse.ArgumentTypeError(f"{name!r} can't name a variable")
    return name


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        purpose = "Load the cell as a Futhark program. With no name, each of its entries and types becomes a variable."
        super().__init__(prog="%%futhark", description=purpose, add_help=False)
        add = self.add_argument
        add("name", nargs="?", type=_variable, help="the variable for the module")
        add("--backend", choices=get_args(Backend), help="by default the JIT, and then C for hot entries")
        add("--compiler", help="upstream's compiler, instead of the bundled one")
        add("--no-optimise", dest="optimise", action="store_false", help="leave every loop as it is written")
        add("--safe", action="store_true", help="check even the code that is marked #[unsafe]")
        add("--entry-point", dest="entries", metavar="NAME", action="append", default=[], help="add an entry point")
        add("--explain", action="store_true", help="say what was fused and chosen for each loop")
        add("--vendor", dest="vendors", metavar="NAME", action="append", default=[], help="use a library, such as blas")
        add("--symbols", metavar="FILE", help="register the C functions in a TOML file")
        add("--fallback", metavar="SYMBOL=POLICY", action="append", default=[], help="generic, builtin or none")

    def options(self, line: str) -> dict[str, Any]:
        try:
            return vars(self.parse_args(shlex.split(line, comments=True)))
        except ValueError as error:
            self.error(str(error))

    def error(self, message: str) -> NoReturn:
        raise UsageError(message) from None


def register(shell: Any) -> None:
    parser = _Parser()

    def futhark(line: str, cell: str) -> None:
        options = parser.options(line)
        name = options.pop("name")
        options["fallbacks"] = dict(text.partition("=")[::2] for text in options.pop("fallback"))
        # The editor counts the magic's own line.
        module = _load_plainly(source=f"\n{cell}", name=name or "cell", **options)
        own = [member for member in module.__all__ if member not in _COMMON]
        shell.push({name: module} if name else {member: getattr(module, member) for member in own})

    futhark.__doc__ = parser.format_help()
    shell.register_magic_function(futhark, "cell")


def _load_plainly(**options: Any) -> Module:
    """Shows the compiler's messages with nothing of Python's around them."""
    with warnings.catch_warnings(record=True) as caught:
        # Running a cell again shows its warnings again, unless the user's own filters say otherwise.
        warnings.filterwarnings("always", category=CompileWarning, append=True)
        try:
            module = load(**options)
        except (LoadError, CompileWarning) as error:
            # IPython shows these lines instead of a traceback.
            vars(error)["_render_traceback_"] = partial(str.splitlines, str(error))
            raise
        except (ValueError, OSError) as error:
            raise UsageError(str(error)) from None
    for warning in caught:
        print(warning.message, file=sys.stderr)
    return module
