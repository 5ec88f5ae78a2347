"""From ρ-zCDP to (ε, δ) and back, by Corollary 13 of Canonne, Kamath and Steinke (2020).

For any order α > 1, ρ-zCDP gives ε = α·ρ + (ln(1/δ) − ln α) / (α − 1) + ln(1 − 1/α). The best of a fixed list
of orders is taken. MPFR rounds correctly, so every machine gets the same figures.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import cache, lru_cache

import gmpy2

DELTA = Fraction(5, 10**10)  # Half of the 10**-9 that a release may have.
_SLACK = Fraction(1, 2**100)  # Covers the rounding of the logarithms.


@lru_cache
def rho_for(epsilon: Fraction) -> Fraction:
    """A ρ, nearly the greatest, that is (ε, DELTA)-private."""
    rho = max((epsilon - offset) / order for order, offset in _lines())
    return Fraction(Context(prec=6, rounding=ROUND_FLOOR).divide(*rho.as_integer_ratio()))


@lru_cache
def epsilon_for(rho: Fraction) -> Fraction:
    """An ε, nearly the least, for which ρ is (ε, DELTA)-private."""
    epsilon = min(order * rho + offset for order, offset in _lines())
    return Fraction(Context(prec=3, rounding=ROUND_CEILING).divide(*epsilon.as_integer_ratio()))


@cache
def _lines() -> list[tuple[Fraction, Fraction]]:
    """Each order, with what it adds to α·ρ. Neighbouring orders differ by an eighth or less."""

    def ln(value: Fraction) -> Fraction:
        with gmpy2.context(precision=160):
            return Fraction(*map(int, gmpy2.log(gmpy2.mpfr(gmpy2.mpq(value))).as_integer_ratio()))

    orders = [1 + eighths * Fraction(2) ** power for power in range(-8, 24) for eighths in range(8, 16)]
    return [(order, ln(1 / DELTA / order) / (order - 1) + ln(1 - 1 / order) + _SLACK) for order in orders]
