"""A file as named columns, whatever its format. A column has a row for each example, and may be several numbers wide.

Nothing is unpickled, and no size that a file claims is believed.
"""

from __future__ import annotations

import contextlib
import csv
import datetime
import gzip
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.csv_reader import NO_VALUE, Kind, columns_in, rows_in
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded
from tb_ensemble_plugin.predictions.files.long_form import widened
from tb_ensemble_plugin.predictions.files.margins import ends_in_a_summary, without_title

Columns = dict[str, NDArray[Any]]
"""Text is an array of `str` objects. The one column of a `.npy` file has no name."""

MAX_ARRAY_BYTES = 1 << 30
MAX_TEXT_BYTES = 256 << 20
ROW_NUMBERS = "(index)"
"""Stands for the first column's missing name, under which pandas saves its index."""
FIRST_UNNAMED = "(column 1)"
_ROWS_SAMPLED = 200
_MOST_SUMMARIES = 2
_KINDS: dict[str, Kind] = {"i": "int64", "f": "float64", "O": "string"}


class Unusable(Exception):
    """Its text reads on from the file's name."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """Stands for a file."""

    name: str
    columns: Columns
    size = 0

    @property
    def location(self) -> str:
        return str(id(self))


def read_columns(file: File | InMemory, as_text: bool = False) -> Columns:
    """`as_text` leaves the cells of a CSV file as they are spelled."""
    return widened(file.columns if isinstance(file, InMemory) else _read(file, as_text))


def _read(file: File, as_text: bool) -> Columns:
    name = file.name.lower()
    is_array = name.endswith((".npy", ".npz", ".parquet", ".pq"))
    if not is_array and not name.endswith((".csv", ".tsv", ".txt", ".gz")):
        raise Unusable("is not a .npy, .npz, CSV or Parquet file")
    _check_size(file.size, MAX_ARRAY_BYTES if is_array else MAX_TEXT_BYTES)
    try:
        data = file.read()
        if data.startswith(LFS_POINTER):
            raise Unusable(IS_LFS_POINTER)
        if name.endswith((".parquet", ".pq")):
            return _parquet(data)
        if is_array:
            return _archive(data) if data.startswith(b"PK") else array_columns("", _array(data))
        if name.endswith(".gz"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_TEXT_BYTES + 1)
            _check_size(len(data), MAX_TEXT_BYTES)
        return _table(decoded(data), as_text)
    except (
        OSError,
        ValueError,
        EOFError,
        RuntimeError,
        SystemError,
        zipfile.BadZipFile,
        zlib.error,
        csv.Error,
    ) as error:
        raise Unusable(f"cannot be read: {cause(error)}") from None


def listed(names: Iterable[object], most: int = 8) -> str:
    texts = [f"{name!s:.40}" for name in names]
    return ", ".join(texts[:most]) + ", …" * (len(texts) > most)


def pick(columns: Columns, name: str) -> Columns:
    if name not in columns:
        raise Unusable(f"has no column {name!r}, only {listed(columns)}")
    return {name: columns[name]}


def is_text(column: NDArray[Any]) -> bool:
    return column.dtype.kind == "O"


def is_whole(column: NDArray[Any]) -> bool:
    return column.dtype.kind in "biu" or (column.dtype.kind == "f" and bool((column % 1 == 0).all()))


def stray_text(column: NDArray[Any]) -> str | None:
    """The first cell that keeps a column of fractions from being read as numbers."""
    cells = column.ravel()
    if sum("." in cell and _numbers([cell]) is not None for cell in cells[:20]) * 2 <= len(cells[:20]):
        return None
    return next((str(cell) for cell in cells if _numbers([cell]) is None), None)


def side_by_side(columns: Columns) -> NDArray[Any]:
    """A row of numbers for each example."""
    parts = [column.reshape(len(column), -1) for column in columns.values()]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Unusable(f"holds more than the limit of {limit >> 20:,} MB")


class _Pickled(Unusable):
    def __init__(self) -> None:
        super().__init__("holds pickled objects, which are never loaded; save it as numbers, or with .astype(str)")


def _array(data: bytes) -> NDArray[Any]:
    if data.startswith(b"\x80"):
        raise _Pickled
    stream, formats = io.BytesIO(data), np.lib.format
    version = formats.read_magic(stream)
    try:
        header = formats.read_array_header_1_0 if version == (1, 0) else formats.read_array_header_2_0
        shape, is_fortran, dtype = header(stream)
    except Exception:  # NumPy parses the header as Python, and lets that parser's own errors through.
        raise Unusable("has a damaged header") from None
    if dtype.hasobject:
        raise _Pickled
    if min(shape, default=0) < 0 or not dtype.itemsize or math.prod(shape) * dtype.itemsize > len(data) - stream.tell():
        raise Unusable(f"is cut short: it has too few bytes for the shape {shape}")
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape, order="F" if is_fortran else "C")


def array_columns(name: str, array: NDArray[Any]) -> Columns:
    if array.dtype.names:
        return {key: one for field in array.dtype.names for key, one in array_columns(field, array[field]).items()}
    if not array.ndim or not array.size or array.dtype.kind not in "biufUS":
        return {}
    array = array.astype(str).astype(object) if array.dtype.kind in "US" else array
    return {name: array.reshape(len(array)) if array.size == len(array) else array}


def _archive(data: bytes) -> Columns:
    columns: Columns = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
        _check_size(sum(entry.file_size for entry in entries), MAX_ARRAY_BYTES)
        refusal = None
        for entry in entries:
            try:
                with archive.open(entry) as stream:
                    columns |= array_columns(entry.filename.removesuffix(".npy"), _array(stream.read(entry.file_size)))
            except _Pickled as error:  # Settings are often saved beside the numbers.
                refusal = error
    if refusal and not columns:
        raise refusal
    return columns


def _parquet(data: bytes) -> Columns:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
        _check_size(max(8 * cells, sum(group.total_byte_size for group in groups)), MAX_ARRAY_BYTES)
        table = file.read()
    except pyarrow.ArrowException as error:
        raise Unusable(f"cannot be read: {error}") from None
    columns: Columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        columns |= array_columns(ROW_NUMBERS if name == "__index_level_0__" else name, as_array(column))
    return columns


def as_array(value: Any) -> NDArray[Any]:
    """A column of a data frame, as numbers or as text."""
    array = np.asarray(value)
    if array.dtype.kind != "O":
        return array.astype(str) if array.dtype.kind == "M" else array
    if not any(isinstance(cell, str) for cell in array.flat):
        with contextlib.suppress(TypeError, ValueError):
            return np.array(array.tolist(), np.float64)  # Numbers with gaps, or a row of them in each cell.
    return np.array([str(cell) if isinstance(cell, str | datetime.date) else "" for cell in array.flat]).reshape(
        array.shape
    )


def _table(text: str, as_text: bool) -> Columns:
    text = re.sub(r"\Asep=.\n", "", text.lstrip("\n"))  # A line for Excel.
    text = without_title(text).removeprefix("# ")  # NumPy's savetxt writes its header as a comment.
    table = _parsed(text)
    for _ in range(_MOST_SUMMARIES):
        if ends_in_a_summary(table):
            text = text.rstrip("\n").rpartition("\n")[0] + "\n"
            table = _parsed(text)
    if not as_text or not table:
        return table
    rows = list(filter(any, rows_in(text, _delimiter(text))))[-len(next(iter(table.values()))) :]
    return {name: np.array(cells, object) for name, cells in zip(table, zip(*rows, strict=True), strict=False)}


def _delimiter(text: str) -> str:
    first = text.partition("\n")[0]
    delimiter = next((mark for mark in "\t;," if mark in re.sub('"[^"]*"', "", first)), ",")
    if delimiter not in first and " " in first.strip() and _numbers(first.split()) is not None:
        delimiter = " "
    return delimiter


def _parsed(text: str) -> Columns:
    delimiter, first = _delimiter(text), text.partition("\n")[0]
    filled = filter(any, rows_in(text, delimiter))
    rows = list(islice(filled, _ROWS_SAMPLED))
    # The first rows give the names and the kinds. If all the others fit them, the library reads the lot.
    sample = _of_rows(rows, delimiter)
    if len(rows) < _ROWS_SAMPLED or not sample:
        return sample
    body = text[len(first) + 1 :] if len(next(iter(sample.values()))) < len(rows) else text
    found = columns_in(body, delimiter, [_KINDS[column.dtype.kind] for column in sample.values()])
    if found and all(is_filled is None and not (is_text(values) and "" in values) for values, is_filled in found):
        return {name: cells.values for name, cells in zip(sample, found, strict=True)}
    return _of_rows([*rows, *filled], delimiter)


def _of_rows(rows: list[list[str]], delimiter: str) -> Columns:
    if not rows:
        return {}
    if uneven := next((index for index, row in enumerate(rows) if len(row) != len(rows[0])), 0):
        raise Unusable(f"has {len(rows[uneven])} cells in row {uneven + 1:,}, but {len(rows[0])} in its first")
    if not any(row[-1] for row in rows):  # Each line ends in a separator.
        rows = [row[:-1] for row in rows]
    names = list(rows[0])
    has_header = _is_header(names, rows)
    if not has_header:
        names = [f"(column {index + 1})" for index in range(len(names))]
    elif names[0] in ("", "Unnamed: 0"):
        names[0] = ROW_NUMBERS
    if len(set(names)) < len(names):
        raise Unusable(f"has two columns of one name among {listed(names)}")
    cells = zip(*rows[has_header:], strict=True)
    return {name: _column(own, delimiter != ",") for name, own in zip(names, cells, strict=False)}


def _is_header(first: list[str], rows: list[list[str]]) -> bool:
    if _numbers(first) is None:
        # Names of classes with no header above them come up again.
        return len(first) > 1 or not any(row[0] == first[0] for row in rows[1:])
    # pandas numbers columns that have no names.
    numbered = [str(index) for index in range(len(first))]
    if first[0] == "" and len(rows) > 1 and rows[1][0] and all(map(str.isdigit, first[1:])):
        return True
    if first == numbered and len(first) > 2:
        return True
    # Whole numbers above nothing but fractions are names too, such as each member's seed.
    above_fractions = len(rows) > 1 and all(not cell.lstrip("-").isdigit() for row in rows[1:20] for cell in row)
    is_numbered = first == numbered and any("." in cell for row in rows[1:20] for cell in row)
    return is_numbered or (above_fractions and all(map(str.isdigit, first)))


def _numbers(cells: Sequence[str]) -> NDArray[Any] | None:
    try:
        return np.array([math.nan if cell.lower() in NO_VALUE else float(cell) for cell in cells])
    except ValueError:
        return None


def _column(cells: Sequence[str], may_have_decimal_commas: bool) -> NDArray[Any]:
    # Python reads 1_2 as 12, and a float cannot hold every long id.
    if "_" not in cells[0]:
        for kind in (np.int64, np.float64):
            try:
                return np.array(cells, kind)
            except ValueError:
                continue
            except OverflowError:
                return np.array(cells, object)
        numbers = _numbers([cell.replace(",", ".") for cell in cells] if may_have_decimal_commas else cells)
        if numbers is not None:
            return numbers
    return np.array(cells, object)
