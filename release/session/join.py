"""Matching the two parties' rows by ID, without showing either the other's list."""

from dataclasses import dataclass

import numpy as np

import mpc
from protocols import Backend
from release.errors import UserError
from release.reading.table import Table
from release.spec import Spec


@dataclass(frozen=True)
class Match:
    """What matching found. The figures are the same on both sides, and are not for publishing."""

    table: Table  # This party's rows of the people that the release covers. Row i is one person to both.
    sizes: tuple[int, int]
    overlap: int

    def describe(self, spec: Spec) -> str:
        (first, second), shorter = spec.parties, min(self.sizes)
        return (
            f"{first} has {self.sizes[0]:,} people and {second} has {self.sizes[1]:,}: "
            f"{self.overlap:,} of {shorter:,} matched ({self.overlap * 100 // max(shorter, 1)}%)."
        )


def match(party: mpc.Side, backend: Backend, spec: Spec, table: Table) -> Match:
    """Find the people that the release covers, or refuse.

    A table is sorted by ID, so the same people come in the same order. Both parties reach each verdict
    from the same opened values, and stop with the same message.
    """
    partners_size = party.exchange(len(table), int)
    sizes = (len(table), partners_size) if party.index == 0 else (partners_size, len(table))
    if spec.join == "intersection":
        return _common_people(party, backend, spec, table, sizes)
    _require_same_people(party, backend, spec, table, sizes)
    return _require_overlap(spec, Match(table, sizes, len(table)))


def _require_same_people(
    party: mpc.Side, backend: Backend, spec: Spec, table: Table, sizes: tuple[int, int]
) -> None:
    first, second = spec.parties
    if sizes[0] != sizes[1]:
        problem = f"{first} has {sizes[0]:,} rows and {second} has {sizes[1]:,}"
    elif not backend.equal(party, table.digest_people()):
        problem = (
            f"both have {sizes[0]:,} rows, but some ID, or its {spec.class_column!r}, differs "
            f"({_id_hint(spec)})"
        )
    else:
        return
    raise UserError(
        f"{first} and {second} do not hold the same people: {problem}. "
        'To release only the people that both hold, put join = "intersection" in the spec'
    )


def _common_people(
    party: mpc.Side, backend: Backend, spec: Spec, table: Table, sizes: tuple[int, int]
) -> Match:
    first, second = spec.parties
    common = table.take(np.flatnonzero(backend.intersect(party, table.ids)))
    if len(common) == 0:
        raise UserError(
            f"{first} and {second} have no ID in common, of {sizes[0]:,} and {sizes[1]:,}. "
            f"Check that both write their IDs the same way: {_id_hint(spec)}"
        )
    matched = _require_overlap(spec, Match(common, sizes, len(common)))
    if not backend.equal(party, common.digest_people()):
        raise UserError(
            f"{first} and {second} hold {len(common):,} people in common, but disagree on "
            f"{spec.class_column!r} for at least one of them. Both must take that column from one source"
        )
    return matched


def _require_overlap(spec: Spec, matched: Match) -> Match:
    """IDs that are written in two ways lose people without any other sign."""
    if spec.min_overlap is None:
        least, rule = (min(matched.sizes) + 1) // 2, "half of the shorter list"
    else:
        least, rule = spec.min_overlap, f"min_overlap = {spec.min_overlap}"
    if matched.overlap < least:
        raise UserError(
            f"too few people are in both lists. {matched.describe(spec)} That is less than {rule}, so the "
            f"run stopped, and spent no ε. Check that both write their IDs the same way: {_id_hint(spec)}. "
            "If so few are expected, set a lower min_overlap in the spec"
        )
    return matched


def _id_hint(spec: Spec) -> str:
    counts = {
        "usual": "prefixes and punctuation count, and so does letter case outside e-mail addresses, UUIDs "
        'and hashes, unless id_match = "ignore_case"',
        "ignore_case": "prefixes and punctuation count",
        "exact": 'with id_match = "exact", letter case, leading zeros and prefixes all count',
    }
    return counts[spec.id_match]
