"""How many rows have each pair of the two parties' codes: a whole table's scalar products in one pass.

Input:   a code for each row from each party, and optionally a group for each row that both know.
Output:  shared counts (`cross_tabulate`), or noisy counts, opened (`noisy_cross_tabulate`).
Reveals: the number of rows, and whether the parties' groups are the same.
Cost:    one round trip; rows / lanes encryptions, one multiplication a row, and lanes × buckets answers.

The asker encrypts its codes, one-hot. The answerer adds each ciphertext to the bucket of its own code and the
row's group, then returns every bucket under a mask. No row is skipped, and empty buckets go like full ones.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from mpc import Disagreement, Party
from mpc.numbers.fixedpoint import Real, encode, whole
from mpc.packed import messages
from mpc.packed.layout import TableLayout, in_lanes, join, table_layout
from mpc.packed.sums import bucket_sums
from mpc.paillier.powers import Big
from protocols.equality import digest_of, same_digest
from protocols.steps.noise import Noise
from protocols.steps.table import SharedTable, open_words

MAX_CELLS = 10_000_000  # With groups.
_BLOCK = 1 << 12  # Batches turned into Python integers at a time, to keep memory flat.


@dataclass(frozen=True, repr=False)
class Rows:
    """One party's checked input."""

    codes: NDArray[np.int64]
    groups: NDArray[np.int64]
    shape: tuple[int, int]
    group_count: int
    grouped: bool

    @classmethod
    def checked(
        cls, index: int, codes: object, shape: Any, groups: object, group_count: int | None
    ) -> "Rows":
        if np.shape(shape) != (2,):
            raise ValueError("shape must be a pair: how many codes the first and the second party have")
        first, second = (whole(size, "shape", 1, MAX_CELLS) for size in shape)
        own = encode(codes, "codes", low=0, high=(first, second)[index] - 1)
        most = MAX_CELLS if group_count is None else whole(group_count, "group_count", 1, MAX_CELLS)
        labels = np.zeros_like(own) if groups is None else encode(groups, "groups", low=0, high=most - 1)
        if own.ndim != 1 or labels.shape != own.shape:
            raise ValueError("codes and groups must each have one dimension, and the same length")
        if groups is None and group_count is not None:
            raise ValueError("group_count is given without groups")
        count = int(labels.max(initial=0)) + 1 if group_count is None else most
        if first * second * count > MAX_CELLS:
            raise ValueError(f"a table has at most {MAX_CELLS:,} counts, not {first * second * count:,}")
        return cls(own, labels, (first, second), count, groups is not None)

    @classmethod
    def of_public_shape(
        cls, index: int, codes: object, shape: Any, groups: object, group_count: int | None
    ) -> "Rows":
        """For counts that are published, whose shape must not show the highest group present."""
        if groups is not None and group_count is None:
            raise ValueError("with groups, give group_count: how many there can be, whatever the data")
        return cls.checked(index, codes, shape, groups, group_count)

    @property
    def result_shape(self) -> tuple[int, ...]:
        return (*self.shape, self.group_count) if self.grouped else self.shape

    @property
    def public(self) -> dict[str, Any]:
        return {"length": len(self.codes), "shape": self.result_shape}


def cross_tabulate(
    party: Party,
    codes: object,
    *,
    shape: tuple[int, int],
    groups: object = None,
    group_count: int | None = None,
) -> SharedTable:
    """Shared counts of `shape`, with a last axis for `groups` if given.

    That axis ends at the highest group present, unless `group_count` says how many there are.
    """
    rows = Rows.checked(party.index, codes, shape, groups, group_count)
    with party.call("cross_tabulate", **rows.public):
        layout, words = _count(party, rows, len(rows.codes).bit_length() + 1)  # A spare bit, for unpacking.
    return SharedTable(party, layout, words, rows.result_shape)


def noisy_cross_tabulate(
    party: Party,
    codes: object,
    *,
    shape: tuple[int, int],
    epsilon: Real,
    groups: object = None,
    group_count: int | None = None,
    digits: int = 10,
    method: str = "default",
) -> NDArray[Any]:
    """Those counts with noise (see `protocols.steps.noise`), opened. Only the paper's noise has `digits`.

    `groups` needs `group_count`, since a shape taken from the data would have no noise.
    """
    rows, noise = (
        Rows.of_public_shape(party.index, codes, shape, groups, group_count),
        Noise.checked(epsilon, method, digits),
    )
    with party.call("noisy_cross_tabulate", **rows.public, **vars(noise)):
        layout, words = _count(party, rows, noise.slot_bits(len(rows.codes)))
        # Each party adds its noise to its share, raised by the bound so that no slot goes negative.
        raised = noise.draw(party, (*rows.shape, rows.group_count)) + noise.bound
        noisy = [word * noise.scale + more for word, more in zip(words, layout.to_words(raised), strict=True)]
        return noise.decode(open_words(party, layout, noisy) - 2 * noise.bound).reshape(rows.result_shape)


def _count(party: Party, rows: Rows, slot_bits: int) -> tuple[TableLayout, list[Big]]:
    if rows.grouped and not same_digest(party, digest_of(rows.groups.astype("<i8").tobytes())):
        raise Disagreement("the parties' groups differ: both must give the same group for every row")
    layout = table_layout(party.key_spec, len(rows.codes), rows.shape, rows.group_count, slot_bits)
    if (
        1 in rows.shape
    ):  # One party's codes say nothing, so the other can count alone: its share is the table.
        table = np.zeros((*rows.shape, rows.group_count), np.int64)
        if party.index == (rows.shape[0] == 1):
            np.add.at(table.reshape(-1, rows.group_count), (rows.codes, rows.groups), 1)
        return layout, layout.to_words(table)
    party.check_masks(layout.masks)
    return layout, _ask(party, rows, layout) if party.index == layout.asker else _answer(party, rows, layout)


def _ask(party: Party, rows: Rows, layout: TableLayout) -> list[Big]:
    messages.ask(party, _one_hot(rows.codes, layout), layout.batches * layout.parts)
    words, width = [gmpy2.mpz(0)] * (layout.buckets * layout.parts), layout.lane_width
    for number, reply in enumerate(messages.answers(party, layout.packing.count, layout.packing.width)):
        lane, word = divmod(number, len(words))
        words[word] += gmpy2.f_mod_2exp(reply >> lane * width, width)
    return words


def _one_hot(codes: NDArray[np.int64], layout: TableLayout) -> Iterator[int]:
    """For each batch of rows and each part, a plaintext with each row's 1 in its lane and slot."""
    starts, size = np.arange(layout.lanes) * layout.lane_width, _BLOCK * layout.lanes
    for start in range(0, len(codes), size):
        block = codes[start : start + size]
        part, slot = np.divmod(in_lanes(block, layout.lanes), layout.slots)
        real = in_lanes(np.ones(len(block), bool), layout.lanes)
        powers = (real.astype(object) << (starts + slot * layout.slot_bits).astype(object)).sum(1)
        for power, where in zip(
            powers.tolist(), part[:, 0].tolist(), strict=True
        ):  # Several parts: one lane.
            yield from (power * (p == where) for p in range(layout.parts))


def _answer(party: Party, rows: Rows, layout: TableLayout) -> list[Big]:
    lanes, length, width = layout.lanes, layout.mask_length, layout.lane_width
    targets = in_lanes(rows.codes * layout.groups + rows.groups, lanes) + np.arange(lanes) * layout.buckets
    sums = bucket_sums(party, targets, lanes * layout.buckets, layout.parts)
    words = [0] * (layout.buckets * layout.parts)

    def masked() -> Iterator[tuple[Big, Big]]:
        for number, total in enumerate(sums):
            lane, word = divmod(number, len(words))
            masks = [secrets.randbits(length) for _ in range(lanes)]
            words[word] -= masks[lane]
            yield total, join(masks, width)

    messages.answer(party, masked(), layout.packing.count, layout.packing.width)
    return words
