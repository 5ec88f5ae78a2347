"""The folder of a run between two hosts: what is in it after a break, and getting the release there."""

import contextlib
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from release.atomic import occupants
from release.errors import UserError
from release.session.state import State


def fingerprint(files: Mapping[str, bytes]) -> str:
    parts = b"".join(hashlib.sha256(files[name]).digest() for name in sorted(files))
    return hashlib.sha256(parts).digest()[:16].hex(" ", 2).upper()


def holds_release(folder: Path, state: State | None) -> bool:
    """Whether the run's release is in the folder, whole and unchanged."""
    if not (state and state.release):
        return False
    try:
        return fingerprint({name: (folder / name).read_bytes() for name in state.files}) == state.release
    except OSError:
        return False


def refuse_other_files(folder: Path, run: str, own: Sequence[str] = ()) -> None:
    """The usual advice, to name a new folder, would here lose the run."""
    if others := [name for name in occupants(folder) if name not in own]:
        raise UserError(
            f"{folder / others[0]} is in the way of run {run}: "
            "move it out of the folder, and repeat the same command"
        )


def clear_broken_save(folder: Path, files: Mapping[str, bytes]) -> None:
    """Files move one by one into a folder that already existed, so a kill can leave some there."""
    for name, data in files.items():
        with contextlib.suppress(OSError):
            if (folder / name).read_bytes() in (data, b""):
                (folder / name).unlink()
