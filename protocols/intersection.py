"""Private set intersection by Diffie-Hellman (Meadows 1986; Huberman, Franklin and Hogg 1999).

Input:   distinct items from each party: text, bytes or whole numbers.
Output:  to each party, which of its own items the other holds.
Reveals: that, and the number of the other's items.
Cost:    a hash to Curve25519 and two X25519 operations an item on each side; 48 bytes an item.

With secret scalars a and b, the first party sends a·H(x) for each of its items, and the second returns
b·a·H(x); and the same the other way round. Equal items meet at ab·H(x). Under the decisional Diffie-Hellman
assumption, with H a random oracle, every other point looks random.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from mpc import BadMessage, Party, PlainSide
from mpc.packed.messages import receive_frame
from mpc.workers import spread, worthwhile

MAX_ITEMS = 1 << 32
POINT_BYTES = 32
# A point comes back as a hash. Some pair of different items matches with probability below 2**(64 - 128).
TAG_BYTES = 16
_FIELD = gmpy2.mpz(2**255 - 19)
PER_FRAME = 1 << 10
FRAMES_A_ROUND = 1 << 6  # A round takes seconds, beside which a round trip is nothing.
_SECONDS_AN_ITEM = 1e-4  # Roughly. It only decides whether to start workers.


def intersect(party: Party, items: Iterable[Any]) -> NDArray[np.bool_]:
    """For each of this party's items, in its order, whether the partner holds it. 7 and "7" are one item."""
    own = encode_items(items)
    count = party.agree("intersect", own=len(own))
    if not 0 <= count <= MAX_ITEMS:
        raise BadMessage("the partner announced an impossible number of items")
    # The partner sees which of our points match. In any order but a random one, their places would tell it
    # something of the items between them.
    order = list(range(len(own)))
    secrets.SystemRandom().shuffle(order)
    scalar = secrets.token_bytes(POINT_BYTES)
    longest = max(len(own), count)
    executor = worthwhile(party.executor, longest * _SECONDS_AN_ITEM)
    done = 0

    def send(frames: Iterable[bytes], width: int) -> list[bytes]:
        nonlocal done
        sent: list[bytes] = []
        for frame in frames:
            party.channel.send(frame, continued=bool(sent))
            sent.append(frame)
            done += len(frame) // width
            party.progress("intersecting", done, len(own) + count)
        return sent

    own_tags: list[bytes] = []
    their_tags: set[bytes] = set()
    for start in range(0, longest, PER_FRAME * FRAMES_A_ROUND):
        ours, theirs = _frames(start, len(own)), _frames(start, count)
        batches = [(scalar, [own[order[place]] for place in frame]) for frame in ours]
        send(spread(executor, _blind, batches), POINT_BYTES)
        questions = [(scalar, points) for points in _receive(party, theirs, POINT_BYTES)]
        for tags in send(spread(executor, _tag, questions), TAG_BYTES):
            their_tags.update(_split(tags, TAG_BYTES))
        for tags in _receive(party, ours, TAG_BYTES):
            own_tags += _split(tags, TAG_BYTES)

    is_common = np.zeros(len(own), dtype=np.bool_)
    is_common[order] = [tag in their_tags for tag in own_tags]
    return is_common


def plain_intersect(party: PlainSide, items: Iterable[Any]) -> NDArray[np.bool_]:
    """`intersect` with nothing hidden, for `protocols.plain`."""
    own = encode_items(items)
    party.agree("intersect")
    theirs = set(party.pool(own)[1 - party.index])
    return np.array([item in theirs for item in own], dtype=np.bool_)


def encode_items(items: Iterable[Any]) -> list[bytes]:
    """Much that can be iterated is no list of items: a table, for one, would give its headings."""
    if isinstance(items, str | bytes | bytearray | memoryview):
        raise TypeError("items must be a collection, not one string")
    if isinstance(items, set | frozenset):
        raise TypeError("a set has no order for the result to follow: give sorted(items)")
    # A lazy frame has no shape yet, and a pandas column answers to the labels of its rows: ask the type.
    is_table = isinstance(items, Mapping) or hasattr(type(items), "columns")
    if is_table or len(getattr(items, "shape", [0])) != 1:
        raise TypeError(f'items must be one column, such as table["id"], not a whole {type(items).__name__}')
    encoded = [_encode(item) for item in items]
    if len(set(encoded)) < len(encoded):
        raise ValueError("items must be distinct: the partner would see the repeats")
    return encoded


def _encode(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes):
        return item
    if isinstance(item, Integral) and not isinstance(item, bool):
        return b"%d" % int(item)
    raise TypeError(f"an item must be text, bytes or a whole number, not {type(item).__name__}")


def _blind(scalar: bytes, items: list[bytes]) -> bytes:
    """scalar·H(item) for each item.

    H is libsodium's Elligator 2, which lands in the group of prime order. It reaches only a constant
    fraction of the curve, which is enough for a random self-reducible problem (Brier et al., CRYPTO 2010).
    """
    from nacl.bindings import crypto_core_ed25519_from_uniform, crypto_scalarmult

    points = []
    for item in items:
        edwards = crypto_core_ed25519_from_uniform(hashlib.sha256(b"distdiffgen intersect\0" + item).digest())
        # The same point in X25519's coordinate, u = (1 + y) / (1 − y) (RFC 7748), where multiplying is twice
        # as fast. libsodium's own conversion would spend that gain on checking the order again.
        y = gmpy2.mpz.from_bytes(edwards, "little").bit_clear(255)
        u = (1 + y) * gmpy2.invert(1 - y, _FIELD) % _FIELD
        points.append(crypto_scalarmult(scalar, u.to_bytes(POINT_BYTES, "little")))
    return b"".join(points)


def _tag(scalar: bytes, points: bytes) -> bytes:
    """A hash of scalar·point for each point. X25519 is safe on any 32 bytes, and refuses a small order."""
    from nacl.bindings import crypto_scalarmult
    from nacl.exceptions import CryptoError

    try:
        products = [crypto_scalarmult(scalar, point) for point in _split(points, POINT_BYTES)]
    except CryptoError:
        raise BadMessage("the partner sent a point that is not in the group") from None
    return b"".join([hashlib.sha256(product).digest()[:TAG_BYTES] for product in products])


def _frames(start: int, count: int) -> list[range]:
    """The places of a party's items in each frame of the round that begins at `start`."""
    stop = min(start + PER_FRAME * FRAMES_A_ROUND, count)
    return [range(first, min(first + PER_FRAME, stop)) for first in range(start, stop, PER_FRAME)]


def _receive(party: Party, frames: list[range], width: int) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        yield receive_frame(party, len(frame) * width, continued=number > 0)


def _split(data: bytes, width: int) -> list[bytes]:
    return [data[start : start + width] for start in range(0, len(data), width)]
