"""Each protocol against plain arithmetic."""

import itertools
import pickle
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocols import equal, greater, less_than, multiply, reveal, scalar_product, share


def dot(**options):
    return lambda party, vector: reveal(party, scalar_product(party, vector, **options))


@pytest.mark.parametrize("options", [{}, {"keys": "textbook"}, {"key_bits": 2048}])
def test_the_ten_row_example(both, options):
    assert both(dot(bits=1), *(list(map(int, s)) for s in ("0000111011", "1110001010")), **options) == 2


@settings(max_examples=30)
@given(
    st.sampled_from([1, 2, 8, 31, 61, 62, 63, 64, 65, 200, 1100]),
    st.booleans(),
    st.integers(0, 90),
    st.randoms(),
)
def test_scalar_product(both, bits, signed, length, draw):
    high = 2**bits - 1
    low, draw = -high * signed, random.Random(draw.random())
    x, y = (
        [draw.choice([low, high, 0, draw.randint(low, high)]) for _ in range(length % (4000 // bits))]
        for _ in "xy"
    )
    assert both(dot(bits=bits, signed=signed), x, y) == sum(a * b for a, b in zip(x, y, strict=True))


def test_scalar_product_at_its_bounds(both):
    assert both(dot(bits=1), [1] * 5000, [1] * 5000) == 5000
    assert both(dot(bits=8, signed=True), [-255] * 999, [255] * 999) == -999 * 255**2
    top = np.full(3, 2**64 - 1, np.uint64)
    assert both(dot(bits=64), top, top) == 3 * (2**64 - 1) ** 2
    assert both(dot(bits=64, signed=True), [2**63 + 1, -1], [2**60 + 1, 2.0]) == (2**63 + 1) * (2**60 + 1) - 2


@pytest.mark.parametrize(
    "vector",
    [
        (True, False, True),
        np.array([1, 0, 1], np.int8),
        np.array([1.0, 0.0, 1.0], np.float32),
        [np.int64(1), np.False_, Decimal(1)],
        pd.Series([1, 0, 1], index=[9, 3, 5]),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series([1, 0, 1], dtype="Int64"),
        pd.Series([1, 0, 1], dtype="category"),
    ],
)
def test_any_kind_of_vector(both, vector):
    result = both(dot(bits=np.int64(7)), vector, [127, 5, 127])
    assert result == 254 and type(result) is int


def test_fixed_point(both):
    assert both(dot(bits=4, signed=True, digits=2), [1.5, -2.25, 0.1], [2, 3.1, 0.07]) == -3.968
    assert both(dot(bits=1, digits=1), [0.99], [0.26]) == 0.3
    exactly = both(lambda p, v: reveal(p, scalar_product(p, v, bits=1, digits=20), exact=True), [0.1], [0.3])
    assert exactly == Fraction(3, 100)


@pytest.mark.parametrize("bits", [1, 2, 3, 4])
def test_greater_on_every_pair(both, bits):
    x, y = np.array(list(itertools.product(range(2**bits), repeat=2)) * 2).T
    assert both(lambda p, v: reveal(p, greater(p, v, bits=bits)), x, y) == (x > y).tolist()


@pytest.mark.parametrize("bits", [63, 64, 1200])
def test_greater_on_long_numbers(both, bits):
    top, middle = 2**bits - 1, random.Random(bits).getrandbits(bits - 1)
    x, y = [top, top, 0, middle + 1, middle, middle], [top, top - 1, top, middle, middle, middle + 1]
    assert both(lambda p, v: reveal(p, greater(p, v, bits=bits)), x, y) == [
        False,
        True,
        False,
        True,
        False,
        False,
    ]


def test_one_comparison_gives_a_bool(both):
    assert both(lambda p, v: reveal(p, greater(p, v, bits=64)), np.uint64(2**63), 5) is True


@settings(max_examples=20)
@given(st.sampled_from([1, 7, 64, 700]), st.randoms())
def test_less_than_and_multiply_compose(both, bits, draw):
    high, draw = 2**bits - 1, random.Random(draw.random())
    x, y = (
        np.array([draw.choice([-high, high, 0, draw.randint(-high, high)]) for _ in range(4)], object)
        for _ in "xy"
    )

    def job(party, own):
        a, b = share(party, own, bits=bits, signed=True)
        ab, smaller = multiply(party, a, b), less_than(party, a, b)
        least = b + multiply(party, smaller, a - b)
        return [reveal(party, s).tolist() for s in (ab, smaller, least, less_than(party, ab, 3 - least))]

    assert both(job, x, y) == [
        v.tolist() for v in (x * y, x < y, np.minimum(x, y), x * y < 3 - np.minimum(x, y))
    ]


def test_public_numbers_and_digits_mix(both):
    def job(party, own):
        a, b = share(party, own, bits=4, signed=True, digits=2)
        results = [0.5 * a + 1, np.array([1, 2]) - b, multiply(party, a, b).sum(), multiply(party, 3, a[1])]
        results += [less_than(party, a, 1.255), less_than(party, -2, b[:, None])]
        return [np.asarray(reveal(party, s)).tolist() for s in results]

    expected = [[1.625, -0.5], [-1, 4], 8.5, -9, [True, True], [[True], [False]]]
    assert both(job, [1.25, -3], [2, -2]) == expected


def test_repeated_products_stay_short(both):
    def job(party, value):
        bit = greater(party, value, bits=2)
        x = 1 - 2 * bit
        for _ in range(12):
            bit, x = multiply(party, bit, bit), multiply(party, x, multiply(party, x, x))
        return reveal(party, bit), reveal(party, x), x.piece_bound.bit_length() < 1000

    assert both(job, 2, 1) == (True, -1, True)


@pytest.mark.parametrize("way", [{"using": "paillier"}, {"using": "transfers"}])
def test_arrays_take_the_rounds_of_one_number(pair, way):
    def job(party, own):
        a, b = share(party, own, bits=8)
        multiply(party, greater(party, own, bits=8, **way), less_than(party, a, b, **way), **way)
        return party.meter.total.rounds

    assert pair(job, 1, 2) == pair(job, range(200), range(200))


@pytest.mark.parametrize(("other", "expected"), [(b"same", True), (b"same\0", False), (b"", False)])
def test_equal(both, other, expected):
    assert both(equal, b"same", other) is expected


def test_a_share_keeps_its_secret(pair):
    shared, _ = pair(lambda p, v: scalar_product(p, v, bits=20), [123456], [1])
    assert str(shared.piece) not in repr(shared)
    assert pickle.loads(pickle.dumps(shared)).bound == (2**20 - 1) ** 2
    for misuse in (bool, int, lambda s: s == 1, lambda s: s < 1, lambda s: s * s):
        with pytest.raises(TypeError):
            misuse(shared)


def test_a_number_means_the_same_in_any_container(both):
    frame, singles = pd.DataFrame({"a": [2**60 + 1], "b": [2.0]}), np.array([0.1, 0.7], np.float32)
    assert both(lambda p, v: reveal(p, share(p, v, bits=62)[0]), frame, frame) == [[2**60 + 1, 2]]
    assert both(lambda p, v: reveal(p, np.sum(share(p, v, bits=1, digits=1)[0] - v)), singles, singles) == 0


def test_a_bit_times_a_long_number_costs_in_proportion(both):
    def job(party, bits):
        bit, long = (
            greater(party, 1 - party.index, bits=1),
            share(party, -(2**bits) + 1, bits=bits, signed=True)[1],
        )
        with party.phase("product") as cost:
            product = multiply(party, bit, long)
        return reveal(party, product) == -(2**bits) + 1, cost.encryptions < bits / 100

    assert both(job, 4000, 4000) == (True, True)
