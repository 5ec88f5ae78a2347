"""How values are packed into plaintexts, chosen from public sizes at the lowest price.

A product, like a pass of `mpc.packed.passes`, puts several rows in one ciphertext, side by side in *lanes*.
The answering party keeps one sum for each lane: sum j is right in lane j and holds garbage in the others, so
every lane gets its own mask. More lanes mean fewer encryptions and more answers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from mpc.numbers.fixedpoint import Integers
from mpc.packed.messages import Packing, split
from mpc.packed.sums import sum_multiplications
from mpc.paillier.keyspec import KeySpec
from mpc.paillier.powers import Big
from mpc.party import MASK_BITS, mask_bits


def join(slots: Sequence[Big], width: int) -> Big:
    """Non-negative numbers below 2**width as one word, lowest first."""
    return gmpy2.pack(list(slots), width)


def in_lanes(rows: NDArray[Any], lanes: int) -> NDArray[Any]:
    """The rows in batches of `lanes`, filled up with zeros."""
    filler = np.zeros((-len(rows) % lanes, *rows.shape[1:]), rows.dtype)
    return np.concatenate([rows, filler]).reshape(-1, lanes, *rows.shape[1:])


@dataclass(frozen=True)
class ProductLayout:
    """For `count` products XᵀY, of matrices with `length` rows. The asker has X.

    A lane holds a row of X in *slots*, each with room for its own mask. Too long a row is cut into `parts`.
    """

    spec: KeySpec
    steps: int
    count: int
    length: int
    asker_bits: int  # abs(x) < 2**bits
    answerer_bits: int
    signed: bool  # If not, no entry of either party is negative.
    columns: tuple[int, int]  # Of X, and of Y.
    parts: int
    lanes: int

    @property
    def slots(self) -> int:
        """In a lane."""
        return -(-self.columns[0] // self.parts)

    @property
    def ciphertexts(self) -> int:
        """For each part of each product."""
        return -(-self.length // self.lanes)

    @property
    def sums(self) -> int:
        """That the answerer makes of those ciphertexts: one for each lane and each column of Y."""
        return self.lanes * self.columns[1]

    @property
    def bound(self) -> int:
        """On the absolute value in any slot of any sum."""
        return max(self.ciphertexts, 1) * ((1 << self.asker_bits) - 1) * ((1 << self.answerer_bits) - 1)

    @property
    def masks(self) -> int:
        return self.count * self.parts * self.sums * self.lanes * self.slots

    @property
    def mask_length(self) -> int:
        return (self.bound << self.signed).bit_length() + mask_bits(self.masks, self.steps)

    @property
    def slot_width(self) -> int:
        return self.mask_length + 1

    @property
    def piece_bound(self) -> int:
        return self.lanes << self.slot_width

    @property
    def packing(self) -> Packing:
        width = self.lanes * self.slots * self.slot_width
        return Packing(self.spec, self.count * self.parts * self.sums, width)

    @property
    def fits(self) -> bool:
        return self.packing.width <= self.spec.plaintext_bits

    @property
    def multiplications(self) -> int:
        """The answerer's, before it masks."""
        each = sum_multiplications(self.ciphertexts, self.sums, self.answerer_bits + self.signed)
        return self.count * self.parts * each

    @property
    def price(self) -> int:
        asking = self.count * self.parts * self.ciphertexts * self.spec.encryption_price
        return asking + self.multiplications + self.packing.answer_price + self.packing.read_price


@lru_cache(maxsize=256)
def product_layout(
    spec: KeySpec,
    steps: int,
    count: int,
    length: int,
    asker_bits: int,
    answerer_bits: int,
    signed: bool,
    columns: tuple[int, int] = (1, 1),
) -> ProductLayout | None:
    """The cheapest layout, or None if a product is too long for a plaintext."""
    most = spec.bits // MASK_BITS  # Slots in a plaintext.
    options = [
        ProductLayout(spec, steps, count, length, asker_bits, answerer_bits, signed, columns, parts, lanes)
        for parts in sorted({-(-columns[0] // slots) for slots in range(1, most + 1)})
        for lanes in range(1, min(max(length, 1), most // -(-columns[0] // parts)) + 1)
    ]
    return min((layout for layout in options if layout.fits), key=lambda layout: layout.price, default=None)


@dataclass(frozen=True)
class TableLayout:
    """Where a table's counts lie in words. The last axes in `order` run along `parts` words of `slots`."""

    shape: tuple[int, ...]
    order: tuple[int, ...]
    codes: int  # The cells of those last axes.
    parts: int
    slot_bits: int

    @property
    def buckets(self) -> int:
        """The cells of the other axes."""
        return math.prod(self.shape) // self.codes

    @property
    def slots(self) -> int:
        return -(-self.codes // self.parts)

    @property
    def words(self) -> int:
        return self.buckets * self.parts

    @property
    def word_bits(self) -> int:
        return self.slots * self.slot_bits

    def to_words(self, table: NDArray[Any]) -> list[Big]:
        """Σ entry · 2**(its slot's start), exactly: also for entries that do not fit a slot."""
        padded = np.zeros((self.buckets, self.parts * self.slots), table.dtype)
        padded[:, : self.codes] = table.transpose(self.order).reshape(self.buckets, self.codes)
        words = padded.reshape(-1, self.slots).astype(object)
        return list(words @ np.array([1 << slot * self.slot_bits for slot in range(self.slots)], object))

    def to_slots(self, words: Sequence[Big]) -> Integers:
        """A row for each word, modulo 2**word_bits."""
        rows = [list(map(int, split(gmpy2.mpz(word), self.slot_bits, self.slots))) for word in words]
        return np.array(rows, object)

    def to_table(self, slots: NDArray[Any]) -> NDArray[Any]:
        by_bucket = slots.reshape(self.buckets, -1)[:, : self.codes]
        return by_bucket.reshape([self.shape[axis] for axis in self.order]).transpose(np.argsort(self.order))
