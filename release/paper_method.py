"""The paper's selection (Algorithm 3): h specializations, each chosen by Algorithm 1 on the Max score.

Each private step is a function of its own, which takes the ε that the ledger gave it.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mpc import BadMessage, weights
from protocols.candidates import Candidates
from release.candidates import levels_of, parts
from release.cut import Cut, Integers, cell_limit
from release.domains import Grid, Span
from release.errors import UserError
from release.ledger import as_written
from release.scores import counts_between, max_score

if TYPE_CHECKING:
    from mpc import Peer
    from protocols import Backend
    from release.ledger import Ledger
    from release.spec import Column, Spec
    from release.table import Table

SPECIALIZATIONS = 10
MAX_CELLS = 100_000
MOST_EPSILON = 30  # The noise adds (1 + exp(ε / 2)) · 2**-55 to δ, which must stay below 10**-9.


class Candidate(NamedTuple):
    """How its owner would specialize a node. The split point in `edges` is secret until it wins."""

    edges: list[int]
    score: int


def most_rounds(spec: Spec) -> int:
    """h."""
    return SPECIALIZATIONS if spec.specializations is None else spec.specializations


def least_choice(spec: Spec) -> Fraction:
    """ε′ = ε / (2(A + 2h)), with A numeric columns. Every choice gets it, and there are at most A + 2h."""
    numeric = sum(isinstance(column.domain, Grid) for column in spec.columns)
    return as_written(spec.epsilon) / (2 * max(numeric + 2 * most_rounds(spec), 1))


def choose_split_point(
    party: Peer, node: Span, positions: Integers, classes: Integers, class_count: int, epsilon: Fraction
) -> int:
    """A point strictly inside an interval, from a local exponential mechanism on the Max score.

    Points with no row between them have one score. They are drawn as one run, weighted by its length,
    and then evenly within it: the same distribution, at a cost that does not grow with the grid.
    """
    values = np.unique(positions[(node.start <= positions) & (positions < node.stop)]).astype(np.int64)
    firsts = np.union1d([node.start + 1], values[values + 1 < node.stop] + 1)
    lengths = np.diff(firsts, append=node.stop)
    edges = np.concatenate([[node.start], firsts, [node.stop]])
    below = counts_between(edges, positions, classes, class_count).cumsum(axis=1)
    scores = max_score(np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]], axis=1))
    stream = party.stream("split point")
    run = weights.pick(stream, scores, epsilon / 2, lengths)
    return int(firsts[run]) + int(stream.below(int(lengths[run])))


def choose_candidate(
    party: Peer, backend: Backend, scores: list[int], rows: int, epsilon: Fraction, digits: int
) -> tuple[int, int]:
    """Algorithm 1: the winner's owner, and its place among the owner's candidates."""
    return backend.exponential_mechanism(
        party, scores, epsilon=epsilon, sensitivity=1, bounds=(0, max(rows, 1)), digits=digits, method="paper"
    )


def check(spec: Spec, rows: int) -> None:
    """Refuse an ε that the noise cannot keep, and weights that are too long: they grow with ε′ · rows."""
    if spec.epsilon > MOST_EPSILON:
        raise UserError(
            f'with method = "paper", epsilon is at most {MOST_EPSILON}: above that, the error in its noise '
            "leaves no guarantee. Lower epsilon, or use the default method"
        )
    try:
        Candidates.checked([], least_choice(spec), 1, (0, rows), None, spec.digits, "paper")
    except OverflowError as error:
        raise UserError(f"with this epsilon and this many rows, {error}") from None


def select(
    party: Peer, backend: Backend, spec: Spec, table: Table, ledger: Ledger
) -> tuple[Cut, dict[str, int]]:
    """The cut, and the public settings that led to it."""
    epsilon, rounds = least_choice(spec), most_rounds(spec)
    max_cells = cell_limit(spec, MAX_CELLS)
    cut = Cut.top(spec.columns)
    own: dict[tuple[str, Span], Candidate] = {}

    def prepare(column: Column, nodes: list[Span], step: str) -> None:
        """Score nodes new to the cut. They hold different rows, so their split points share one ε′."""
        nodes = [node for node in nodes if parts(column.domain, node)]
        if any(not column.domain.children(node) for node in nodes):
            allowed = ledger.spend(step, epsilon)
        if column.owner != party.index:
            return
        rows = table.positions[column.name], table.classes, len(spec.classes)
        for node in nodes:
            inside = [child.start for child in column.domain.children(node)[1:]]
            edges = [node.start, *(inside or [choose_split_point(party, node, *rows, allowed)]), node.stop]
            score = max_score(counts_between(np.array(edges), *rows))
            own[column.name, node] = Candidate(edges, int(score))

    for column in spec.columns if rounds else ():
        prepare(column, [column.domain.root], f"split point: {column.name}")
    made = 0
    while made < rounds:
        party.progress("selection", made, rounds)
        eligible = [_eligible(cut, spec.owned_by(owner), max_cells) for owner in (0, 1)]
        if not any(eligible):
            break
        made += 1
        scores = [own[column.name, node].score for column, node in eligible[party.index]]
        allowed = ledger.spend_on_choice(f"round {made}: choice", epsilon)
        owner, index = choose_candidate(party, backend, scores, len(table), allowed, spec.digits)
        column, node = eligible[owner][index]
        if owner == party.index:
            party.tell(edges := own.pop((column.name, node)).edges)
        else:
            if levels_of(column.domain, [node], edges := party.hear(list[int])) != 1:
                raise BadMessage("the partner's split is not one specialization")
        cut = cut.split(column.name, edges)
        if made < rounds:
            children = [child for child in cut.nodes[column.name] if node.start <= child.start < node.stop]
            prepare(column, children, f"round {made}: split points")
    party.progress("selection", rounds, rounds)
    return cut, {"rounds": made, "max_cells": max_cells}


def _eligible(cut: Cut, columns: tuple[Column, ...], max_cells: int) -> list[tuple[Column, Span]]:
    """The nodes that can be specialized within the cell limit, which is public."""
    eligible = []
    for column in columns:
        nodes = cut.nodes[column.name]
        room = max_cells // (cut.cells // len(nodes)) - len(nodes)
        eligible += [(column, node) for node in nodes if 0 < parts(column.domain, node) - 1 <= room]
    return eligible
