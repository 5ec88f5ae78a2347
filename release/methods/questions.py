"""Checking what is about to be asked of the data, before any of it is answered.

Each party derives the next question from earlier noisy answers, and a protocol compares only its sizes. So
the parties compare a digest of all of it. A replay checks that digest against the first attempt's, because
the same noise on another question would show the difference exactly.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from mpc import Disagreement, Side
from release.errors import UserError


class ComputedDifferently(UserError):
    """The parties drew different conclusions from the same public values. A replay would do so again."""


def agree_on(party: Side, what: str, arrays: Iterable[ArrayLike], *more: object) -> None:
    """Stop unless the partner has the same whole numbers, and `more`. All must follow from noisy counts."""
    digest = hashlib.sha256(ascii(more).encode())
    for array in map(np.asarray, arrays):
        digest.update(array.size.to_bytes(8, "little") + array.astype("<i8").tobytes())
    try:
        party.agree(what, digest=digest.hexdigest())
    except Disagreement:
        raise ComputedDifferently(
            f"the two parties computed {what} differently from the same noisy values, and stopped there. "
            "No file is at fault: check that both have the same versions of Python and numpy"
        ) from None
