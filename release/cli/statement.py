"""An account in words, for a privacy officer to file."""

import textwrap
from datetime import datetime

from mpc.terminal import printable
from release.privacy.account import Account, Books, Entry, figure, now, total

WIDTH = 100
_OUTCOMES = {
    "finished": "finished",
    "unfinished": "unfinished: it is still running, or was broken off",
    "abandoned": "abandoned: what it had opened still counts",
    "stopped": "stopped after matching, with too few people in common",
}


def describe(account: Account) -> str:
    books = account.books
    heading = [f"Privacy account {printable(str(account.path))}", f"As of {_date(now())}"]
    parts = [heading, _totals(books), *map(_entry, books.runs)]
    if books.caps:
        caps = [
            f"  {_date(cap.date)}  ε = {figure(cap.total)}, set by the {cap.set_by}" for cap in books.caps
        ]
        parts.append(["The cap's history", *caps])
    return "\n\n".join(map("\n".join, parts))


def _totals(books: Books) -> list[str]:
    if not books.caps:
        return ["Nothing is spent. The cap will be the ε of the first run that spends, unless you set one."]
    cap, count = total([books.caps[-1].total]), len(books.runs)
    lines = [
        *_field("Cap", f"ε = {figure(cap)}"),
        *_field("Spent", f"ε = {figure(books.spent)}, in {count} run{'s' * (count != 1)}"),
        *_field("Left", f"ε = {figure(max(cap - books.spent, total([])))}"),
    ]
    if books.runs:
        delta = figure(total(entry.delta for entry in books.runs))
        bounds = [entry.partner_epsilon for entry in books.runs if entry.partner_epsilon is not None]
        partners = f"at most ε = {figure(total(bounds))}, on the terms below"
        lines += _field(
            "Together",
            f"For a person who is in every run: ε = {figure(books.spent)} and δ = {delta} against the "
            f"public. Against the partners: {partners if len(bounds) == count else 'no guarantee'}. "
            "Releases by `local` or `simulate`, or under another account, are not counted.",
        )
    return lines


def _entry(entry: Entry) -> list[str]:
    part = "" if entry.spent == entry.epsilon else f", of the spec's {figure(entry.epsilon)}"
    fields = {
        "Date": _date(entry.date),
        "Outcome": _OUTCOMES[entry.outcome],
        "Spent": f"ε = {figure(entry.spent)}{part}",
        "Partner": entry.partner,
        "Certificate": entry.partner_certificate,
        "Spec": entry.spec,
        "Program": entry.program,
        "Folder": entry.folder,
        "Release": entry.release,
        "The public": entry.public_guarantee,
        "The partner": entry.partner_guarantee,
    }
    lines = [line for name, text in fields.items() if text for line in _field(name, text)]
    return [f"Run {printable(entry.run)}", *lines]


def _field(name: str, text: str) -> list[str]:
    first = f"  {name:<13}"
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _date(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}"
