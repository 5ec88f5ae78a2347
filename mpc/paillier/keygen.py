"""Paillier keys of two kinds, from the operating system's randomness.

Subgroup (after Paillier 1999, scheme 3): p − 1 and q − 1 each have a secret prime factor, and h has their
product as its order. Exponents are short. It rests on a subgroup assumption of the kind that DGK uses.

Textbook: a `phe` key pair, a random n-th residue h and full-length exponents. Paillier's assumption alone.
"""

import secrets

import gmpy2
import phe

from mpc.paillier.keys import PrivateKey
from mpc.paillier.keyspec import KeySpec
from mpc.paillier.powers import Big

_SMALL_PRIMES = gmpy2.primorial(1 << 13)


def generate(spec: KeySpec) -> PrivateKey:
    with gmpy2.context(allow_release_gil=True):  # Meanwhile the party reads its input and sends heartbeats.
        if spec.kind == "textbook":
            # phe's own search for a prime is one call, which holds up every other thread for seconds.
            p, q = int(_prime(spec.bits // 2, 1)), int(_prime(spec.bits // 2, 1))
            return from_phe(phe.PaillierPrivateKey(phe.PaillierPublicKey(p * q), p, q))
        a, b = _prime(spec.order_bits, 1), _prime(spec.order_bits, 1)
        p, q = _prime(spec.bits // 2, a), _prime(spec.bits // 2, b)
        h_p, h_q = _element_of_order(a, p), _element_of_order(b, q)
    return PrivateKey(spec, p, q, a, b, h_p + (h_q - h_p) * gmpy2.invert(p * p, q * q) % (q * q) * p * p)


def from_phe(key: phe.PaillierPrivateKey) -> PrivateKey:
    """A textbook key on a `phe` key pair."""
    n = key.public_key.n
    if not 2 * key.p.bit_length() == 2 * key.q.bit_length() == n.bit_length():
        raise ValueError("p and q must each be half as long as n")
    h = key.public_key.raw_encrypt(0)
    return PrivateKey(KeySpec(n.bit_length(), "textbook"), key.p, key.q, key.p - 1, key.q - 1, h)


def _prime(bits: int, factor: Big) -> Big:
    """A uniform prime that is 1 modulo 2·factor. Its top two bits are set, so products are full length."""
    least, beyond = (3 << (bits - 2)) // (2 * factor) + 1, (1 << bits) // (2 * factor)
    while True:
        p = gmpy2.mpz(2 * factor * (least + secrets.randbelow(int(beyond - least))) + 1)
        if gmpy2.gcd(p, _SMALL_PRIMES) == 1 and gmpy2.powmod(2, p - 1, p) == 1 and gmpy2.is_prime(p):
            return p


def _element_of_order(order: Big, p: Big) -> Big:
    """Modulo p². Its order is prime to n, which makes it an n-th residue."""
    while True:
        element = gmpy2.powmod(2 + secrets.randbelow(int(p) - 2), p * (p - 1) // order, p * p)
        if element != 1:
            return element
