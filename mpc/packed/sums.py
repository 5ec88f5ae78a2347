"""Sums of the partner's ciphertexts, steered by private values that never change the amount of work.

An empty sum is h, a full-length encryption of 0, since multiplying by 1 would be quicker.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpc.packed.messages import batched, per_frame, question_frames
from mpc.paillier.keys import PublicKey
from mpc.paillier.powers import Big
from mpc.party import Party
from mpc.workers import spread, worthwhile

_TASK_BYTES = 1 << 25  # Of ciphertexts in one worker's task, at most.
_WAITING_BYTES = 1 << 30  # In all tasks under way.


def subset_plan(count: int, columns: int) -> tuple[int, int]:
    """How many ciphertexts `weighted_sums` takes at a time, and the multiplications that it then needs."""

    def multiplications(group: int) -> int:
        full, rest = divmod(count, group)
        return full * ((1 << group) - 1) + (1 << rest) - 1 + max(full + bool(rest) - 1, 0) * columns

    group = min(range(1, min(max(count, 1), 10) + 1), key=multiplications)
    return group, multiplications(group)


def weighted_sums(
    party: Party, ciphertexts: Iterable[Big], weights: NDArray[Any], bits: int, signed: bool
) -> list[Big]:
    """Σᵢ weights[i, j] · ciphertexts[i] for each j. Weights have `bits` bits, in two's complement if signed.

    A few ciphertexts at a time, tabulate the sums of all their subsets. Each bit of each output then
    takes one of those sums, chosen by the pattern of that bit in their weights.
    """
    key, (count, outputs) = party.partner_key, weights.shape
    n2, (group, multiplications) = key.n2, subset_plan(count, outputs * bits)
    columns: list[Big] = []
    patterns = _patterns(weights, bits, group)
    for chunk, pattern in zip(batched(ciphertexts, group), patterns, strict=True):
        subsets = [key.h]
        for ciphertext in chunk:
            subsets += [subset * ciphertext % n2 for subset in subsets]
        if columns:
            columns = [column * subsets[p] % n2 for column, p in zip(columns, pattern, strict=True)]
        else:
            columns = [subsets[p] for p in pattern]
    sums = []
    for *lower, total in batched(columns or [key.h] * (outputs * bits), bits):
        total = key.negate(total) if signed else total
        for column in reversed(lower):
            total = total * total % n2 * column % n2
        sums.append(total)
    party.meter.now.multiplications += multiplications + 2 * outputs * (bits - 1)
    party.meter.now.inversions += outputs * signed
    return sums


def _patterns(weights: NDArray[Any], bits: int, group: int) -> Iterator[list[int]]:
    """For each `group` rows and each (output, bit), that bit of those rows as one number."""
    size, block = (bits + 7) // 8, group * 256
    for start in range(0, len(weights), block):
        part = weights[start : start + block]
        if part.dtype == object or size > 8:
            data = b"".join([(int(w) % (1 << bits)).to_bytes(size, "little") for w in part.flat])
        else:
            data = part.astype("<i8").tobytes()
        raw = np.frombuffer(data, np.uint8).reshape(part.size, -1)
        planes = np.zeros((-(-len(part) // group) * group, part.shape[1] * bits), np.uint16)
        planes[: len(part)] = np.unpackbits(raw, axis=1, count=bits, bitorder="little").reshape(len(part), -1)
        yield from (
            (1 << np.arange(group, dtype=np.uint16)) @ planes.reshape(-1, group, planes.shape[1])
        ).tolist()


class Buckets(NamedTuple):
    """A run of `length` ciphertexts, each of which goes into `each` of `size` buckets."""

    length: int
    each: int
    size: int
    places: Callable[[int, int], NDArray[np.int64]]  # For the ciphertexts from start to stop, a row each.


def bucket_sums(party: Party, runs: Sequence[Buckets]) -> Iterator[list[Big]]:
    """Receive one message with all the runs' ciphertexts, and give each run's sums."""
    key, multiplications = party.partner_key, sum(run.length * run.each for run in runs)
    party.meter.now.multiplications += multiplications
    executor = worthwhile(party.executor, key.spec.seconds(multiplications))
    frames, waiting = question_frames(party, sum(run.length for run in runs)), bytearray()
    width = key.spec.ciphertext_bytes

    def chunks(run: Buckets, step: int) -> Iterator[tuple[bytes, NDArray[np.int64]]]:
        for start in range(0, run.length, step):
            stop = min(start + step, run.length)
            while len(waiting) < (size := (stop - start) * width):
                waiting.extend(next(frames))
            yield bytes(waiting[:size]), run.places(start, stop)
            del waiting[:size]

    for run in runs:
        totals = [key.h] * run.size
        # A worker fills a whole set of buckets of its own, so its task must dwarf the work of merging them.
        step = min(-(-max(32 * run.size, 20_000) // run.each), _TASK_BYTES // width)
        if executor is None or min(step, run.length) * run.each < 4 * run.size:
            for data, places in chunks(run, per_frame(run.length)):
                _fill(key, totals, data, places)
        else:
            tasks = ((key, run.size, *chunk) for chunk in chunks(run, step))
            for partial in spread(executor, _fill_new, tasks, _WAITING_BYTES // (step * width)):
                totals = [a * b % key.n2 for a, b in zip(totals, key.load(partial), strict=True)]
        yield totals


def fold(party: Party, sums: Sequence[Big], places: NDArray[np.int64], size: int) -> list[Big]:
    """Add each of `sums` to the one of `size` buckets that its public place names."""
    key = party.partner_key
    totals = [key.h] * size
    _add(key, totals, sums, places[:, None])
    party.meter.now.multiplications += len(sums)
    return totals


def _fill(key: PublicKey, totals: list[Big], data: bytes, places: NDArray[np.int64]) -> None:
    _add(key, totals, key.load(data), places)


def _add(key: PublicKey, totals: list[Big], ciphertexts: Sequence[Big], places: NDArray[np.int64]) -> None:
    n2, repeated = key.n2, chain.from_iterable([ciphertexts] * places.shape[1])
    for place, ciphertext in zip(places.T.ravel().tolist(), repeated, strict=True):
        totals[place] = totals[place] * ciphertext % n2


def _fill_new(key: PublicKey, buckets: int, data: bytes, places: NDArray[np.int64]) -> bytes:
    totals = [key.h] * buckets
    _fill(key, totals, data, places)
    return key.dump(totals)
