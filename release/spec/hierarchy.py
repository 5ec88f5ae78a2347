"""ARX hierarchy files: one line a category, followed by ever wider groups: `Engineer;Professional;*`."""

import csv
import io
import re
from pathlib import Path

from release import limits
from release.errors import UserError
from release.spec.domains import Node
from release.text import fold, quote, read_text

_SEPARATORS = ";\t,|"  # ARX's own comes first, and wins a tie.
_SAMPLE_LINES = 2 * limits.TITLE_ROWS
_ROOTS = ("*", "any", "all")
_LEVEL = re.compile(r"level[ _-]?\d+")  # Unlike `L1` or `1`, it is no likely category.
_HEADING = re.compile(r"(level|lvl|l)[ _-]?\d+|\d")

_Line = tuple[int, list[str]]


def read_hierarchy(path: Path, column: str) -> tuple[Node, ...]:
    """The branches below the root of `column`, in the order in which the file first names them."""
    text = read_text(path, limits.HIERARCHY_BYTES)
    sample = "\n".join(text.lstrip().split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
    try:
        separator = max(_SEPARATORS, key=lambda separator: _fit(_split(sample, separator, strict=False)))
        if not (lines := _split(text, separator, strict=True)):
            raise UserError("it is empty")
        return _branches(_paths(_without_heading(lines, column)))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _split(text: str, separator: str, *, strict: bool) -> list[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    lines: list[_Line] = []
    last = 0
    try:
        for fields in reader:
            if fields and (names := [field.strip() for field in fields]) and any(names):
                lines.append((last + 1, names[:1] + [name for name in names[1:] if name]))
                limits.check(len(lines), limits.CATEGORIES + limits.TITLE_ROWS, "lines of categories")
            last = reader.line_num
    except csv.Error as error:
        if strict:
            raise UserError(
                f"line {last + 1} has a stray quotation mark or an endless name ({error})"
            ) from None
    return lines


def _ends_in_root(names: list[str]) -> bool:
    return len(names) > 1 and names[-1].lower() in _ROOTS


def _fit(lines: list[_Line]) -> tuple[int, bool]:
    """How well a separator explains a file: by the roots it finds, or else by splitting nearly every line."""
    body = lines[1:] if len(lines) > 2 else lines  # The first may be a title.
    split = sum(len(names) > 1 for _, names in body)
    return sum(_ends_in_root(names) for _, names in lines), split > 0.8 * len(body)


def _without_heading(lines: list[_Line], column: str) -> list[_Line]:
    """Drop a title and a row of level names. A title shows only where the other lines end in a root."""
    rooted = [_ends_in_root(names) for _, names in lines]
    if sum(rooted) * 2 < len(lines):
        number, top = lines[0]
        if len(lines) > 1 and all(_LEVEL.fullmatch(fold(name)) for name in top):
            return lines[1:]
        if fold(top[0]) == fold(column) or (len(top) == 1 and any(len(names) > 1 for _, names in lines)):
            raise UserError(
                f"line {number}, {quote(top[0])}, could be a title or a category: remove it or, if it is a "
                "category, end every line with one more cell, *"
            )
        return lines
    first = rooted.index(True)
    for index, (number, names) in enumerate(lines):
        is_heading = index < first and (len(names) == 1 or _HEADING.fullmatch(fold(names[-1])))
        if not rooted[index] and not is_heading:
            raise UserError(
                f"line {number}, {quote(names[0])}, does not end in {quote(lines[first][1][-1])} as the "
                "others do: complete it or, if it is a heading or a note, remove it"
            )
    return lines[first:]


def _paths(lines: list[_Line]) -> list[list[str]]:
    """Each category's names from the top down, without the root."""
    seen: dict[str, int] = {}
    paths = []
    for number, names in lines:
        if not (key := fold(names[0])):
            raise UserError(f"line {number} starts with no value: name it, and give that name as `missing`")
        if seen.setdefault(key, number) != number:
            raise UserError(f"the value {quote(names[0])} appears twice, on lines {seen[key]} and {number}")
        limits.check(max(map(len, names)), limits.NAME_LENGTH, "characters in a name", f"line {number}")
        if _ends_in_root(names):
            names.pop()
        while len(names) > 1 and names[-1] == "*":
            names.pop()
        if "*" in names and len(names) > 1:
            raise UserError(f"line {number} goes on after '*': write the value first, and the root last")
        limits.check(len(names), limits.TREE_DEPTH, "levels", f"line {number}")
        paths.append(names[::-1])
    limits.check(len(paths), limits.CATEGORIES, "categories")
    return paths


def _branches(paths: list[list[str]], depth: int = 0) -> tuple[Node, ...]:
    # A group is known by its whole path, so one label under two parents makes two groups. A category is
    # kept apart from a group of its name: in `Other;Other;*` and `Misc;Other;*` the group holds both.
    members: dict[tuple[str, bool], list[list[str]]] = {}
    for path in paths:
        members.setdefault((fold(path[depth]), len(path) == depth + 1), []).append(path)
    return tuple(
        Node(below[0][-1]) if len(below) == 1 else Node(below[0][depth], _branches(below, depth + 1))
        for below in members.values()
    )
