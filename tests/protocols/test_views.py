"""What a party sees, and the work that it does, depend on public values alone."""

import dataclasses

import numpy as np
import pytest

import protocols
from mpc import Usage
from mpc.packed import messages
from mpc.party import mask_bits
from protocols import (
    cross_tabulate,
    equal,
    exponential_mechanism,
    greater,
    less_than,
    multiply,
    noisy_cross_tabulate,
    random_below,
    scalar_product,
    share,
)

ROWS = 60
CHOICE = {"epsilon": 1, "sensitivity": 1, "bounds": (0, 600)}
JOBS = {
    "scalar_product": lambda p, v: scalar_product(p, v, bits=3, signed=True),
    "XᵀY": lambda p, v: scalar_product(p, np.outer(v, [1] * (9 - 7 * p.index)), bits=3),
    "cross_tabulate": lambda p, v: cross_tabulate(p, v, shape=(8, 8), groups=np.arange(ROWS) % 2)[0],
    "noisy": lambda p, v: noisy_cross_tabulate(p, v, shape=(8, 8), epsilon=1),
    "paper noise": lambda p, v: noisy_cross_tabulate(p, v, shape=(8, 8), epsilon=1, method="paper"),
    "greater": lambda p, v: greater(p, v, bits=3),
    "less_than": lambda p, v: less_than(p, *share(p, v, bits=3)),
    "multiply": lambda p, v: multiply(p, *share(p, v, bits=3)),
    "random_below": lambda p, v: random_below(p, scalar_product(p, v, bits=3) + 1),
    # The first party always wins: who announces the index is part of the output.
    "exponential": lambda p, v: exponential_mechanism(p, v * 20 + 400 * (p.index == 0), **CHOICE),
    "equal": lambda p, v: equal(p, bytes(int(v.sum()))),
}


def on_shares(using):
    way = {"using": using}
    calls = {
        "less_than": lambda party, a, b: protocols.less_than(party, a, b, **way),
        "is_zero": lambda party, a, b: protocols.is_zero(party, a - b, **way),
        "multiply": lambda party, a, b: protocols.multiply(party, a + b, a - b, **way),
        "matmul": lambda party, a, b: protocols.matmul(party, a, b.reshape(-1, 1), **way),
        "select": lambda party, a, b: protocols.select(party, (a * 0).within(0, 1), a, b, **way),
        "clip": lambda party, a, b: protocols.clip(party, a - b, -1, b, **way),
        "argmax": lambda party, a, b: protocols.argmax(party, a + b, **way),
        "sort": lambda party, a, b: protocols.sort(party, a + b, **way),
        "truncate": lambda party, a, b: protocols.truncate(party, (a - b) * 0.3, digits=0, **way),
        "divide": lambda party, a, b: protocols.divide(party, a, b + 1, digits=0, **way),
        "sqrt": lambda party, a, b: protocols.sqrt(party, a + b, digits=0, **way),
    }
    return lambda party, v: [call(party, *share(party, v[:5], bits=3)) for call in calls.values()]


JOBS |= {f"calls on shares, on {using}": on_shares(using) for using in ("paillier", "transfers")}


@pytest.mark.parametrize("name", JOBS)
def test_messages_and_work_do_not_depend_on_the_input(pair, name):
    def job(party, value):
        JOBS[name](party, value)
        return party.meter.sizes, dataclasses.replace(party.meter.total, seconds=0, cpu_seconds=0)

    zeros, varied = np.zeros(ROWS, int), np.random.default_rng(0).integers(0, 8, (2, ROWS))
    views = pair(job, zeros, zeros)
    assert views == pair(job, *varied)
    assert views[0][1] != Usage()


@pytest.mark.parametrize(
    "name", ["scalar_product", "XᵀY", "cross_tabulate", "greater", "multiply", "exponential"]
)
def test_answers_on_all_zero_inputs_are_masked_and_rerandomized(pair, monkeypatch, name):
    """A masked answer is 30 bits short of its slot for one run in a million."""
    unpack, seen = messages._unpack, []

    def watch(key, packing, frame):
        slots = unpack(key, packing, frame)
        if packing.width < key.public.spec.bits:  # Not the test of the groups, whose answer is 0.
            seen.append((key.public.load(frame), packing.width - slots[0].bit_length(), key.public.n))
        return slots

    def job(party, value):
        JOBS[name](party, value)
        return seen

    monkeypatch.setattr(messages, "_unpack", watch)
    frames = [frame for view in pair(job, np.zeros(ROWS, int), np.zeros(ROWS, int)) for frame in view]
    randomness = [c % n for replies, _, n in frames for c in replies]
    assert frames and len(set(randomness)) == len(randomness)
    assert max(short for _, short, _ in frames) < 30


def test_a_comparison_shows_the_asker_a_fair_coin_and_no_position(pair, monkeypatch):
    """False alarms: under one run in a billion."""
    answers, seen = messages.answers, []

    def watch(*arguments):
        seen.append(list(answers(*arguments)))
        return iter(seen[-1])

    monkeypatch.setattr(messages, "answers", watch)
    view, _ = pair(lambda p, v: (greater(p, v, bits=7, using="paillier"), seen)[1], [100] * 600, [3] * 600)
    terms = np.array([int(term % 5) for term in view[0]]).reshape(600, 4)
    assert 220 < (terms == 0).sum() < 380
    assert all(set(column) == set(range(5)) for column in terms.T)


@pytest.mark.parametrize(("masks", "steps"), [(1, 1), (1000, 1), (1025, 5)])
def test_all_masks_of_a_call_hide_to_40_bits(masks, steps):
    assert 2 * masks * steps * 2.0 ** -mask_bits(masks, steps) <= 2**-40
