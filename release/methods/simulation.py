"""A method on two tables that are already aligned, in plain arithmetic: for experiments and tests."""

from typing import Any

from mpc import Side, run_plain
from protocols import plain
from release.methods import method_of
from release.reading.table import Table
from release.spec import Spec


def simulate_tables(spec: Spec, first: Table, second: Table, seeds: tuple[bytes, bytes] | None = None) -> Any:
    """The kind of outcome that the spec's method gives."""

    def job(party: Side, table: Table) -> object:
        if seeds is not None:
            party.reseed(seeds[party.index])
        return method_of(spec).compute(party, plain, table)

    return run_plain(job, first, second)[0]
