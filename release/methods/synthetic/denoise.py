"""How far to believe a noisy table, against what the rest of the model expects of it."""

import math

import numpy as np

from release.methods.synthetic.exact import Floats, log, total

SLAB=0
TAILS = 3.0  # A cell departs from what is expected as Student's t does, with this many degrees of freedom.
SOFT = 0.2  # Even a cell where nobody is expected may depart, as if it held this many deviations of noise.
KEEP = 0.03  # A cell that looks empty keeps this share of what noise could hide in it.
_SPREADS = np.ldexp(1.0, np.arange(-10, 12, 2))


def denoised(noisy: Floats, variance: float, expected: Floats) -> Floats:
    """A table between the noisy one and the expected one, with about the latter's sums, and counts above 0.

    Cells depart from what is expected with a variance in proportion to it. The proportion is the likeliest
    for this table (empirical Bayes), so a table that shows nothing but noise changes next to nothing.
    """
    deviation = math.sqrt(variance)
    gap, scale = noisy - expected, (expected + SOFT * deviation) * deviation
    spreads = _SPREADS[:, None] * scale.ravel() + variance
    surprise = total(log(spreads) + (gap * gap).ravel() / spreads, 1)
    prior = usual = _SPREADS[np.argmin(surprise)] * scale
    for _ in range(3):
        trust = prior / (prior + variance)
        doubt = trust * variance
        found = expected + trust * gap
        if SLAB:
            spread = usual + variance
            odds = np.exp(np.minimum((gap*gap/spread - noisy*noisy/variance + np.log(spread/variance))/2, 30))
            told = expected*expected/(expected*expected+4*variance); pi = .3
            for _ in range(4):
                z = pi*odds/(pi*odds+1-pi); pi = (z*told).sum()/(told.sum()+SLAB)
            doubt = (1-z)*(doubt+z*found*found)+1e-3*variance; found = (1-z)*found
        found = _with_sums(found, doubt, expected)
        moved = found - expected
        prior = (TAILS * usual + moved * moved + doubt) / (TAILS + 1)
    return np.asarray(np.maximum(found, KEEP * np.minimum(expected, np.sqrt(doubt))))


def _with_sums(free: Floats, doubt: Floats, model: Floats) -> Floats:
    """Toward the nearest table that has the model's sums and no negative count. Doubtful cells move most."""
    wanted = total(model, 0), total(model, 1)
    for axis in (1, 0) * 4:
        moving = total(doubt * np.where(free > 0, 1.0, 0.2), axis)  # A cell at 0 may stay there.
        free = free + doubt * np.expand_dims((wanted[axis] - total(free.clip(0), axis)) / moving, axis)
    return free.clip(0)
