"""One party's account of the ε that its runs between two hosts have spent, and the cap on their sum.

Each release states its own ε, but whoever sees several about the same people, as the partner does, learns
up to their sum. So a run is charged here before it opens anything.
"""

import os
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import ROUND_CEILING, Context, Decimal
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from release.errors import UserError
from release.stored import StoredFile

VERSION = 1
_UPWARDS = Context(prec=15, rounding=ROUND_CEILING)  # A float keeps 15 digits.

Amount = Annotated[float, msgspec.Meta(ge=0)]
Outcome = Literal["unfinished", "finished", "abandoned", "stopped"]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Entry(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One run that has spent."""

    run: str
    date: datetime = msgspec.field(default_factory=now)
    partner: str
    partner_certificate: str  # Its fingerprint.
    spec: str  # The SHA-256 of its meaning.
    program: str
    folder: str
    epsilon: Amount  # This and the next four are the guarantee of the whole release.
    delta: Amount
    partner_epsilon: Amount | None
    public_guarantee: str
    partner_guarantee: str
    spent: Amount  # Less than `epsilon` if the run got no further than a hidden join.
    outcome: Outcome = "unfinished"
    release: str = ""  # Its fingerprint.


class Cap(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    total: Amount
    date: datetime = msgspec.field(default_factory=now)
    set_by: Literal["first run", "operator"]


class Books(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An account's contents, oldest first. The last cap holds."""

    version: int = VERSION
    caps: tuple[Cap, ...] = ()
    runs: tuple[Entry, ...] = ()

    @property
    def spent(self) -> Decimal:
        return total(entry.spent for entry in self.runs)

    def entry(self, run: str | None) -> Entry | None:
        return next((entry for entry in self.runs if entry.run == run), None)

    def cap_needed(self, epsilon: float, run: str | None = None) -> Decimal | None:
        """The cap that lets `run`, or a new run, spend `epsilon` in all. None if nothing need be raised."""
        if not self.caps or ((entry := self.entry(run)) and entry.spent >= epsilon):
            return None
        needed = total([epsilon, *(entry.spent for entry in self.runs if entry.run != run)])
        return needed if needed > total([self.caps[-1].total]) else None


def total(amounts: Iterable[float]) -> Decimal:
    """The sum of the numbers as they were written, so that three runs of 0.1 fit a cap of 0.3."""
    return _UPWARDS.plus(sum((Decimal(str(amount)) for amount in amounts), Decimal(0)))


def figure(amount: float | Decimal) -> str:
    return f"{float(amount):.15g}"


class Account(StoredFile[Books]):
    """NAME.account beside NAME.key, unless another `path` is named. Change it only while it is locked.

    It goes by the key's name and not by its contents, so that it outlives the key.
    """

    kind, version = Books, VERSION
    if_damaged = "is not an account. Restore it: a new one would not count what is already spent"
    if_unwritable = "That is your account of ε: to keep it elsewhere, always give the same --account FILE"

    def __init__(self, key: Path, path: Path | None = None) -> None:
        home = Path(os.path.realpath(key)) if key.is_symlink() else key  # A link to a key is the same party.
        self.name = path or home.with_suffix(".account")
        self._is_named = path is not None
        super().__init__(Path(os.path.realpath(self.name)))
        self._arguments = [str(key), *(["--account", str(path)] if path else [])]

    @property
    def books(self) -> Books:
        return self.read() or Books()

    def set_cap(self, cap: float) -> None:
        books = self.books
        self.write(replace(books, caps=(*books.caps, Cap(total=cap, set_by="operator"))))

    def how_to_afford(self, epsilon: float, run: str | None = None) -> str:
        """How to make room for `run`, or a new run, to spend `epsilon` in all. Empty if there is room."""
        books = self.books
        if (needed := books.cap_needed(epsilon, run)) is None:
            return ""
        return (
            f"{self.name} shows ε = {figure(books.spent)} spent, of a cap of {figure(books.caps[-1].total)}. "
            f"To accept a total of ε = {figure(needed)} on these people, raise the cap:\n"
            f"    {self._cap_command(needed)}"
        )

    def require_known(self, epsilon: float) -> None:
        """A slip in an account's name must not start a new one, which would have room for any run."""
        if self._is_named and not self.path.exists():
            raise UserError(
                f"there is no {self.name}. To start an account for other people, give it a cap:\n"
                f"    {self._cap_command(total([epsilon]))}"
            )

    def require_room(self, epsilon: float, run: str | None = None) -> None:
        """Refuse to let `run`, or a new run, pass the cap."""
        if not (advice := self.how_to_afford(epsilon, run)):
            return
        lines = [f"a release with ε = {figure(epsilon)} would pass your cap. Nothing was sent.", advice]
        lines += [
            f"Run {entry.run} is unfinished. To finish it at no cost, both repeat their commands, without "
            f"--abandon. Your --out was {entry.folder}."
            for entry in self.books.runs
            if entry.outcome == "unfinished" and entry.run != run
        ]
        lines.append("If this release is about other people, give them their own account: --account FILE")
        raise UserError("\n".join(lines))

    def charge(self, entry: Entry) -> None:
        """Enter a run, or raise what it has spent. A run is never charged twice, and never refunded."""
        books = self.books
        caps = books.caps or (Cap(total=entry.epsilon, set_by="first run"),)
        if (earlier := books.entry(entry.run)) is None:
            self.write(replace(books, caps=caps, runs=(*books.runs, entry)))
        elif entry.spent > earlier.spent:
            self._put(books, replace(earlier, spent=entry.spent))

    def conclude(self, run: str, outcome: Outcome, release: str = "") -> None:
        """Note how a run ended, if it is in the account and had not."""
        books = self.books
        if (entry := books.entry(run)) and entry.outcome == "unfinished":
            self._put(books, replace(entry, outcome=outcome, release=release))

    def _cap_command(self, cap: Decimal) -> str:
        return shlex.join(["distdiffgen", "budget", *self._arguments, "--total", figure(cap)])

    def _put(self, books: Books, entry: Entry) -> None:
        self.write(replace(books, runs=tuple(entry if old.run == entry.run else old for old in books.runs)))
