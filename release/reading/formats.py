"""Which reader a source needs. A file's first bytes decide, not its name."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from release import limits
from release.errors import UserError
from release.reading.delimited import read_delimited
from release.reading.sheet import Request, Sheet
from release.text import read_bytes

_WORKBOOK = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
)  # Zip; and the container of xls and of workbooks with a password.
_COMPRESSED = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def read_sheet(source: object, request: Request) -> Sheet:
    """The requested columns of a file or a DataFrame, as text."""
    if not isinstance(source, str | os.PathLike):
        import pandas as pd

        from release.reading.frames import read_frame

        if not isinstance(source, pd.DataFrame):
            raise UserError(f"expected a file's path or a pandas DataFrame, not a {type(source).__name__}")
        return read_frame(source, request)

    _refuse_long_text(Path(source), request)
    data = read_bytes(Path(source), limits.FILE_BYTES)
    if data.startswith(_WORKBOOK):
        from release.reading.workbook import read_workbook

        return read_workbook(data, request)
    if data.startswith(b"PAR1") and b"\0" in data:
        from release.reading.parquet import read_parquet

        return read_parquet(data, request)
    if data.startswith(_COMPRESSED):
        raise request.problems.error("it is compressed: unpack it first")
    return read_delimited(data, request)


def _refuse_long_text(path: Path, request: Request) -> None:
    """Stop at the line that passes the limit, with the file not yet in memory. Readers check it exactly."""
    most, lines = limits.ROWS + 2 * limits.TITLE_ROWS, 0
    with suppress(OSError):  # `read_bytes` reports it.
        if not path.is_file() or not most < path.stat().st_size <= limits.FILE_BYTES:
            return
        with path.open("rb") as file:
            # In UTF-16 and in binary formats, which have zero bytes, the byte of a line end may be no such.
            while (chunk := file.read(2**18)) and b"\0" not in chunk:
                lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                if lines > most:
                    raise request.problems.error(f"its rows go on past the limit of {limits.ROWS:,}")
