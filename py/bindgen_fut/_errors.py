"""The ways in which loading can fail."""

from .futhark._errors import FutharkError


class LoadError(FutharkError):
    """A program, a manifest or a shared library can't be loaded."""

    __module__ = "bindgen_fut"


class CompileError(LoadError):
    """The compiler refused the program. The message is its diagnostic."""

    __module__ = "bindgen_fut"


class CompileWarning(UserWarning):
    """The compiler's warning about a program that it accepted."""

    __module__ = "bindgen_fut"
