"""Exponential weights as integers, and exact draws from them.

MPFR rounds correctly, so every machine gets the same integers. No draw uses floating point.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from typing import Any

import gmpy2

from mpc.numbers.fixedpoint import Real, exact, numeric_array
from mpc.numbers.randomness import Stream

MEASURE_BITS = 64  # A base measure lies within 2**±64.
SCALE_BITS = 128 + MEASURE_BITS  # Leaves the top score's weight 128 bits, whatever its measure.
_PRECISION = 192


@dataclass(frozen=True, repr=False)
class Weights:
    """measure · exp(rate · (score − top)) · 2**SCALE_BITS for each candidate, rounded up.

    No weight is 0, and the top score's has at least 128 bits. So a draw gives every candidate its ideal
    probability, less a part of at most candidates · 2**-127 of it.
    """

    top: Fraction
    running_totals: list[Any]

    @classmethod
    def of(cls, scores: object, rate: Fraction, base_measure: object = None) -> "Weights":
        values = rationals(scores, "scores")
        top = max(values)
        with gmpy2.context(precision=_PRECISION):
            slope, exp = gmpy2.mpfr(gmpy2.mpq(rate)), gmpy2.exp
            unit = gmpy2.exp2(SCALE_BITS)
            weights = [
                gmpy2.mpz(exp(slope * (value - top)) * measure * unit) + 1
                for value, measure in zip(values, measures(base_measure, len(values)), strict=True)
            ]
        return cls(exact(top, "scores"), list(accumulate(weights)))

    def draw(self, stream: Stream) -> int:
        return bisect_right(self.running_totals, stream.below(int(self.running_totals[-1])))


def pick(stream: Stream, scores: object, rate: Real, base_measure: object = None) -> int:
    """An index, with probability ∝ base_measure · exp(rate · score): one party's exponential mechanism."""
    return Weights.of(scores, exact(rate, "rate"), base_measure).draw(stream)


def floor_exp(factor: Fraction, exponent: Fraction, bits: int = 0) -> int:
    """⌊factor · e^exponent⌋ exactly: precision rises until bounds from both sides agree.

    For a private exponent, give a public bound on the result's `bits`, which then sets the precision.
    """
    precision = (bits or max(0, int(exponent * 3 / 2)) + int(factor).bit_length()) + 64
    while True:  # It ends, as the product is irrational or else exact.
        floors = set()
        for rounding in (gmpy2.RoundDown, gmpy2.RoundUp):
            with gmpy2.context(precision=precision, round=rounding):
                value = gmpy2.exp(gmpy2.mpfr(gmpy2.mpq(exponent))) * gmpy2.mpfr(gmpy2.mpq(factor))
                floors.add(int(gmpy2.floor(value)))
        if len(floors) == 1:
            return floors.pop()
        precision *= 2


def rationals(values: object, name: str) -> Sequence[Any]:
    """A vector of users' numbers as exact integers or GMP fractions."""
    array = numeric_array(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not {array.ndim}")
    if array.dtype.kind in "iu":
        return list(array.tolist())
    if array.dtype == float:
        return [int(x) if x.is_integer() else gmpy2.mpq(f"{Decimal(repr(x)):f}") for x in array.tolist()]
    exact_already = (int, Fraction, gmpy2.mpq)
    fractions = (value if type(value) in exact_already else exact(value, name) for value in array)
    return [gmpy2.mpq(value.numerator, value.denominator) for value in fractions]


def measures(base_measure: object, count: int) -> Sequence[Any]:
    if base_measure is None:
        return [1] * count
    values = rationals(base_measure, "base_measure")
    if len(values) != count:
        raise ValueError(f"base_measure has {len(values)} entries for {count} scores")
    if values and not (min(values) * 2**MEASURE_BITS > 1 and max(values) < 2**MEASURE_BITS):
        raise ValueError(f"base_measure must be positive: above 2**-{MEASURE_BITS}, below 2**{MEASURE_BITS}")
    return values
