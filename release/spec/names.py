"""Names and numbers as a spec writes them."""

import math
import re
from collections.abc import Sequence
from decimal import Context, Decimal

from release import limits
from release.errors import UserError
from release.spec.schema import builtin
from release.text import fold, quote

EXACT = Context(prec=1000)  # Room for any double, whatever precision the caller's own context has.


def as_name(value: object, what: str) -> str:
    """A name or category as text. TOML lets a user write `1` or `true` for what a file holds as text."""
    value = builtin(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        value = decimal_text(as_decimal(value, what))
    if not isinstance(value, str):
        raise UserError(f"{what} must be text in quotes, not a {type(value).__name__}")
    limits.check(len(value), limits.NAME_LENGTH, f"characters in {what}")
    if not fold(value):
        raise UserError(f"{what} is empty")
    if re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", value):
        raise UserError(f"{what} holds a control character: {quote(value)}")
    return value.strip()


def as_party(value: str) -> str:
    """Messages show a party's name as it is, so it may not break a line or turn the text around."""
    name = as_name(value, "a party's name")
    if re.search("[\t\n\r\u2028-\u202e\u2066-\u2069]", name):
        raise UserError(f"a party's name holds a control character: {quote(name)}")
    return name


def as_decimal(number: int | float, what: str) -> Decimal:
    """The decimal that the user wrote: 0.1 is one tenth, not the double nearest to it."""
    if abs(number) > 1e300 or math.isnan(number):
        raise UserError(f"{what} must be finite")
    return Decimal(str(number))


def as_listed(name: str, names: Sequence[str]) -> str:
    """`name` as `names` spells it, if it is among them."""
    key = fold(name)
    return next((each for each in names if fold(each) == key), name)


def party_index(parties: tuple[str, str], name: str) -> int:
    """0 or 1, for a party's name."""
    for index, party in enumerate(parties):
        if fold(party) == fold(name):
            return index
    raise UserError(f"{quote(name)} is not a party: they are {quote(parties[0])} and {quote(parties[1])}")


def decimal_text(number: Decimal) -> str:
    """`number` with no exponent and no trailing zeros."""
    return f"{number.normalize(EXACT):f}" if number else "0"


def check_distinct(names: Sequence[str], kind: str) -> None:
    """Refuse names that a file could not tell apart."""
    seen: dict[str, str] = {}
    for name in names:
        if (key := fold(name)) not in seen:
            seen[key] = name
        elif seen[key] == name:
            raise UserError(f"the {kind} {quote(name)} appears twice")
        else:
            raise UserError(
                f"the {kind} {quote(name)} appears twice, once as {quote(seen[key])}: "
                "case, spacing and Unicode form do not tell names apart"
            )
