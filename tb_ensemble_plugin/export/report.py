"""The report: the tab's own code and its data, in one file that needs no server."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import html
import json
import re
from importlib import resources

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire import members
from tb_ensemble_plugin.wire.columns import Json
from tb_ensemble_plugin.wire.curves import batches, curves
from tb_ensemble_plugin.wire.overview import ensemble_detail, overview

BATCH_POINTS = 400_000
"""Shared by all series of batches. Longer ones are thinned by min and max."""
_FEWEST_POINTS = 200


def bundle(name: str) -> str:
    try:
        return (resources.files("tb_ensemble_plugin") / "static" / name).read_text(encoding="utf-8")
    except FileNotFoundError:
        raise OSError(
            f"the frontend ({name}) is not built; install the package with pip, or run `npm run build` in frontend/"
        ) from None


def report_data(analysis: Analysis, logdir: str) -> Json:
    summary = overview(analysis, logdir)
    by_metric = {metric["name"]: curves(analysis, metric["name"]) for metric in summary["metrics"]}
    ids = [curve["batches"] for answer in by_metric.values() for curve in answer["curves"] if curve["batches"]]
    limit = max(BATCH_POINTS // max(len(ids), 1), _FEWEST_POINTS)
    ensembles = {}
    for ensemble in analysis.ensembles:
        ensembles[ensemble.run] = {"final": ensemble_detail(ensemble)}
        for step in ensemble.iterations:
            with contextlib.suppress(NotFound):
                ensembles[ensemble.run][str(step.iteration)] = ensemble_detail(
                    analysis.ensemble(ensemble.run, step.iteration)
                )
    return {
        "overview": {**summary, "version": 0, "loading": None},
        "curves": by_metric,
        "batches": {series_id: batches(analysis, series_id, limit=limit) for series_id in ids},
        "ensembles": ensembles,
        "members": {source.name: members.for_a_report(analysis, source) for source in analysis.predictions[0]},
    }


def report_html(analysis: Analysis, logdir: str) -> str:
    # With no `<` in it, no name can end the element that holds the data.
    data = json.dumps(report_data(analysis, logdir), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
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
