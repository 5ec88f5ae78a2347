"""Parquet files. Rows count from 1."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from release import limits
from release.errors import UserError
from release.reading.cells import Cells, arrow_file
from release.reading.sheet import Block, Request, Sheet, gather
from release.reading.typed import Unreadable, check_length, from_arrow, reading
from release.text import quote

_MEASURED_ROWS = 512  # Unpacked at one time while a column's size is unknown.


def read_parquet(data: bytes, request: Request) -> Sheet:
    pa.array(
        pd.PeriodIndex([], freq="D").array
    )  # On first use, pandas tells Arrow of its periods and intervals.
    try:
        # In nanoseconds, the 9999-12-31 of an old Spark file would wrap around to 1816.
        file = pq.ParquetFile(
            arrow_file(data), page_checksum_verification=True, coerce_int96_timestamp_unit="us"
        )
        length = file.metadata.num_rows
        limits.check(length, limits.ROWS, "rows", request.problems.name)
        schema = file.schema_arrow
        ranges = _range_indexes(schema, length)
        headings = [*schema.names, *ranges]

        def column(index: int) -> Cells:
            with reading(headings[index], 1, request) as is_wanted:
                if index >= len(schema):
                    return from_arrow(pa.array(np.asarray(ranges[headings[index]])), is_wanted)
                return from_arrow(_values(file, schema.field(index), is_wanted), is_wanted)

        return gather(headings, [Block(1, length, column)], request)
    except UserError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise request.problems.error(f"it cannot be read as Parquet ({str(error).strip()})") from None


def _range_indexes(schema: Any, length: int) -> dict[str, range]:
    """pandas stores an index of consecutive numbers, as IDs often are, as a note and not as a column."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    notes = [each for each in indexes if isinstance(each, dict) and each["name"] not in (None, *schema.names)]
    ranges = {str(each["name"]): range(each["start"], each["stop"], each["step"]) for each in notes}
    return {name: numbers for name, numbers in ranges.items() if len(numbers) == length}


def _values(file: Any, field: Any, is_wanted: bool) -> Any:
    if is_wanted and (extension := (field.metadata or {}).get(b"ARROW:extension:name")):
        raise Unreadable(f"values of the unknown type {quote(extension.decode())}: convert it")
    # A value that repeats is stored once, so the file does not state a column's size. Reading it a little at
    # a time does, with nothing kept. `from_arrow` measures a column that stays a dictionary.
    if not pa.types.is_primitive(field.type) and not pa.types.is_dictionary(field.type):
        size = rows = 0
        for batch in file.iter_batches(_MEASURED_ROWS, columns=[field.name], use_threads=False):
            size, rows = size + batch.get_total_buffer_size(), rows + len(batch)
            check_length(size, rows, is_wanted)
    values = file.read([field.name], use_threads=False).column(0)
    values.validate(full=True)
    if len(values) != file.metadata.num_rows:
        raise ValueError(f"the column {quote(field.name)} is cut short")
    return values
