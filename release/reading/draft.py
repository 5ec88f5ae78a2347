"""The draft of a spec that `distdiffgen init` writes. It is made from names alone, and never sees a row."""

import re
from collections.abc import Sequence

from release.spec import COUNT_COLUMNS
from release.spec.toml import column_section, toml_key, toml_string
from release.text import fold, names_an_id

_INDEX = re.compile(r"|unnamed: \d+|__index_level_\d+__")  # What pandas calls a column with no heading.

_TOP = """\
# A draft: fill in each TODO, and delete the columns that you will not publish.
# The spec is published with the release. Take its categories and ranges from public knowledge, such as a
# form or a code book, and never from the data.

parties = [{first}, {second}]
epsilon = 1.0  # The privacy budget. Smaller is more private, and noisier.
{id}
# join = "intersection"  # If the two files do not hold exactly the same people.

[class]  # What a model will predict. Both parties hold it.
{class_column}
# TODO: list the classes.
# values = ["yes", "no"]

# Each column needs `values`, `hierarchy` or `range`:
#   values = ["Other", {{ Artist = ["Writer", "Dancer"] }}]  categories, in groups as deep as you like
#   hierarchy = "job.csv"    the same in a file, one line a category: Writer;Artist;*
#   range = [18, 99]         numbers, both ends allowed,
#   step = 1                 and the grid that split points lie on
# These are errors unless the column says what they become:
#   missing = "Unknown"      an empty cell or NA becomes this category
#   out_of_range = "clamp"   a number outside the range becomes its nearer end
"""
_DOMAIN = """\
# TODO: list its categories, or give its range.
# values = ["a", "b"]
# range = [0, 100]
"""
_FILES = """
# How a party's own file is written, should a message ask. The partner's copy need not have this.
# [files.{party}]
# decimal = ","
"""


def draft_spec(
    parties: Sequence[str], headings: Sequence[Sequence[str]], id_column: str | None, class_column: str | None
) -> str:
    """TOML for two parties with these headings. It does not load until every domain has been filled in."""
    first, second = (
        {fold(name): name.strip() for name in names if not _INDEX.fullmatch(fold(name))} for names in headings
    )
    shared = [name for key, name in first.items() if key in second]
    others = [name for name in shared or first.values() if fold(name) != fold(class_column or "")]
    id_column = id_column or _only([name for name in others if names_an_id(name)])
    if id_column is None and class_column and shared:
        id_column = _only(others)
    if class_column is None and id_column:
        class_column = _only([name for name in shared if fold(name) != fold(id_column)])

    parts = [
        _TOP.format(
            first=toml_string(parties[0]),
            second=toml_string(parties[1]),
            id=_line("id", id_column, "the column that identifies a person in both files"),
            class_column=_line("column", class_column, "the class column"),
        )
    ]
    done = {fold(id_column or ""), fold(class_column or "")}
    for party, names in zip(parties, (first, second), strict=True):
        if not names:
            parts.append(f"\n# TODO: add a section for each column of {toml_string(party)}.\n")
        for key, name in names.items():
            if key not in done:
                done.add(key)
                parts.append(_section(name, party, is_shared=key in first and key in second))
    return "".join(parts) + _FILES.format(party=toml_key(parties[0]))


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _line(key: str, name: str | None, meaning: str) -> str:
    if name is None:
        return f'# TODO: name {meaning}, and delete its section below.\n# {key} = "name"'
    return f"{key} = {toml_string(name)}"


def _section(name: str, party: str, *, is_shared: bool) -> str:
    is_reserved = fold(name) in COUNT_COLUMNS
    lines = ["", column_section(f"{name}_value" if is_reserved else name)]
    if is_reserved:
        lines.append(f"header = {toml_string(name)}  # A release has a column of this name already.")
    lines.append(
        f"owner = {toml_string(party)}" + "  # Both files have it: only its owner's is read." * is_shared
    )
    return "\n".join([*lines, _DOMAIN])
