"""Options that say how a file is written, for commands whose file belongs to neither party's `[files]`."""

import argparse
from dataclasses import fields

from release.spec.schema import FileSettings


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is written (needed only when a message asks)")
    for setting in fields(FileSettings):
        group.add_argument(f"--{setting.name.replace('_', '-')}", **setting.metadata)


def file_settings(args: argparse.Namespace) -> FileSettings:
    return FileSettings(**{setting.name: getattr(args, setting.name) for setting in fields(FileSettings)})
