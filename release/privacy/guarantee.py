"""What a release promises, in numbers and in words. It follows from the spec alone.

δ is the sum of what the steps' inexact draws cost. A step that gives every outcome at least 1 − t times its
ideal probability is the ideal step, but for a chance of t. That costs δ = t, whatever ε is.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from mpc.party import MASK_BITS

if TYPE_CHECKING:
    from release.spec import Spec

WEAK_EPSILON = 10
# A local pick loses a part of 2**-127 for each candidate, and a release has fewer than 2**32 of those.
PICK_ERROR = Fraction(1, 2**95)


class Terms(NamedTuple):
    """What a method's guarantee must allow for."""

    delta: Fraction
    calls: int  # Of protocols that draw masks.


@dataclass(frozen=True)
class Guarantee:
    """(epsilon, delta) against the public, and (partner_epsilon, delta) against the partner, if any holds."""

    epsilon: float
    delta: float
    partner_epsilon: float | None
    public: str
    partner: str


def delta_of_distance(epsilon: Fraction, distance: Fraction) -> Fraction:
    """δ for a step that is only known to be within this total variation of an ε-private one.

    Decimal arithmetic gives the same digits on every machine.
    """
    exact = Context(prec=30)
    return (1 + Fraction(exact.exp(exact.divide(*epsilon.as_integer_ratio())))) * distance


def state(spec: Spec, terms: Terms, *, protects_partner: bool, simulated: bool) -> Guarantee:
    calls = terms.calls + 1  # Matching the rows takes one more.
    epsilon, delta = float(spec.epsilon), _rounded_up(terms.delta)
    public = (
        f"Differential privacy with ε = {epsilon:.15g} and δ = {delta:g}, for adding or removing one "
        f"person, against anyone who sees only the published files.{_caveat(epsilon)}"
    )
    if simulated:
        partner = (
            "None. This release was simulated by one holder of both parties' rows, with no cryptography."
        )
        return Guarantee(epsilon, delta, None, public, partner)
    public += " The parties' traffic shows how many rows they hold."
    matching = (
        "Each party learns how many rows the other has, and which of its own people the other holds. "
        "No noise covers that."
        if spec.join == "intersection"
        else "Both parties know who is in the table."
    )
    if not protects_partner:
        partner = (
            "None. The paper's noise protects against the public and not against the partner: each party "
            f"can subtract its own half of the noise, and the half that is left gives no useful ε. {matching}"
        )
        return Guarantee(epsilon, delta, None, public, partner)
    partner = (
        f"Computational differential privacy with ε = {2 * epsilon:.15g} and δ = {delta:g}, for replacing "
        "one person's values, against a party that follows the protocol and knows the IDs, the classes, its "
        f"own columns and its own noise.{_caveat(2 * epsilon)} The protocols' masks add a statistical error "
        f"of at most {_rounded_up(Fraction(calls, 2**MASK_BITS)):g}. {matching}"
    )
    return Guarantee(epsilon, delta, 2 * epsilon, public, partner)


def disclosure(spec: Spec) -> str:
    """What matching will tell each party, to show before it starts."""
    if spec.join == "intersection":
        return (
            'With join = "intersection", each party learns how many rows the other has, which of its own '
            "people the other holds too, and whether all their classes agree. No noise covers that. "
            "It learns nothing else about people outside the overlap, and the release leaves them out."
        )
    return "Each party learns how many rows the other has, and whether both hold the same IDs and classes."


def _caveat(epsilon: float) -> str:
    return f" An ε above {WEAK_EPSILON} protects little." * (epsilon > WEAK_EPSILON)


def _rounded_up(value: Fraction) -> float:
    return float(Context(prec=2, rounding=ROUND_CEILING).divide(*value.as_integer_ratio()))
