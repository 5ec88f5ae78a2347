"""The scalar product and cross-tabulation on any additively homomorphic library, packed as ours are.

The asker packs several rows into a plaintext, one to a lane, each as a 1 in the slot of its code. For each
lane and each code of its own, the answerer adds up the ciphertexts that have that code in that lane, and
masks every lane of the sum. The parties then open their shares of the lanes that count.

The number of lanes and the party that asks are chosen for each library, from its plaintext size and its price
for a reply. The scalar product skips the answerer's zeros. Its time then shows their number, so ours may not.
"""

import secrets
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.job import Job, Lap, Meter, laps

MASK_BITS = 40  # As in our protocols: all the masks of a run together hide to 2**-40.


class Scheme(Protocol):
    """A key pair. The asker has `encrypt` and `decrypt`. The answerer's calls use only the public key."""

    plaintext_bits: int
    reply_price: float  # Masking and decrypting one sum, in encryptions.

    def encrypt(self, plaintexts: list[int]) -> bytes: ...
    def sums(self, ciphertexts: bytes, selections: list[list[int]]) -> Any: ...
    def mask(self, sums: Any, masks: list[int]) -> bytes: ...
    def decrypt(self, ciphertexts: bytes) -> list[int]: ...


class Layout(NamedTuple):
    rows: int
    asker: int
    slots: int
    buckets: int
    lanes: int

    @property
    def slot_bits(self) -> int:
        return self.rows.bit_length()

    @property
    def batches(self) -> int:
        return -(-self.rows // self.lanes)

    @property
    def mask_bits(self) -> int:
        value_bits = (self.slots - 1) * self.slot_bits + self.batches.bit_length()
        return value_bits + MASK_BITS + (self.lanes**2 * self.buckets - 1).bit_length()

    @property
    def width(self) -> int:
        return self.mask_bits + 1


def cheapest(scheme: Scheme, rows: int, shape: tuple[int, int], most_lanes: int) -> Layout:
    layouts = (
        Layout(rows, asker, shape[asker], shape[1 - asker], lanes)
        for asker in (0, 1)
        for lanes in range(1, most_lanes + 1)
    )
    return min(
        (layout for layout in layouts if layout.lanes * layout.width <= scheme.plaintext_bits),
        key=lambda layout: layout.batches + layout.lanes * layout.buckets * scheme.reply_price,
    )


def measure(job: Job, scheme: Scheme, meter: Meter, inputs: list[Any], most_lanes: int = 64) -> list[Lap]:
    scalar = job.protocol == "scalar_product"
    rows = round(len(inputs[0][0]) * job.scale)
    layout = cheapest(scheme, rows, (1, 1) if scalar else job.public["shape"], most_lanes)

    def run(*codes: NDArray[np.int64]) -> Any:
        # In a scalar product, a 1 is the only code. The answerer skips its 0s, which ours may not do.
        asked, answered = (codes[party] - scalar for party in (layout.asker, 1 - layout.asker))
        with meter.scaled(job.scale):
            question = meter.carry(scheme.encrypt(_one_hot(layout, asked)))
            sums = scheme.sums(question, _selections(layout, answered))
        counts = _open(layout, scheme, meter, sums)
        return counts.item() if scalar else (counts if layout.asker else counts.T).tolist()

    return laps(meter, run, inputs)


def _one_hot(layout: Layout, codes: NDArray[np.int64]) -> list[int]:
    words = np.zeros(-(-len(codes) // layout.lanes), object)
    for lane in range(layout.lanes):
        ones = [1 << (lane * layout.width + slot * layout.slot_bits) for slot in range(layout.slots)]
        own = codes[lane :: layout.lanes]
        words[: len(own)] += np.array([*ones, 0], object)[own]
    return list(words)


def _selections(layout: Layout, codes: NDArray[np.int64]) -> list[list[int]]:
    return [
        np.flatnonzero(codes[lane :: layout.lanes] == bucket).tolist()
        for lane in range(layout.lanes)
        for bucket in range(layout.buckets)
    ]


def _open(layout: Layout, scheme: Scheme, meter: Meter, sums: Any) -> NDArray[np.int64]:
    """The counts by bucket and slot."""
    masks = [
        sum(secrets.randbits(layout.mask_bits) << lane * layout.width for lane in range(layout.lanes))
        for _ in range(layout.lanes * layout.buckets)
    ]
    replies = scheme.decrypt(meter.carry(scheme.mask(sums, masks)))
    modulus = 1 << layout.slots * layout.slot_bits
    meter.sent += 2 * layout.buckets * -(-layout.slots * layout.slot_bits // 8)

    def share(words: list[int], bucket: int) -> int:
        own = enumerate(words[bucket :: layout.buckets])
        return sum(word >> lane * layout.width for lane, word in own) % modulus

    totals = [(share(replies, b) - share(masks, b)) % modulus for b in range(layout.buckets)]
    size = 1 << layout.slot_bits
    return np.array([[total // size**slot % size for slot in range(layout.slots)] for total in totals])
