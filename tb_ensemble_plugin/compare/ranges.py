"""Where in a sweep the failures lie, and whether its best lies at the edge of what was tried."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tb_ensemble_plugin.names.hparams import Hparams, Setting

_CHANCE = 0.2
"""The range is a fact either way. Above this it is likely a coincidence, which is not worth a sentence."""
_VALUES_OF_A_GRID = 10
_EDGE = 0.1
"""Of the values that a random search drew."""


class Range(NamedTuple):
    name: str
    relation: Literal["=", "≥", "≤"]
    value: Setting
    runs: int


def failing_range(tables: Sequence[Hparams], failed: Sequence[bool], names: Sequence[str]) -> Range | None:
    """The widest range of one setting in which every run failed."""
    ranges = [found for name in names for found in _failing(name, tables, failed)]
    widest = max(ranges, key=lambda one: one.runs, default=None)
    if widest is None or widest.runs < 2:
        return None
    chance = math.comb(sum(failed), widest.runs) / math.comb(len(failed), widest.runs)
    return widest if 2 * len(names) * chance < _CHANCE else None


def _failing(name: str, tables: Sequence[Hparams], failed: Sequence[bool]) -> Iterator[Range]:
    runs = [(table[name], did) for table, did in zip(tables, failed, strict=True) if name in table]
    sound = {value for value, did in runs if not did}
    yield from (Range(name, "=", *pair) for pair in Counter(v for v, _ in runs if v not in sound).items())
    if numbers := _numbers(list(sound)):
        every = _numbers([value for value, _ in runs])
        if above := [value for value in every if value > numbers[-1]]:
            yield Range(name, "≥", above[0], len(above))
        if below := [value for value in every if value < numbers[0]]:
            yield Range(name, "≤", below[-1], len(below))


def edge_of(best: Setting, tried: Sequence[Setting]) -> Literal["larger", "smaller"] | None:
    """Which way a wider range would go. Nothing lies below a rate of 0, nor below a count of 1."""
    values = _numbers(list(set(tried)))
    if len(values) < 2 or best not in values:
        return None
    place, near = values.index(best), int(_EDGE * len(values)) * (len(values) > _VALUES_OF_A_GRID)
    if place >= len(values) - 1 - near:
        return None if values[-1] == 1 else "larger"
    return "smaller" if place <= near and values[0] not in (0, 1) else None


def _numbers(values: Sequence[Setting]) -> list[float]:
    return sorted(one for one in values if isinstance(one, int | float) and not isinstance(one, bool))
