"""What is audited, and the audit of one case."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from benchmarks.audit import faults, tables
from benchmarks.audit.bound import Outputs, lower_bound
from benchmarks.audit.faults import Fault
from benchmarks.audit.observe import Recording, Seen, whole_releases
from benchmarks.audit.tables import Neighbours
from release.methods import method_of
from release.methods.outcome import Outcome
from release.spec import Spec


class Step(NamedTuple):
    method: str
    name: str
    neighbours: Neighbours
    function: str = ""  # Empty for the whole release.
    spend: str = ""  # Its line in the ledger.
    call: int = 1
    numbers: Callable[[Any], Any] = np.ravel  # An output, as numbers.
    slowness: int = 1  # It gets this many times fewer trials.


class Case(NamedTuple):
    step: Step
    fault: Fault | None = None


class Finding(NamedTuple):
    """Lower bounds on ε. The public's must not pass `share`, nor the partner's twice that."""

    epsilon: float  # Of the release.
    share: float
    trials: int
    public: float
    partner: float

    @property
    def leaks(self) -> tuple[bool, bool]:
        return self.public > self.share, self.partner > 2 * self.share


def _column_number(choice: Any) -> list[int]:
    return [[*tables.RIVALS.first_columns, *tables.RIVALS.second_columns].index(choice.column)]


ROW_COUNT = Step("default", "row count", tables.LONE, "count_rows", "row count")
PARTY_CHOICE = Step("default", "party choice", tables.APART, "choose_party", "round 3: party choice", call=3)
LOCAL_PICK = Step(
    "default", "local pick", tables.RIVALS, "pick_locally", "round 1: local pick", numbers=_column_number
)
COUNTS = Step("default", "counts", tables.LONE, "count_cells", "counts", slowness=2)
SPLIT_POINT = Step("paper", "split point", tables.POINTS, "choose_split_point", "split point: a")
CHOICE = Step("paper", "choice", tables.RIVALS, "choose_candidate", "round 1: choice", slowness=2)
PAPER_COUNTS = COUNTS._replace(method="paper", slowness=1)  # The partner's advantage lies in a rare event.
WHOLE = Step("default", "whole release", tables.LONE, slowness=16)
PAPER_WHOLE = WHOLE._replace(method="paper")

HONEST = [
    Case(step)
    for step in (
        ROW_COUNT,
        PARTY_CHOICE,
        LOCAL_PICK,
        COUNTS,
        WHOLE,
        SPLIT_POINT,
        CHOICE,
        PAPER_COUNTS,
        PAPER_WHOLE,
    )
]
PLANTED = [
    Case(COUNTS, faults.EXACT_COUNTS),
    Case(COUNTS, faults.HALF_NOISE),
    Case(COUNTS, faults.EMPTY_LEFT_OUT),
    Case(ROW_COUNT, faults.HALF_ROW_NOISE),
    Case(ROW_COUNT, faults.TRUE_ROWS),
    Case(PARTY_CHOICE, faults.DOUBLED_SCORE),
    Case(PARTY_CHOICE, faults.NO_FACTOR_TWO),
    Case(LOCAL_PICK, faults.DOUBLED_SCORE),
    Case(LOCAL_PICK, faults.FORGOTTEN_SPEND),
    Case(CHOICE, faults.QUARTER_SENSITIVITY),
    Case(WHOLE, faults.EXACT_COUNTS),
]


def audit(case: Case, trials: int, seed: int | np.random.SeedSequence) -> Finding:
    """Patches the algorithm's modules while it runs: one audit at a time in a process."""
    step, random = case.step, np.random.default_rng(seed)
    spec = _spec_for(step, random)
    with case.fault.planted() if case.fault else nullcontext():
        if step.function:
            recording = _record(step, spec, random)
            share = _share(step, recording.outcome)
            seen = [recording.repeat(step.function, step.call, t, trials) for t in step.neighbours.three()]
        else:
            share = spec.epsilon
            seen = [whole_releases(spec, t, trials, random) for t in step.neighbours.three()]
    without, added, replaced = seen
    delta = 0 if step.function else method_of(spec).guarantee().delta

    def bound(one: Seen, other: Seen, partner: bool) -> float:
        if _published(one.replayed) != _published(other.replayed):
            return math.inf  # The release depends on the tables outside its private steps.
        return lower_bound(_view(step, one, partner), _view(step, other, partner), delta)

    return Finding(spec.epsilon, share, trials, bound(without, added, False), bound(added, replaced, True))


def _published(outcome: Outcome | None) -> list[Any]:
    values = vars(outcome).values() if outcome else ()
    return [value.tolist() if isinstance(value, np.ndarray) else value for value in values]


def _record(step: Step, spec: Spec, random: np.random.Generator) -> Recording:
    neighbours = step.neighbours
    return Recording(spec, neighbours.tables(neighbours.guide or neighbours.others), random)


def _share(step: Step, outcome: Outcome) -> float:
    return float(sum(spend.epsilon for spend in outcome.ledger if spend.label == step.spend))


def _spec_for(step: Step, random: np.random.Generator) -> Spec:
    """With the ε that gives this step about 1: a share near 0 would take millions of trials to see."""
    spec = step.neighbours.spec(step.method, 1)
    for _ in range(3 if step.function else 0):
        share = _share(step, _record(step, spec, random).outcome)
        if not share:
            raise ValueError(f"the ledger has no line {step.spend!r} to audit")
        spec = step.neighbours.spec(step.method, float(f"{spec.epsilon / share:.2g}"))
    return spec


def _view(step: Step, seen: Seen, partner: bool) -> Outputs:
    """A row of numbers for each trial. The partner takes its own noise off the counts."""
    if step.function not in ("", "count_cells"):
        return np.array([step.numbers(output) for output in seen.outputs])
    first, second = step.neighbours.tables([step.neighbours.person, step.neighbours.replaced])
    rows = []
    for output, own_noise in zip(seen.outputs, seen.own_noise, strict=True):
        outcome = seen.replayed or output
        noisy = output if seen.replayed else outcome.noisy_counts
        counts = noisy - partner * own_noise.reshape(noisy.shape)
        here, there = counts[outcome.cut.codes(first.positions | second.positions, 2), first.classes]
        # The two counts that can differ, and how far they are from their exact values in each table.
        distances = [abs(here - a) + abs(there - b) for a, b in ((0, 0), (1, 0), (0, 1))]
        rows.append([here, there, *distances, *outcome.cut.shape, *outcome.settings.values()])
    return np.array(rows)
