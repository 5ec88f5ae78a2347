"""Map new rows through a release's cut, so that a model trained on it can score them.

Each value becomes the group or interval that holds it, spelled as in release.csv. Rows keep their
order, and other columns, such as an ID, pass through. The result is CSV. It has no noise, and is
as sensitive as the rows were.

example:
  distdiffgen generalize release applicants.csv --out generalized.csv
"""

import argparse
import sys
from pathlib import Path

from release.cli.commands import add_release_argument
from release.cli.commands.file_options import add_file_arguments, file_settings
from release.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_release_argument(parser)
    parser.add_argument(
        "rows", type=Path, metavar="ROWS", help="rows with both parties' columns; they need no ID or class"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new CSV file (default: standard output)")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import asdict

    from release import atomic, csvtext
    from release.published.release import Release

    if args.out:
        if args.out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".tsv"):
            raise UserError(f"generalize writes CSV: name the file {args.out.with_suffix('.csv')}")
        atomic.check_new_file(args.out)
    rows = Release.load(args.release).generalize(args.rows, **asdict(file_settings(args)))
    if args.out:
        atomic.write_file(args.out, csvtext.chunks(rows))
        print(f"Wrote {len(rows):,} generalized rows to {args.out}")
    else:
        sys.stdout.buffer.writelines(csvtext.chunks(rows))
