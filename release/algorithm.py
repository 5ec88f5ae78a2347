"""The release algorithm: select a cut, count its cells with noise, estimate.

Both parties call `compute`, each with its own columns. The backend is `protocols`, or `protocols.plain`
for one holder of both tables: under the same seeds they give the same outcome.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import mpc
from protocols import plain
from protocols.exponential import COIN_ERROR
from protocols.noise import NOISE_ERROR
from release import default_method, paper_method, plan
from release.cut import Cut
from release.estimate import estimate
from release.guarantee import Guarantee, delta_of_distance, state
from release.ledger import Ledger, Spend, as_written, check_digits

if TYPE_CHECKING:
    from protocols import Backend
    from release.spec import Spec
    from release.table import Table

# A local pick loses a part of 2**-127 for each candidate, and a release has fewer than 2**32 of those.
PICK_ERROR = Fraction(1, 2**95)
OTHER_CALLS = 2  # Protocol calls with masks, beside the rounds': one to match the rows, and one to count.
COUNTS_A_MESSAGE = 2**17


@dataclass(frozen=True, eq=False)
class Outcome:
    """Everything that is published. It is the same on both sides, and none of it gives the row count away."""

    cut: Cut
    noisy_counts: NDArray[Any]  # (cells, classes), as opened. The cut's last column varies fastest.
    counts: NDArray[np.int64]
    ledger: list[Spend]
    guarantee: Guarantee
    noise_sd: float  # The standard deviation of one noisy count.
    settings: dict[str, Any]


def check(spec: Spec, rows: int = 0) -> None:
    """Refuse, before anything is spent, all that could stop the algorithm later."""
    if spec.method == "paper":
        paper_method.check(spec, rows)
    check_digits(spec.digits, (paper_method if spec.method == "paper" else plan).least_choice(spec))


def guarantee_of(spec: Spec, *, simulated: bool = False) -> Guarantee:
    """What any release of this spec promises. δ covers the most rounds that a run could take."""
    if spec.method == "paper":
        rounds = paper_method.most_rounds(spec)
        noise = delta_of_distance(as_written(spec.epsilon) / 2, NOISE_ERROR["paper"])
    else:
        rounds = plan.most_rounds(spec)
        noise = 2 * NOISE_ERROR["default"]  # Replacing a person moves two counts.
    return state(spec, COIN_ERROR * rounds + PICK_ERROR + noise, rounds + OTHER_CALLS, simulated=simulated)


def count_cells(
    party: mpc.Peer, backend: Backend, spec: Spec, table: Table, cut: Cut, epsilon: Fraction
) -> NDArray[Any]:
    """Noisy counts of every cell and class, empty or not. One person changes one of them, by 1."""
    halves = [cut.only(spec.owned_by(owner)) for owner in (0, 1)]
    noisy = backend.noisy_cross_tabulate(
        party,
        halves[party.index].codes(table.positions, len(table)),
        shape=(halves[0].cells, halves[1].cells),
        groups=table.classes,
        group_count=len(spec.classes),
        epsilon=epsilon,
        method=spec.method,
        digits=spec.digits,
    )
    # The axes are the first party's columns and then the second's: put them in the spec's order.
    sizes = {name: len(nodes) for half in halves for name, nodes in half.nodes.items() if len(nodes) > 1}
    order = [list(sizes).index(name) for name in cut.nodes if name in sizes]
    return noisy.reshape(*sizes.values(), -1).transpose(*order, len(order)).reshape(cut.cells, -1)


def noise_sd(method: str, epsilon: Fraction) -> float:
    """The standard deviation of one noisy count, in decimal arithmetic: the same on every machine."""
    exact = Context(prec=60)
    rate = exact.divide(*epsilon.as_integer_ratio())
    if method == "paper":  # One Laplace sample, of scale 1/ε.
        return float(exact.divide(exact.sqrt(2), rate))
    ratio = exact.exp(exact.minus(rate))  # Two discrete samples, each of variance 2r / (1 − r)².
    return float(exact.divide(exact.sqrt(exact.multiply(4, ratio)), exact.subtract(1, ratio)))


def compute(party: mpc.Peer, backend: Backend, spec: Spec, table: Table) -> Outcome:
    """One party's side of a release. Row i of both parties' tables is the same person."""
    check(spec, len(table))
    paper = spec.method == "paper"
    ledger = Ledger(as_written(spec.epsilon), spec.digits)
    with party.phase("selection"):
        cut, settings = (paper_method if paper else default_method).select(
            party, backend, spec, table, ledger
        )
    with party.phase("counting"):
        epsilon = ledger.spend("counts", ledger.budget / 2 if paper else ledger.left)
        noisy = count_cells(party, backend, spec, table, cut, epsilon)
    deviation = noise_sd(spec.method, epsilon)
    with party.phase("estimating"):
        if paper:
            counts = np.rint(noisy).clip(min=0).astype(np.int64)
        else:
            counts = _estimate_once(party, noisy, cut, deviation)
    guarantee = guarantee_of(spec, simulated=isinstance(party, mpc.PlainPeer))
    return Outcome(cut, noisy, counts, ledger.spends, guarantee, deviation, settings)


def _estimate_once(
    party: mpc.Peer, noisy: NDArray[np.int64], cut: Cut, deviation: float
) -> NDArray[np.int64]:
    """The first party estimates for both, since floating point may round otherwise on other hardware."""
    pieces = -(-noisy.size // COUNTS_A_MESSAGE)
    if party.index == 1:
        heard = b"".join(party.hear(bytes) for _ in range(pieces))
        counts = np.frombuffer(heard[: len(heard) // 8 * 8], dtype="<i8").astype(np.int64)
        if counts.size != noisy.size or counts.min() < 0 or counts.sum() != max(noisy.sum(), 0):
            raise mpc.BadMessage("the partner's estimate does not fit the noisy counts")
        return counts.reshape(noisy.shape)
    counts = estimate(noisy, cut.shape, deviation)
    for piece in np.array_split(counts.ravel(), pieces):
        party.tell(piece.astype("<i8").tobytes())
    return counts


def simulate_tables(
    spec: Spec, first: Table, second: Table, seeds: tuple[bytes, bytes] | None = None
) -> Outcome:
    """The release of two aligned tables, in plain arithmetic. `seeds` is for tests and experiments."""

    def job(party: mpc.Peer, table: Table) -> Outcome:
        if seeds is not None:
            party.reseed(seeds[party.index])
        return compute(party, plain, spec, table)

    return mpc.run_plain(job, first, second)[0]
