"""Making a release from Python. Each call is a new release, with fresh noise."""

import os
from collections.abc import Mapping
from typing import Any

from release.errors import UserError
from release.published.release import Release
from release.reading.table import Source
from release.session.one_machine import run_local, run_simulated
from release.spec import Spec, load_spec, parse_spec

SpecSource = Spec | Mapping[str, Any] | str | os.PathLike[str]


def local(
    spec: SpecSource,
    first: Source,
    second: Source,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Release:
    """Run both parties on this machine, with real cryptography.

    `spec` is a `Spec`, a dict or a TOML file. `first` and `second` are the parties' rows, as DataFrames or
    files. `workers` and `scheduler` are the command's options, and `progress` draws bars on a terminal.
    """
    return run_local(_spec(spec), first, second, workers=workers, scheduler=scheduler, progress=progress)[0]


def simulate(spec: SpecSource, first: Source, second: Source) -> Release:
    """The same algorithm and noise as `local` in plain arithmetic, for one holder of both parties' rows."""
    return run_simulated(_spec(spec), first, second)


def _spec(source: SpecSource) -> Spec:
    if isinstance(source, Spec):
        return source
    if isinstance(source, Mapping):
        return parse_spec(source)
    if not isinstance(source, str | os.PathLike):
        raise UserError(f"a spec is a Spec, a dict or a file's path, not a {type(source).__name__}")
    return load_spec(source)
