"""report.html: one self-contained page, made from the published values alone. It runs no script."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from release.privacy.guarantee import disclosure
from release.published.evaluate import cell_nodes
from release.spec.domains import Domain, Grid, Span
from release.spec.names import decimal_text

if TYPE_CHECKING:
    from release.methods.outcome import Outcome
    from release.spec import Column, Spec

# One Laplace sample, or the sum of two, stays within this many standard deviations about 95% of the time.
MARGIN = 2.1
# A page is for reading: past these, it says how much more there is, and release.csv has it all.
CELLS_OPEN, CELLS_SHOWN, NODES_SHOWN, LEAVES_SHOWN, CLASSES_SHOWN = 40, 1000, 40, 12, 6

PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{sections}
</body>
</html>
"""


def render(spec: Spec, outcome: Outcome) -> str:
    """The page. Every text that came from a spec is escaped where it is put in."""
    shares = _Shares(spec, outcome)
    sections = [
        _summary(spec, outcome),
        _guarantee(spec, outcome),
        _cut(spec, outcome, shares),
        _cells(spec, outcome, shares),
        _budget(spec, outcome),
    ]
    return PAGE.format(
        title=escape(f"A private table from {spec.parties[0]} and {spec.parties[1]}"),
        style=Path(__file__).with_name("report.css").read_text(encoding="utf-8"),
        sections="\n".join(line for section in sections for line in section),
    )


def head_count(outcome: Outcome) -> tuple[int, int]:
    """How many people the noisy counts add up to, and the margin of that."""
    noisy = _whole(outcome)
    return max(0, int(noisy.sum())), round(MARGIN * outcome.noise_sd * math.sqrt(noisy.size))


def _whole(outcome: Outcome) -> NDArray[np.int64]:
    """The noisy counts as integers, whose sums do not depend on the order that a platform adds in."""
    return outcome.noisy_counts.round().astype(np.int64)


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


def _summary(spec: Spec, outcome: Outcome) -> Iterator[str]:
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


def _guarantee(spec: Spec, outcome: Outcome) -> Iterator[str]:
    guarantee = outcome.guarantee
    factor = Context(prec=9).exp(Decimal(guarantee.epsilon))
    # A factor just above 1 would be printed as 1, which promises too much.
    odds = f"{factor - 1:.2%}" if guarantee.epsilon < 0.1 else f"a factor of {factor:.3g}"
    yield "<h2>The guarantee</h2><dl>"
    yield (
        "<dt>Anyone who reads the release</dt><dd>Whatever a reader concludes about a person, the chance of "
        f"that conclusion would be the same, to within about {odds}, had the person been left out. That "
        "holds whatever else the reader knows, but for a chance of δ. Patterns in the population are not "
        f'hidden: showing them is the purpose.<p class="soft">{escape(guarantee.public)}</p></dd>'
    )
    yield (
        "<dt>The other party</dt><dd>Both parties already know each person's ID and class "
        f"({escape(spec.class_column)}). {escape(disclosure(spec))} The guarantee for the other columns:"
        f'<p class="soft">{escape(guarantee.partner)}</p></dd>'
    )
    yield (
        "<dt>Using it</dt><dd>Anything computed from the release, such as this page or a model, costs no "
        "more privacy. Another release about the same people does: the two values of ε add up.</dd></dl>"
    )


def _cut(spec: Spec, outcome: Outcome, shares: _Shares) -> Iterator[str]:
    cut = outcome.cut
    yield "<h2>The cut</h2>"
    yield (
        '<p>The release knows each value only as one of the <span class="node cut">marked</span> groups or '
        "intervals. What lies inside a group is not told apart.</p>"
    )
    yield '<div class="columns">'
    before, noisy = 1, _whole(outcome)
    for column in spec.columns:
        nodes = cut.nodes[column.name]
        if len(nodes) > 1:
            sums = noisy.reshape(before, len(nodes), -1, len(spec.classes)).sum(axis=(0, 2))
            yield f'<div class="column">{_drawing(spec, column, nodes)}<table><tr><th></th>{shares.head}</tr>'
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
            yield f'<div class="column">{_drawing(spec, column, cut.nodes[column.name])}</div>'
        yield "</div>"


def _drawing(spec: Spec, column: Column, nodes: Sequence[Span]) -> str:
    """A column's taxonomy, from its root down to the cut."""
    title = f"<h3>{escape(column.name)} <small>from {escape(spec.parties[column.owner])}</small></h3>"
    return f'{title}<ul class="tree">{_branch(column.domain, column.domain.root, nodes)}</ul>'


def _branch(domain: Domain, span: Span, nodes: Sequence[Span]) -> str:
    """`nodes` are the nodes of the cut that lie in `span`."""
    label = escape(domain.label(span))
    if len(nodes) == 1:
        return f'<li><span class="node cut">{label}</span> {_leaves(domain, span)}</li>'
    if isinstance(domain, Grid) and domain.is_interval(span):
        ends = "".join(f"<span>{decimal_text(end)}</span>" for end in (domain.low, domain.high))
        pieces = "".join(
            f'<span style="flex:{node.stop - node.start}" title="{escape(domain.label(node))}"></span>'
            for node in nodes
        )
        line = f'<div class="range">{pieces}</div><div class="ends">{ends}</div>'
        return f'<li><span class="node">{label}</span>{line}</li>'
    children = domain.children(span)
    items = [
        _branch(domain, child, [node for node in nodes if child.start <= node.start < child.stop])
        for child in children[:NODES_SHOWN]
    ]
    if len(children) > NODES_SHOWN:
        items.append(f'<li class="soft">and {len(children) - NODES_SHOWN:,} more</li>')
    return f'<li><span class="node">{label}</span><ul>{"".join(items)}</ul></li>'


def _leaves(domain: Domain, span: Span) -> str:
    """What a node of the cut hides."""
    inside = domain.children(span)
    if not inside:
        if isinstance(domain, Grid) and span == domain.root:
            return f'<span class="leaves">{decimal_text(domain.low)} to {decimal_text(domain.high)}</span>'
        return ""
    if not isinstance(domain, Grid):
        inside = tuple(Span(position, position + 1) for position in range(span.start, span.stop))
    text = ", ".join(escape(domain.label(leaf)) for leaf in inside[:LEAVES_SHOWN])
    more = f" and {len(inside) - LEAVES_SHOWN:,} more" if len(inside) > LEAVES_SHOWN else ""
    return f'<span class="leaves">{text}{more}</span>'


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


def _budget(spec: Spec, outcome: Outcome) -> Iterator[str]:
    spends = [(spend.label, float(spend.epsilon)) for spend in outcome.ledger]
    spent = sum(epsilon for _, epsilon in spends)
    yield "<h2>The budget</h2>"
    yield f"<p>Each step that looked at the data spent a part of ε = {float(spec.epsilon):g}.</p>"
    yield '<table class="budget"><tr><th>Step</th><th class="number">ε</th><th>Share</th></tr>'
    for step, epsilon in spends:
        yield (
            f'<tr><td>{escape(step)}</td><td class="number">{epsilon:.4g}</td><td><div class="bar">'
            f'<span class="c0" style="width:{epsilon / spent:.1%}"></span></div></td></tr>'
        )
    yield f'<tr><th>In all</th><th class="number">{spent:.4g}</th><th></th></tr></table>'
