"""What a spreadsheet puts around a table: a title above it, and totals below."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.patterns import regex

_TITLE = regex(r"(?:(?:\"[^\"\n]*\"|[^\t;,\n]*[^\W\d][^\t;,\n]*)[\t;,]*\n(?:[\t;,]*\n)*){1,3}(?=[^\n]*[\t;,])")
_HAS_A_WORD = regex(r"(^|[\t;,])\"?[^\W\d]")
_SUMMARY = regex(r"(grand )?totals?|sum|mean|average|avg|all|overall", re.I)
_FEWEST_ROWS = 10


def without_title(text: str) -> str:
    """Lines of one cell, above a header of several."""
    found = _TITLE.match(text[:1000])
    rest = text[found.end() :] if found else text
    return rest if _HAS_A_WORD.search(rest[:1000].partition("\n")[0]) else text


def ends_in_a_summary(table: Mapping[str, NDArray[Any]]) -> bool:
    """Whether the last row is the sum of the others, or says that it is their sum or mean and is."""
    columns = list(table.values())
    if not columns or len(columns[0]) < _FEWEST_ROWS:
        return False
    numbers = [one for one in columns if one.dtype.kind != "O" and np.isfinite(one[-1])]
    if any(one.dtype.kind == "O" and _SUMMARY.fullmatch(one[-1]) and one[-1] not in one[:-1] for one in columns):
        return not numbers or any(
            np.isclose(one[-1], [one[:-1].sum(), one[:-1].mean()], rtol=0.01, atol=0.005).any() for one in numbers
        )
    return bool(numbers) and all(
        abs(one[-1]) > np.abs(one[:-1]).max() and np.isclose(one[-1], one[:-1].sum(), rtol=1e-4) for one in numbers
    )
