"""Every figure of docs/performance.md: `python -m benchmarks`, or one part, as in `python -m benchmarks shapes`.

`python -m benchmarks.heavy_logs SHAPE SIZE FOLDER` and `python -m benchmarks.shapes NAME FOLDER` write the logdirs.
"""

from __future__ import annotations

import importlib
import subprocess
import sys

PARTS = {
    "reading": ("reading", "measure"),
    "shapes": ("reading", "measure_other_shapes"),
    "heavy": ("heavy", "measure"),
    "growth": ("heavy", "measure_growth"),
    "stages": ("stages", "measure"),
    "refreshing": ("refreshing", "measure"),
    "tables": ("tables", "measure"),
    "other_logs": ("other_logs", "measure"),
    "project_folder": ("project_folder", "measure"),
    "graph": ("graph_parsing", "measure"),
    "checkpoints": ("checkpoints", "measure"),
    "forest": ("saved_models", "measure_forest"),
    "shared_folder": ("saved_models", "measure_shared_folder"),
    "writing": ("writing", "measure"),
    "blending": ("blending", "measure"),
    "blend_quality": ("blend_quality", "measure"),
    "behind": ("behind", "measure"),
    "browser": ("browser", "measure"),
    "heavy_tab": ("heavy_tab", "measure"),
    "following": ("following", "measure"),
}


def main(parts: list[str]) -> None:
    if unknown := set(parts) - PARTS.keys():
        raise SystemExit(f"no such part: {', '.join(unknown)}; there are: {', '.join(PARTS)}")
    if len(parts) != 1:
        for part in parts or PARTS:  # A process each, so that one's memory is not charged to the next.
            subprocess.run([sys.executable, "-m", "benchmarks", part], check=True)
        return
    module, function = PARTS[parts[0]]
    print(f"# {parts[0]}", flush=True)
    for name, value in getattr(importlib.import_module(f"benchmarks.{module}"), function)().items():
        print(f"{name:64}{value:12,.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
