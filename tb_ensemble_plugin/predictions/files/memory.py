"""Arrays and data frames that are passed in Python, in place of files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tb_ensemble_plugin.predictions.files.columns import ROW_NUMBERS, Columns, InMemory, array_columns, as_array


@dataclass(frozen=True, eq=False)
class Given:
    """One member's predictions, a table with several members, or the labels."""

    name: str
    value: Any

    def in_memory(self) -> InMemory:
        return InMemory(self.name, _columns(self.value))


def given_in(value: Any, name: str) -> list[Given]:
    """A mapping has a member for each key."""
    if isinstance(value, Mapping):
        return [Given(str(key), one) for key, one in value.items()]
    return [Given(name, value)]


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
