"""What a whole release costs, from the spec and the number of rows. No value in any row enters it."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from mpc import KeySpec, work
from mpc.work import EXCHANGE, TELL, Work
from protocols import cost
from release import paper_method
from release.algorithm import COUNTS_A_MESSAGE
from release.candidates import parts
from release.cut import Cut, cell_limit
from release.fill import fill
from release.ledger import as_written, rounding_charge
from release.plan import PARTY_SHARE, ROWS_SHARE, make_plan
from release.scores import PERSON

if TYPE_CHECKING:
    from collections.abc import Callable

    from release.spec import Column, Spec

# Scoring one value in all rounds, and estimating one count, on `KeySpec.seconds`' machine.
_VALUE_SECONDS, _COUNT_SECONDS = 1e-7, 5e-6


class Choice(NamedTuple):
    """One run of the two-party exponential mechanism."""

    epsilon: Fraction
    candidates: tuple[int, int]
    place: int | None = None  # The winner's, among both parties' candidates.


@dataclass(frozen=True)
class Course:
    """What both parties see of a run, and all that its cost depends on."""

    rows: int
    choices: list[Choice]
    shape: tuple[int, int]  # Each party's number of cells.
    count_epsilon: Fraction

    @property
    def cells(self) -> int:
        return self.shape[0] * self.shape[1]


def forecast(spec: Spec, course: Course, key: KeySpec | None = None) -> dict[str, Work]:
    """The work of each phase after reading. With join = "intersection", both parties hold `course.rows`."""
    key, rows, classes = key or KeySpec(spec.key_bits, spec.keys), course.rows, len(spec.classes)
    joining = cost.intersect(key, rows, rows) if spec.join == "intersection" else EXCHANGE
    values = [rows * len(spec.owned_by(owner)) * _VALUE_SECONDS / key.seconds(1) for owner in (0, 1)]
    scoring = Work(price=sum(values), path=max(values))
    choices = work.total(_choice(spec, key, rows, choice) for choice in course.choices)
    counting = cost.noisy_cross_tabulate(
        key,
        rows,
        shape=course.shape,
        groups=classes,
        epsilon=course.count_epsilon,
        digits=spec.digits,
        method=spec.method,
    )
    default = spec.method != "paper"
    counts = course.cells * classes
    fitting = counts * _COUNT_SECONDS / key.seconds(1)
    return {
        "matching": EXCHANGE + joining + work.setup(key) + cost.equal(key),
        "selection": scoring + TELL * default + choices,
        "counting": counting,
        "estimating": Work("0" * -(-counts // COUNTS_A_MESSAGE), 8 * counts, price=fitting, path=fitting)
        * default,
    }


def likely_course(spec: Spec, rows: int) -> Course:
    """A course for a table in which every column tells about as much, and is split in its turn."""
    epsilon, rounding = as_written(spec.epsilon), rounding_charge(spec.digits)
    if spec.method == "paper":
        most, each = cell_limit(spec, paper_method.MAX_CELLS), paper_method.least_choice(spec)

        def room(cut: Cut, column: Column) -> int:
            return most * len(cut.nodes[column.name]) // cut.cells - len(cut.nodes[column.name])

        cut, candidates = _split_in_turn(spec, paper_method.most_rounds(spec), room)
        choices, left = [Choice(each - rounding, counts) for counts in candidates], epsilon / 2
    else:
        plan = make_plan(spec, rows)
        cut, candidates = _split_in_turn(
            spec, plan.rounds, lambda cut, column: plan.room(cut, column, work=plan.work_allowed)
        )
        cut = fill(plan, cut) if spec.specializations is None else cut
        choices = [Choice(plan.round_epsilon * PARTY_SHARE - rounding, (1, 1)) for c in candidates if all(c)]
        left = epsilon * (1 - ROWS_SHARE) - len(candidates) * plan.round_epsilon
    first, second = (cut.only(spec.owned_by(owner)).cells for owner in (0, 1))
    return Course(rows, choices, (first, second), left)


def _choice(spec: Spec, key: KeySpec, rows: int, choice: Choice) -> Work:
    unit = 1 if spec.method == "paper" else PERSON
    mechanism = cost.exponential_mechanism(
        key,
        choice.candidates,
        epsilon=choice.epsilon,
        sensitivity=unit,
        bounds=(0, unit * max(rows, 1)),
        digits=spec.digits,
        method=spec.method,
        place=choice.place,
    )
    return mechanism + TELL.started_by((choice.place or 0) >= choice.candidates[0])


def _split_in_turn(
    spec: Spec, rounds: int, room: Callable[[Cut, Column], int]
) -> tuple[Cut, list[tuple[int, int]]]:
    """The cut after the parties take turns to split, and how many candidates each had in each round."""
    cut, candidates = Cut.top(spec.columns), []
    for turn in range(rounds):
        options = [
            (column.owner != turn % 2, len(cut.nodes[column.name]), node.start - node.stop, number, node)
            for number, column in enumerate(spec.columns)
            if (free := room(cut, column))
            for node in cut.nodes[column.name]
            if 0 < parts(column.domain, node) <= free + 1
        ]
        if not options:
            break
        second = sum(spec.columns[number].owner for *_, number, _ in options)
        candidates.append((len(options) - second, second))
        *_, number, node = min(options)
        column = spec.columns[number]
        edges = [child.start for child in column.domain.children(node)]
        cut = cut.split(column.name, edges or [(node.start + node.stop) // 2])
    return cut, candidates
