"""The spec: everything public about a release. Both parties hold the same, and none of it is from data."""

import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from release import limits
from release.errors import UserError
from release.spec import schema
from release.spec.domains import Domain, Grid, Node, Taxonomy, check_distinct, decimal_text
from release.spec.hierarchy import read_hierarchy
from release.spec.schema import FileSettings
from release.text import fold, quote, read_text

COUNT_COLUMNS = ("count", "noisy_count")  # A release has these beside the spec's own.
_FAULTS_SHOWN = 20
# tomllib takes quadratic time over a dotted key of very many parts.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){40}""")


@dataclass(frozen=True)
class Column:
    """One attribute: who holds it, its domain, and what becomes of values outside that."""

    name: str
    owner: int
    domain: Domain
    header: str | None = None  # Its heading in input files, where that is not its name.
    missing: str | None = None  # The category that a missing value becomes.
    missing_values: tuple[str, ...] = ()  # More ways to write a missing value.
    out_of_range: schema.OutOfRange = "error"
    hierarchy: str | None = field(default=None, compare=False)  # The file it came from, for messages.

    @property
    def heading(self) -> str:
        """What input files call the column."""
        return self.header or self.name


@dataclass(frozen=True)
class Spec:
    """A validated spec. Make one with `load_spec` or `parse_spec`."""

    parties: tuple[str, str]
    epsilon: float
    id: str
    class_column: str
    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    method: schema.Method = "default"
    specializations: int | None = None
    max_cells: int | None = None
    digits: int = 10
    key_bits: int = 3072
    keys: schema.Keys = "subgroup"
    join: schema.Join = "exact"
    class_missing: str | None = None
    id_match: schema.IdMatch = "usual"
    min_overlap: int | None = None  # The fewest people worth a release. None is half of the shorter list.
    # Each party's own affair: neither compared with the partner's nor published.
    files: tuple[FileSettings, FileSettings] = field(default=(FileSettings(), FileSettings()), compare=False)

    def owned_by(self, index: int) -> tuple[Column, ...]:
        """The columns of the first (0) or second (1) party."""
        return tuple(column for column in self.columns if column.owner == index)

    def party_index(self, name: str) -> int:
        """0 or 1, for a party's name."""
        return _party_index(self.parties, name)

    def to_dict(self) -> dict[str, Any]:
        """The spec's meaning as JSON, which `parse_spec` reads back. Equal specs give equal dicts."""
        return _stated(
            version=schema.VERSION,
            parties=list(self.parties),
            epsilon=self.epsilon,
            id=self.id,
            method=self.method,
            specializations=self.specializations,
            max_cells=self.max_cells,
            digits=self.digits,
            key_bits=self.key_bits,
            keys=self.keys,
            join=self.join,
            # A key that is newer than the first specs is left out at its default: they keep their digests.
            id_match=None if self.id_match == "usual" else self.id_match,
            min_overlap=self.min_overlap,
            **{
                "class": _stated(column=self.class_column, values=[*self.classes], missing=self.class_missing)
            },
            columns={column.name: _column_dict(column, self.parties) for column in self.columns},
            # The order numbers the cells, and neither JSON objects nor dict comparison keep it.
            column_order=[column.name for column in self.columns],
        )


def load_spec(path: str | os.PathLike[str]) -> Spec:
    """Read a TOML spec. Its hierarchy files are found relative to it."""
    path = Path(path)
    text = read_text(path, limits.SPEC_BYTES)
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        table = tomllib.loads(text)
    except RecursionError:
        raise UserError(f"{path} is nested past the limit of {limits.TREE_DEPTH} levels") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}{_offending_line(text, error)}") from None
    try:
        return parse_spec(table, path.parent)
    except UserError as error:
        lines = str(error).split("\n")
        raise UserError(
            f"{path}: {error}" if len(lines) == 1 else "\n  ".join([f"{path}:", *lines])
        ) from None


def parse_spec(table: Mapping[str, Any], folder: str | os.PathLike[str] | None = None) -> Spec:
    """Validate a spec given as a dict. Hierarchy files are found in `folder`, or the working directory."""
    version = table.get("version") if isinstance(table, Mapping) else None
    if isinstance(version, int) and version != schema.VERSION:
        raise UserError(
            f"this program reads specs of version {schema.VERSION}, and this is version {version}"
        )
    faults: list[str] = []
    keys = schema.convert(dict(table) if isinstance(table, Mapping) else table, schema.SpecKeys, faults)
    limits.check(len(keys.columns), limits.COLUMNS, "columns")
    parties = _party_name(keys.parties[0]), _party_name(keys.parties[1])
    check_distinct(parties, "party")
    id_column = _name(keys.id, "id")

    faults += _setting_faults(keys)
    with _noting(faults, "[class]"):
        class_column, classes, class_missing = _classes(keys.class_)
    columns = []
    for name in _column_order(keys):
        with _noting(faults, column_section(name)):
            columns.append(_column(name, keys.columns[name], parties, Path(folder or "")))
    files = [FileSettings(), FileSettings()]
    for name, settings in keys.files.items():
        with _noting(faults, f"[files.{toml_key(name)}]"):
            files[_party_index(parties, name)] = schema.convert(settings, FileSettings)
    faults = faults or list(_layout_faults(id_column, class_column, columns))
    if faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] if len(faults) > _FAULTS_SHOWN else []
        raise UserError("\n".join(faults[:_FAULTS_SHOWN] + more))

    return Spec(
        parties=parties,
        epsilon=keys.epsilon,
        id=id_column,
        class_column=class_column,
        classes=classes,
        columns=tuple(columns),
        method=keys.method,
        specializations=keys.specializations,
        max_cells=keys.max_cells,
        digits=keys.digits,
        key_bits=keys.key_bits,
        keys=keys.keys,
        join=keys.join,
        class_missing=class_missing,
        id_match=keys.id_match,
        min_overlap=keys.min_overlap,
        files=(files[0], files[1]),
    )


def toml_string(text: str) -> str:
    """`text` as a TOML string."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in escaped) + '"'


def toml_key(name: str) -> str:
    """`name` as a TOML key, quoted only if it must be."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)


def column_section(name: str) -> str:
    """The heading of a column's section in a spec."""
    return f"[columns.{toml_key(name)}]"


def _offending_line(text: str, error: ValueError) -> str:
    found = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1].strip() if found else ""
    hint = '; use straight quotes, as in "this"' if re.search("[“”„‘’]", line) else ""
    hint = "; retype its no-break spaces" if "\xa0" in line and not hint else hint
    return f": {quote(line)}{hint}" if line else ""


@contextmanager
def _noting(faults: list[str], section: str) -> Iterator[None]:
    """Note a section's faults and go on, so that one run reports them all."""
    try:
        yield
    except UserError as error:
        faults.extend(f"{section} {line}" for line in str(error).split("\n"))


def _setting_faults(keys: schema.SpecKeys) -> Iterator[str]:
    for key, (least, greatest) in schema.RANGES.items():
        if (value := getattr(keys, key)) is not None and not least <= value <= greatest:
            yield f"{key} must be from {least:,} to {greatest:,}, and is {value}"
    if keys.key_bits % 256:
        yield f"key_bits must be a multiple of 256, and is {keys.key_bits}"


def _layout_faults(id_column: str, class_column: str, columns: list[Column]) -> Iterator[str]:
    if not columns:
        yield "there are no columns: add a [columns.NAME] section for each one to publish"
    # Input files and release.csv each need their headings distinct.
    read = {fold(id_column): "the ID"}
    written = {name: f"the release's own column `{name}`" for name in COUNT_COLUMNS}
    named = [(column_section(each.name), each.name, each.heading) for each in columns]
    for section, name, header in [("[class]", class_column, class_column), *named]:
        if (other := read.setdefault(fold(header), section)) is not section:
            yield f"{section} reads the heading {quote(header)}, and so does {other}"
        elif (other := written.setdefault(fold(name), section)) is not section:
            way_out = "" if section == "[class]" else f", and add header = {toml_string(header)}"
            yield f"{section} has the name of {other}: rename it{way_out}"


def _column_order(keys: schema.SpecKeys) -> list[str]:
    if keys.column_order is None:
        return list(keys.columns)
    if sorted(keys.column_order) != sorted(keys.columns):
        raise UserError("column_order must name each of the columns once")
    return keys.column_order


def _party_index(parties: tuple[str, str], name: str) -> int:
    for index, party in enumerate(parties):
        if fold(party) == fold(name):
            return index
    raise UserError(f"{quote(name)} is not a party: they are {quote(parties[0])} and {quote(parties[1])}")


def _name(value: object, what: str) -> str:
    """A name or category as text. TOML lets a user write `1` or `true` for what a file holds as text."""
    value = schema.builtin(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        value = decimal_text(_decimal(value, what))
    if not isinstance(value, str):
        raise UserError(f"{what} must be text in quotes, not a {type(value).__name__}")
    limits.check(len(value), limits.NAME_LENGTH, f"characters in {what}")
    if not fold(value):
        raise UserError(f"{what} is empty")
    if re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", value):
        raise UserError(f"{what} holds a control character: {quote(value)}")
    return value.strip()


def _party_name(value: str) -> str:
    """Messages show a party's name as it is, so it may not break a line or turn the text around."""
    name = _name(value, "a party's name")
    if re.search("[\t\n\r\u2028-\u202e\u2066-\u2069]", name):
        raise UserError(f"a party's name holds a control character: {quote(name)}")
    return name


def _decimal(number: int | float, what: str) -> Decimal:
    """The decimal that the user wrote: 0.1 is one tenth, not the double nearest to it."""
    if abs(number) > 1e300 or math.isnan(number):
        raise UserError(f"{what} must be finite")
    return Decimal(str(number))


def _classes(table: object) -> tuple[str, tuple[str, ...], str | None]:
    keys = schema.convert(table, schema.ClassKeys)
    limits.check(len(keys.values), limits.CLASSES, "classes")
    classes = [_name(value, "a class") for value in keys.values]
    missing = None
    if keys.missing is not None:
        missing = _listed(_name(keys.missing, "missing"), classes)
        classes += [] if missing in classes else [missing]
    limits.check(len(classes), limits.CLASSES, "classes")
    if len(classes) < 2:
        raise UserError("values must list at least two classes")
    check_distinct(classes, "class")
    return _name(keys.column, "column"), tuple(classes), missing


def _listed(name: str, names: list[str] | tuple[str, ...]) -> str:
    """`name` as `names` spells it, if it is among them."""
    key = fold(name)
    return next((each for each in names if fold(each) == key), name)


def _column(name: str, table: object, parties: tuple[str, str], folder: Path) -> Column:
    name = _name(name, "a column's name")
    keys = schema.convert(table, schema.ColumnKeys)
    if sum(each is not None for each in (keys.values, keys.hierarchy, keys.range)) != 1:
        raise UserError("needs exactly one of `values`, `hierarchy` and `range`")
    missing = None if keys.missing is None else _name(keys.missing, "missing")
    if missing is None and (keys.missing_values or keys.out_of_range == "missing"):
        raise UserError('needs a category for missing values: add missing = "Unknown"')
    missing_values = sorted({fold(_name(value, "a missing value")) for value in keys.missing_values})

    domain: Domain
    if keys.range is not None:
        if missing is not None and re.fullmatch(r"[-+]?[\d.,]+", missing):
            raise UserError(f'missing names a category, such as "Unknown": list {missing} in missing_values')
        low, high = (_decimal(end, "each end of the range") for end in keys.range)
        domain = Grid(low, high, _decimal(1 if keys.step is None else keys.step, "step"), missing)
    elif keys.step is not None or keys.out_of_range is not None:
        raise UserError("`step` and `out_of_range` go with a `range`, and this column has categories")
    else:
        domain = Taxonomy(_categories(keys, keys.header or name, folder))
        if missing is not None and (missing := _listed(missing, domain.leaves)) not in domain.leaves:
            domain = Taxonomy((*domain.branches, Node(missing)))
        if both := set(missing_values) & {fold(leaf) for leaf in domain.leaves if leaf != missing}:
            raise UserError(f"{quote(min(both))} is both a category and one of the missing_values")

    return Column(
        name=name,
        owner=_party_index(parties, keys.owner),
        domain=domain,
        header=None if keys.header is None else _name(keys.header, "header"),
        missing=missing,
        missing_values=tuple(missing_values),
        out_of_range=keys.out_of_range or "error",
        hierarchy=keys.hierarchy,
    )


def _categories(keys: schema.ColumnKeys, heading: str, folder: Path) -> tuple[Node, ...]:
    if keys.hierarchy is None:
        return _nodes(keys.values or [], 1)
    # A spec written on Windows must find its files on the partner's Linux.
    path = folder / _name(keys.hierarchy, "hierarchy").replace("\\", "/")
    # Through the rules for inline values, so that `to_dict` writes nothing that `parse_spec` refuses.
    return _nodes(_values(read_hierarchy(path, heading)), 1)


def _nodes(values: list[Any], depth: int) -> tuple[Node, ...]:
    limits.check(depth, limits.TREE_DEPTH, "levels")
    limits.check(len(values), limits.CATEGORIES, "categories")
    nodes = []
    for value in values:
        if not isinstance(value, dict):
            nodes.append(Node(_name(value, "a value")))
            continue
        for name, members in value.items():
            name = _name(name, "a group's name")
            if not isinstance(members, list | tuple) or not (children := _nodes(list(members), depth + 1)):
                raise UserError(
                    f'the group {quote(name)} needs a list of members, as in {{ G = ["a", "b"] }}'
                )
            nodes.append(Node(name, children))
    return tuple(nodes)


def _values(nodes: tuple[Node, ...]) -> list[Any]:
    return [{node.name: _values(node.children)} if node.children else node.name for node in nodes]


def _stated(**settings: object) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _column_dict(column: Column, parties: tuple[str, str]) -> dict[str, Any]:
    domain = column.domain
    shape: dict[str, object]
    if isinstance(domain, Grid):
        numbers = (domain.low, domain.high, domain.step)
        low, high, step = (int(number) if number == int(number) else float(number) for number in numbers)
        shape = {"range": [low, high], "step": step, "out_of_range": column.out_of_range}
    else:
        shape = {"values": _values(domain.branches)}
    return _stated(
        owner=parties[column.owner],
        header=column.header,
        **shape,
        missing=column.missing,
        missing_values=list(column.missing_values) or None,
    )
