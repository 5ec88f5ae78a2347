"""One party's rows, validated against the spec and sorted by ID."""

import hashlib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from release.spec import Spec
from release.spec.schema import FileSettings

if TYPE_CHECKING:
    import pandas as pd


class ArrowFrame(Protocol):
    """A frame that speaks Arrow, such as one of polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowFrame"
Positions = NDArray[np.int32]

_DIGEST_ROWS = 2**16  # IDs are hashed this many at a time, to keep memory flat.


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Each person's ID, class number and position in each column's domain.

    The class numbers are all 0 for a party that does not hold the class. IDs are text, sorted by Unicode
    code point: the same order on every platform and from every format.
    """

    ids: NDArray[Any]
    classes: Positions
    positions: dict[str, Positions]
    # Only after a hidden join: the rows that are this party's own people, and how many both hold, with noise.
    present: NDArray[np.bool_] | None = None
    noisy_people: int | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.digest() == other.digest()

    def __repr__(self) -> str:
        return f"<Table of {', '.join(self.positions)}>"

    def take(self, rows: NDArray[Any] | list[int]) -> "Table":
        """The given rows, by number or by mask."""
        positions = {name: column[rows] for name, column in self.positions.items()}
        return Table(self.ids[rows], self.classes[rows], positions)

    def digest_people(self) -> bytes:
        """SHA-256 of the (ID, class) pairs. Never to be sent in the open: it would confirm guesses."""
        digest = hashlib.sha256(b"distdiffgen people 1" + _integers([len(self)]))
        for start in range(0, len(self), _DIGEST_ROWS):
            ids = self.ids[start : start + _DIGEST_ROWS].tolist()
            digest.update(_integers(list(map(len, ids))) + "".join(ids).encode())
        digest.update(_integers(self.classes))
        return digest.digest()

    def digest(self) -> bytes:
        """SHA-256 of everything in the table."""
        digest = hashlib.sha256(b"distdiffgen table 1" + self.digest_people())
        for name in sorted(self.positions):
            digest.update(_integers([len(name)]) + name.encode() + _integers(self.positions[name]))
        return digest.digest()


def _integers(values: Iterable[int]) -> bytes:
    return np.asarray(values, dtype="<u4").tobytes()


def read_table(source: Source, spec: Spec, party_index: int, *, optional: Collection[str] = ()) -> Table:
    """Read the ID, the class and one party's columns, of which the source may lack the `optional` ones.

    Raises UserError with every fault that it finds.
    """
    from release.reading.rows import party_rows

    return Table(*party_rows(source, spec, party_index, optional))


def read_rows(
    source: Source,
    spec: Spec,
    need_class: bool,
    settings: FileSettings | None = None,
    *,
    optional: Collection[str] = (),
) -> tuple["pd.DataFrame", Positions | None, dict[str, Positions]]:
    """Read rows that hold both parties' columns and need no ID, in the source's order.

    Gives every column as text, the spec's under the spec's names; the classes, if needed; and the positions.
    A DataFrame's rows keep their index.
    """
    from release.reading.rows import joined_rows

    return joined_rows(source, spec, need_class, settings or FileSettings(), optional)
