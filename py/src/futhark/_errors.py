"""The ways in which a Futhark library can fail."""

_PACKAGE = __name__.partition(".")[0]


class FutharkError(Exception):
    """An operation failed: for one, stored bytes are damaged, or memory ran out."""

    __module__ = _PACKAGE


class ProgramError(FutharkError):
    """The Futhark program failed, or rejected the sizes of its arguments. The context stays usable."""

    __module__ = _PACKAGE


class ConsumedError(FutharkError):
    """A handle was used after a call consumed it."""

    __module__ = _PACKAGE


class ContextError(FutharkError):
    """A context can't be made, is closed, or is not the one that a value belongs to."""

    __module__ = _PACKAGE
