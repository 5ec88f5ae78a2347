"""How far the noise may have moved a sum of noisy counts, 95% of the time."""

import math

import numpy as np
from numpy.typing import NDArray

from release.methods.outcome import Outcome

# In standard deviations. One Laplace sample has the longest tail of any noise here, and a sum of n samples
# comes near the Gaussian's as 1/n does to 0 (Cornish and Fisher's expansion).
MARGIN, _GAUSSIAN, _APPROACH = 2.12, 1.96, 0.2
_ROUND_UP = 0.6  # Rounding to the nearest would let the coverage of small noise fall to 94%.


def reach(noise_sd: float, terms: int = 1) -> float:
    """The margin of a sum of so many noisy counts."""
    return min(MARGIN, _GAUSSIAN + _APPROACH / terms) * noise_sd * math.sqrt(terms)


def margin(noise_sd: float, terms: int = 1) -> int:
    """`reach` in people, for noise that is a whole number."""
    return int(reach(noise_sd, terms) + _ROUND_UP)


def gaussian_margins(noise_sd: NDArray[np.float64]) -> NDArray[np.float64]:
    """In whole people, for each of these deviations."""
    return np.floor(_GAUSSIAN * noise_sd + _ROUND_UP)


def head_count(outcome: Outcome) -> tuple[int, int]:
    """How many people the noisy counts add up to, and the margin of that."""
    noisy = whole_counts(outcome)
    return max(0, int(noisy.sum())), margin(outcome.noise_sd, noisy.size)


def whole_counts(outcome: Outcome) -> NDArray[np.int64]:
    """The noisy counts as integers, whose sums do not depend on the order that a platform adds in."""
    return outcome.noisy_counts.round().astype(np.int64)
