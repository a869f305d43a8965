"""Arrays and data frames that are passed in Python, in place of files."""

from __future__ import annotations

from typing import Any

from tb_ensemble_plugin.predictions.files.columns import ROW_NUMBERS, Columns, InMemory, array_columns, as_array
from tb_ensemble_plugin.predictions.files.finding import Given


def in_memory(given: Given) -> InMemory:
    return InMemory(given.name, _columns(given.value))


def _columns(value: Any) -> Columns:
    """pandas, Polars and Arrow are known by what they can do, so that none of them is imported."""
    if hasattr(value, "detach"):  # A PyTorch tensor.
        value = value.detach().cpu()
    names = getattr(value, "column_names", None) or getattr(value, "columns", None)
    columns: Columns = {}
    for name in [""] if names is None else names:
        columns |= array_columns(str(name), as_array(value if names is None else value[name]))
    index = getattr(value, "index", None)
    if index is not None and hasattr(index, "name") and index.nlevels == 1:
        columns = array_columns(str(index.name or ROW_NUMBERS), as_array(index)) | columns
    return columns
