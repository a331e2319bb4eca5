"""Calls rod.fut, and so thomas.c, from Python."""

import numpy as np
import rod

print("registered:", rod.futhark.is_registered("tridiagonal"))
print(*(f"{x:.1f}" for x in np.asarray(rod.settle(1, [1, 1, 1]))))
try:
    rod.settle(0, [1, 1, 1])
except rod.ProgramError as error:
    print(error)
