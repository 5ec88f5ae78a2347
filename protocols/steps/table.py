"""Shared counts that stay packed, many to a word, until someone computes on single entries.

Opening takes no big-integer work. Unpacking takes one round trip, and one encryption an entry.
"""

from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from mpc import Party, Share
from mpc.numbers.fixedpoint import Integers
from mpc.packed import messages
from mpc.packed.layout import TableLayout
from mpc.paillier.powers import Big
from protocols.steps.bits import lift


class SharedTable(Share):
    """The parties' words add up, modulo 2**word_bits, to the packed counts.

    The first indexing, sum or arithmetic unpacks it, which both parties must do at the same point.
    """

    def __init__(self, party: Party, layout: TableLayout, words: list[Big], shape: tuple[int, ...]) -> None:
        self.__dict__.update(index=party.index, low=0, high=layout.rows, origin=party.new_origin())
        self._party: Party | None = party
        self._layout, self._words, self._shape = layout, words, shape
        self._expanded: Share | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    def open(self, party: Party) -> NDArray[np.int64]:
        with party.call("reveal", table=self.origin):
            return open_words(party, self._layout, self._words).astype(np.int64).reshape(self._shape)

    def expanded(self) -> Share:
        if self._expanded is None:
            if self._party is None:
                raise ValueError("outside the job that made it, a shared table can only be revealed")
            layout, width = self._layout, self._layout.slot_bits
            with self._party.call("the unpacking of a table", table=self.origin):
                sums, carries = lift(self._party, _slots(layout, self._words), width)
            slots = sums - carries * (1 << width)
            slots.piece[:, 1:] += carries.piece[:, :-1]
            piece = layout.to_table(slots.piece).reshape(self._shape)
            piece_bound = slots.piece_bound + carries.piece_bound
            self._expanded = Share(self.index, piece, 0, layout.rows, piece_bound, origin=self.origin)
        return self._expanded

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_party": None}


def open_words(party: Party, layout: TableLayout, words: list[Big]) -> Integers:
    return layout.to_table(_slots(layout, messages.open_sums(party, words, layout.word_bits)))


def _slots(layout: TableLayout, words: list[Big]) -> Integers:
    width, slots = layout.slot_bits, layout.slots
    return np.array([list(map(int, messages.split(gmpy2.mpz(word), width, slots))) for word in words], object)
