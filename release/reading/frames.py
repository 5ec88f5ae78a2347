"""pandas DataFrames. Rows count from 1."""

from typing import Any

import pandas as pd
import pyarrow as pa

from release import limits
from release.reading.cells import Cells
from release.reading.sheet import Block, Request, Sheet, gather
from release.reading.typed import Unreadable, cell_text, from_arrow, from_objects, reading
from release.text import fold


def read_frame(frame: pd.DataFrame, request: Request) -> Sheet:
    """A named index counts as a column, unless a column has its name."""
    limits.check(len(frame), limits.ROWS, "rows", request.problems.name)
    headings = [cell_text(name) for name in frame.columns]
    width, taken = len(headings), {"", *map(fold, headings)}
    levels = [level for level, name in enumerate(frame.index.names) if fold(cell_text(name)) not in taken]
    headings += [cell_text(frame.index.names[level]) for level in levels]

    def column(index: int) -> Cells:
        values = (
            frame.iloc[:, index] if index < width else frame.index.get_level_values(levels[index - width])
        )
        with reading(headings[index], 1, request) as is_wanted:
            try:
                return _series_cells(values, is_wanted)
            except (ValueError, OverflowError) as error:
                raise Unreadable(f"values that cannot be read as text ({error})") from None

    return gather(headings, [Block(1, len(frame), column)], request)


def _series_cells(values: Any, is_wanted: bool) -> Cells:
    # Left to itself, Arrow would make one type of a column of mixed objects, and could round a long ID.
    if _is_of_one_type(values.dtype.categories if values.dtype == "category" else values):
        try:
            return from_arrow(pa.array(values, from_pandas=True), is_wanted)
        except (pa.ArrowException, TypeError, OverflowError):
            pass  # Sparse columns, and complex numbers.
    present = [None if absent else value for value, absent in zip(values, values.isna(), strict=True)]
    return from_objects(present, is_wanted)


def _is_of_one_type(values: Any) -> bool:
    return bool(values.dtype != object or pd.api.types.infer_dtype(values) == "string")
