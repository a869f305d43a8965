"""What one cell holds."""

from __future__ import annotations

import re

EMPTY = frozenset({"", "na", "n/a", "#n/a", "<na>", "none", "null", "-", "--"})
"""In lower case. `nan` is not among them: it is a value, and tells of a training that diverged."""

# What `str` makes of a tensor or an array of one number, and a percentage.
_WRAPPED = re.compile(r"(?:tensor|tf\.Tensor|np\.float\d+|array)\(\[?([^,\])]+).*\)|\[([^,\]]+)\]|(.+?) ?%")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_LONGEST = 200


def number_in(cell: str, decimal_comma: bool = False) -> float | None:
    if len(cell) > _LONGEST:
        return None
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped.group(wrapped.lastindex or 0)
    if "," in cell and (decimal_comma or _GROUPED.fullmatch(cell)):
        cell = cell.replace(",", "." if decimal_comma else "")
    try:
        return None if "_" in cell else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
