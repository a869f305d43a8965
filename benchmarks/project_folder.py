"""Three runs beside a data set of 200,000 JSON annotations, 50 to a folder. The peer only lists the folders."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path

import tb_ensemble_plugin as tbe
from benchmarks.tables import cpu_seconds
from tests.events import train

_FILES, _PER_FOLDER = 200_000, 50


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as root:
        for first in range(0, _FILES, _PER_FOLDER):
            folder = Path(root, f"data/annotations/{first // _PER_FOLDER:04}")
            folder.mkdir(parents=True)
            for number in range(first, first + _PER_FOLDER):
                (folder / f"{number:06}.json").write_text(json.dumps({"image": number, "boxes": [[1, 2, 30, 40]]}))
            os.utime(folder, (1e9, 1e9))
        for run in range(3):
            train(Path(root, f"runs/{run}"), [3, 2, 1 + run])

        def first_answer() -> None:
            assert len(tbe.load(root).compare().rows) == 3

        return {
            "to the first ranking, CPU s": cpu_seconds(first_answer),
            "a refresh, CPU s": cpu_seconds(tbe.load(root).refresh),
            "os.walk alone, CPU s": cpu_seconds(lambda: list(os.walk(root))),
        }
