"""Options that say how a file is written, for commands whose file belongs to neither party's `[files]`."""

import argparse
from dataclasses import fields

from release.errors import UserError
from release.spec.schema import FileSettings


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is written (needed only when a message asks)")
    for setting in fields(FileSettings):
        group.add_argument(f"--{setting.name.replace('_', '-')}", **setting.metadata)


def file_settings(args: argparse.Namespace) -> FileSettings:
    given = {setting.name: getattr(args, setting.name) for setting in fields(FileSettings)}
    if args.headers:
        if not all("=" in pair for pair in args.headers):
            raise UserError(
                "--headers takes the spec's name and the file's heading, as in --headers \"age=Age (years)\""
            )
        given["headers"] = dict(pair.split("=", 1) for pair in args.headers)
    return FileSettings(**given)
