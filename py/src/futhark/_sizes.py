"""Working out the sizes in an entry's type from its arguments, by the formulas in its manifest."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

# A size that can't be known before the call is the text of why not. PyTorch's own symbolic integers count as ints.
Size: TypeAlias = int | str
Shape: TypeAlias = tuple[Size, ...]


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "//": _quotient,
    "%%": lambda a, b: a - b * _quotient(a, b),
    # An exponent or a shift that is any larger overflows, and would take Python long to say so.
    "**": lambda a, b: a ** min(max(b, 0), 64),
    "<<": lambda a, b: a * 2 ** min(max(b, 0), 64),
    ">>": lambda a, b: a // 2 ** min(max(b, 0), 64),
    "min": min,
    "max": max,
    "neg": operator.neg,
    "abs": abs,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "!": operator.not_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
}


def evaluate(formula: Any, shapes: Sequence[Sequence[int]], value_of: Callable[[int], Size]) -> Size:
    """A size, given the shape of each leaf of the arguments and a way to get the value of one."""
    if formula is None:
        return "depends on data"
    if isinstance(formula, int):
        return formula
    name = formula[0]
    if name == "size":
        return shapes[int(formula[1])][int(formula[2])]
    if name == "value":
        return value_of(formula[1])
    if name == "if":
        condition = evaluate(formula[1], shapes, value_of)
        return condition if isinstance(condition, str) else evaluate(formula[2 if condition else 3], shapes, value_of)
    operands = [evaluate(operand, shapes, value_of) for operand in formula[1:]]
    for operand in operands:
        if isinstance(operand, str):
            return operand
    if name in ("/", "%", "//", "%%") and operands[1] == 0:
        raise TypeError("a size in the entry's type divides by zero")
    size: int = _OPERATORS[name](*operands)
    return size


def why_unknown(shapes: Sequence[Shape]) -> str | None:
    return next((size for shape in shapes for size in shape if isinstance(size, str)), None)
