"""A column's taxonomy or range, drawn down to the cut."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from release.spec.domains import Domain, Span

if TYPE_CHECKING:
    from release.spec import Column, Spec

NODES_SHOWN, LEAVES_SHOWN = 40, 12  # Past these, the page says how many more there are.


def drawing(spec: Spec, column: Column, nodes: Sequence[Span]) -> str:
    """A column's taxonomy, from its root down to the cut."""
    title = f"<h3>{escape(column.name)} <small>from {escape(spec.parties[column.owner])}</small></h3>"
    return f'{title}<ul class="tree">{_branch(column.domain, column.domain.root, nodes)}</ul>'


def _branch(domain: Domain, span: Span, nodes: Sequence[Span]) -> str:
    """`nodes` are the nodes of the cut that lie in `span`."""
    label = escape(domain.label(span))
    if len(nodes) == 1:
        return f'<li><span class="node cut">{label}</span> {_leaves(domain, span)}</li>'
    if domain.is_interval(span):
        ends = "".join(f"<span>{end}</span>" for end in domain.ends)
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
        if domain.intervals and span == domain.root:
            return f'<span class="leaves">{" to ".join(domain.ends)}</span>'
        return ""
    if not domain.intervals:
        inside = tuple(Span(position, position + 1) for position in range(span.start, span.stop))
    text = ", ".join(escape(domain.label(leaf)) for leaf in inside[:LEAVES_SHOWN])
    more = f" and {len(inside) - LEAVES_SHOWN:,} more" if len(inside) > LEAVES_SHOWN else ""
    return f'<span class="leaves">{text}{more}</span>'
