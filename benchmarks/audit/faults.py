"""Mistakes that would raise accuracy and break the guarantee. Each is patched in for one audit."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from mpc import PlainSide
from mpc.numbers import samplers
from protocols import plain
from protocols.steps import noise
from release.methods import scores
from release.methods.default import selection as default_method
from release.privacy.ledger import Ledger


class Fault(NamedTuple):
    """`instead` runs in place of `owner.attribute`, and gets the real function before its arguments."""

    name: str
    owner: object
    attribute: str
    instead: Callable[..., Any]

    def planted(self) -> AbstractContextManager[Any]:
        real = getattr(self.owner, self.attribute)
        return patch.object(
            self.owner, self.attribute, lambda *args, **named: self.instead(real, *args, **named)
        )


def _no_noise(real: Any, *args: Any) -> Any:
    return 0 * real(*args)


def _half_scale(real: Any, stream: Any, epsilon: Fraction, size: int) -> Any:
    return real(stream, 2 * epsilon, size)


def _only_occupied(real: Any, party: PlainSide, codes: Any, **options: Any) -> Any:
    """A cell that is left out reads as a count of 0."""
    noisy = real(party, codes, **options)
    occupied = np.zeros(noisy.shape, dtype=bool)
    occupied[(*party.pool(codes), options["groups"])] = True
    return noisy * occupied


def _doubled(real: Any, counts: Any) -> Any:
    return 2 * real(counts)


def _understated(times: int) -> Callable[..., Any]:
    def instead(real: Any, *args: Any, sensitivity: int, **options: Any) -> Any:
        return real(*args, sensitivity=Fraction(sensitivity, times), **options)

    return instead


def _pick_is_free(real: Any, ledger: Ledger, step: str, epsilon: Fraction, *round: int) -> Any:
    return epsilon if step == "local pick" else real(ledger, step, epsilon, *round)


def _true_rows(real: Any, party: Any, backend: Any, spec: Any, table: Any, ledger: Ledger) -> Any:
    cut, settings = real(party, backend, spec, table, ledger)
    return cut, settings | {"max_cells": len(table)}


EXACT_COUNTS = Fault("exact counts", noise.Noise, "draw", _no_noise)
HALF_NOISE = Fault("half the noise scale", noise, "discrete_laplace", _half_scale)
HALF_ROW_NOISE = Fault("half the noise scale", samplers, "discrete_laplace", _half_scale)
EMPTY_LEFT_OUT = Fault("empty cells left out", plain, "noisy_cross_tabulate", _only_occupied)
DOUBLED_SCORE = Fault("a score of sensitivity 2", scores, "impurity", _doubled)
NO_FACTOR_TWO = Fault("no factor 2 across parties", plain, "exponential_mechanism", _understated(2))
QUARTER_SENSITIVITY = Fault("sensitivity given as 1/4", plain, "exponential_mechanism", _understated(4))
FORGOTTEN_SPEND = Fault("a spend left off the ledger", Ledger, "spend", _pick_is_free)
TRUE_ROWS = Fault("a setting from the true row count", default_method, "select", _true_rows)
