"""How many simulated loops are read right, left unknown, or read wrongly. `python -m benchmarks.simulated [SEEDS]`"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.curves.scenarios import SCENARIOS, is_answered, one_training


def main(seeds: int = 5000) -> None:
    """Each seed is run as a loop alone, and then in one of the other scenarios."""
    counts: dict[str, Counter[str]] = {}
    wrong: dict[str, list[int]] = {}
    for seed in range(seeds):
        for scenario in (one_training, SCENARIOS[seed % len(SCENARIOS)]):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    verdict = "right" if is_answered(Path(folder), seed, scenario) else "unknown"
                except (AssertionError, LookupError):
                    verdict = "wrong"
                    wrong.setdefault(scenario.__name__, []).append(seed)
            counts.setdefault(scenario.__name__, Counter())[verdict] += 1
    for name, own in {**counts, "all": sum(counts.values(), Counter())}.items():
        print(
            f"{name:30}{own['right']:6} right{own['unknown']:6} unknown{own['wrong']:6} wrong", *wrong.get(name, ())[:8]
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
