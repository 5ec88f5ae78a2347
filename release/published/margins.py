"""How far the noise may have moved a sum of noisy counts."""

import math

import numpy as np
from numpy.typing import NDArray

from release.methods.outcome import Outcome

# One Laplace sample, or the sum of two, stays within this many standard deviations about 95% of the time.
MARGIN = 2.1


def head_count(outcome: Outcome) -> tuple[int, int]:
    """How many people the noisy counts add up to, and the margin of that."""
    noisy = whole_counts(outcome)
    return max(0, int(noisy.sum())), round(MARGIN * outcome.noise_sd * math.sqrt(noisy.size))


def whole_counts(outcome: Outcome) -> NDArray[np.int64]:
    """The noisy counts as integers, whose sums do not depend on the order that a platform adds in."""
    return outcome.noisy_counts.round().astype(np.int64)
