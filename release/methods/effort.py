"""How long a table takes to count, roughly, for a selection to weigh against what the table gains.

`protocols.cost` is exact, but a release must not depend on the key or change when a protocol gets faster,
and selection asks thousands of times. So this is a closed form, for one fixed key. A test holds it near
the exact model.
"""

import math
from fractions import Fraction

_PLAINTEXT_BITS = 3072  # The default key's.
_MASK_BITS = 53  # What a row's mask adds to it: 40 bits, and 13 for a few thousand masks.
_REPLY = Fraction(25, 2)  # Re-randomizing and decrypting one reply, in encryptions.


def effort(rows: int, classes: int, cells: int, other_cells: int) -> int:
    """In encryptions, given each party's number of cells.

    The party with fewer cells packs several rows into a ciphertext, and decrypts replies that grow with
    that number and with the other's cells.
    """
    fewer, more = sorted((cells, other_cells))
    row_bits = fewer * rows.bit_length() + _MASK_BITS
    replies = classes * more * _REPLY.numerator // _REPLY.denominator
    if row_bits > _PLAINTEXT_BITS:
        return -(-row_bits // _PLAINTEXT_BITS) * (rows + replies)
    best = math.isqrt(rows // replies)
    lanes = {max(1, min(_PLAINTEXT_BITS // row_bits, near)) for near in (best, best + 1)}
    return min(rows // count + replies * count for count in lanes)
