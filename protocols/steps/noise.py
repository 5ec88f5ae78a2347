"""The noise that each party adds to its share of a count. Either kind is ε-DP for the public.

Default: a whole discrete Laplace sample of scale 1/ε, so the partner, who knows its own, still faces one.
Paper:   Y₁² − Y₂² with Y normal of variance 1/(2ε). Both parties' together are Laplace of scale 1/ε, but a
         partner that subtracts its own is left with a density that is unbounded at 0, and no useful ε.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from mpc import Side
from mpc.numbers.fixedpoint import MAX_DIGITS, Integers, positive, whole
from mpc.numbers.samplers import LEAST_EPSILON, NORMAL_BITS, discrete_laplace, half_normal

METHODS = ("default", "paper")
_TAIL = 64  # Noise is clamped at this many scales, to fit a slot.
# Counts are independent and a person is in one, so privacy pays for the error on one count alone.
# Default: the chance of reaching the clamp. Inside it the odds are exact, so this is δ at any ε.
# Paper:   the total variation from Laplace noise, by the clamp and the four normal samples.
NOISE_ERROR = {"default": Fraction(1, 1 << 88), "paper": Fraction(1, 1 << 55)}


def checked_method(method: object) -> str:
    if method not in METHODS:
        raise ValueError(f"method must be 'default' or 'paper', not {method!r}")
    return str(method)


@dataclass(frozen=True)
class Noise:
    epsilon: Fraction
    method: str
    digits: int

    @classmethod
    def checked(cls, epsilon: object, method: object, digits: object) -> "Noise":
        if (rate := positive(epsilon, "epsilon")) < LEAST_EPSILON:
            raise ValueError(f"epsilon must be at least 2**-30, not {epsilon}")
        return cls(rate, checked_method(method), whole(digits, "digits", 0, MAX_DIGITS))

    @property
    def scale(self) -> int:
        """Noise is a whole number of 1 / scale."""
        return int(10**self.digits) if self.method == "paper" else 1

    @property
    def bound(self) -> int:
        return math.ceil(_TAIL * self.scale / self.epsilon)

    def slot_bits(self, rows: int) -> int:
        """Of a count with both parties' noise, each raised by the bound."""
        return (rows * self.scale + 4 * self.bound).bit_length()

    def draw(self, party: Side, shape: tuple[int, ...]) -> Integers:
        """This party's noise, times the scale."""
        stream, size = party.stream("count noise"), math.prod(shape)
        if self.method == "default":
            noise = discrete_laplace(stream, self.epsilon, size).astype(object)
        else:
            # Only the difference is rounded: squares of rounded values are not Laplace.
            y1, y2 = half_normal(stream, 2 * size).reshape(2, size)
            factor = self.scale / (2 * self.epsilon) / (1 << 2 * NORMAL_BITS)
            noise = (2 * (y1 * y1 - y2 * y2) * factor.numerator + factor.denominator) // (
                2 * factor.denominator
            )
        return noise.clip(-self.bound, self.bound).reshape(shape)

    def decode(self, scaled: Integers) -> NDArray[Any]:
        return scaled.astype("int64") if self.method == "default" else (scaled / self.scale).astype(float)
