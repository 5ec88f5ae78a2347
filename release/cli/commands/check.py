"""Check your file against the spec, alone, and estimate the run's time, traffic and noise.

Nothing is sent or written, and no epsilon is spent. The estimate comes from the spec and your
number of rows: it shows nothing else about your data. Whether the partner holds the same people
only a run can tell.

example:
  distdiffgen check spec.toml bank.csv --as bank
"""

import argparse
import time
from pathlib import Path

from release.cli.commands import add_spec_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_spec_argument(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="your rows (CSV, TSV, xlsx or Parquet)")
    parser.add_argument("--as", dest="name", required=True, metavar="NAME", help="your name in the spec")


def run(args: argparse.Namespace) -> None:
    from release.spec import load_spec

    spec = load_spec(args.spec)
    index = spec.party_index(args.name)

    from release.cli import expectations as outlook
    from release.methods import method_of
    from release.reading.table import read_table

    method_of(spec).check()
    started = time.perf_counter()
    rows = len(read_table(args.data, spec, index))
    method_of(spec).check(rows)
    print(outlook.describe(spec, index, args.data, rows, reading_seconds=time.perf_counter() - started))
