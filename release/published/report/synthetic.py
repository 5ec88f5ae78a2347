"""What the report shows of synthetic rows: each column's distribution, and what was measured."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from release.methods.synthetic.plan import domains_of
from release.published.synthetic import rows
from release.published.synthetic.fidelity import BINS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from release.methods.synthetic.outcome import SyntheticOutcome
    from release.spec import Spec
    from release.spec.domains import Domain

# A page is for reading: past these, it says how much more there is.
CATEGORIES_SHOWN, COLUMNS_IN_GRID, TABLES_SHOWN = 16, 40, 1000
NOUN = "Synthetic rows"


def figures(spec: Spec, outcome: SyntheticOutcome) -> dict[str, str]:
    columns = len(domains_of(spec))
    return {
        "synthetic rows": f"{rows.count(outcome.positions):,}",
        "columns": f"{columns:,}",
        "pairs measured": f"{len(_pairs(outcome)):,} of {columns * (columns - 1) // 2:,}",
    }


def introduction(spec: Spec) -> str:
    return (
        "<b>No row is a person.</b> The rows in <code>rows.csv</code> were drawn from a model, and the model "
        "was fitted to counts that have random noise in them. A row that matches someone you know is not "
        "their record. The number of rows is a noisy count of the people."
    )


def details(spec: Spec, outcome: SyntheticOutcome) -> Iterator[str]:
    domains = domains_of(spec)
    owners = {column.name: f"from {spec.parties[column.owner]}" for column in spec.columns}
    yield "<h2>Each column</h2><p>These are the shares among the synthetic rows.</p>"
    yield '<div class="columns whole">'
    for name, domain in domains.items():
        counts = np.bincount(outcome.positions[name], minlength=domain.size)
        owner = escape(owners.get(name, "the class"))
        yield f'<div class="column"><h3>{escape(name)} <small>{owner}</small></h3>'
        if domain.intervals:
            yield _histogram(domain, counts[: domain.intervals])
        yield from _categories(domain, counts)
        yield "</div>"
    yield "</div>"
    yield from _measured(list(domains), outcome)


def _histogram(domain: Domain, counts: NDArray[np.int64]) -> str:
    bins = min(BINS, len(counts))
    starts = -(-np.arange(bins) * len(counts) // bins)
    # A bin may be one step wider than its neighbour, so a bar's height is the count for one step.
    widths = np.diff(starts, append=len(counts))
    heights = np.add.reduceat(counts, starts) / widths
    bars = "".join(
        f'<span style="flex:{width};height:{height / (heights.max() or 1):.1%}" '
        f'title="from {domain.value(start)}"></span>'
        for start, width, height in zip(starts.tolist(), widths.tolist(), heights, strict=True)
    )
    ends = "".join(f"<span>{end}</span>" for end in domain.ends)
    drawing = f'<div class="histogram">{bars}</div><div class="ends">{ends}</div>'
    if not counts.any():
        return drawing
    places = np.searchsorted(20 * counts.cumsum(), np.array([1, 10, 19]) * counts.sum())
    low, middle, high = map(domain.value, places.tolist())
    return f'{drawing}<p class="leaves">The median is {middle}, and nine in ten lie from {low} to {high}.</p>'


def _categories(domain: Domain, counts: NDArray[np.int64]) -> Iterator[str]:
    """In the spec's order. Of a long list, only the largest."""
    if not domain.leaves:
        return
    everyone, counts = max(1, int(counts.sum())), counts[domain.intervals :]
    shown = np.sort(np.argsort(-counts, kind="stable")[:CATEGORIES_SHOWN])
    scale = everyone if domain.intervals else max(1, int(counts.max()))
    yield "<table>"
    for place in shown.tolist():
        bar = f'<div class="bar"><span class="c0" style="width:{counts[place] / scale:.1%}"></span></div>'
        share = f'<td class="number">{counts[place] / everyone:.1%}</td>'
        yield f'<tr><td class="name">{escape(domain.leaves[place])}</td><td>{bar}</td>{share}</tr>'
    yield "</table>"
    if rest := len(counts) - len(shown):
        left = (counts.sum() - counts[shown].sum()) / everyone
        yield f'<p class="leaves">The other {rest:,} categories have {left:.1%}.</p>'


def _pairs(outcome: SyntheticOutcome) -> set[frozenset[str]]:
    return {frozenset(pair) for each in outcome.marginals for pair in combinations(each.columns, 2)}


def _measured(names: list[str], outcome: SyntheticOutcome) -> Iterator[str]:
    yield "<h2>What was measured</h2>"
    yield (
        "<p>Every column was counted by itself, and some were counted together, often in coarser groups than "
        "the rows have. Any other relation in the rows is the model's guess from those, and may be weaker "
        "than the real one. <code>distdiffgen crosstab</code> gives a margin of error for each count that "
        "was measured, and <code>release.json</code> has the noisy counts.</p>"
    )
    if 1 < len(names) <= COLUMNS_IN_GRID:
        pairs = _pairs(outcome)
        yield "<p>A dot marks two columns that were counted together.</p>"
        heads = "".join(f"<th>{number}</th>" for number in range(1, len(names) + 1))
        yield f'<div class="wide"><table class="pairs"><tr><th></th>{heads}</tr>'
        for number, name in enumerate(names, 1):
            marks = (
                '<td class="same"></td>' if other == name else f"<td>{'●' * ({name, other} in pairs)}</td>"
                for other in names
            )
            yield f"<tr><th>{escape(name)} <small>{number}</small></th>{''.join(marks)}</tr>"
        yield "</table></div>"
    if tables := outcome.measured_together:
        items = "".join(f"<li>{escape(' × '.join(table))}</li>" for table in tables[:TABLES_SHOWN])
        more = f'<li class="soft">and {len(tables) - TABLES_SHOWN:,} more</li>' * (len(tables) > TABLES_SHOWN)
        summary = f"<summary>The tables of several columns: {len(tables):,}</summary>"
        yield f"<details{' open' * (len(names) > COLUMNS_IN_GRID)}>{summary}<ul>{items}{more}</ul></details>"
