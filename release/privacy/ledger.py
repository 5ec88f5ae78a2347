"""The privacy budget. A step gets its ε from the ledger or not at all, and the sums are exact."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from release.errors import UserError
from release.privacy.concentrated import rho_for

if TYPE_CHECKING:
    from release.spec import Spec

MOST_FOR_ROUNDING = Fraction(1, 100)  # The share of a choice's ε that rounding its weights may take.
JOIN_SHARE = Fraction(1, 20)  # Of ε, for a hidden join's padding. Less would mean more dummies to count.


class Spend(NamedTuple):
    step: str
    epsilon: Fraction
    round: int | None = None
    rho: Fraction | None = None  # For a step that composes under zCDP. Its ε is then its part of their sum.

    @property
    def label(self) -> str:
        return self.step if self.round is None else f"round {self.round}: {self.step}"


def as_written(epsilon: float | Fraction) -> Fraction:
    """The number that the user wrote: 0.1 is a tenth, and not the float just above it."""
    return Fraction(str(epsilon))


def join_share(spec: Spec) -> Fraction:
    """The ε that matching the rows spends."""
    return as_written(spec.epsilon) * JOIN_SHARE * (spec.join == "hidden")


def join_epsilon(spec: Spec) -> Fraction:
    """What `outer_join` runs with. A person on both lists moves two padded sizes, and costs twice this."""
    return join_share(spec) / 2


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
    _set_aside: Fraction = Fraction(0)

    @property
    def left(self) -> Fraction:
        return self.budget - self._set_aside - sum(spend.epsilon for spend in self.spends if not spend.rho)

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

    def concentrate(self, epsilon: Fraction) -> Concentrated:
        """Set ε aside for steps that compose under zCDP. δ allows for that once in a release."""
        if self._set_aside or not 0 < epsilon <= self.left:
            raise OverflowError(f"ε = {epsilon} cannot be set aside: the budget has {self.left} left")
        self._set_aside = epsilon
        return Concentrated(epsilon, rho_for(epsilon), self.spends)


@dataclass
class Concentrated:
    """A part of a ledger whose steps add up their ρ. Within `budget`, they cost `epsilon` together."""

    epsilon: Fraction
    budget: Fraction
    _spends: list[Spend]

    @property
    def left(self) -> Fraction:
        return self.budget - sum(spend.rho or 0 for spend in self._spends)

    def spend(self, step: str, rho: Fraction, round: int | None = None) -> Fraction:
        """Record a step, and give the ρ to run it with."""
        if not 0 < rho <= self.left:
            raise OverflowError(f"{step} asks for ρ = {rho}, and the budget has {self.left} left")
        self._spends.append(Spend(step, self.epsilon * rho / self.budget, round, rho))
        return rho
