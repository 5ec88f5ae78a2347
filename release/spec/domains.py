"""A column's public domain: a taxonomy of categories, or a numeric range on a grid.

Every value is an integer position in `[0, domain.size)`, and every node a run of positions. Selection and
counting therefore treat both kinds alike, and never see text or a decimal.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from release import limits
from release.errors import UserError
from release.text import fold, quote

ROOT_LABEL = "Any"
_EXACT = Context(prec=1000)  # Room for any double, whatever precision the caller's own context has.


class Span(NamedTuple):
    """A node: the positions from `start` up to, but without, `stop`."""

    start: int
    stop: int


class Node(NamedTuple):
    """A category as the spec writes it or, with children, a group of them."""

    name: str
    children: tuple["Node", ...] = ()


class Taxonomy:
    """A tree of categories, numbered depth first.

    A group of one member is that member: splitting it would spend budget and separate nobody.
    """

    def __init__(self, branches: Sequence[Node]) -> None:
        self._leaves: list[str] = []
        self._names: dict[Span, str] = {}
        self._children: dict[Span, tuple[Span, ...]] = {}
        if not branches:
            raise UserError("it lists no values")
        self.root = self._add(Node(ROOT_LABEL, tuple(branches)), 0)
        self.leaves = tuple(self._leaves)
        self.size = len(self.leaves)
        check_distinct(self.leaves, "value")
        self._labels = self._unique_labels()

    def label(self, span: Span) -> str:
        """The node's name in a release. No other node of the column has it."""
        return self._labels[span]

    def children(self, span: Span) -> tuple[Span, ...]:
        """The nodes directly below `span`; none for a category."""
        return self._children.get(span, ())

    def is_interval(self, span: Span) -> bool:
        """Never: a group splits into its children and in no other way."""
        return False

    @cached_property
    def branches(self) -> tuple[Node, ...]:
        """The tree below the root, under the spec's own names."""

        def node(span: Span) -> Node:
            return Node(self._names[span], tuple(map(node, self.children(span))))

        return tuple(map(node, self.children(self.root) or [self.root]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Taxonomy) and self.branches == other.branches

    def __hash__(self) -> int:
        return hash(self.leaves)

    def __repr__(self) -> str:
        return f"<Taxonomy of {self.size} categories>"

    def _add(self, node: Node, depth: int) -> Span:
        limits.check(depth, limits.TREE_DEPTH, "levels")
        start = len(self._leaves)
        children = tuple(self._add(child, depth + 1) for child in node.children)
        if not children:
            self._leaves.append(node.name)
            limits.check(len(self._leaves), limits.CATEGORIES, "categories")
        span = Span(start, len(self._leaves))
        if len(children) != 1:
            self._names[span] = node.name
        if len(children) > 1:
            self._children[span] = children
        return span

    def _unique_labels(self) -> dict[Span, str]:
        """Categories keep their names. A group whose name is shared adds its parent's, or a number."""
        parents = {child: span for span, children in self._children.items() for child in children}
        uses = Counter(fold(self._names[span]) for span in parents)
        labels = {self.root: ROOT_LABEL}
        taken = {fold(ROOT_LABEL), *uses}
        attempts: Counter[str] = Counter()
        for span, parent in sorted(parents.items()):
            label = name = self._names[span]
            is_group = span in self._children
            if fold(name) == fold(ROOT_LABEL) or (is_group and uses[fold(name)] > 1):
                kind = "group" if is_group else "category"
                note = self._names[parent] if is_group and parent != self.root else kind
                while fold(label) in taken:
                    attempts[key := fold(f"{name} ({note})")] += 1
                    label = f"{name} ({note})" if attempts[key] == 1 else f"{name} ({note} {attempts[key]})"
                taken.add(fold(label))
            labels[span] = label
        return labels


@dataclass(frozen=True)
class Grid:
    """The numbers from `low` to `high`. Position i is `[low + i·step, low + (i+1)·step)`, the last closed.

    `missing` names a category for rows with no number. It takes one more position, after the range, and
    the root then splits into the whole range and it.
    """

    low: Decimal
    high: Decimal
    step: Decimal
    missing: str | None = None

    def __post_init__(self) -> None:
        low, high, step = map(decimal_text, (self.low, self.high, self.step))
        if self.low >= self.high:
            raise UserError(f"the range [{low}, {high}] is empty: write the lower end first")
        if self.step <= 0:
            raise UserError(f"step must be above 0, and is {step}")
        longest = max(len(str(abs(number))) for number in (*self.scaled, 10**self.places - 1))
        limits.check(longest, limits.GRID_DIGITS, "digits in a grid point")
        if (self.scaled[1] - self.scaled[0]) % self.scaled[2]:
            raise UserError(
                f"step {step} does not divide the range [{low}, {high}]: change it, or move an end"
            )
        if self.intervals > limits.GRID_POINTS:
            raise UserError(
                f"{self.intervals:,} grid points is past the limit of {limits.GRID_POINTS:,}: widen the step"
            )
        if self.missing and (fold(self.missing) == fold(ROOT_LABEL) or self.missing.startswith("[")):
            raise UserError(f"missing = {quote(self.missing)} reads like the root or an interval: rename it")

    @cached_property
    def places(self) -> int:
        """How many decimal places a grid point may have."""
        return max(len(decimal_text(number).partition(".")[2]) for number in (self.low, self.high, self.step))

    @cached_property
    def scaled(self) -> tuple[int, ...]:
        """Low, high and step as whole multiples of `10**-places`."""
        return tuple(int(Fraction(number) * 10**self.places) for number in (self.low, self.high, self.step))

    @cached_property
    def intervals(self) -> int:
        """How many positions hold numbers."""
        low, high, step = self.scaled
        return (high - low) // step

    @property
    def size(self) -> int:
        return self.intervals + (self.missing is not None)

    @property
    def root(self) -> Span:
        return Span(0, self.size)

    def edge(self, position: int) -> Decimal:
        """The least number at `position`; `high` for the position after the last interval."""
        return self.step.fma(position, self.low, _EXACT)

    def label(self, span: Span) -> str:
        """`[18, 30)`, the last interval as `[30, 99]`, the root as `Any`."""
        if span == self.root:
            return ROOT_LABEL
        if self.missing is not None and span.start == self.intervals:
            return self.missing
        low, high = (decimal_text(self.edge(position)) for position in span)
        return f"[{low}, {high}{']' if span.stop == self.intervals else ')'}"

    def children(self, span: Span) -> tuple[Span, ...]:
        """The range and the missing category, for a root that has both. Other nodes have no fixed split."""
        if self.missing is not None and span == self.root:
            return Span(0, self.intervals), Span(self.intervals, self.size)
        return ()

    def is_interval(self, span: Span) -> bool:
        """Whether the node holds numbers only, and so may be split at any position strictly inside it."""
        return span.stop <= self.intervals


Domain = Taxonomy | Grid


def decimal_text(number: Decimal) -> str:
    """`number` with no exponent and no trailing zeros."""
    return f"{number.normalize(_EXACT):f}" if number else "0"


def check_distinct(names: Sequence[str], kind: str) -> None:
    """Refuse names that a file could not tell apart."""
    seen: dict[str, str] = {}
    for name in names:
        if (key := fold(name)) not in seen:
            seen[key] = name
        elif seen[key] == name:
            raise UserError(f"the {kind} {quote(name)} appears twice")
        else:
            raise UserError(
                f"the {kind} {quote(name)} appears twice, once as {quote(seen[key])}: "
                "case, spacing and Unicode form do not tell names apart"
            )
