"""What a party's CSV file and a hierarchy file have in common: separators, quoting, and room for a title."""

import csv
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from release import limits

SEPARATORS = ";\t,|"  # The first wins a tie: names hold commas more often than semicolons.
TOP_LINES = 2 * limits.TITLE_ROWS  # Enough for a title, and for rows below it.


def reader(lines: Iterable[str], separator: str, *, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def first_row(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """The row that starts at the first of `lines`, and how many it takes. A title need not be valid CSV."""
    rows = reader(lines, separator)
    try:
        return next(rows, []), rows.line_num
    except csv.Error:
        return [lines[0].strip()], 1


def best_separator(
    top: Sequence[str], fit: Callable[[list[list[str]]], tuple[int, ...]], stated: str | None = None
) -> tuple[str, list[list[str]]]:
    """The separator under which a file's `top` lines fit best, and the row that then starts at each line."""
    readings = (
        (each, [first_row(top[at:], each)[0] for at in range(len(top))]) for each in stated or SEPARATORS
    )
    return max(readings, key=lambda reading: fit(reading[1]))
