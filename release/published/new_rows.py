"""An analyst's own rows, read against a release's spec and taken through its cut."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

import numpy as np

from release.errors import UserError
from release.methods.cut import Cut
from release.published.cells import attribute_labels, categorical
from release.reading.problems import SettingNeeded
from release.reading.table import Positions, Source, read_rows, read_table
from release.spec import Spec
from release.spec.schema import FileSettings
from release.text import fold, plain_number, quote

if TYPE_CHECKING:
    import pandas as pd


class FileOptions(TypedDict, total=False):
    """How a file is written, for when the file itself leaves that open."""

    decimal: Literal[".", ","] | None
    encoding: str | None
    separator: str | None
    sheet: str | None


class SpecSettingNeeded(UserError):
    """One party's file needs a setting under the spec's `[files]`, which a release does not publish."""


class NewRows(NamedTuple):
    text: pd.DataFrame
    classes: Positions  # Empty if they were not asked for.
    positions: dict[str, Positions]


def read(source: Source, spec: Spec, options: FileOptions, *, need_class: bool) -> NewRows:
    text, classes, positions = read_rows(source, spec, need_class, FileSettings(**options))
    return NewRows(text, np.empty(0, np.int32) if classes is None else classes, positions)


def read_raw(
    train: Source | Sequence[Source], spec: Spec, options: FileOptions
) -> tuple[Positions, dict[str, Positions]]:
    """The classes and positions in one table with every column, or in the two parties' tables."""
    if isinstance(train, str) or not isinstance(train, Sequence):
        return read(train, spec, options, need_class=True)[1:]
    if len(train) != 2:
        raise UserError("raw training rows are one table with every column, or one table from each party")
    try:
        first, second = (read_table(source, spec, index) for index, source in enumerate(train))
    except SettingNeeded as error:
        raise SpecSettingNeeded(str(error)) from None
    common, *rows = np.intersect1d(first.ids, second.ids, assume_unique=True, return_indices=True)
    if not len(common):
        raise UserError("the two tables of raw training rows have no ID in common")
    first, second = first.take(rows[0]), second.take(rows[1])
    if not np.array_equal(first.classes, second.classes):
        raise UserError(f"the two tables of raw training rows disagree on {quote(spec.class_column)}")
    both = first.positions | second.positions
    return first.classes, {column.name: both[column.name] for column in spec.columns}


def features(rows: NewRows, cut: Cut) -> pd.DataFrame:
    """Each attribute's place in the cut."""
    import pandas as pd

    places = {name: cut.index(name, rows.positions[name]) for name in cut.nodes}
    return pd.DataFrame(places, index=rows.text.index)


def generalize(rows: NewRows, spec: Spec, cut: Cut) -> pd.DataFrame:
    frame = rows.text
    for name, labels in attribute_labels(spec, cut).items():
        frame[name] = categorical(cut.index(name, rows.positions[name]), labels)
    if list(frame.columns).count(spec.class_column) == 1:
        # New rows may have no class yet. Those that have one get the release's spelling of it.
        written = frame[spec.class_column]
        known = {fold(name): name for name in spec.classes}
        spelled = {
            text: known.get(fold(text), known.get(plain_number(fold(text)), text))
            for text in written.dropna().unique()
        }
        frame[spec.class_column] = written.map(spelled)
    return frame
