"""Single protocol calls, the paper's and ours, measured on a warm connection."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import mpc
import protocols
from benchmarks import paper_counts
from benchmarks.efficiency.figures import Figures
from mpc import KeySpec, Party
from mpc.work import Work
from protocols import cost
from protocols.steps.noise import Noise

ROWS, CLASSES = 30_162, 2  # Adult's.
CHOICE_EPSILON = Fraction(1, 52)  # The paper's ε′ on Adult, with ε = 1 and h = 10.
COUNT_EPSILON = Fraction(1, 2)


class Call(NamedTuple):
    key: KeySpec
    model: Work
    prepare: Callable[[Party], Callable[[], object]]  # Makes the inputs, and gives what is to be timed.


def choice(key: KeySpec, method: str, *, candidates: int = 10, digits: int = 10, top: int = ROWS) -> Call:
    """The first party's last candidate wins, so Algorithm 1 goes through half of all."""
    half = candidates // 2
    public: dict[str, Any] = {"epsilon": CHOICE_EPSILON, "sensitivity": 1, "bounds": (0, top)}
    public |= {"digits": digits, "method": method}

    def prepare(party: Party) -> Callable[[], None]:
        scores = [0] * (half - 1) + [0 if party.index else top]
        return lambda: _expect(protocols.exponential_mechanism(party, scores, **public) == (0, half - 1))

    return Call(key, cost.exponential_mechanism(key, (half, half), place=half - 1, **public), prepare)


def counts(key: KeySpec, method: str, *, rows: int = ROWS, shape: tuple[int, int] = (16, 64)) -> Call:
    """The count step. Each party checks the result against the true table."""
    full, noise = (*shape, CLASSES), Noise(COUNT_EPSILON, method, 10)
    public: dict[str, Any] = {"shape": shape, "epsilon": COUNT_EPSILON}

    def prepare(party: Party) -> Callable[[], None]:
        generator = np.random.default_rng(0)
        *codes, classes = (generator.integers(size, size=rows) for size in full)
        table = np.bincount(np.ravel_multi_index((*codes, classes), full), minlength=int(np.prod(full)))
        own, phe_key = codes[party.index], paper_counts.share_key(party) if method == "paper" else None

        def run() -> None:
            noisy: Any
            if method == "paper":
                noisy = paper_counts.noisy_counts(party, phe_key, own, classes, shape=full, noise=noise)
            else:
                noisy = protocols.noisy_cross_tabulate(
                    party, own, groups=classes, group_count=CLASSES, **public
                )
            _expect(np.abs(np.ravel(noisy) - table).max() < 60)  # Fails by chance once in 10**11 counts.

        return run

    if method == "paper":
        return Call(key, cost.paper_counts(key, rows, shape[0] * shape[1] * CLASSES), prepare)
    return Call(key, cost.noisy_cross_tabulate(key, rows, groups=CLASSES, **public), prepare)


@cache
def baseline(key: KeySpec, rows: int) -> Figures:
    """The paper's count step on one cell, from which larger ones are extrapolated."""
    return measure([counts(key, "paper", rows=rows, shape=(1, 1))], warm=False)[0]


def measure(calls: Sequence[Call], *, warm: bool = True, workers: int = 1) -> list[Figures]:
    """Run calls of one key size on one connection. Keys, and if `warm` their largest tables, come first."""

    def job(party: Party, _: None) -> list[mpc.Usage]:
        protocols.equal(party, b"")
        if warm:
            party.partner_key.rerandomize([party.partner_key.h], 10**7)
            party.key.encrypt([0], 10**7)
        if party.executor:
            party.executor.submit(int).result()
        costs = []
        for number, call in enumerate(calls):
            run = call.prepare(party)
            party.agree("ready")
            with party.phase(str(number)) as spent:
                run()
            costs.append(spent)
        return costs

    (key,) = {call.key for call in calls}
    both = mpc.run_pair(
        job, None, None, key_bits=key.bits, keys=key.kind, insecure_keys=True, workers=workers
    )
    return [Figures.measured(a, b, call.model) for a, b, call in zip(*both, calls, strict=True)]


def _expect(holds: object) -> None:
    if not holds:
        raise AssertionError("a protocol gave a wrong result")
