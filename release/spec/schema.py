"""The keys that a spec may hold and the type of each, as written. `release.spec` gives them their meaning."""

import os
import re
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from release import limits
from release.errors import UserError
from release.text import fold, quote, suggest

VERSION = 1

Method = Literal["default", "paper"]
Keys = Literal["subgroup", "textbook"]
Join = Literal["exact", "intersection"]
IdMatch = Literal["usual", "ignore_case", "exact"]
OutOfRange = Literal["error", "clamp", "missing"]
Value = str | bool | int | float


class FileSettings(Struct, frozen=True):
    """How one file is written, for when the file itself leaves that open."""

    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UserError(f'decimal must be "." or ",", and is {self.decimal!r}')
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n\0'):
            raise UserError(f"separator must be one character and no quote, and is {self.separator!r}")


class ClassKeys(Struct):
    column: str
    values: list[Value]
    missing: Value | None = None


class ColumnKeys(Struct):
    owner: str
    header: str | None = None
    values: list[Any] | None = None
    hierarchy: str | None = None
    range: tuple[int | float, int | float] | None = None
    step: int | float | None = None
    missing: Value | None = None
    missing_values: list[Value] = []
    out_of_range: OutOfRange | None = None


class SpecKeys(Struct):
    parties: tuple[str, str]
    epsilon: float
    id: str
    class_: dict[str, Any] = msgspec.field(name="class")
    columns: dict[str, Any]
    version: int = VERSION
    method: Method = "default"
    specializations: int | None = None
    max_cells: int | None = None
    digits: int = 10
    key_bits: int = 3072
    keys: Keys = "subgroup"
    join: Join = "exact"
    id_match: IdMatch = "usual"
    min_overlap: int | None = None
    column_order: list[str] | None = None
    files: dict[str, Any] = {}


RANGES = {
    "epsilon": limits.EPSILON,
    "specializations": limits.SPECIALIZATIONS,
    "max_cells": limits.CELLS,
    "digits": limits.DIGITS,
    "key_bits": limits.KEY_BITS,
    "min_overlap": (1, limits.ROWS),
}

_MOST_KEYS = 100  # Far more than any section has, and few enough to find a near spelling for each.
_Keys = TypeVar("_Keys", bound=Struct)


def convert(table: object, kind: type[_Keys], unknown: list[str] | None = None) -> _Keys:
    """`table` as a `kind`. The error has a line for each key that is unknown, absent or of the wrong type.

    If unknown keys are the only fault and there is a list `unknown`, their lines go there instead.
    """
    if not isinstance(table, dict):
        raise UserError("expected a table of keys and values")
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    limits.check(len(table), _MOST_KEYS, "keys")
    strays = [_unknown(str(key), list(fields), kind) for key in table if key not in fields]
    faults, values = [], {}
    for key, field in fields.items():
        if key in table:
            choices = _choices(field.type)
            value = fold(table[key]) if choices and isinstance(table[key], str) else builtin(table[key])
            if isinstance(value, list | tuple):
                value = list(map(builtin, value))
            try:
                values[field.name] = msgspec.convert(value, field.type)
            except msgspec.ValidationError as error:
                detail = re.sub(r" \| null|\$", "", str(error)).replace("`object`", "`table`")
                detail = f"expected {' or '.join(map(repr, choices))}" if choices else detail
                shown = f" = {quote(value)}" if isinstance(value, str) else ""
                faults.append(f"{key}{shown}: {detail[0].lower()}{detail[1:]}")
        elif field.required:
            faults.append(f"the key `{key}` is required")
    if faults or (strays and unknown is None):
        raise UserError("\n".join(strays + faults))
    if unknown is not None:
        unknown += strays
    return kind(**values)


def builtin(value: Any) -> Any:
    """A path, or a numpy number or array, as TOML would give it. A spec written in Python may hold those."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _choices(annotation: object) -> tuple[str, ...]:
    literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
    return get_args(literals[0]) if literals else ()


def _unknown(key: str, known: list[str], kind: type[Struct]) -> str:
    if kind is not SpecKeys and key in SpecKeys.__struct_encode_fields__:
        return f"`{key}` is a setting of the whole spec: move it above the first [section]"
    return f"unknown key {quote(key)}{suggest(key, known)}"
