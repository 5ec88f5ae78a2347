"""Options that say how a file is written, for commands whose file belongs to neither party's `[files]`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from release.spec.schema import FileSettings


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is written (needed only when a message asks)")
    group.add_argument("--decimal", metavar="MARK", help='the decimal mark: "." or ","')
    group.add_argument("--encoding", metavar="NAME", help="the text's encoding, such as cp1250")
    group.add_argument("--separator", metavar="CHARACTER", help="what stands between the columns")
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet")


def file_settings(args: argparse.Namespace) -> "FileSettings":
    from release.spec.schema import FileSettings

    return FileSettings(args.decimal, args.encoding, args.separator, args.sheet)
