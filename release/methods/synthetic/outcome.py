"""What a synthetic release publishes. It is the same on both sides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from release.privacy.guarantee import Guarantee
    from release.privacy.ledger import Spend


class Grouping(NamedTuple):
    """A column's positions in groups, numbered from 0. A group is one run of positions, or several."""

    starts: NDArray[np.int64]  # The first position of each run, from 0 upward.
    groups: NDArray[np.int64]  # Of each run.

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    def of(self, positions: NDArray[Any]) -> NDArray[np.int64]:
        """The group of each position."""
        return self.groups[np.searchsorted(self.starts, positions, side="right") - 1]

    def merged(self, labels: NDArray[np.int64]) -> Grouping:
        """The coarser grouping in which each of these groups has its label."""
        groups = labels[self.groups]
        is_new = np.diff(groups, prepend=-1) != 0
        return Grouping(self.starts[is_new], groups[is_new])


def runs(starts: NDArray[np.int64]) -> Grouping:
    """The grouping in which each run is a group."""
    return Grouping(starts, np.arange(len(starts)))


@dataclass(frozen=True, eq=False)
class Marginal:
    """One noisy table, as it was opened."""

    columns: tuple[str, ...]
    groupings: tuple[Grouping, ...]
    noisy_counts: NDArray[np.int64]  # With an axis for each column.
    noise_sd: float  # The standard deviation of one count.


@dataclass(frozen=True, eq=False)
class SyntheticOutcome:
    positions: dict[str, NDArray[np.int32]]  # The rows: each column's positions, and the class's numbers.
    marginals: list[Marginal]  # All that were measured, in order.
    ledger: list[Spend]
    guarantee: Guarantee
    settings: dict[str, Any]

    @property
    def measured_together(self) -> list[tuple[str, ...]]:
        """The columns of each table that has several, once each and in order."""
        return list(dict.fromkeys(each.columns for each in self.marginals if len(each.columns) > 1))
