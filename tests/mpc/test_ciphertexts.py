"""The surface for protocols of one's own, against numpy and as the key's owner sees it."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from mpc import Disagreement, encrypt, to_share
from mpc.packed import messages
from protocols import less_than, reveal

SIGNED = {"bits": 8, "signed": True}
X = np.array([[255, -255, 0], [-1, 7, 255]])
Y = np.array([[255, 255, -255], [0, -3, 1]])
LONG = np.array([2**100 - 1, 1 - 2**100, 5], object)
TENTH = Fraction(1, 10)
STEPS = {
    "nothing": (lambda c: c, X),
    "add": (lambda c: c + c[0], X + X[0]),
    "subtract": (lambda c: -c[1] - c[0, 0], -X[1] - X[0, 0]),
    "plus": (lambda c: c.plus(Y[0], **SIGNED), X + Y[0]),
    "plus decimals": (lambda c: c.plus(-0.3, digits=1, **SIGNED), X.astype(object) - 3 * TENTH),
    "times": (lambda c: c.times(Y, **SIGNED), X * Y),
    "times one number": (lambda c: c[0, 1].times(255, bits=8), X[0, 1] * 255),
    "times decimals": (lambda c: c.times(0.99, bits=1, digits=2) + c, X.astype(object) * 199 * TENTH**2),
    "times long": (lambda c: c.times(LONG, bits=100, signed=True), X * LONG),
    "dot": (lambda c: c.dot(Y.T, **SIGNED), X @ Y.T),
    "dot of vectors": (lambda c: c[0].dot([True, True, False], bits=1), 0),
    "dot of nothing": (lambda c: c[:, :0].dot(np.zeros(0, int), bits=1), [0, 0]),
    "dot into nothing": (lambda c: c.dot(np.zeros((3, 0), int), bits=1), np.zeros((2, 0), int)),
    "sum": (np.sum, X.sum()),
    "sum of an axis": (lambda c: c.sum(-1), X.sum(-1)),
    "sum of nothing": (lambda c: c[:0].sum(0), [0, 0, 0]),
    "sum_by": (lambda c: c.sum_by([2, 2], size=3), [[0, 0, 0], [0, 0, 0], X.sum(0)]),
    "new axis": (lambda c: c[..., None, 1:], X[..., None, 1:]),
    "shuffle": (lambda c: c.reshape(-1)[[5, 0, 0]], X.ravel()[[5, 0, 0]]),
}


def sent_by(owner, party, values=X, **options):
    return encrypt(party, values if party.index == owner else None, owner=owner, **(options or SIGNED))


@pytest.mark.parametrize("owner", [0, 1])
def test_every_operation_agrees_with_numpy_and_keeps_true_bounds(both, owner):
    def job(party, _):
        c, found = sent_by(owner, party), {}
        for name, (step, right) in STEPS.items():
            result = None if c is None else step(c)
            if result is not None:
                scaled = np.ravel(np.array(right, object)) * 10**result.digits
                assert all(result.low <= x <= result.high for x in scaled), name
            shared = to_share(party, result, shape=np.shape(right), bits=110, signed=True, digits=2)
            found[name] = np.array(reveal(party, shared, exact=True), object).tolist()
        return found

    assert both(job, None, None) == {name: np.array(x, object).tolist() for name, (_, x) in STEPS.items()}


def test_the_result_is_a_share_like_any_other(both):
    def job(party, _):
        shared = to_share(party, sent_by(0, party), shape=(2, 3), **SIGNED)
        return reveal(party, less_than(party, shared, 1))

    assert both(job, None, None) == (X < 1).tolist()


def test_the_owner_sees_fresh_masks_and_nothing_of_the_steps(pair, monkeypatch):
    seen = []
    monkeypatch.setattr(messages, "_unpack", lambda *a, real=messages._unpack: seen.append(a[2]) or real(*a))

    def job(party, chosen):
        c, views = sent_by(0, party, [0] * 20, bits=4), []
        for rows in chosen:
            start = len(party.meter.sizes)
            shared = to_share(party, None if c is None else c[rows].sum(), bits=9)
            views.append((party.meter.sizes[start:], shared.low, shared.high, int(shared.piece)))
        # Without a new randomizer, the quotient of two replies would be 1 + m·n.
        n = party.key.public.n
        return views, len({party.key.public.load(reply)[0] % n for reply in seen})

    (views, randomizers), _ = pair(job, [None] * 40, [np.arange(20) % k for k in [1, 20] * 20])
    assert all(view[:3] == views[0][:3] for view in views)
    assert randomizers == len({view[3] for view in views}) == 40  # Two masks are equal with chance 1e-12.
    assert max(view[3] for view in views).bit_length() >= 9 + 41  # So likely is a false alarm here.


def test_the_meter_counts_each_operation_whatever_the_values(pair):
    def job(party, own):
        with party.phase("ask"):
            c = sent_by(0, party)
        if c is not None:
            with party.phase("add"):
                c.sum_by([0, 1], size=5), c - c
            for name, values in [("zeros", 0 * Y), ("others", Y)]:
                with party.phase(name):
                    c.times(values, **SIGNED).dot(values.T, **SIGNED)
        return party.meter.phases

    first, second = pair(job, None, None)
    assert (first["ask"].encryptions, second["add"].multiplications, second["add"].inversions) == (6, 12, 6)
    assert second["zeros"].multiplications == second["others"].multiplications > 6 * 16


MISTAKES = [
    (lambda p, c: c * 2, TypeError, r"\.times"),
    (lambda p, c: Y @ c, TypeError, r"\.dot"),
    (lambda p, c: c * c, TypeError, "two ciphertexts"),
    (lambda p, c: Y - c, TypeError, r"\.plus"),
    (lambda p, c: np.concatenate([c, c]), TypeError, "their own methods"),
    (lambda p, c: pickle.dumps(c), TypeError, "cannot leave their job"),
    (lambda p, c: c[X > 0], TypeError, "number of chosen"),
    (lambda p, c: c[:, [True, False, True]], TypeError, "number of chosen"),
    (lambda p, c: bool(c), TypeError, "party.index"),
    (lambda p, c: c.times(256, bits=8), ValueError, "outside the range"),
    (lambda p, c: c.dot(Y, **SIGNED), ValueError, "do not fit"),
    (lambda p, c: c.sum_by([0, 2], size=2), ValueError, r"codes\[1\] is outside"),
    (lambda p, c: c.sum_by([0], size=2), ValueError, "a code for each row"),
    (lambda p, c: encrypt(p, 1, owner=0, bits=1), ValueError, "the other party None"),
    (lambda p, c: encrypt(p, None, owner=1, bits=1), ValueError, "party 1 gives the values"),
    (lambda p, c: encrypt(p, 1, owner=1, bits=500), OverflowError, "a plaintext holds 511"),
    (lambda p, c: to_share(p, X, bits=8), TypeError, "not ndarray"),
    (lambda p, c: to_share(p, c, **SIGNED), ValueError, r"shape \(2, 3\)"),
    (lambda p, c: to_share(p, c.sum(), **SIGNED), ValueError, "bits=11, signed=True"),
    (lambda p, c: to_share(p, c[0, 2], bits=20), ValueError, "bits=8, signed=True"),
    (lambda p, c: to_share(p, c[0, 0].plus(0, bits=1, digits=3), bits=20), ValueError, "3 decimals"),
    (lambda p, c: to_share(p, c[0, 0], bits=480, signed=True), OverflowError, "fewer bits"),
    (lambda p, c: to_share(p, None, shape=(10**6, 11), bits=1), ValueError, "at most 10,000,000"),
]


def test_a_mistake_gets_advice_before_anything_is_sent(pair):
    def job(party, _):
        c, sent = sent_by(0, party), len(party.meter.sizes)
        for mistake, kind, advice in MISTAKES if party.index else []:
            with pytest.raises(kind, match=advice):
                mistake(party, c)
        return len(party.meter.sizes) - sent

    assert pair(job, None, None) == (0, 0)


def test_parties_in_the_same_role_disagree(pair):
    with pytest.raises(Disagreement, match="one party must give ciphertexts"):
        pair(lambda party, _: to_share(party, None, bits=1), None, None)
    with pytest.raises(Disagreement, match="owner"):
        pair(lambda party, _: encrypt(party, 1, owner=party.index, bits=1), None, None)
