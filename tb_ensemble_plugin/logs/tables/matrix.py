"""Rows of numbers with no names, as `numpy.savetxt` writes them. The first column is a step."""

from __future__ import annotations

import re

import numpy as np

from tb_ensemble_plugin.logs.tables.model import Column, Table, check_width
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

_EXPONENT = regex(r"[eE][-+]\d\d")


def parse(text: str) -> Table:
    """The columns are named by their indices."""
    parsed: dict[int, list[float] | None] = {}
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0].replace('"', "").strip().strip(",; ")
        if re.search(r"\d", line):
            parsed[number] = _numbers(line)
    widths = [len(row) for row in parsed.values() if row]
    width = max(dict.fromkeys(widths), key=widths.count, default=0)
    check_width(width)
    good = {number: row for number, row in parsed.items() if row and len(row) == width}
    # A file cut inside its last number would still parse, as another number: 1.5e-0 for 1.5e-03.
    ends_in_a_number = text[-1:].isdigit() or text.endswith(".")
    if good and ends_in_a_number and _EXPONENT.search(text) and not re.search(_EXPONENT.pattern + r"\d?\Z", text[-8:]):
        good.pop(max(parsed), None)
    if not good:
        raise Unreadable("holds no whole row of numbers")
    messages = []
    if skipped := sorted(parsed.keys() - good.keys()):
        messages.append(
            f"{len(skipped):,} lines that are not whole rows of {width} numbers were skipped, from line {skipped[0]}"
        )
    rows = np.arange(len(good))
    columns = {str(index): Column(rows, values) for index, values in enumerate(np.array(list(good.values())).T)}
    return Table(len(good), tuple(columns), columns, messages=tuple(messages))


def _numbers(line: str) -> list[float] | None:
    # Between digits, a comma is a decimal mark if something else separates the numbers.
    decimal_commas = "." not in line and bool(re.search(r"[;\s]", line)) and not re.search(r",\s", line)
    try:
        row = [float(word) for word in re.split(r"[\s,;]+", line.replace(",", ".") if decimal_commas else line)]
    except ValueError:
        return None
    return row if 0 <= row[0] < 2**53 and row[0].is_integer() else None
