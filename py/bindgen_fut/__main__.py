"""`python -m bindgen_fut`, which runs the command even if its folder is not on the PATH."""

import os
import signal
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

_NAME = "bindgen-fut"


def _command() -> Path:
    recorded = [Path(file.locate()) for file in metadata.files(_NAME) or [] if file.name == _NAME]
    # `pip install --target` moves the command, and leaves its old place in the record.
    places = [Path(__file__).parents[1] / "bin" / _NAME, *recorded, Path(sysconfig.get_path("scripts"), _NAME)]
    for place in places:
        if place.is_file():
            return place
    sys.exit(f"error: the command {_NAME} is missing from {places[-1].parent}; install the package again")


if __name__ == "__main__":
    # Python ignores these, and the command would inherit that.
    for ignored in [signal.SIGPIPE, signal.SIGXFSZ]:
        signal.signal(ignored, signal.SIG_DFL)
    command = str(_command())
    os.execv(command, [command, *sys.argv[1:]])
