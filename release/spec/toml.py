"""TOML: reading it with errors that show the line, and writing a key or a string."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from release import limits
from release.errors import UserError
from release.text import quote, read_text

# tomllib takes quadratic time over a dotted key of very many parts.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){40}""")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.SPEC_BYTES)
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError:
        raise UserError(f"{path} is nested past the limit of {limits.TREE_DEPTH} levels") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}{_offending_line(text, error)}") from None


def toml_string(text: str) -> str:
    """`text` as a TOML string."""
    return tomli_w.dumps({"key": text}).removeprefix("key = ").removesuffix("\n")


def toml_key(name: str) -> str:
    """`name` as a TOML key, quoted only if it must be."""
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def column_section(name: str) -> str:
    """The heading of a column's section in a spec."""
    return f"[columns.{toml_key(name)}]"


def _offending_line(text: str, error: ValueError) -> str:
    found = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1].strip() if found else ""
    hint = '; use straight quotes, as in "this"' if re.search("[“”„‘’]", line) else ""
    hint = "; retype its no-break spaces" if "\xa0" in line and not hint else hint
    return f": {quote(line)}{hint}" if line else ""
