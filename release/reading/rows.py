"""Reading a source against the spec: every wanted column, with all its faults reported together."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from release.reading.categories import Categories
from release.reading.formats import read_sheet
from release.reading.ids import check_for_intersection, could_be_id, read_ids
from release.reading.numerals import could_be_number, read_numbers
from release.reading.problems import Problems
from release.reading.sheet import Request, Sheet
from release.reading.table import Positions
from release.spec import Column, Spec
from release.spec.schema import FileSettings
from release.spec.toml import column_section, toml_key
from release.text import fold

if TYPE_CHECKING:
    import pandas as pd


def party_rows(
    source: object, spec: Spec, index: int
) -> tuple[NDArray[Any], Positions, dict[str, Positions]]:
    """One party's IDs, classes and positions, in order of ID."""
    party, columns = spec.parties[index], spec.owned_by(index)
    problems = Problems(_name(source, f"the DataFrame of {party}"), toml_key(party))
    reader = _Reader(spec, columns, need_class=True)
    fits = {spec.id: could_be_id} | reader.fits
    request = Request(problems, spec.files[index], list(fits), fits)
    sheet = read_sheet(source, request)
    theirs = {fold(column.heading) for column in spec.owned_by(1 - index)}
    lacks_own = columns and not any(column.heading in sheet.found for column in columns)
    if lacks_own and theirs and theirs <= set(map(fold, sheet.headings)):
        problems.notes.append(
            f"These are the columns of {spec.parties[1 - index]}, and {party}'s were expected."
        )

    ids = order = np.empty(0, dtype=np.int64)
    if spec.id in sheet.found:
        text = sheet.cells.pop(sheet.found[spec.id]).text
        if spec.join == "intersection":
            check_for_intersection(text, spec.id, sheet.assumed_encoding, problems)
        ids, order = read_ids(text, sheet.rows, spec.id, spec.id_match, problems)
        del text
    classes, positions = reader.read(sheet, request)
    assert classes is not None
    del sheet
    pa.default_memory_pool().release_unused()  # The text is several times the size of what is kept.
    return ids, classes[order], {name: positions.pop(name)[order] for name in list(positions)}


def joined_rows(
    source: object, spec: Spec, need_class: bool, settings: FileSettings
) -> tuple["pd.DataFrame", Positions | None, dict[str, Positions]]:
    """Rows with both parties' columns, in the source's order: as text, and as classes and positions."""
    problems = Problems(_name(source, "the DataFrame"), None)
    reader = _Reader(spec, spec.columns, need_class)
    request = Request(problems, settings, list(reader.fits), reader.fits, keep_all=True)
    sheet = read_sheet(source, request)
    classes, positions = reader.read(sheet, request)
    names = {fold(name): name for name in (spec.id, spec.class_column)}
    names |= {fold(column.heading): column.name for column in spec.columns}
    kept = [
        index
        for index, name in enumerate(sheet.headings)
        if name.strip() or not sheet.cells[index].blank().all()
    ]
    frame: pd.DataFrame = pa.table({str(index): sheet.cells[index].text for index in kept}).to_pandas()
    headings = [names.get(fold(sheet.headings[index]), sheet.headings[index]) for index in kept]
    if not isinstance(source, str | os.PathLike):
        frame.index = cast("pd.DataFrame", source).index[sheet.rows - 1]
    return frame.set_axis(headings, axis="columns"), classes, positions


def read_headings(path: os.PathLike[str], settings: FileSettings, known: Sequence[str]) -> list[str]:
    """A file's headings, and nothing of its rows. `known` are some that it has, to find the header by."""
    request = Request(Problems(str(path), None), settings, known, headings_only=True)
    return read_sheet(path, request).headings


def read_text_columns(path: os.PathLike[str], wanted: Sequence[str]) -> dict[str, list[str]]:
    """The cells under each of the `wanted` headings, as they are written."""
    problems = Problems(str(path), None)
    sheet = read_sheet(path, Request(problems, FileSettings(), wanted))
    problems.raise_any()
    return {name: sheet.cells[index].text.to_pylist() for name, index in sheet.found.items()}


def _name(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


class _Reader:
    """Reads some of the spec's columns and, if it is wanted, the class."""

    def __init__(self, spec: Spec, columns: Sequence[Column], need_class: bool) -> None:
        self.columns, self.class_column = columns, spec.class_column
        self.categories: dict[str, Categories] = {}
        self.fits: dict[str, Callable[[str], bool]] = {}
        if need_class:
            self._add(spec.class_column, Categories("[class]", spec.classes, spec.class_missing))
        for each in columns:
            if each.domain.kind == "category":
                section, names = column_section(each.name), each.domain.leaves
                self._add(
                    each.heading,
                    Categories(section, names, each.missing, each.missing_values, each.hierarchy),
                )
            else:
                self.fits[each.heading] = partial(could_be_number, each)

    def _add(self, heading: str, categories: Categories) -> None:
        self.categories[heading], self.fits[heading] = categories, categories.fits

    def read(self, sheet: Sheet, request: Request) -> tuple[Positions | None, dict[str, Positions]]:
        """The classes, if they were asked for, and the positions. Raises every fault found in the source."""
        problems = request.problems
        present = [column for column in self.columns if column.heading in sheet.found]
        grids = [column for column in present if column.domain.kind == "number"]
        numbers = read_numbers(sheet, grids, request.settings.decimal, problems)
        places = {
            heading: categories.read(sheet.column(heading), sheet.rows, heading, problems)
            for heading, categories in self.categories.items()
            if heading in sheet.found
        }
        problems.raise_any()
        positions = {each.name: places.get(each.heading, numbers.get(each.name)) for each in self.columns}
        return places.get(self.class_column), cast(dict[str, Positions], positions)
