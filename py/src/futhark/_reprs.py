"""Laying out the text of values."""

import textwrap
from collections.abc import Callable, Iterable

_WIDTH = 100
# How many items are shown at each end of a long dimension.
_EDGE = 3


def bracketed(opening: str, parts: Iterable[str], closing: str) -> str:
    """The parts on one line if they fit, and otherwise on a line each."""
    parts = list(parts)
    line = f"{opening}{', '.join(parts)}{closing}"
    if len(line) <= _WIDTH and "\n" not in line:
        return line
    return "\n".join([opening, *(textwrap.indent(f"{part},", "    ") for part in parts), closing])


def array(name: str, shape: tuple[int, ...], element: Callable[[list[int]], object]) -> str:
    """An array as nested lists, without the middle of a long one, and with its shape if they don't show that."""

    def items(index: list[int]) -> list[str]:
        size = shape[len(index)]
        places = range(size) if size <= 2 * _EDGE else [*range(_EDGE), None, *range(size - _EDGE, size)]
        return ["..." if at is None else item([*index, at]) for at in places]

    def item(index: list[int]) -> str:
        return repr(element(index)) if len(index) == len(shape) else bracketed("[", items(index), "]")

    is_whole = 0 not in shape[:-1] and max(shape) <= 2 * _EDGE
    return bracketed(f"{name}([", items([]), "])" if is_whole else f"], shape={shape})")
