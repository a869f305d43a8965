"""Finds the layers that repeat in a row, so that a model of 80 equal blocks is shown as one block."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.model import Layer, walk

_LONGEST_PERIOD = 32
# Folding two or three rows away is not worth the row that says so.
_FEWEST_ROWS_SAVED = 5


@dataclass(frozen=True)
class Repeat:
    layers: Sequence[Layer]
    """Those of every repeat."""
    times: int

    @property
    def first(self) -> Sequence[Layer]:
        return self.layers[: len(self.layers) // self.times]

    @property
    def name(self) -> str:
        return f"{self.layers[0].name} to {self.layers[-1].name}"


def runs_of(looks: Sequence[Hashable], longest: int) -> Iterator[tuple[int, int, int]]:
    """The start, the period and the number of repeats of each run: (0, 2, 3) and (6, 1, 1) for `abababc`."""
    start = 0
    while start < len(looks):
        period, times = 1, 1
        for length in range(1, min(longest, (len(looks) - start) // 2) + 1):
            count = 1
            while looks[start + count * length : start + (count + 1) * length] == looks[start : start + length]:
                count += 1
            if (count - 1) * length > (times - 1) * period:
                period, times = length, count
        yield start, period, times
        start += period * times


def folded(layers: Sequence[Layer]) -> Iterator[Layer | Repeat]:
    looks = [_look(layer, place) for place, layer in enumerate(layers)] if len(layers) > 1 else [0] * len(layers)
    for start, period, times in runs_of(looks, _LONGEST_PERIOD):
        run = layers[start : start + period * times]
        if sum(1 for _ in walk(run[period:])) >= _FEWEST_ROWS_SAVED:
            yield Repeat(run, times)
        else:
            yield from run


def _look(layer: Layer, place: int) -> int:
    """Equal for layers that differ only in the numbers in their names."""
    weights = None if layer.weights is None else tuple((weight.shape, weight.dtype) for weight in layer.weights)
    inputs = (1,) if layer.inputs is None else tuple(place - source for source in layer.inputs)
    inner = tuple(_look(one, number) for number, one in enumerate(layer.layers))
    facts = (layer.type, layer.units, layer.filters, layer.activation, layer.output_shape, layer.shared, layer.frozen)
    return hash((re.sub(r"_?\d+", "", layer.name), facts, weights, inputs, inner))
