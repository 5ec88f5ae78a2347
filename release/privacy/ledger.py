"""The privacy budget. A step gets its ε from the ledger or not at all, and the sums are exact."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from release.errors import UserError

MOST_FOR_ROUNDING = Fraction(1, 100)  # The share of a choice's ε that rounding its weights may take.


class Spend(NamedTuple):
    step: str
    epsilon: Fraction
    round: int | None = None

    @property
    def label(self) -> str:
        return self.step if self.round is None else f"round {self.round}: {self.step}"


def as_written(epsilon: float | Fraction) -> Fraction:
    """The number that the user wrote: 0.1 is a tenth, and not the float just above it."""
    return Fraction(str(epsilon))


def rounding_charge(digits: int) -> Fraction:
    """What a choice pays for weights rounded to 10^-digits: 2·ln(1 + 10^-digits), rounded up."""
    return Fraction(2, 10**digits)


def check_digits(digits: int, epsilon: Fraction) -> None:
    """Refuse a precision whose rounding would take more than 1% of a choice that has `epsilon`."""
    enough = digits
    while rounding_charge(enough) > MOST_FOR_ROUNDING * epsilon:
        enough += 1
    if enough > digits:
        raise UserError(
            f"digits = {digits} is too small for this epsilon: rounding would cost more than 1% of a "
            f"choice, which may get as little as {float(epsilon):.3g}. Set digits to {enough} or more"
        )


@dataclass
class Ledger:
    """What has been spent of `budget`, in order. Both parties keep the same one."""

    budget: Fraction
    digits: int
    spends: list[Spend] = field(default_factory=list)

    @property
    def left(self) -> Fraction:
        return self.budget - sum(spend.epsilon for spend in self.spends)

    def spend(self, step: str, epsilon: Fraction, round: int | None = None) -> Fraction:
        """Record a step, and give the ε to run it with."""
        if not 0 < epsilon <= self.left:
            raise OverflowError(f"{step} asks for ε = {epsilon}, and the budget has {self.left} left")
        self.spends.append(Spend(step, epsilon, round))
        return epsilon

    def spend_on_choice(self, step: str, epsilon: Fraction, round: int | None = None) -> Fraction:
        """Record a two-party exponential mechanism, and give the ε to run it with: what rounding leaves."""
        self.spend(step, epsilon, round)
        check_digits(self.digits, epsilon)
        return epsilon - rounding_charge(self.digits)
