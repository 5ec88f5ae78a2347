"""ARX hierarchy files: one line a category, followed by ever wider groups: `Engineer;Professional;*`."""

import csv
import io
import re
from pathlib import Path

from release import delimiters, limits
from release.errors import UserError
from release.spec.domains import Branch
from release.text import fold, quote, read_text

_ROOTS = ("*", "any", "all")
_LEVEL = re.compile(r"level[ _-]?\d+")  # Unlike `L1` or `1`, it is no likely category.
_HEADING = re.compile(r"(level|lvl|l)[ _-]?\d+|\d")

_Line = tuple[int, list[str]]


def read_hierarchy(path: Path, column: str) -> tuple[Branch, ...]:
    """The branches below the root of `column`, in the order in which the file first names them."""
    text = read_text(path, limits.HIERARCHY_BYTES)
    top = text.lstrip().split("\n", delimiters.TOP_LINES)[: delimiters.TOP_LINES]
    try:
        separator, _ = delimiters.best_separator(top, _fit)
        if not (lines := _split(text, separator)):
            raise UserError("it is empty")
        return _branches(_paths(_without_heading(lines, column)))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _split(text: str, separator: str) -> list[_Line]:
    rows = delimiters.reader(io.StringIO(text), separator)
    lines: list[_Line] = []
    different: set[str] = set()
    last = 0
    try:
        for cells in rows:
            if names := _names(cells):
                lines.append((last + 1, names))
                different.add(names[0])
                limits.check(len(different), limits.CATEGORIES + limits.TITLE_ROWS, "lines of categories")
            last = rows.line_num
    except csv.Error as error:
        raise UserError(f"line {last + 1} has a stray quotation mark or an endless name ({error})") from None
    return lines


def _names(cells: list[str]) -> list[str]:
    """The first cell and the others that are filled; nothing for an empty row."""
    names = [cell.strip() for cell in cells]
    return names[:1] + [name for name in names[1:] if name] if any(names) else []


def _ends_in_root(names: list[str]) -> bool:
    return len(names) > 1 and names[-1].lower() in _ROOTS


def _fit(rows: list[list[str]]) -> tuple[int, bool]:
    """How well a separator explains a file: by the roots it finds, or else by splitting nearly every line."""
    lines = list(filter(None, map(_names, rows)))
    body = lines[1:] if len(lines) > 2 else lines  # The first may be a title.
    split = sum(len(names) > 1 for names in body)
    return sum(map(_ends_in_root, lines)), split > 0.8 * len(body)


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
    seen: dict[str, _Line] = {}
    paths = []
    for number, names in lines:
        if not (key := fold(names[0])):
            raise UserError(f"line {number} starts with no value: name it, and give that name as `missing`")
        limits.check(max(map(len, names)), limits.NAME_LENGTH, "characters in a name", f"line {number}")
        if _ends_in_root(names):
            names.pop()
        while len(names) > 1 and names[-1] == "*":
            names.pop()
        if "*" in names and len(names) > 1:
            raise UserError(f"line {number} goes on after '*': write the value first, and the root last")
        limits.check(len(names), limits.TREE_DEPTH, "levels", f"line {number}")
        earlier, its_names = seen.setdefault(key, (number, names))
        if earlier == number:
            paths.append(names[::-1])
        elif list(map(fold, its_names)) != list(map(fold, names)):
            raise UserError(
                f"the value {quote(names[0])} appears twice, on lines {earlier} and {number}, "
                "in different groups"
            )
    limits.check(len(paths), limits.CATEGORIES, "categories")
    return paths


def _branches(paths: list[list[str]], depth: int = 0) -> tuple[Branch, ...]:
    # A group is known by its whole path, so one label under two parents makes two groups. A category is
    # kept apart from a group of its name: in `Other;Other;*` and `Misc;Other;*` the group holds both.
    members: dict[tuple[str, bool], list[list[str]]] = {}
    for path in paths:
        members.setdefault((fold(path[depth]), len(path) == depth + 1), []).append(path)
    return tuple(
        Branch(below[0][-1]) if len(below) == 1 else Branch(below[0][depth], _branches(below, depth + 1))
        for below in members.values()
    )
