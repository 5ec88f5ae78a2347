"""What the report shows of a table: its cut, and the class shares of each node and cell."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from release.published.cells import cell_nodes
from release.published.margins import MARGIN, head_count, whole_counts
from release.published.report.tree import NODES_SHOWN, drawing
from release.spec.domains import Domain, Span

if TYPE_CHECKING:
    from release.methods.outcome import Outcome
    from release.spec import Spec

# A page is for reading: past these, it says how much more there is, and release.csv has it all.
CELLS_OPEN, CELLS_SHOWN, CLASSES_SHOWN = 40, 1000, 6


class _Shares:
    """The right-hand columns of a table: how many people a row has, and each class's share of them."""

    def __init__(self, spec: Spec, outcome: Outcome) -> None:
        self._class_count = len(spec.classes)
        self._noise_sd = outcome.noise_sd
        largest = np.argsort(-outcome.counts.sum(axis=0), kind="stable")
        kept = self._class_count if self._class_count <= CLASSES_SHOWN else CLASSES_SHOWN - 1
        self._groups = [[label] for label in sorted(largest[:kept].tolist())]
        names = [escape(spec.classes[label]) for (label,) in self._groups]
        if rest := largest[kept:].tolist():
            self._groups.append(rest)
            names.append(f"<i>{len(rest)} others</i>")
        self.head = f'<th class="number">People</th><th>{escape(spec.class_column)}</th>' + "".join(
            f'<th class="number"><span class="key c{colour}"></span>{name}</th>'
            for colour, name in enumerate(names)
        )

    def row(self, start: str, counts: NDArray[np.int64], cells: int = 1) -> str:
        """A table row that begins with `start`. Each of `counts` holds the noise of so many cells."""
        noise = MARGIN * self._noise_sd * math.sqrt(cells)
        parts = [max(0, int(counts[group].sum())) for group in self._groups]
        people, size = max(0, int(counts.sum())), max(1, sum(parts))
        bar = numbers = ""
        for colour, (part, group) in enumerate(zip(parts, self._groups, strict=True)):
            share = part / size
            # To first order, noise in the class's own counts moves its share by (1 − share) / people,
            # and noise in any other count by share / people.
            others = self._class_count - len(group)
            spread = (len(group) * (size - part) ** 2 + others * part**2) / size**2
            margin = min(1.0, noise * math.sqrt(spread) / size)
            bar += f'<span class="c{colour}" style="width:{share:.1%}"></span>'
            text = f"{share:.0%} <small>±{max(1, round(100 * margin))}</small>" if any(parts) else "–"
            numbers += f'<td class="number">{text}</td>'
        people_margin = noise * math.sqrt(self._class_count)
        kind = ' class="noise"' if people <= people_margin else ""
        return (
            f'<tr{kind}>{start}<td class="number">{people:,} <small>±{people_margin:,.0f}</small></td>'
            f'<td><div class="bar">{bar}</div></td>{numbers}</tr>'
        )


def summary(spec: Spec, outcome: Outcome) -> Iterator[str]:
    split = sum(len(nodes) > 1 for nodes in outcome.cut.nodes.values())
    figures = {
        "privacy budget": f"ε = {outcome.guarantee.epsilon:g}",
        "people, estimated": "{:,} <small>±{:,}</small>".format(*head_count(outcome)),
        "cells" if outcome.cut.cells > 1 else "cell": f"{outcome.cut.cells:,}",
        "columns split": f"{split} of {len(spec.columns)}",
        "noise on a count": f"±{MARGIN * outcome.noise_sd:,.0f}",
    }
    yield '<div class="figures">'
    yield from (f"<div><b>{value}</b>{name}</div>" for name, value in figures.items())
    yield "</div>"
    yield (
        "<p>The table, <code>release.csv</code>, groups people into cells and counts each cell by "
        f"<b>{escape(spec.class_column)}</b>. Every count has random noise in it. A ± on this page is a "
        "margin that the noise stays within about 19 times in 20.</p>"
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
        "intervals. What lies inside a group is not told apart.</p>"
    )
    yield '<div class="columns">'
    before, noisy = 1, whole_counts(outcome)
    for column in spec.columns:
        nodes = cut.nodes[column.name]
        if len(nodes) > 1:
            sums = noisy.reshape(before, len(nodes), -1, len(spec.classes)).sum(axis=(0, 2))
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

    yield "<h2>Class shares by cell</h2>"
    yield (
        "<p>The largest cells come first, and a share's margin is in percentage points. A faded cell is no "
        "larger than its noise, and may hold nobody.</p>"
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
