"""What the protocols compute, in plain arithmetic on both inputs. Nothing here is private.

Run under `mpc.run_plain`. With the same seeds each function gives exactly its secure twin's result.
"""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpc import Disagreement, PlainSide
from mpc.numbers.fixedpoint import Real
from protocols.crosstab import Rows
from protocols.equality import digest_of
from protocols.intersection import plain_intersect as intersect
from protocols.random_value import half_of_u
from protocols.steps.candidates import COIN_BITS, Candidates
from protocols.steps.noise import Noise

__all__ = ["equal", "exponential_mechanism", "intersect", "noisy_cross_tabulate"]


def equal(party: PlainSide, data: bytes) -> bool:
    party.agree("equal")
    first, second = party.pool(digest_of(data))
    return first == second


def noisy_cross_tabulate(
    party: PlainSide,
    codes: object,
    *,
    shape: tuple[int, int],
    epsilon: Real,
    groups: object = None,
    group_count: int | None = None,
    digits: int = 10,
    method: str = "default",
) -> NDArray[Any]:
    rows, noise = (
        Rows.of_public_shape(party.index, codes, shape, groups, group_count),
        Noise.checked(epsilon, method, digits),
    )
    party.agree("noisy_cross_tabulate", **rows.public, **vars(noise))
    full_shape = (*rows.shape, rows.group_count)
    (first, first_noise), (second, second_noise) = party.pool((rows, noise.draw(party, full_shape)))
    if not np.array_equal(first.groups, second.groups):
        raise Disagreement("the parties' groups differ")
    cells = np.ravel_multi_index((first.codes, second.codes, rows.groups), full_shape)
    counts = np.bincount(cells, minlength=first_noise.size).reshape(full_shape).astype(object)
    return noise.decode(counts * noise.scale + first_noise + second_noise).reshape(rows.result_shape)


def exponential_mechanism(
    party: PlainSide,
    scores: object,
    *,
    epsilon: Real,
    sensitivity: Real,
    bounds: tuple[Real, Real],
    base_measure: object = None,
    digits: int = 10,
    method: str = "default",
) -> tuple[int, int]:
    own = Candidates.checked(scores, epsilon, sensitivity, bounds, base_measure, digits, method)
    counts = own.counts(party.index, party.agree("exponential_mechanism", own=len(own.scores), **own.public))
    if own.method == "paper":
        totals, most = own.running_totals(party)
        half, k = half_of_u(party, most * sum(counts))
        (first, u1), (second, u2) = party.pool((totals, half))
        totals = first + [sum(first[-1:]) + total for total in second]
        place = bisect_right(totals, (u1 ^ u2) * totals[-1] >> k)
        return (0, place) if place < counts[0] else (1, place - counts[0])
    weights, owner = own.weights() if own.scores else None, int(not counts[0])
    if weights and all(counts):
        (m1, b1, u1), (m2, b2, u2) = party.pool((*own.total(weights), party.stream("coin").bits(COIN_BITS)))
        w1, w2 = (
            m << COIN_BITS if d >= 0 else m if d == -1 else 1 for m, d in ((m1, b1 - b2), (m2, b2 - b1))
        )
        owner = int(((u1 ^ u2) - 1) * (w1 + w2) >= w1 * ((1 << COIN_BITS) - 3))
    index = weights.draw(party.stream("winner")) if weights and owner == party.index else None
    return owner, party.announce(owner, index, counts[owner])
