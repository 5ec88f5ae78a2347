"""What the report shows of a table: its cut, and the class shares of each node and cell."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from release.published.cells import cell_nodes
from release.published.margins import head_count, margin, reach, whole_counts
from release.published.report.tree import NODES_SHOWN, drawing
from release.spec.domains import Domain, Span

if TYPE_CHECKING:
    from release.methods.outcome import Outcome
    from release.spec import Spec

# A page is for reading: past these, it says how much more there is, and release.csv has it all.
CELLS_OPEN, CELLS_SHOWN, CLASSES_SHOWN = 40, 1000, 6
NOUN = "A private table"
SWAMPED = 0.5  # A share with this margin could as well be any other, and is not shown.


class _Shares:
    """The right-hand columns of a table: how many people a row has, and each class's share of them.

    Without a class, a bar shows the row's share of everyone.
    """

    def __init__(self, spec: Spec, outcome: Outcome) -> None:
        self._class_count = len(spec.classes)
        self._noise_sd, self._everyone = outcome.noise_sd, max(1, head_count(outcome)[0])
        self.head = f'<th class="number">People</th><th>{escape(spec.class_column or "Share of all")}</th>'
        largest = np.argsort(-outcome.counts.sum(axis=0), kind="stable")[: self._class_count]
        kept = self._class_count if self._class_count <= CLASSES_SHOWN else CLASSES_SHOWN - 1
        self._groups = [[label] for label in sorted(largest[:kept].tolist())]
        names = [escape(spec.classes[label]) for (label,) in self._groups]
        if rest := largest[kept:].tolist():
            self._groups.append(rest)
            names.append(f"<i>{len(rest)} others</i>")
        for colour, name in enumerate(names):
            self.head += f'<th class="number"><span class="key c{colour}"></span>{name}</th>'

    def row(self, start: str, counts: NDArray[np.int64], cells: int = 1) -> str:
        """A table row that begins with `start`. Each of `counts` holds the noise of so many cells."""
        people, error = max(0, int(counts.sum())), margin(self._noise_sd, cells * len(counts))
        is_noise = people <= error
        shares = self._shares(counts, cells)
        shown = [not is_noise and spread < SWAMPED for _, spread in shares]
        numbers = "".join(
            f'<td class="number">{share:.0%} <small>±{max(1, round(100 * spread))}</small></td>'
            if is_shown
            else '<td class="number">–</td>'
            for (share, spread), is_shown in zip(shares, shown, strict=True)
        )
        widths = [share for share, _ in shares] or [min(1, people / self._everyone)]
        bar = "".join(
            f'<span class="c{at}" style="width:{width:.1%}"></span>' for at, width in enumerate(widths)
        )
        kind = ' class="noise"' if is_noise else ""
        return (
            f'<tr{kind}>{start}<td class="number">{people:,} <small>±{error:,}</small></td>'
            f'<td><div class="bar">{bar * (all(shown) and not is_noise)}</div></td>{numbers}</tr>'
        )

    def _shares(self, counts: NDArray[np.int64], cells: int) -> list[tuple[float, float]]:
        """Each class's share, and its margin."""
        parts = [max(0, int(counts[group].sum())) for group in self._groups]
        size, shares = max(1, sum(parts)), []
        for part, group in zip(parts, self._groups, strict=True):
            # To first order, noise in the class's own counts moves its share by (1 − share) / people,
            # and noise in any other count by share / people.
            others = self._class_count - len(group)
            spread = (len(group) * (size - part) ** 2 + others * part**2) / size**2
            shares.append((part / size, reach(self._noise_sd, cells) * math.sqrt(spread) / size))
        return shares


def figures(spec: Spec, outcome: Outcome) -> dict[str, str]:
    split = sum(len(nodes) > 1 for nodes in outcome.cut.nodes.values())
    return {
        "people, estimated": "{:,} <small>±{:,}</small>".format(*head_count(outcome)),
        "cells" if outcome.cut.cells > 1 else "cell": f"{outcome.cut.cells:,}",
        "columns split": f"{split} of {len(spec.columns)}",
        "noise on a count": f"±{margin(outcome.noise_sd):,}",
    }


def introduction(spec: Spec) -> str:
    counted = f"each cell by <b>{escape(spec.class_column)}</b>" if spec.class_column else "each cell"
    return (
        f"The table, <code>release.csv</code>, groups people into cells and counts {counted}. Every count "
        "has random noise in it. A ± on this page is a margin that the noise stays within about 19 times in "
        "20."
    )


def details(spec: Spec, outcome: Outcome) -> Iterator[str]:
    shares = _Shares(spec, outcome)
    yield from _cut(spec, outcome, shares)
    yield from _cells(spec, outcome, shares)


def _cut(spec: Spec, outcome: Outcome, shares: _Shares) -> Iterator[str]:
    cut = outcome.cut
    yield "<h2>The cut</h2>"
    yield (
        '<p>The release knows each value only as one of the <span class="node cut">marked</span> groups or '
        f"intervals. What lies inside a group is not told apart.{_origin(spec)}</p>"
    )
    yield '<div class="columns">'
    before, noisy = 1, whole_counts(outcome)
    for column in spec.columns:
        nodes = cut.nodes[column.name]
        if len(nodes) > 1:
            sums = noisy.reshape(before, len(nodes), -1, spec.class_count).sum(axis=(0, 2))
            yield f'<div class="column">{drawing(spec, column, nodes)}<table><tr><th></th>{shares.head}</tr>'
            for node, counts in zip(nodes[:NODES_SHOWN], sums, strict=False):
                yield shares.row(_label_cell(column.domain, node), counts, cut.cells // len(nodes))
            yield "</table>"
            if len(nodes) > NODES_SHOWN:
                yield f'<p class="soft">And {len(nodes) - NODES_SHOWN:,} more, in release.csv.</p>'
            yield "</div>"
        before *= len(nodes)
    yield "</div>"
    if whole := [column for column in spec.columns if len(cut.nodes[column.name]) == 1]:
        yield "<p>These columns were not split, so the table says nothing of them.</p>"
        yield '<div class="columns whole">'
        for column in whole:
            yield f'<div class="column">{drawing(spec, column, cut.nodes[column.name])}</div>'
        yield "</div>"


def _origin(spec: Spec) -> str:
    """Where the cut came from, if not from these people's rows."""
    if spec.cut_is_reused:
        return " This cut is an earlier release's, so that the two can be compared."
    if fixed := [column.name for column in spec.columns if column.cut is not None]:
        which = "every column" if len(fixed) == len(spec.columns) else escape(", ".join(fixed))
        return f" The spec fixed the cut of {which}."
    return ""


def _label_cell(domain: Domain, node: Span) -> str:
    label = domain.label(node)
    kind = ' class="interval"' if label.startswith("[") else ' class="long"' if len(label) > 30 else ""
    return f"<td{kind}>{escape(label)}</td>"


def _cells(spec: Spec, outcome: Outcome, shares: _Shares) -> Iterator[str]:
    cut = outcome.cut
    people = outcome.counts.sum(axis=1)
    shown = np.argsort(-people, kind="stable")[:CELLS_SHOWN]
    split = [(at, column) for at, column in enumerate(spec.columns) if len(cut.nodes[column.name]) > 1]
    head = "".join(f"<th>{escape(column.name)}</th>" for _, column in split) + shares.head
    rows = [
        shares.row(
            "".join(_label_cell(column.domain, cut.nodes[column.name][numbers[at]]) for at, column in split),
            outcome.counts[cell],
        )
        for cell, numbers in zip(shown, cell_nodes(cut, shown), strict=True)
    ]

    def table(rows: list[str]) -> str:
        return f'<div class="wide"><table><tr>{head}</tr>\n' + "\n".join(rows) + "</table></div>"

    yield f"<h2>{'Class shares' if spec.classes else 'People'} by cell</h2>"
    note = " A share's margin is in percentage points, and a dash is a share that the noise swamps."
    yield (
        "<p>The largest cells come first. A faded cell is no larger than its noise, and may hold nobody."
        f"{note * bool(spec.classes)}</p>"
    )
    yield table(rows[:CELLS_OPEN])
    if rest := rows[CELLS_OPEN:]:
        yield f"<details><summary>Show {len(rest):,} more</summary>{table(rest)}</details>"
    if cut.cells > len(shown):
        left = 1 - people[shown].sum() / max(1, people.sum())
        yield (
            f'<p class="soft">The smallest {cut.cells - len(shown):,} of the {cut.cells:,} cells, with '
            f"{left:.0%} of the total count, are only in release.csv.</p>"
        )
