"""Into shares and out of them.

Input:   a private number or array from each party (`share`), or a share (`reveal`).
Output:  a share of each party's input, or the secret, to both.
Reveals: the shape; `reveal` also its result.
Cost:    no big-integer work.
"""

import sys
from fractions import Fraction
from typing import Any

import numpy as np

from mpc import Party, Share
from mpc.numbers.fixedpoint import encode_bits
from mpc.packed import messages
from protocols.steps.table import SharedTable


def share(
    party: Party, value: object, *, bits: int, signed: bool = False, digits: int = 0
) -> tuple[Share, Share]:
    """First's value and second's value as shares. Each stays where it is: the other's half is 0."""
    entries, low, high = encode_bits(value, "value", bits, signed, digits)
    with party.call("share", shape=entries.shape, bits=bits, signed=bool(signed), digits=digits):
        first, second = (
            Share(party.index, entries.astype(object) * (owner == party.index), low, high, high, int(digits))
            for owner in (0, 1)
        )
    return first.made_by(party.new_origin()), second.made_by(party.new_origin())


def reveal(party: Party, shared: Share, *, exact: bool = False) -> Any:
    """A bool, an int, or an array of either. With digits, the nearest floats, or Fractions if `exact`."""
    _check(party, shared)
    if isinstance(shared, SharedTable):
        return shared.open(party)
    with party.call("reveal", share=shared.form):
        pieces = np.ravel(np.asarray(shared.piece - shared.low * party.index, object)).tolist()
        values = [
            x + shared.low for x in messages.open_sums(party, pieces, (shared.high - shared.low).bit_length())
        ]
    if shared.digits:
        fractions = [Fraction(value, 10**shared.digits) for value in values]
        if not exact and any(abs(value) > sys.float_info.max for value in fractions):
            raise OverflowError("the result is too large for a float: reveal it with exact=True")
        array = np.array(fractions, object if exact else float)
    else:
        array = np.array(values, bool if shared.is_bit else np.int64 if shared.bound < 1 << 63 else object)
    return array.reshape(shared.shape) if shared.shape else array.item()


def operands(party: Party, a: object, b: object) -> tuple[Share, Share]:
    """Two shares whose shapes broadcast. One of them may be given as a public number or array."""
    if not isinstance(a, Share) and not isinstance(b, Share):
        raise TypeError("expected a Share; for private inputs, call share(party, value, bits=...) first")
    x, y = (
        _check(party, v).expanded() if isinstance(v, Share) else Share.public(party.index, v) for v in (a, b)
    )
    np.broadcast_shapes(x.shape, y.shape)
    return x, y


def _check(party: Party, shared: object) -> Share:
    if not isinstance(shared, Share):
        raise TypeError(f"expected a Share, not {type(shared).__name__}")
    shared.check_held_by(party.index)
    return shared
