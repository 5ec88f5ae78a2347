"""Labelled streams of one secret seed, for the draws that a replay must repeat.

Masks and encryption randomness never come from here: they are always fresh, from `secrets`.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

SEED_BYTES = 32
_BLOCK_BYTES = 4096


class Stream:
    """SHAKE-256 of (seed, block number, label). Streams with different labels are independent."""

    def __init__(self, seed: bytes, label: str) -> None:
        if len(seed) != SEED_BYTES:
            raise ValueError(f"a seed has {SEED_BYTES} bytes, not {len(seed)}")
        self._seed, self._label = seed, label.encode()
        self._blocks, self._buffer = 0, b""

    def read(self, size: int) -> bytes:
        if size > len(self._buffer):
            block = hashlib.shake_256(self._seed + self._blocks.to_bytes(8, "big") + self._label)
            self._blocks += 1
            self._buffer += block.digest(size + _BLOCK_BYTES)
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data

    def bits(self, count: int) -> int:
        """Uniform in [0, 2**count)."""
        return int.from_bytes(self.read((count + 7) // 8), "big") >> (-count % 8)

    def below(self, bound: int) -> int:
        """Exactly uniform in [0, bound), by rejection."""
        if bound < 1:
            raise ValueError("the bound must be positive")
        while (value := self.bits((bound - 1).bit_length())) >= bound:
            pass
        return value

    def array_below(self, bound: int, size: int) -> NDArray[np.int64]:
        """`size` independent draws, exactly uniform in [0, bound), for a bound up to 2**62."""
        if not 1 <= bound <= 1 << 62:
            raise ValueError("the bound must be between 1 and 2**62")
        bits = (bound - 1).bit_length()
        width = 1 if bits <= 8 else 8
        found = np.zeros(0 if bits else size, np.int64)
        while (missing := size - len(found)) > 0:
            wanted = (missing << bits) // bound + 8
            words = np.frombuffer(self.read(width * wanted), f"<u{width}") & ((1 << bits) - 1)
            values = words.astype(np.int64)
            found = np.concatenate([found, values[values < bound]])
        return found[:size]
