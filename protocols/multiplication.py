"""The product of two shared numbers, or of two shared arrays entry by entry.

Input:   two shares.
Output:  a share of their product.
Reveals: nothing.
Cost:    one round trip for any number of entries; two encryptions and one decryption each. Once a product
         outgrows a plaintext, in proportion to the product of the two lengths. A round trip more if those
         are far apart, and one for a much-multiplied operand.

(x₁ + x₂)(y₁ + y₂) = x₁y₁ + x₂y₂ + (x₁y₂ + y₁x₂), and only the bracket takes both parties.
"""

from dataclasses import replace

import numpy as np

from mpc import Party, Share
from mpc.share import product_range
from protocols.sharing import operands
from protocols.steps.bits import lift
from protocols.steps.products import inner_products

SLACK_BITS = 256  # Pieces grow with each product. Past this much more than the secret, they are cut back.


def multiply(party: Party, a: object, b: object) -> Share:
    x, y = operands(party, a, b)
    if not (isinstance(a, Share) and isinstance(b, Share)):
        return x * b if isinstance(a, Share) else y * a
    short, long = sorted(share.bound.bit_length() for share in (x, y))
    lopsided = long > 4 * (short + SLACK_BITS)
    with party.call("multiply", steps=1 + lopsided + _is_loose(x) + _is_loose(y), a=x.form, b=y.form):
        result = product(party, _tightened(party, x), _tightened(party, y), apart=lopsided)
    return result.made_by(party.new_origin())


def product(party: Party, x: Share, y: Share, *, apart: bool = False) -> Share:
    """One step of a call, or two if the bracket's terms go `apart`, each sized for its own factors."""
    x, y = sorted((x, y), key=lambda share: -share.piece_bound)
    own_x, own_y = np.broadcast_arrays(x.piece, y.piece)
    long, short = (max(share.piece_bound, 1).bit_length() for share in (x, y))

    def step(terms: int, answerer_bits: int) -> Share:
        asks = party.next_step()
        rows = np.stack([own_x, own_y] if asks else [own_y, own_x], -1).reshape(-1, 2)[:, :terms]
        return inner_products(
            party, rows, asks=asks, asker_bits=long, answerer_bits=answerer_bits, signed=True
        )

    cross = step(1, short) + step(1, short) if apart else step(2, long)
    piece = own_x * own_y + cross.piece.reshape(own_x.shape)
    piece_bound = x.piece_bound * y.piece_bound + cross.piece_bound
    is_bit = x.is_bit and y.is_bit
    return Share(party.index, piece, *product_range(x, y), piece_bound, x.digits + y.digits, is_bit)


def _is_loose(x: Share) -> bool:
    return x.piece_bound.bit_length() > x.bound.bit_length() + SLACK_BITS


def _tightened(party: Party, x: Share) -> Share:
    """The same secret in pieces only a mask longer than it."""
    if not _is_loose(x):
        return x
    width, low = (x.high - x.low).bit_length() + 1, x.low * party.index
    sums, carries = lift(party, np.asarray((x.piece - low) % (1 << width), object), width)
    tight = sums - carries * (1 << width)
    return replace(x, piece=tight.piece + low, piece_bound=tight.piece_bound + x.bound)
