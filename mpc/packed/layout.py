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
from mpc.packed.sums import subset_plan
from mpc.paillier.keyspec import KeySpec
from mpc.paillier.powers import Big
from mpc.party import mask_bits


def join(slots: Sequence[Big], width: int) -> Big:
    """Non-negative numbers below 2**width as one word, lowest first."""
    return gmpy2.pack(list(slots), width)


def in_lanes(rows: NDArray[Any], lanes: int) -> NDArray[Any]:
    """A vector as a matrix with `lanes` columns, filled up with zeros."""
    return np.concatenate([rows, np.zeros(-len(rows) % lanes, rows.dtype)]).reshape(-1, lanes)


@dataclass(frozen=True)
class ProductLayout:
    """For `count` inner products of `length` terms."""

    spec: KeySpec
    steps: int
    count: int
    length: int
    asker_bits: int  # abs(x) < 2**bits
    answerer_bits: int
    signed: bool
    lanes: int

    @property
    def ciphertexts(self) -> int:
        """For each inner product."""
        return -(-self.length // self.lanes)

    @property
    def bound(self) -> int:
        """On the absolute value in any lane of any sum."""
        return max(self.ciphertexts, 1) * ((1 << self.asker_bits) - 1) * ((1 << self.answerer_bits) - 1)

    @property
    def masks(self) -> int:
        return self.count * self.lanes**2

    @property
    def mask_length(self) -> int:
        return (2 * self.bound).bit_length() + mask_bits(self.masks, self.steps)

    @property
    def lane_width(self) -> int:
        return self.mask_length + 1

    @property
    def packing(self) -> Packing:
        return Packing(self.spec, self.count * self.lanes, self.lanes * self.lane_width)

    @property
    def fits(self) -> bool:
        return self.packing.width <= self.spec.plaintext_bits

    @property
    def price(self) -> int:
        columns = self.lanes * (self.answerer_bits + self.signed)
        each = self.ciphertexts * self.spec.encryption_price + subset_plan(self.ciphertexts, columns)[1]
        return self.count * (each + 2 * columns) + self.packing.answer_price + self.packing.read_price


@lru_cache(maxsize=256)
def product_layout(
    spec: KeySpec, steps: int, count: int, length: int, asker_bits: int, answerer_bits: int, signed: bool
) -> ProductLayout | None:
    """The cheapest layout, or None if a product is too long for a plaintext."""
    options = [
        ProductLayout(spec, steps, count, length, asker_bits, answerer_bits, signed, lanes)
        for lanes in range(1, min(max(length, 1), spec.bits // 40) + 1)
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
