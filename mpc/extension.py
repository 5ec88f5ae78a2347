"""Oblivious-transfer extension (Ishai, Kilian, Nissim and Petrank 2003), for semi-honest parties.

In a random transfer the *offerer* gets two pads. The *chooser* gets the one that its bit names, and learns
nothing of the other. The offerer learns nothing of the bit. 128 transfers of AES keys, with the roles
reversed, seed any number more. With r the chooser's bits, s the offerer's secret and G for AES-CTR:

    chooser, for each seed i:    tᵢ = G(kᵢ⁰), and it sends uᵢ = tᵢ ⊕ G(kᵢ¹) ⊕ r
    offerer, who has kᵢ^sᵢ:      qᵢ = G(kᵢ^sᵢ) ⊕ sᵢ·uᵢ = tᵢ ⊕ sᵢ·r

Transposed, transfer j has qʲ = tʲ ⊕ rⱼ·s. The pads are H(qʲ) and H(qʲ ⊕ s), and the chooser's is H(tʲ).

Nothing here touches the channel. The two sides must make their calls in one order, with the same sizes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]  # Each 0 or 1.
Words = NDArray[np.uint64]

SEEDS = 128
BATCH = 1 << 14  # The most transfers in one call. Their matrices then fit a core's cache.
_WORD = np.dtype("<u8")
_SLACK = 16  # `update_into` wants room for one block more than it writes.
# For each distance d, the bits of a word whose position has no d in it.
_SWAPS = [(d, np.uint64(d), np.uint64((2**64 - 1) // (2**d + 1))) for d in (32, 16, 8, 4, 2, 1)]


def message_bytes(count: int) -> int:
    """The size of the chooser's message for a batch: 128 bits a transfer, rounded up to 64 transfers."""
    return SEEDS * 8 * _columns(count)


class Chooser:
    def __init__(self, zeros: Sequence[bytes], ones: Sequence[bytes], hash_key: bytes) -> None:
        self._zeros, self._ones, self._hash = _Streams(zeros), _Streams(ones), _Hash(hash_key)

    def choose(self, bits: Bits, pads: Words) -> Words:
        """Fill `pads`, which has a column for each bit, and give the message for the offerer."""
        columns = _columns(len(bits))
        r = np.zeros(8 * columns, np.uint8)
        r[: -(-len(bits) // 8)] = np.packbits(bits, bitorder="little")
        t = self._zeros.take(columns).copy()
        u = t ^ self._ones.take(columns)
        u ^= r.view(_WORD)
        self._hash.fill([_transposed(t)[: len(bits)]], [pads])
        return u


class Offerer:
    def __init__(self, secret: Bits, keys: Sequence[bytes], hash_key: bytes) -> None:
        self._streams, self._hash = _Streams(keys), _Hash(hash_key)
        self._where_set = (secret * np.uint64(2**64 - 1))[:, None]
        self._secret = np.tile(np.packbits(secret, bitorder="little").view(_WORD), (BATCH, 1))

    def offer(self, message: bytes, zeros: Words, ones: Words) -> None:
        """Fill the pads for a bit of 0 and for a bit of 1. Each has a column for each transfer."""
        count = zeros.shape[1]
        q = np.frombuffer(message, _WORD).reshape(SEEDS, -1) & self._where_set
        q ^= self._streams.take(_columns(count))
        rows = _transposed(q)[:count]
        self._hash.fill([rows, rows ^ self._secret[:count]], [zeros, ones])


class _Streams:
    """AES-CTR under each key, as the rows of a matrix. No column is given out twice."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._ciphers = [_aes(key, counter=True) for key in keys]
        self._zeros = bytes(2 * BATCH // 8)
        self._buffer = np.empty((len(keys), len(self._zeros) + _SLACK), np.uint8)
        self._rows = [row.data for row in self._buffer]
        self._left = self._buffer.view(_WORD)[:, :0]

    def take(self, columns: int) -> Words:
        """The next words of every stream, valid until the next call."""
        if columns > self._left.shape[1]:
            for cipher, row in zip(self._ciphers, self._rows, strict=True):
                cipher.update_into(self._zeros, row)
            self._left = self._buffer[:, :-_SLACK].view(_WORD)
        taken, self._left = self._left[:, :columns], self._left[:, columns:]
        return taken


class _Hash:
    """H(i, x) = π(π(x) ⊕ i) ⊕ π(x), with π as AES under a public key (Guo, Katz, Wang and Yu 2020).

    Each batch has a key of its own, since one guess at π can be tested against every pad made under that key.
    In a batch, block j of all the pads has the tweak (2j, 2j + 1), as two words. None is used twice.
    """

    def __init__(self, key: bytes) -> None:
        self._keys = _aes(key, counter=True)

    def fill(self, inputs: Sequence[Words], pads: Sequence[Words]) -> None:
        """A transfer's two pads take the same tweaks, since the chooser must reach either."""
        words, count = pads[0].shape
        cipher = _aes(self._keys.update(bytes(16)), counter=False)
        tweaks = np.arange((words + words % 2) * count, dtype=_WORD).reshape(-1, count, 2)
        for x, pad in zip(inputs, pads, strict=True):
            once = _permuted(cipher, x)
            twice = _permuted(cipher, once ^ tweaks)
            np.bitwise_xor(twice[:, :, 0], once[:, 0], out=pad[0::2])
            np.bitwise_xor(twice[: words // 2, :, 1], once[:, 1], out=pad[1::2])


def keep_freed_memory() -> None:
    """glibc returns freed arrays to the system until it has once freed a larger one.

    Faulting their pages in again would take three times as long as the transfers do.
    """
    np.empty(30 << 20, np.uint8)


def _permuted(cipher: Any, blocks: Words) -> Words:
    result = np.empty(blocks.nbytes + _SLACK, np.uint8)
    cipher.update_into(blocks.reshape(-1).view(np.uint8).data, result.data)
    return result[:-_SLACK].view(_WORD).reshape(blocks.shape)


def _aes(key: bytes, *, counter: bool) -> Any:
    """In counter mode from 0, or else block by block. Most runs need no AES, and do not load it."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return Cipher(algorithms.AES(key), modes.CTR(bytes(16)) if counter else modes.ECB()).encryptor()


def _columns(count: int) -> int:
    return -(-count // 64)


def _transposed(matrix: Words) -> Words:
    """128 rows of bits as a row of two words for each column. It overwrites `matrix`.

    Every square of 64 × 64 bits is turned at once, by six swaps of ever smaller quarters.
    """
    columns = matrix.shape[1]
    for distance, shift, mask in _SWAPS:
        halves = matrix.reshape(-1, 2, distance * columns)
        upper, lower = halves[:, 0], halves[:, 1]
        differ = upper >> shift
        differ ^= lower
        differ &= mask
        lower ^= differ
        differ <<= shift
        upper ^= differ
    rows = np.empty((columns, 64, 2), _WORD)
    rows[:, :, 0], rows[:, :, 1] = matrix[:64].T, matrix[64:].T
    return rows.reshape(-1, 2)
