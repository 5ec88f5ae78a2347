"""A method on two tables that are already aligned, in plain arithmetic: for experiments and tests."""

from mpc import Side, run_plain
from protocols import plain
from release.methods import method_of
from release.methods.outcome import Outcome
from release.reading.table import Table
from release.spec import Spec


def simulate_tables(
    spec: Spec, first: Table, second: Table, seeds: tuple[bytes, bytes] | None = None
) -> Outcome:
    def job(party: Side, table: Table) -> Outcome:
        if seeds is not None:
            party.reseed(seeds[party.index])
        return method_of(spec).compute(party, plain, table)

    return run_plain(job, first, second)[0]
