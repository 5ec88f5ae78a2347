"""The cost model against the meter: every counter, the bytes and each party's rounds, exactly."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import mpc
import protocols as p
from mpc import KeySpec, work
from mpc.net.channel import framed_size
from protocols import cost

COUNTERS = [name for name in vars(work.Work()) if name in vars(mpc.Usage())]
KEYS = [KeySpec(1024), KeySpec(512, "textbook")]


def entries(count, bits, signed=False):
    return np.array([(-1) ** (i * signed) * (i * 7919 % (1 << bits)) for i in range(count)], object)


def scalar(length, **public):
    return (
        lambda party: p.scalar_product(party, entries(length, **public), **public),
        lambda key, _: cost.scalar_product(key, length, **public),
    )


def matrices(length, columns, **public):
    def run(party):
        own = entries(length * columns[party.index], **public).reshape(length, columns[party.index])
        p.scalar_product(party, own, **public)

    return run, lambda key, _: cost.scalar_product(key, length, columns=columns, **public)


def on_shares(protocol, model, bits, count):
    def prepare(party):
        return p.share(party, entries(count, bits), bits=bits)

    return protocol, lambda key, _: model(key, bits=bits, count=count), prepare


def below(bits):
    high = (1 << bits) - 1
    return (
        lambda party: p.random_below(party, mpc.Share(party.index, np.array(1), 1, high, high)),
        lambda key, _: cost.random_below(key, high),
    )


def mechanism(counts, top, **public):
    public |= {"epsilon": Fraction(1, 7), "sensitivity": 1, "bounds": (-3, top)}
    return (
        lambda party: p.exponential_mechanism(party, [top // 2] * counts[party.index], **public),
        lambda key, won: cost.exponential_mechanism(key, counts, place=won[0] * counts[0] + won[1], **public),
    )


def table(name, rows, shape, groups=None, **public):
    labels = {"groups": np.arange(rows) % groups, "group_count": groups} if groups else {}

    def run(party):
        getattr(p, name)(party, np.arange(rows) % shape[party.index], shape=shape, **labels, **public)

    return run, lambda key, _: getattr(cost, name)(key, rows, shape=shape, groups=groups, **public)


CASES = {
    "scalar product of bits": scalar(3000, bits=1),
    "scalar product of nothing": scalar(0, bits=1),
    "signed scalar product": scalar(90, bits=32, signed=True),
    "scalar product in limbs": scalar(3, bits=600, signed=True),
    "matrices": matrices(400, (3, 2), bits=16),
    "matrices, the second party asking": matrices(100, (23, 2), bits=5, signed=True),
    "matrices in parts": matrices(9, (17, 23), bits=9),
    "matrices in limbs": matrices(2, (3, 2), bits=600),
    "no columns": matrices(2, (3, 0), bits=1),
    "multiply": on_shares(p.multiply, cost.multiply, 20, 40),
    "multiply in limbs": on_shares(p.multiply, cost.multiply, 700, 1),
    "less_than": on_shares(p.less_than, cost.greater, 33, 3),
    "reveal": on_shares(lambda party, a, _: p.reveal(party, a), lambda _, **kw: cost.reveal(**kw), 70, 9),
    "greater": (lambda party: p.greater(party, 5, bits=64), lambda key, _: cost.greater(key, bits=64)),
    "many greater": (
        lambda party: p.greater(party, [1] * 70, bits=7),
        lambda key, _: cost.greater(key, bits=7, count=70),
    ),
    "equal": (lambda party: p.equal(party, b"x"), lambda key, _: cost.equal(key)),
    "intersect": (
        lambda party: p.intersect(party, range((1030, 7)[party.index])),
        lambda key, _: cost.intersect(key, 1030, 7),
    ),
    "random_below": below(9),
    "random_below in limbs": below(500),
    "coin": mechanism((3, 40), 30_000),
    "coin with many digits": mechanism((1, 1), 10**9, digits=70),
    "no coin": mechanism((0, 4), 100),
    "Algorithm 1": mechanism((3, 4), 900, method="paper"),
    "Algorithm 1 with one candidate": mechanism((1, 0), 10, method="paper", digits=1),
    "cross_tabulate": table("cross_tabulate", 2000, (2, 3)),
    "cross_tabulate in parts": table("cross_tabulate", 200, (90, 70), 2),
    "noisy, the second party asking": table("noisy_cross_tabulate", 900, (20, 2), 3, epsilon=0.5),
    "noisy, the paper's": table("noisy_cross_tabulate", 300, (12, 15), 2, epsilon=1, method="paper"),
}


def metered(party, _):
    """For each case, its result, its cost, and the sizes of its messages in the clear."""
    p.equal(party, b"")
    party.reseed(bytes(32))
    told, tell, results = [], party.tell, {}

    def noting(value):
        tell(value)
        told.append(framed_size(party.meter.sizes[-1]))

    party.tell = noting
    for name, (run, _, *prepare) in CASES.items():
        inputs = prepare[0](party) if prepare else ()
        told.clear()
        with party.phase(name) as spent:
            result = run(party, *inputs)
        results[name] = result if isinstance(result, tuple) else None, spent, list(told)
    return results


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_the_formulas_are_the_meters_counts(key):
    both = mpc.run_pair(metered, None, None, key_bits=key.bits, keys=key.kind, insecure_keys=True)
    measured, predicted = {}, {}
    for name, (_, model, *_) in CASES.items():
        (result, first, first_told), (_, second, second_told) = (side[name] for side in both)
        spent, told, expected = first + second, first_told + second_told, model(key, result)
        assert len(told) <= 4
        assert max(told) < 1000
        measured[name] = [getattr(spent, counter) for counter in COUNTERS]
        measured[name] += [spent.bytes_sent - sum(told), first.rounds, second.rounds]
        predicted[name] = [getattr(expected, counter) for counter in COUNTERS]
        predicted[name] += [expected.bytes, expected.rounds_of(0), expected.rounds_of(1)]
    assert predicted == measured


def test_the_coin_does_not_grow_with_the_candidates_and_algorithm_1_does():
    def encryptions(method, candidates):
        public = {"epsilon": 0.02, "sensitivity": 1, "bounds": (0, 30_000), "method": method}
        return cost.exponential_mechanism(KeySpec(), (candidates, candidates), **public).encryptions

    assert encryptions("default", 1) == encryptions("default", 10**6)
    assert encryptions("paper", 1000) > 9 * encryptions("paper", 100)


def test_a_link_adds_transfer_time_and_round_trips():
    assert work.Link("", 8e6, 0.1).seconds(2e6, 30) == pytest.approx(2 + 3)


def test_the_cost_of_very_long_numbers_takes_little_memory():
    tracemalloc.start()
    try:
        cost.random_below(KeySpec(), 1 << 100_000)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
