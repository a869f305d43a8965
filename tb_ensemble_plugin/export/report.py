"""The report: the tab's own code and its data, in one file that needs no server."""

from __future__ import annotations

import base64
import hashlib
import html
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.export.json_text import json_text
from tb_ensemble_plugin.export.report_data import report_data
from tb_ensemble_plugin.export.report_privacy import for_sharing
from tb_ensemble_plugin.export.text import printable

TABLE, TEXT = "@table", "@text"
_LONG_TEXT = 48


def bundle(name: str) -> str:
    try:
        return (resources.files("tb_ensemble_plugin") / "static" / name).read_text(encoding="utf-8")
    except FileNotFoundError:
        raise OSError(
            f"the frontend ({name}) is not built; install the package with pip, or run `npm run build` in frontend/"
        ) from None


def packed(data: Any, texts: dict[str, int]) -> Any:
    """Writes a list of records with the same keys as `[TABLE, keys, *rows]`. `unpacked` in the frontend undoes it.

    Repeats share their diagrams and explanations, so a long text is `[TEXT, its place in texts]`.
    """
    if isinstance(data, str) and len(data) >= _LONG_TEXT:
        return [TEXT, texts.setdefault(data, len(texts))]
    if isinstance(data, Mapping):
        return {key: packed(item, texts) for key, item in data.items()}
    if not (isinstance(data, list) and data and isinstance(data[0], Mapping)):
        return data
    keys = list(data[0])
    if len(data) > 1 and all(isinstance(item, Mapping) and list(item) == keys for item in data):
        return [TABLE, keys, *[[packed(cell, texts) for cell in item.values()] for item in data]]
    return [packed(item, texts) for item in data]


def report_html(analysis: Analysis, logdir: str) -> str:
    texts: dict[str, int] = {}
    document = packed(for_sharing(report_data(analysis, logdir)), texts)
    # With no `<` in it, no name can end the element that holds the data.
    data = json_text({**document, "texts": list(texts)}).replace("<", "\\u003c")
    script = re.sub(r"<(?=/script|!--)", r"\\x3c", bundle("report.js"), flags=re.IGNORECASE)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data: blob:"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(printable(logdir))} · Ensemble report</title>
</head>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="ensemble-data">{data}</script>
<script>{script}</script>
</body>
</html>
"""
