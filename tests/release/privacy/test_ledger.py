"""The ledger never passes its budget, and δ is what the steps' errors add up to."""

import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from release.errors import UserError
from release.privacy import concentrated
from release.privacy.guarantee import delta_of_distance
from release.privacy.ledger import Ledger, as_written, check_digits, rounding_charge


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.fractions(-1, 2, max_denominator=12), max_size=12))
def test_a_spend_is_recorded_or_refused(asked):
    ledger, spent = Ledger(Fraction(1), 10), 0
    for epsilon in asked:
        if 0 < epsilon <= 1 - spent:
            spent += ledger.spend("step", epsilon)
        else:
            with pytest.raises(OverflowError):
                ledger.spend("step", epsilon)
        assert sum(spend.epsilon for spend in ledger.spends) == spent == 1 - ledger.left


def test_ten_tenths_are_exactly_one():
    ledger = Ledger(as_written(1.0), 10)
    for _ in range(10):
        ledger.spend("step", as_written(0.1))
    assert ledger.left == 0


@pytest.mark.parametrize("digits", [4, 6, 10])
def test_a_choice_pays_for_its_rounding(digits):
    ledger = Ledger(Fraction(1), digits)
    runs_with = ledger.spend_on_choice("choice", Fraction(1, 20))
    assert ledger.left == Fraction(19, 20)
    assert 1 <= (Fraction(1, 20) - runs_with) / (2 * math.log1p(10**-digits)) < 1.001


def test_digits_are_refused_past_one_percent_of_a_choice():
    check_digits(4, 100 * rounding_charge(4))
    with pytest.raises(UserError, match=r"digits = 4 is too small.*to 5 or more"):
        check_digits(4, 99 * rounding_charge(4))


def test_a_distance_from_the_ideal_step_costs_more_as_epsilon_grows():
    assert delta_of_distance(Fraction(2), Fraction(1, 10**12)) == pytest.approx(
        (1 + math.exp(2)) * 1e-12, rel=1e-9, abs=0
    )


def test_concentrated_steps_share_what_is_set_aside():
    ledger = Ledger(Fraction(1), 10)
    ledger.spend("join", Fraction(1, 10))
    part = ledger.concentrate(Fraction(1, 2))
    assert ledger.left == Fraction(2, 5)
    for _ in range(4):
        part.spend("table", part.budget / 4)
    assert (part.left, ledger.left) == (0, Fraction(2, 5))
    assert sum(spend.epsilon for spend in ledger.spends) == Fraction(3, 5)
    with pytest.raises(OverflowError):
        part.spend("table", Fraction(1, 10**12))
    with pytest.raises(OverflowError):
        ledger.concentrate(Fraction(1, 10))


@pytest.mark.parametrize("epsilon", ["0.00001", "0.05", "1", "35", "1000"])
def test_rho_keeps_delta_and_wastes_little(epsilon):
    """Against the exact δ of a Gaussian of that ρ (Balle and Wang 2018), which zCDP bounds from above."""

    def delta(rho):
        mu, e = math.sqrt(2 * rho), float(epsilon)
        return norm.cdf(mu / 2 - e / mu) - math.exp(e + norm.logcdf(-mu / 2 - e / mu))

    rho = concentrated.rho_for(Fraction(epsilon))
    assert delta(rho) < concentrated.DELTA < delta(1.4 * rho)
    assert 0.99 < concentrated.epsilon_for(rho) / Fraction(epsilon) <= 1.01
