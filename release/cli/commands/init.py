"""Draft a spec from column names, with comments that show what to fill in.

Only headings are taken from the files. Categories and ranges must come from
public knowledge: copied from the data, they would leak it.

  distdiffgen init bank.csv lender.xlsx --out spec.toml
  distdiffgen init bank.csv lender.xlsx --id "Customer No" --id borrower --class approved
  distdiffgen init bank.csv --columns salary region --class approved
  distdiffgen init --columns job sex --columns salary --parties bank lender
"""

import argparse
import sys
from pathlib import Path

from release.cli.commands.file_options import add_file_arguments, file_settings
from release.cli.stdout import write_bytes
from release.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="*", metavar="FILE", help="a party's file; a header with no rows will do"
    )
    parser.add_argument(
        "--columns",
        action="append",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the columns of a party whose file you do not have; it comes after those with files",
    )
    parser.add_argument(
        "--parties", nargs=2, metavar=("FIRST", "SECOND"), help="the parties' names (default: the files')"
    )
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="NAME",
        help="the ID column (default: a shared one, named like an ID); repeat it for an ID of several "
        "columns, or for the other file's heading",
    )
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="NAME",
        help="the class column (default: the other shared one); repeat it for the other file's heading",
    )
    parser.add_argument(
        "--out", type=Path, metavar="SPEC", help="a new file for the draft (default: print it)"
    )
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from release.atomic import write_file
    from release.reading.draft import Listing, draft_spec
    from release.reading.rows import read_headings
    from release.text import fold

    if not 1 <= len(args.files) + len(args.columns) <= 2:
        raise UserError("give a FILE or --columns for each of the two parties, or for your own alone")
    headings = [read_headings(path, file_settings(args), args.id, args.classes) for path in args.files]
    headings += [[name for names in party for name in names.split(",")] for party in args.columns]

    parties = args.parties or [*(path.stem for path in args.files), *("first", "second")[len(args.files) :]]
    if fold(parties[0]) == fold(parties[1]):
        if args.parties:
            raise UserError("the two parties need different names")
        parties = ["first", "second"]
    files = [*map(str, args.files), None, None]
    text = draft_spec(list(map(Listing, parties[:2], [*headings, []], files)), args.id, args.classes)
    if args.out is None:
        sys.stdout.flush()
        write_bytes([text.encode()])  # TOML is UTF-8, whatever the terminal is.
    else:
        write_file(args.out, text.encode())
        print(f"Wrote {args.out}. Fill in each TODO, then test your file with `distdiffgen check`.")
