"""Inner products of the two parties' private integers: the step under every multiplication.

Input:   a matrix of one shape from each party.
Output:  for each row, a share of Σ first[i] · second[i].
Reveals: nothing.
Cost:    one round trip; for each row, length / lanes encryptions and `lanes` answers.
"""

import secrets
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpc import Party, Share
from mpc.numbers.fixedpoint import Integers
from mpc.packed import messages
from mpc.packed.layout import ProductLayout, in_lanes, join, product_layout
from mpc.packed.sums import weighted_sums
from mpc.paillier.keyspec import EXPONENT_SLACK, KeySpec
from mpc.paillier.powers import Big


def inner_products(
    party: Party, rows: NDArray[Any], *, asks: bool, asker_bits: int, answerer_bits: int, signed: bool
) -> Share:
    """One step of a call. Entries have abs(x) < 2**bits. The answerer's bits cost more than the asker's."""
    count, length = rows.shape
    high = length * ((1 << asker_bits) - 1) * ((1 << answerer_bits) - 1)
    layout = product_layout(party.key_spec, party.steps, count, length, asker_bits, answerer_bits, signed)
    if layout is None:
        return _in_limbs(party, rows, asks, asker_bits, answerer_bits, signed).within(-high * signed, high)
    party.check_masks(layout.masks)
    pieces = _ask(party, rows, layout) if asks else _answer(party, rows, layout)
    return Share(
        party.index, np.array(pieces, object), -high * signed, high, layout.lanes << layout.lane_width
    )


def _ask(party: Party, rows: NDArray[Any], layout: ProductLayout) -> list[int]:
    lanes, width = layout.lanes, layout.lane_width
    lift = 1 << layout.asker_bits  # Lets negative entries be packed, and is taken off again.
    surplus = join([lift] * lanes, width)
    words = (
        join([x + lift for x in batch], width) - surplus
        for row in rows
        for batch in in_lanes(row, lanes).tolist()
    )
    messages.ask(party, words, layout.count * layout.ciphertexts)
    replies = messages.answers(party, layout.packing.count, layout.packing.width)
    return [
        int(sum(messages.split(reply, width, lanes)[j] for j, reply in enumerate(sums)))
        for sums in messages.batched(replies, lanes)
    ]


def _answer(party: Party, rows: NDArray[Any], layout: ProductLayout) -> list[int]:
    lanes, pieces = layout.lanes, []
    ciphertexts = messages.questions(party, layout.count * layout.ciphertexts)

    def masked() -> Iterator[tuple[Big, Big]]:
        for row in rows:
            own = islice(ciphertexts, layout.ciphertexts)
            bits = layout.answerer_bits + layout.signed
            pieces.append(0)
            for j, total in enumerate(weighted_sums(party, own, in_lanes(row, lanes), bits, layout.signed)):
                masks = [layout.bound + secrets.randbits(layout.mask_length) for _ in range(lanes)]
                pieces[-1] -= masks[j]
                yield total, join(masks, layout.lane_width)

    messages.answer(party, masked(), layout.packing.count, layout.packing.width)
    return pieces


def limb_bits(spec: KeySpec, length: int, asker_bits: int, answerer_bits: int) -> tuple[int, int]:
    """Lengths of the asker's and the answerer's limbs, such that their products fit a plaintext."""
    room = spec.plaintext_bits - length.bit_length() - EXPONENT_SLACK - 2
    answerer = min(answerer_bits, max(room // 4, room - asker_bits))
    return room - answerer, answerer


def _in_limbs(
    party: Party, rows: NDArray[Any], asks: bool, asker_bits: int, answerer_bits: int, signed: bool
) -> Share:
    """Schoolbook multiplication: each limb of the asker's times each limb of the answerer's, all at once."""
    a, b = limb_bits(party.key_spec, rows.shape[1], asker_bits, answerer_bits)
    pairs = [(i, j) for i in range(0, asker_bits, a) for j in range(0, answerer_bits, b)]
    signs = np.where(rows < 0, -1, 1).astype(object)
    sizes: Integers = signs * rows
    limbs = [signs * ((sizes >> i) % (1 << a) if asks else (sizes >> j) % (1 << b)) for i, j in pairs]
    parts = inner_products(
        party, np.concatenate(limbs), asks=asks, asker_bits=a, answerer_bits=b, signed=signed
    )
    weights: Integers = np.array([[1 << (i + j)] for i, j in pairs], object)
    pieces = (parts.piece.reshape(len(pairs), len(rows)) * weights).sum(0)
    return Share(party.index, pieces, 0, 0, parts.piece_bound * weights.sum())
