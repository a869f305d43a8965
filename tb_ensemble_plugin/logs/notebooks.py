"""What the cells of a Jupyter notebook printed. Their code and their Markdown are never looked at."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import orjson

from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable

_COUNTS = ("epoch", "step")


def outputs_in(content: bytes) -> Iterator[str]:
    """The text of each cell that has any. Raises Unreadable."""
    try:
        cells = orjson.loads(decoded(content) or "{}").get("cells", ())
        for outputs in (cell.get("outputs") for cell in cells):
            # The two streams are stored in pieces, which may end within a line.
            streams = {"stdout": "", "stderr": ""}
            lines = []
            for output in outputs or ():
                name = "stderr" if output.get("name") == "stderr" else "stdout"
                text = streams[name] + _text_of(output).replace("\r\n", "\n").replace("\r", "\n")
                whole, _, streams[name] = text.rpartition("\n") if name == "stdout" else (text, "", "")
                lines += [whole] * bool(whole)
            if lines or streams["stdout"]:
                yield "\n".join([*lines, streams["stdout"]])
    except (orjson.JSONDecodeError, AttributeError, TypeError):
        raise Unreadable("is no whole notebook; it may have been cut short, or hold a merge conflict") from None


def _text_of(output: dict[str, Any]) -> str:
    if output.get("output_type") == "display_data":
        return "".join(_as_lines("".join(output.get("data", {}).get("text/html", ""))))
    return "".join(output.get("text", ""))


def _as_lines(page: str) -> Iterator[str]:
    """The Trainer and fastai show a table that begins with the epoch or the step. Each row becomes a line of pairs."""
    import html

    rows = (re.split(r"<t[dh](?: [^<>]*)?>", row)[1:] for row in re.split(r"<tr(?: [^<>]*)?>", page)[1:])
    cells = ([html.unescape(cell.partition("<")[0]).strip() for cell in row] for row in rows)
    names = next(cells, [])
    for row in cells if names and names[0].lower() in _COUNTS else ():
        pairs = [f"{name}: {value}" for name, value in zip(names, row, strict=False)]
        yield " | ".join(pairs) + "\n"
