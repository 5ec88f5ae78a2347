"""From a column's text to the number of each cell's category."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from release.reading.cells import Cells, distinct
from release.reading.problems import Problems
from release.text import fold, plain_number, quote, suggest

# How programs and people write "no value", folded. A category that the spec lists always comes first.
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "\\n", "?", "-", "."})

_UNKNOWN, _ABSENT = -1, -2
_LISTED = 8  # A column with no more categories than this has them listed in a message.


def describe_missing(text: str, section: str) -> str:
    value = f"{quote(text)} is a missing value" if text.strip() else "the cell is empty"
    return f'{value}: fill it in, or give such rows a category with missing = "Unknown" under {section}'


class Categories:
    """The ways to write a list of names. `section` is where the spec lists them."""

    def __init__(
        self,
        section: str,
        names: Sequence[str],
        missing: str | None,
        missing_values: Sequence[str] = (),
        hierarchy: str | None = None,
    ) -> None:
        self._section, self._names, self._hierarchy = section, names, hierarchy
        keys = [fold(name) for name in names]
        plain = [plain_number(key) for key in keys]
        uses = Counter(plain)
        absent = _ABSENT if missing is None else names.index(missing)
        self._places = dict.fromkeys([*MISSING, *missing_values], absent)
        self._places |= {key: place for place, key in enumerate(plain) if uses[key] == 1}
        self._places |= {key: place for place, key in enumerate(keys)}

    def fits(self, text: str) -> bool:
        return self._place(text) >= 0

    def read(self, cells: Cells, rows: NDArray[Any], heading: str, problems: Problems) -> NDArray[np.int32]:
        """Each cell's place among the names."""
        dictionary, codes = distinct(cells.text)
        values = dictionary.to_pylist()
        found = np.array([self._place(value) for value in values], dtype=np.int32)
        note = partial(problems.add_values, heading, rows, codes)
        note(found == _UNKNOWN, lambda code: self._describe_unknown(values[code]))
        note(found == _ABSENT, lambda code: describe_missing(values[code], self._section))
        return found[codes]

    def _place(self, text: str) -> int:
        key = fold(text)
        return self._places[key] if key in self._places else self._places.get(plain_number(key), _UNKNOWN)

    def _describe_unknown(self, text: str) -> str:
        hint = suggest(text, self._names)
        if not hint and len(self._names) <= _LISTED:
            hint = f" ({', '.join(map(quote, self._names))})"
        if self._hierarchy:
            return f"{quote(text)} is not in the hierarchy {self._hierarchy}{hint}"
        return f"{quote(text)} is not one of the values under {self._section}{hint}"
