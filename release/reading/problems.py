"""The faults found in one file, gathered so that a user can put them all right at once."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from release.errors import UserError
from release.text import quote

EXAMPLES = 3  # Of each kind of fault, in each column.
_LINES = 60


class SettingNeeded(UserError):
    """Faults in a file, of which a setting could cure one."""


class Problems:
    """Faults in the file `name`. `party` is its owner, or None for a file that the command line describes."""

    def __init__(self, name: str, party: str | None) -> None:
        self.name = name
        self.party = party
        self.lines: list[str] = []
        self.notes: list[str] = []  # Possible causes, shown only beside a fault.
        self.encoding_note = ""  # Shown only beside a fault that quotes more than ASCII.
        self._advice: set[str] = set()

    def setting(self, key: str, value: str, option: str | None = None) -> str:
        """How to give this file a setting, to end a message with. `option` is its value on a command line."""
        if self.party is None:
            advice = f"give --{key.replace('_', '-')} {option or value}"
        else:
            advice = f"set {key} = {value} under [files.{self.party}] in your spec"
        self._advice.add(advice)
        return advice

    def add(self, line: str) -> None:
        self.lines.append(line)

    def add_examples(self, lines: Iterable[str], count: int, rest: str) -> None:
        """Add the first few of `count` faults of one kind. `rest` names the others."""
        self.lines.extend(islice(lines, EXAMPLES))
        if count > EXAMPLES:
            self.add(f"and {count - EXAMPLES:,} more {rest}")

    def add_values(
        self,
        column: str,
        rows: NDArray[Any],
        codes: NDArray[Any],
        is_bad: NDArray[np.bool_],
        describe: Callable[[int], str],
    ) -> None:
        """Add the bad ones among a column's distinct values, which `codes` numbers, at their first rows."""
        if not is_bad.any():
            return
        where = np.flatnonzero(is_bad[codes])
        bad, first, counts = np.unique(codes[where], return_index=True, return_counts=True)

        def line(index: int) -> str:
            others = f" (and {counts[index] - 1:,} more)" if counts[index] > 1 else ""
            row = rows[where[first[index]]]
            return f"row {row}{others}, column {quote(column)}: {describe(int(bad[index]))}"

        examples = (line(int(index)) for index in np.argsort(first))
        self.add_examples(examples, len(bad), f"such values in column {quote(column)}")

    def error(self, *last: str) -> UserError:
        """The error for everything found so far, and `last`."""
        lines = [*self.lines, *last]
        if len(lines) > _LINES:
            lines[_LINES:] = [f"and {len(lines) - _LINES:,} more lines like these"]
        if self.encoding_note and not "".join(lines).replace("…", "").isascii():
            lines.append(self.encoding_note)
        lines += self.notes
        message = (" " if len(lines) == 1 else "\n  ").join([f"{self.name}:", *lines])
        return (SettingNeeded if any(each in message for each in self._advice) else UserError)(message)

    def raise_any(self) -> None:
        if self.lines:
            raise self.error()
