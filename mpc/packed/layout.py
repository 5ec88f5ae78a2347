"""How values are packed into plaintexts, chosen from public sizes at the lowest price.

Both layouts put several rows in one ciphertext, side by side in *lanes*. The answering party keeps one sum
for each lane: sum j is right in lane j and holds garbage in the others, so every lane gets its own mask.
More lanes mean fewer encryptions and more answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from mpc.packed.messages import Packing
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
    """For a cross-tabulation. A row is one-hot over the asker's codes, in `parts` words of `slots` slots."""

    spec: KeySpec
    rows: int
    shape: tuple[int, int]
    groups: int
    slot_bits: int
    asker: int
    parts: int
    lanes: int

    @property
    def codes(self) -> int:
        return self.shape[self.asker]

    @property
    def buckets(self) -> int:
        """One for each of the answerer's codes in each group."""
        return self.shape[1 - self.asker] * self.groups

    @property
    def slots(self) -> int:
        return -(-self.codes // self.parts)

    @property
    def word_bits(self) -> int:
        return self.slots * self.slot_bits

    @property
    def batches(self) -> int:
        """Of `lanes` rows each."""
        return -(-self.rows // self.lanes)

    @property
    def masks(self) -> int:
        return self.buckets * self.parts * self.lanes**2

    @property
    def mask_length(self) -> int:
        return self.word_bits + mask_bits(self.masks)

    @property
    def lane_width(self) -> int:
        return self.mask_length + 1

    @property
    def packing(self) -> Packing:
        return Packing(self.spec, self.lanes * self.buckets * self.parts, self.lanes * self.lane_width)

    @property
    def fits(self) -> bool:
        return self.packing.width <= self.spec.plaintext_bits

    @property
    def price(self) -> int:
        each = self.spec.encryption_price + self.lanes
        return self.batches * self.parts * each + self.packing.answer_price + self.packing.read_price

    def to_words(self, table: NDArray[Any]) -> list[Big]:
        """Pack a table of shape (*shape, groups), with entries in [0, 2**slot_bits)."""
        by_bucket = np.moveaxis(table, self.asker, -1).reshape(self.buckets, self.codes)
        padded = np.zeros((self.buckets, self.parts * self.slots), table.dtype)
        padded[:, : self.codes] = by_bucket
        return [join(word, self.slot_bits) for word in padded.reshape(-1, self.slots).tolist()]

    def to_table(self, slots: NDArray[Any]) -> NDArray[Any]:
        """The slots of all words, in order, as a table of shape (*shape, groups)."""
        by_bucket = slots.reshape(self.buckets, -1)[:, : self.codes]
        return np.moveaxis(by_bucket.reshape(-1, self.groups, self.codes), -1, self.asker)


def table_layout(
    spec: KeySpec, rows: int, shape: tuple[int, int], groups: int, slot_bits: int
) -> TableLayout:
    """The cheapest direction and packing."""
    options = []
    for asker, codes in enumerate(shape):
        fewest = -(-codes * slot_bits // spec.plaintext_bits)
        for parts in sorted({*range(fewest, min(codes, 2 * fewest + 8) + 1), codes}):
            for lanes in range(1, (max(rows, 1) if parts == 1 else 1) + 1):
                layout = TableLayout(spec, rows, shape, groups, slot_bits, asker, parts, lanes)
                if not layout.fits:
                    break
                options.append(layout)
    if not options:
        raise OverflowError("a count with its noise is too long for the key: use fewer digits")
    return min(options, key=lambda layout: layout.price)
