"""Map new rows through a release's cut, so that a model trained on it can score them.

Each value becomes the group or interval that holds it, spelled as in release.csv. Rows keep their
order, and other columns, such as an ID, pass through. The result is CSV. It has no noise, and is
as sensitive as the rows were.

example:
  distdiffgen generalize release applicants.csv --out generalized.csv
"""

import argparse
from pathlib import Path

from release.cli.commands import add_release_argument
from release.cli.commands.csv_output import add_csv_argument, check_csv_name, write_csv
from release.cli.commands.file_options import add_file_arguments, file_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_release_argument(parser)
    parser.add_argument(
        "rows", type=Path, metavar="ROWS", help="rows with the columns that the release splits"
    )
    add_csv_argument(parser)
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import asdict

    from release.published.release import Release

    check_csv_name(args.out)
    rows = Release.load(args.release).generalize(args.rows, **asdict(file_settings(args)))
    write_csv(rows, args.out, "generalized rows")
