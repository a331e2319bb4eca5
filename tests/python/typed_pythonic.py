"""Annotations mean Python's own types even where the program has taken their names."""

from typing import assert_type

import numpy as np
import pythonic

plain = pythonic.int(pythonic.Plain(cls=1, float=2, int=3, mro=4, np=5, self=6, typing=True))
assert_type((plain.int, plain.float, plain.typing), tuple[int, float, bool])
assert_type(pythonic.bool({}).tuple, tuple[int, int])
assert_type(pythonic.list(1)[0], list[pythonic.Row])
assert_type(pythonic.Kind.Plain(plain)._0, pythonic.Plain)
assert_type(pythonic.builtins(pythonic.Kind.Array()), pythonic.Kind)
assert_type(pythonic.Holder.Holder([1], context=pythonic.Context())._0, pythonic.Array[np.int32])
assert_type(pythonic.Holder.Context().context, pythonic.Context)
assert_type(pythonic.Context().abc(self=1, futhark_=2), tuple[int, int])
