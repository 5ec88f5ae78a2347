"""Sums of the noisy counts over any columns, with their margins of error."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from release.errors import UserError
from release.methods import method_of
from release.published.cells import categorical, labels
from release.published.margins import margin, reach
from release.text import fold, quote, suggest

if TYPE_CHECKING:
    import pandas as pd

    from release.methods.outcome import Outcome
    from release.spec import Spec


def of_table(spec: Spec, outcome: Outcome, columns: Sequence[str]) -> pd.DataFrame:
    values = labels(spec, outcome.cut)
    names = spelled(columns, values)
    # An array has at most 64 axes, so columns that were not split get none.
    axes = [name for name in values if len(values[name]) > 1]
    table = outcome.noisy_counts.reshape([len(values[name]) for name in axes])
    sums = keep_axes(table, [axes.index(name) for name in names if name in axes]).ravel()
    error = (margin if method_of(spec).whole_noise else reach)(outcome.noise_sd, table.size // sums.size)
    codes = combinations([len(values[name]) for name in names])
    keys = {name: categorical(each, values[name]) for name, each in zip(names, codes, strict=True)}
    return frame(keys, sums, error)


def spelled(columns: Sequence[str], known: Iterable[str]) -> list[str]:
    """The release's own names for these columns."""
    spellings = {fold(name): name for name in known}
    names = []
    for column in columns:
        if not isinstance(column, str):
            raise UserError(f"name each column by itself, as text, and not in a {type(column).__name__}")
        if (name := spellings.get(fold(column))) is None:
            raise UserError(f"the release has no column {quote(column)}{suggest(column, spellings.values())}")
        if name in names:
            raise UserError(f"the column {quote(name)} is named twice")
        names.append(name)
    return names


def keep_axes(table: NDArray[Any], axes: Sequence[int]) -> NDArray[Any]:
    """The sums over all other axes, with these in the order given."""
    others = [axis for axis in range(table.ndim) if axis not in axes]
    return np.asarray(table.transpose(*axes, *others).sum(axis=tuple(range(len(axes), table.ndim))))


def combinations(sizes: Sequence[int]) -> list[NDArray[np.int64]]:
    """For each column, its number in every combination. The last varies fastest."""
    rest, numbers = np.arange(np.prod(sizes, dtype=np.int64)), []
    for size in reversed(sizes):
        rest, number = np.divmod(rest, size)
        numbers.append(number)
    return numbers[::-1]


def frame(keys: dict[str, Any], sums: NDArray[Any], errors: object) -> pd.DataFrame:
    """A column of the spec's that is named `margin` keeps its name, and ours becomes `margin_`."""
    import pandas as pd

    heading = "margin"
    while heading in keys:
        heading += "_"
    return pd.DataFrame(keys | {"noisy_count": sums, heading: errors})
