"""Many powers of one base modulo a square m², from a table sized to the job.

Each entry is kept as a · (1 + t·m) with a < m. A product of entries is then (∏ a) · (1 + m · Σ t),
and multiplying by a half-length a costs little more than half as much.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gmpy2
import numpy as np
from numpy.typing import NDArray

Big = Any  # An int or a gmpy2.mpz.

_MAX_ENTRIES = 1 << 17  # About 100 MB at most, with 3072-bit keys.
_ENTRY_COST = 2  # Making an entry takes about as long as using two.


class _Table(NamedTuple):
    window: int
    start: Big
    rows: list[list[Big]]  # Each entry's a,
    t: NDArray[np.uint32]  # and its t in limbs, which numpy adds up faster than Python would the numbers.


class FixedBase:
    """base^e mod root² for e < 2**bits, in the same number of steps for every e."""

    def __init__(self, base: Big, root: Big, bits: int) -> None:
        self._root, self._modulus, self._bits = gmpy2.mpz(root), gmpy2.mpz(root) ** 2, bits
        self._base = base % self._modulus
        self._table: _Table | None = None
        self._used = 0

    def powers(self, exponents: Sequence[Big], expected: int = 0) -> list[Big]:
        """`expected` is how many powers the whole job takes, if these are only a chunk of it."""
        self._used += len(exponents)
        # A key that has served many small jobs will likely serve as many again.
        window, start, rows, t = self._table_for(max(len(exponents), expected, 2 * (self._used - expected)))
        size = (self._bits + 7) // 8
        data = np.frombuffer(b"".join([e.to_bytes(size, "little") for e in exponents]), np.uint8)
        bits = np.unpackbits(data.reshape(-1, size), axis=1, count=len(rows) * window, bitorder="little")
        digits = bits.reshape(-1, len(rows), window) @ (1 << np.arange(window, dtype=np.uint16))
        root, modulus = self._root, self._modulus
        products = [start] * len(exponents)
        for a, column in zip(rows, digits.T.tolist(), strict=True):
            products = [x * a[d] % modulus for x, d in zip(products, column, strict=True)]
        sums = _numbers(t[np.arange(len(rows)), digits].sum(1, dtype=np.uint64))
        return [(x + x * total % root * root) % modulus for x, total in zip(products, sums, strict=True)]

    def _table_for(self, uses: int) -> _Table:
        def rows(window: int) -> int:
            return -(-self._bits // window)

        def steps(window: int) -> int:
            return rows(window) * (uses + (_ENTRY_COST << window))

        best = min((w for w in range(2, 14) if rows(w) << w <= _MAX_ENTRIES), key=steps)
        table = self._table
        if table is None or steps(best) < len(table.rows) * uses:
            table = self._table = self._build(best, rows(best))
        return table

    def _build(self, window: int, count: int) -> _Table:
        """Row i holds base^((d + 1) · 2^(i·window)) for each digit d: no entry is a cheap 1."""
        root, base, rows = self._root, self._base, []
        size, limbs = 4 * -(-root.bit_length() // 32), bytearray()
        for _ in range(count):
            high, step = divmod(base, root)
            step_inverse = gmpy2.invert(step, root)
            step_t = high * step_inverse % root
            a, t, inverse = [step], [step_t], step_inverse
            for _ in range((1 << window) - 1):
                high, low = divmod(a[-1] * step, root)
                inverse = inverse * step_inverse % root
                a.append(low)
                t.append((t[-1] + step_t + high * inverse) % root)
            rows.append(a)
            limbs += b"".join([entry.to_bytes(size, "little") for entry in t])
            base = a[-1] * (1 + t[-1] * root) % self._modulus
        surplus = sum(1 << (i * window) for i in range(count))
        start = gmpy2.powmod(self._base, -surplus, self._modulus)
        return _Table(window, start, rows, np.frombuffer(limbs, "<u4").reshape(count, 1 << window, -1))


def _numbers(limbs: NDArray[np.uint64]) -> list[Big]:
    """Each row of 32-bit limbs, which may have overflowed, as a number."""
    parse = gmpy2.mpz.from_bytes
    halves = zip(limbs.astype("<u4"), (limbs >> 32).astype("<u4"), strict=True)
    return [parse(low.tobytes(), "little") + (parse(high.tobytes(), "little") << 32) for low, high in halves]
