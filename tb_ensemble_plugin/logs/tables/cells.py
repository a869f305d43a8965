"""What one cell holds."""

from __future__ import annotations

import re
import unicodedata

from tb_ensemble_plugin.patterns import regex

# What `str` makes of a tensor or an array of one number, and a percentage.
_WRAPPED = regex(r"(?:tensor|tf\.Tensor|np\.float\d+|array)\(\[?([^,\])]+).*\)|\[([^,\]]+)\]|(.+?) ?%")
_GROUPED = regex(r"-?[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?")
_GROUPED_BY_POINTS = regex(r"-?[1-9]\d{0,2}([. ']\d{3})+(,\d+)?")
_A_WORD = regex(r"(?!tensor|tf\.|np\.|array|nan|inf)[a-z]", re.IGNORECASE)
_LONGEST = 200


def number_in(cell: str, decimal_comma: bool = False) -> float | None:
    """`decimal_comma` settles what the cell alone cannot: whether 1,250 and 1.250 are above a thousand."""
    if len(cell) > _LONGEST or _A_WORD.match(cell):
        return None
    if not decimal_comma and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped.group(wrapped.lastindex or 0)
    if (_GROUPED_BY_POINTS if decimal_comma else _GROUPED).fullmatch(cell):
        cell = re.sub("[. ']" if decimal_comma else "[, ']", "", cell)
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None
