"""From a spec's keys to a `Spec`, with all its faults reported together."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from release import limits
from release.errors import UserError
from release.spec import schema
from release.spec.columns import parse_column
from release.spec.model import COUNT_COLUMNS, Column, Spec
from release.spec.names import as_listed, as_name, as_party, check_distinct, party_index
from release.spec.schema import FileSettings
from release.spec.toml import column_section, read_toml, toml_key, toml_string
from release.text import fold, quote

_FAULTS_SHOWN = 20


def load_spec(path: str | os.PathLike[str]) -> Spec:
    """Read a TOML spec. Its hierarchy files are found relative to it."""
    path = Path(path)
    table = read_toml(path)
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
    parties = as_party(keys.parties[0]), as_party(keys.parties[1])
    check_distinct(parties, "party")
    id_column = as_name(keys.id, "id")

    faults += _setting_faults(keys)
    with _noting(faults, "[class]"):
        class_column, classes, class_missing = _classes(keys.class_)
    columns = []
    for name in _column_order(keys):
        with _noting(faults, column_section(name)):
            columns.append(parse_column(name, keys.columns[name], parties, Path(folder or "")))
    files = [FileSettings(), FileSettings()]
    for name, settings in keys.files.items():
        with _noting(faults, f"[files.{toml_key(name)}]"):
            files[party_index(parties, name)] = schema.convert(settings, FileSettings)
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
        class_missing=class_missing,
        **{each.name: getattr(keys, each.name) for each in fields(schema.Settings)},
        files=(files[0], files[1]),
    )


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


def _classes(table: object) -> tuple[str, tuple[str, ...], str | None]:
    keys = schema.convert(table, schema.ClassKeys)
    limits.check(len(keys.values), limits.CLASSES, "classes")
    classes = [as_name(value, "a class") for value in keys.values]
    missing = None
    if keys.missing is not None:
        missing = as_listed(as_name(keys.missing, "missing"), classes)
        classes += [] if missing in classes else [missing]
    limits.check(len(classes), limits.CLASSES, "classes")
    if len(classes) < 2:
        raise UserError("values must list at least two classes")
    check_distinct(classes, "class")
    return as_name(keys.column, "column"), tuple(classes), missing
