"""Arguments that the tests of both frameworks use."""

import numpy as np

_random = np.random.default_rng(0)
LAYER = {"weights": _random.normal(size=(3, 4)), "bias": _random.normal(size=3)}
BATCH = _random.normal(size=(5, 4))
X = BATCH[0]
ELEVEN = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]
