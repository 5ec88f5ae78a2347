"""Floating-point arithmetic that gives the same bits on every machine.

The next question that a run asks of the data depends on the model fitted so far. If the fit rounded otherwise
on the partner's hardware, the parties would disagree, and a replay on another machine could not finish. So
this package uses only what IEEE 754 rounds exactly (+, −, ×, ÷ and the square root, entry by entry), and
sums in a fixed order (`total`, `sums`, `cumsum`). It must not use `sum`, `@`, `**`, `exp` or `log` on floats
that would round, an unstable sort, or numpy's random generators.
"""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TINY = 1e-9  # People. It stands in for nobody wherever a count divides.
_LN2 = 0.6931471805599453
_LONG = 200  # Rows of this length are faster added one to another, which is the same order.


def total(values: Floats, axis: int | None = None) -> Any:
    """The sum, from first to last."""
    if axis is None:
        return float(values.cumsum()[-1])
    if axis == 0 and values.size > _LONG * len(values):
        return reduce(np.add, values)
    return values.cumsum(axis).take(-1, axis)


def sums(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values that have each label."""
    return np.asarray(np.bincount(labels.ravel(), values.ravel(), count), np.float64)


def log(values: Floats) -> Floats:
    """The natural logarithm, to five decimals, from the series of artanh."""
    mantissa, exponent = np.frexp(values)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9)))
    return np.asarray(2 * z * series + exponent * _LN2, np.float64)
