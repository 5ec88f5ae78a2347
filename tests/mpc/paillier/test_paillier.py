import pickle
import random

import gmpy2
import phe
import pytest

from mpc import BadMessage, KeySpec
from mpc.paillier import keygen
from mpc.paillier.keys import PublicKey
from mpc.paillier.powers import FixedBase


@pytest.fixture(scope="module", params=[(3072, "subgroup"), (2048, "textbook"), (512, "subgroup")])
def key(request):
    return keygen.generate(KeySpec(*request.param))


def test_phe_decrypts_our_ciphertexts(key):
    n = key.public.n
    plaintexts = [0, 1, -1, 2**100, n - 1, n // 2]
    ciphertexts = key.encrypt(plaintexts)
    assert n.bit_length() == key.public.spec.bits
    for batch in (ciphertexts, key.public.rerandomize(ciphertexts)):
        assert [key.phe_key.raw_decrypt(int(c)) for c in batch] == [m % n for m in plaintexts]
        assert [key.decrypt(c) for c in batch] == [m % n for m in plaintexts]
    assert key.decrypt(ciphertexts[3], bits=101) == 2**100


def test_ciphertexts_add(key):
    a, b = key.encrypt([30, 12])
    assert key.decrypt(key.public.add_plain(a * key.public.negate(b) % key.public.n2, -8)) == 10


def test_no_two_ciphertexts_are_alike(key):
    ciphertexts = key.encrypt([0] * 20)
    assert len({*ciphertexts, *key.public.rerandomize(ciphertexts)}) == 40


def test_textbook_ciphertexts_stay_in_the_group_of_h():
    """If h is a non-residue modulo both primes, separate exponents would give Jacobi symbols of −1."""
    while True:
        key = keygen.from_phe(phe.generate_paillier_keypair(n_length=512)[1])
        if gmpy2.legendre(key.public.h, key.phe_key.p) == gmpy2.legendre(key.public.h, key.phe_key.q) == -1:
            break
    assert {gmpy2.jacobi(c, key.public.n) for c in key.encrypt([5] * 64)} == {1}


def test_each_prime_has_its_own_subgroup_of_256_bits():
    key = keygen.generate(KeySpec(2048))
    assert key._p.order != key._q.order
    for half in (key._p, key._q):
        assert half.order.bit_length() == 256 and gmpy2.is_prime(half.order)
        assert key.public.h % half.p != 1 == gmpy2.powmod(key.public.h, half.order, half.p2)


def test_a_foreign_ciphertext_is_refused_not_misread():
    key, other = (keygen.generate(KeySpec(512)) for _ in range(2))
    with pytest.raises(BadMessage):
        key.decrypt(other.encrypt([1])[0])


def test_keys_and_ciphertexts_are_checked_on_arrival(key):
    public, spec = key.public, key.public.spec
    assert PublicKey.from_bytes(spec, public.to_bytes()).h == public.h
    for n, h in [
        (public.n >> 8 | 1, 2),
        (public.n + 1, 3),
        (public.n, 1),
        (public.n, 0),
        (public.n, public.n2),
    ]:
        with pytest.raises(BadMessage):
            PublicKey.from_bytes(spec, public.dump([n, h]))
    for data in (public.dump([0]), public.dump([public.n2]), public.dump([5])[1:]):
        with pytest.raises(BadMessage):
            public.load(data)


def test_a_key_reaches_its_workers_but_not_a_log(key):
    assert key.decrypt(pickle.loads(pickle.dumps(key)).encrypt([7])[0]) == 7
    assert str(key.phe_key.p)[:12] not in repr(key)


@pytest.mark.parametrize("expected", [0, 100, 5000])
@pytest.mark.parametrize("bits", [1, 61, 256])
def test_fixed_base_powers(bits, expected):
    root, draw = 2**127 - 1, random.Random(bits)
    base, exponents = draw.randrange(root**2), [0, 2**bits - 1, *(draw.getrandbits(bits) for _ in range(9))]
    assert FixedBase(base, root, bits).powers(exponents, expected) == [
        pow(base, e, root**2) for e in exponents
    ]


@pytest.mark.parametrize("kind", ["subgroup", "textbook"])
def test_making_a_key_lets_the_heartbeats_run(kind, monkeypatch):
    """A search for a long prime takes seconds. It must go in short steps that release Python's lock."""
    released = []

    def powmod(*numbers, real=gmpy2.powmod):
        released.append(gmpy2.get_context().allow_release_gil)
        return real(*numbers)

    monkeypatch.setattr(gmpy2, "powmod", powmod)
    monkeypatch.setattr(gmpy2, "next_prime", None)
    keygen.generate(KeySpec(512, kind))
    assert released and all(released)
