"""The one reader of CSV, for logs and predictions alike.

Arrow parses text whose cells are all as expected. Any other is read row by row, so that the caller can find the fault.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

SEPARATORS = (",", ";", "\t", "|")
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "none", "null", "-", "--"})
"""In lower case. `nan` is not among them: it is a value, and tells of a training that diverged."""

Kind = Literal["float64", "int64", "string"]

_SPELLINGS = sorted({spelled for word in NO_VALUE for spelled in (word, word.upper(), word.title())})
_WORTH_IMPORTING_ARROW = 8 << 10


class Cells(NamedTuple):
    values: NDArray[Any]
    """Text is `str` objects. What stands for an empty cell is undefined."""
    is_filled: NDArray[np.bool_] | None
    """None if all are."""


def rows_in(text: str, separator: str) -> Iterator[list[str]]:
    """Cells without their padding. A space as the separator stands for any run of blanks. Raises csv.Error."""
    if separator == " ":
        return (line.split() for line in io.StringIO(text))
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in rows)


def cells_in(line: str, separator: str) -> list[str]:
    if '"' in line or separator == " ":
        try:
            return next(rows_in(line, separator), [])
        except csv.Error:
            pass
    return [cell.strip() for cell in line.split(separator)]


def columns_in(text: str, separator: str, kinds: Sequence[Kind], decimal_comma: bool = False) -> list[Cells] | None:
    """For rows with no header. None if a row does not fit `kinds`, or if there are too few to be worth it."""
    if separator == " " or len(text) < _WORTH_IMPORTING_ARROW or ('"' in text and f'{separator} "' in text):
        return None
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    names, data = [str(index) for index in range(len(kinds))], text.encode(errors="replace")
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types={name: pa.type_for_alias(kind) for name, kind in zip(names, kinds, strict=True)},
                null_values=_SPELLINGS,
                decimal_point="," if decimal_comma else ".",
            ),
            memory_pool=pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    if not table.num_rows:
        return None
    arrays = (column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns)
    return [_cells(array, kind) for array, kind in zip(arrays, kinds, strict=True)]


def _cells(array: Any, kind: Kind) -> Cells:
    if kind == "string":
        shared: dict[str, str] = {}  # A column of names repeats a few of them a million times.
        return Cells(np.array([shared.setdefault(cell, cell.strip()) for cell in array.to_pylist()], object), None)
    # Arrow's own conversion to NumPy would import pandas.
    validity, data = array.buffers()
    values = np.frombuffer(data, kind, len(array))
    if not array.null_count:
        return Cells(values, None)
    return Cells(
        values, np.unpackbits(np.frombuffer(validity, np.uint8), count=len(array), bitorder="little").view(bool)
    )
