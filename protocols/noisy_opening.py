"""Opening shared whole numbers with Gaussian noise.

Input:   a share.
Output:  the secret with both parties' noise, to both.
Reveals: that.
Cost:    no big-integer work.

`rho` is the cost for a secret of which one person moves one entry by 1. If one person can move it by Δ in
Euclidean length, the cost is Δ² times that.
"""

from dataclasses import replace

import numpy as np

from mpc import Party, PlainSide, Share
from mpc.numbers.fixedpoint import Real, encode
from mpc.packed import messages
from protocols.steps.counting import plain_open
from protocols.steps.noise import Gaussian, Measurement, NoisyTable
from protocols.ways import checked, pieces

_MOST = (1 << 62) - 1  # Leaves room for the noise in a machine word.


def noisy_reveal(party: Party, shared: Share, *, rho: Real, halves: bool = True) -> NoisyTable:
    """Without `halves` each party adds the whole variance, and the partner is held to `rho` as the public is.

    The sum is opened modulo a power of 2, so it is a function of the noisy values whatever the noise.
    """
    secret, noise = checked(party, shared), replace(Gaussian.checked(rho), halves=bool(halves))
    if secret.digits or secret.bound > _MOST:
        raise ValueError("noise is added to whole numbers of at most 62 bits: use truncate or clip first")
    measurement, low = Measurement(noise, secret.shape), secret.low - 2 * noise.bound
    with party.call("noisy_reveal", share=secret.form, **vars(noise)):
        bits = (secret.high + 2 * noise.bound - low).bit_length()
        own = pieces(party, secret, bits).ravel().astype(object)
        noisy = own + measurement.draw(party).ravel() - low * party.index
        sums = messages.open_sums(party, noisy.tolist(), bits)
    return measurement.result(np.array([x + low for x in sums], np.int64).reshape(secret.shape))


def plain_noisy_reveal(party: PlainSide, shared: object, *, rho: Real, halves: bool = True) -> NoisyTable:
    """`noisy_reveal` of an exact array that both parties have, for `protocols.plain`."""
    secret = encode(shared, "the secret", low=-_MOST, high=_MOST)
    measurement = Measurement(replace(Gaussian.checked(rho), halves=bool(halves)), secret.shape)
    party.agree("noisy_reveal", shape=secret.shape, **vars(measurement.noise))
    return measurement.result(plain_open(party, [secret], [measurement])[0])
