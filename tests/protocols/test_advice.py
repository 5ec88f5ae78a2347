"""What a share cannot do is refused with the name of the call that can."""

import numpy as np
import pandas as pd
import pytest

import protocols as p
from mpc import Disagreement, Share

X = Share(0, np.array([1, 2]), 0, 3, 3)


def add_in_place(x):
    array = np.zeros(2)
    array += x


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda x: x / 2, "divide"),
        (lambda x: 2 // x, "divide"),
        (lambda x: np.ones(2) / x, "divide"),
        (lambda x: x**2, "multiply"),
        (lambda x: x * x, "multiply"),
        (lambda x: x @ x, "matmul"),
        (lambda x: x > 1, "less_than"),
        (lambda x: np.ones(2) < x, "less_than"),
        (lambda x: x[x], "select"),
        (lambda x: x + [x[0], x[1]], "stack"),  # noqa: RUF005
        (abs, "select"),
        (round, "truncate"),
        (float, "reveal"),
        (np.array, "stack"),
        (np.sqrt, r"sqrt\(party"),
        (lambda x: x.max(), r"maximum\(party"),
        (np.mean, "divide"),
        (np.max, r"maximum\(party"),
        (np.sort, r"sort\(party"),
        (np.exp, "reveal"),
        (lambda x: np.where(x, 1, 0), "select"),
        (add_in_place, "a = a"),
    ],
)
def test_operators_and_numpy(misuse, advice):
    with pytest.raises(TypeError, match=advice):
        misuse(X)


def test_numpy_and_pandas_leave_arithmetic_to_the_share():
    for public in (np.array([3, 4]), pd.Series([3, 4]), [3, 4]):
        assert [(public - X).piece.tolist(), (public * X).piece.tolist()] == [[2, 2], [3, 8]]
    assert (np.int64(2) * X).piece.tolist() == [2, 4]
    assert (np.shape(X), np.concatenate([X, X]).shape, ([[1, 1]] @ X).piece.tolist()) == ((2,), (4,), [3])


REFUSALS = [
    (lambda party, x: p.divide(party, 1, x, digits=1), ValueError, "range includes 0.*clip"),
    (lambda party, x: p.divide(party, x, [1, 0], digits=1), ValueError, "divisor is 0"),
    (lambda party, x: p.sqrt(party, x - 1, digits=1), ValueError, "clip"),
    (lambda party, x: p.select(party, x, 1, 0), ValueError, "0 or 1"),
    (lambda party, x: p.clip(party, x, 2, 1), ValueError, "above"),
    (lambda party, x: p.maximum(party, x[:0]), ValueError, "at least one"),
    (lambda party, x: p.maximum(party, [x[0], x[1]]), TypeError, "stack"),
    (lambda party, x: p.sort(party, x[0]), ValueError, "takes an array"),
    (lambda party, x: p.sort(party, x, axis=1), ValueError, "axis"),
    (lambda party, x: p.matmul(party, x, x[:1]), ValueError, "do not fit"),
    (lambda party, x: p.less_than(party, x, 1, using="ot"), ValueError, "'transfers'"),
    (lambda party, x: p.multiply(party, x * 2**9000, x, using="transfers"), OverflowError, "8,192"),
    (lambda party, x: p.reveal(party, x, to=2), ValueError, "to must"),
    (lambda party, x: p.share(party, None, bits=1), TypeError, "owner="),
    (lambda party, x: p.share(party, 1, bits=1, owner=1 - party.index), ValueError, "passes None"),
    (lambda party, x: x.within(2, 1), ValueError, "limits"),
    (lambda party, x: x.within(100, 500), ValueError, "limits"),
    (lambda party, x: p.maximum(party, x, 0), TypeError, "axis=0"),
    (lambda party, x: p.concatenate([x[0], x[1]]), ValueError, "stack"),
    (lambda party, x: p.less_than(x, x, 1), TypeError, "party"),
    (lambda party, x: p.reveal(party, x * 10**400 * 0.5, to=0), OverflowError, "exact"),
]


def test_calls_refuse_before_they_send(pair):
    def job(party, own):
        x, _ = p.share(party, own, bits=2)
        sent = len(party.meter.sizes)
        for misuse, kind, advice in REFUSALS:
            with pytest.raises(kind, match=advice):
                misuse(party, x)
        return len(party.meter.sizes) - sent

    assert pair(job, [1, 2], [1, 2]) == (0, 0)


@pytest.mark.parametrize("digits", [0, 3])
def test_an_iteration_that_keeps_growing_is_stopped(pair, digits):
    def job(party, own):
        x = sum(p.share(party, own, bits=8, digits=digits))
        for _ in range(8):
            x = p.multiply(party, x, x)

    with pytest.raises(OverflowError, match=r"truncate.*clip"):
        pair(job, 1, 0)


def test_a_disagreement_shows_nothing_of_a_private_number_used_as_public(pair):
    def job(party, salary):
        with pytest.raises(Disagreement, match="share") as raised:
            p.less_than(party, p.share(party, 0, bits=1)[0] + salary, 5)
        return str(raised.value)

    assert len({*pair(job, 51_234, 67_890), *pair(job, 1, [2, 3])}) == 1
