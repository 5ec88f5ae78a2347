"""The ledger never passes its budget, and δ is what the steps' errors add up to."""

import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from release.errors import UserError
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
