"""What every domain can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

ROOT_LABEL = "Any"
Kind = Literal["category", "number", "date"]


class Span(NamedTuple):
    """A node: the positions from `start` up to, but without, `stop`."""

    start: int
    stop: int


class Domain(ABC):
    """First `intervals` positions that lie in order on a range, then one for each of the `leaves`."""

    kind: Kind  # How its values are written in a file.

    @property
    @abstractmethod
    def intervals(self) -> int:
        """How many positions lie on a range: 0 for a taxonomy."""

    @property
    @abstractmethod
    def leaves(self) -> tuple[str, ...]:
        """The categories. A range has none, or the one for missing values."""

    @property
    def size(self) -> int:
        return self.intervals + len(self.leaves)

    @property
    def root(self) -> Span:
        return Span(0, self.size)

    @property
    def zero(self) -> float | None:
        """For amounts, which crowd near it, the position of the number 0. It may lie off the grid."""
        return None

    @abstractmethod
    def label(self, node: Span) -> str:
        """The node's name in a release. No other node of the column has it."""

    @abstractmethod
    def children(self, node: Span) -> tuple[Span, ...]:
        """The nodes directly below `node`. A category has none, and an interval none that are fixed."""

    @abstractmethod
    def value(self, position: int) -> str:
        """The category at `position`, or the least value of the range there."""

    @property
    def ends(self) -> tuple[str, str]:
        """The first value, and the last."""
        return self.value(0), self.value(self.size - 1)

    @abstractmethod
    def keys(self) -> dict[str, object]:
        """The keys that give this domain in a spec, as JSON."""

    @abstractmethod
    def read_cut(self, written: Sequence[object]) -> tuple[Span, ...]:
        """The nodes that a spec's `cut` stands for: in order, and covering the domain."""

    @abstractmethod
    def write_cut(self, nodes: Sequence[Span]) -> list[object]:
        """The `cut` that stands for these nodes, as JSON."""

    def is_interval(self, node: Span) -> bool:
        """Whether the node lies on a range, and so may be split at any position strictly inside it."""
        return node.stop <= self.intervals

    def parts(self, node: Span) -> int:
        """How many children one specialization gives the node: 0 if it can have none."""
        if children := self.children(node):
            return len(children)
        return 2 if self.is_interval(node) and node.stop - node.start > 1 else 0

    def blind_split(self, node: Span) -> list[int]:
        """Where a node that has parts divides if no data is asked: between its children, or in half."""
        return [child.start for child in self.children(node)[1:]] or [(node.start + node.stop) // 2]
