"""Markdown, for a pull request or a message. Users' text stands in code spans, where it links and mentions nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.analysis.conclusion import code
from tb_ensemble_plugin.export.rows import number
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.patterns import regex

_PLAIN = regex(r"[\w ,()±%+–-]*|[\d .,±%e+-]*")


def paragraph(sentences: Sequence[str]) -> str:
    """Of sentences whose names stand between backticks."""
    return printable(" ".join(sentences))


def table(columns: Mapping[str, Sequence[Any]]) -> str:
    def line(cells: Sequence[Any]) -> str:
        texts = (printable(number(cell)) for cell in cells)
        safe = (text if _PLAIN.fullmatch(text) and "_" not in text else code(text) for text in texts)
        return "| " + " | ".join(text.replace("|", "\\|") for text in safe) + " |"

    rule = "|---|" + "--:|" * (len(columns) - 1)
    return "\n".join([line(list(columns)), rule, *map(line, zip(*columns.values(), strict=True))])
