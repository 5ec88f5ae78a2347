"""Bytes for standard output."""

import sys
from collections.abc import Iterable


def write_bytes(chunks: Iterable[bytes]) -> None:
    """All of them, or an error. Under `python -u`, one write may take a part and drop the rest."""
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
