"""Paillier encryption as (1 + m·n) · h^r mod n², where the public h is an n-th residue.

Both kinds of key (see `keygen`) run this code. `phe` decrypts every ciphertext made here, but one made
by `phe` lies outside ⟨h⟩, where re-randomizing cannot hide its trace: it must never enter a protocol.
"""

import secrets
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import gmpy2
import phe

from mpc.errors import BadMessage
from mpc.paillier.keyspec import EXPONENT_SLACK, KeySpec
from mpc.paillier.powers import Big, FixedBase


class PublicKey:
    """Multiplying ciphertexts modulo `n2` adds their plaintexts. `h` is a full-length encryption of 0."""

    def __init__(self, spec: KeySpec, n: Big, h: Big) -> None:
        self.spec, self.n, self.n2, self.h = spec, gmpy2.mpz(n), gmpy2.mpz(n) ** 2, gmpy2.mpz(h)
        # The owner knows h's order, so only an exponent well past it hides anything from the owner.
        self._exponent_bits = 2 * spec.order_bits + EXPONENT_SLACK
        self._powers = FixedBase(self.h, self.n, self._exponent_bits)

    def add_plain(self, ciphertext: Big, plaintext: Big) -> Big:
        return ciphertext * (1 + plaintext % self.n * self.n) % self.n2

    def negate(self, ciphertext: Big) -> Big:
        try:
            return gmpy2.invert(ciphertext, self.n2)
        except ZeroDivisionError:
            raise BadMessage("the partner sent a number that is no ciphertext") from None

    def rerandomize(self, ciphertexts: Sequence[Big], expected: int = 0) -> list[Big]:
        zeros = self._powers.powers([secrets.randbits(self._exponent_bits) for _ in ciphertexts], expected)
        return [c * zero % self.n2 for c, zero in zip(ciphertexts, zeros, strict=True)]

    def dump(self, ciphertexts: Iterable[Big]) -> bytes:
        size = self.spec.ciphertext_bytes
        return b"".join([c.to_bytes(size, "big") for c in ciphertexts])

    def load(self, data: bytes) -> list[Big]:
        size, parse = self.spec.ciphertext_bytes, gmpy2.mpz.from_bytes
        ciphertexts = [parse(data[i : i + size], "big") for i in range(0, len(data), size)]
        if len(data) % size or not all(0 < c < self.n2 for c in ciphertexts):
            raise BadMessage("the partner sent a ciphertext that is out of range")
        return ciphertexts

    def to_bytes(self) -> bytes:
        return self.dump([self.n, self.h])

    @classmethod
    def from_bytes(cls, spec: KeySpec, data: bytes) -> "PublicKey":
        size = spec.ciphertext_bytes
        n, h = int.from_bytes(data[:size], "big"), int.from_bytes(data[size:], "big")
        sized = len(data) == 2 * size and n.bit_length() == spec.bits and n % 2 and h < n * n
        if not (sized and gmpy2.gcd(h * (h - 1), n) == 1):
            raise BadMessage(f"the partner's key is not a valid key of {spec.bits} bits")
        return cls(spec, n, h)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_key, (PublicKey, self.spec, self.n, self.h)


class _Half:
    """The owner's arithmetic modulo p², where h's order divides `order`."""

    def __init__(self, public: PublicKey, p: Big, order: Big) -> None:
        self.p, self.p2, self.order = gmpy2.mpz(p), gmpy2.mpz(p) ** 2, gmpy2.mpz(order)
        self.table = FixedBase(public.h, p, public.spec.order_bits)
        self._unscale = gmpy2.invert(order * (public.n // p), p)

    def decrypt(self, ciphertext: Big) -> Big:
        """c^order = 1 + m·n·order mod p² gives m mod p."""
        scaled, rest = divmod(gmpy2.powmod(ciphertext, self.order, self.p2), self.p)
        if rest != 1:
            raise BadMessage("the partner sent a ciphertext that was not made with this key")
        return scaled * self._unscale % self.p


class PrivateKey:
    def __init__(self, spec: KeySpec, p: Big, q: Big, p_order: Big, q_order: Big, h: Big) -> None:
        self.public = PublicKey(spec, p * q, h)
        self._p, self._q = _Half(self.public, p, p_order), _Half(self.public, q, q_order)
        self._order = int(gmpy2.lcm(p_order, q_order))
        self._p_inverse, self._p2_inverse = gmpy2.invert(p, q), gmpy2.invert(self._p.p2, self._q.p2)

    @property
    def phe_key(self) -> phe.PaillierPrivateKey:
        """The same key as `phe` has it."""
        return phe.PaillierPrivateKey(
            phe.PaillierPublicKey(int(self.public.n)), int(self._p.p), int(self._q.p)
        )

    def encrypt(self, plaintexts: Sequence[Big], expected: int = 0) -> list[Big]:
        """Encrypt integers modulo n, with fresh randomness."""
        p, q, n, n2 = self._p, self._q, self.public.n, self.public.n2
        # One r serves both halves. With two, a textbook ciphertext would leave ⟨h⟩.
        exponents = [secrets.randbelow(self._order) for _ in plaintexts]
        mod_p, mod_q = (half.table.powers([r % half.order for r in exponents], expected) for half in (p, q))
        zeros = [x + (y - x) * self._p2_inverse % q.p2 * p.p2 for x, y in zip(mod_p, mod_q, strict=True)]
        # Adding n leaves the plaintext as it is, and makes a 0 as long to multiply by as any other.
        return [(z + z % n * (m % n + n) % n * n) % n2 for z, m in zip(zeros, plaintexts, strict=True)]

    def decrypt(self, ciphertext: Big, bits: int | None = None) -> Big:
        """The plaintext in [0, n). A public bound of `bits` on its length may halve the work."""
        low = self._p.decrypt(ciphertext)
        if bits is not None and self.public.spec.below_p(bits):
            return low
        return low + (self._q.decrypt(ciphertext) - low) * self._p_inverse % self._q.p * self._p.p

    def __repr__(self) -> str:
        return f"<PrivateKey: {self.public.spec.bits} bits, {self.public.spec.kind}>"

    def __reduce__(self) -> tuple[Any, ...]:
        p, q = self._p, self._q
        return restore_key, (PrivateKey, self.public.spec, p.p, q.p, p.order, q.order, self.public.h)


@lru_cache(maxsize=2)
def restore_key(kind: type, *numbers: Any) -> Any:
    """A party's own workers get its keys with every task, and keep their tables between tasks."""
    return kind(*numbers)
