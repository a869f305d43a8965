"""Finds the layers that repeat in a row, so that a model of 80 equal blocks is shown as one block."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.members import common_start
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
        """`conv2_block2 to conv2_block3` where the layers of each block share a name, and otherwise `0 to 79`."""
        first, last = _block_name(self.first), _block_name(self.layers[-len(self.first) :])
        return f"{first} to {last}" if first != last else f"{self.layers[0].name} to {self.layers[-1].name}"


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
    done = 0
    for earliest, period, times in runs_of(looks, _LONGEST_PERIOD):
        if times == 1 or earliest < done:
            continue
        # In `out1, conv2, out2, conv3, out3`, the repeats may start at either of two places. The names tell which.
        start, length = earliest, period * times
        for later in range(earliest + 1, min(earliest + period, len(layers) - length + 1)):
            if looks[later + length - 1] != looks[later - 1]:
                break
            if len(_block_name(layers[later : later + period])) > len(_block_name(layers[start : start + period])):
                start = later
        if sum(1 for _ in walk(layers[start + period : start + length])) >= _FEWEST_ROWS_SAVED:
            yield from layers[done:start]
            yield Repeat(layers[start : start + length], times)
            done = start + length
    yield from layers[done:]


def _block_name(layers: Sequence[Layer]) -> str:
    return "_".join(common_start([layer.name.split("_") for layer in layers]))


def _look(layer: Layer, place: int) -> int:
    """Equal for layers that differ only in the numbers in their names."""
    weights = None if layer.weights is None else tuple((weight.shape, weight.dtype) for weight in layer.weights)
    inputs = (1,) if layer.inputs is None else tuple(place - source for source in layer.inputs)
    inner = tuple(_look(one, number) for number, one in enumerate(layer.layers))
    facts = (layer.type, layer.units, layer.filters, layer.activation, layer.output_shape, layer.shared, layer.frozen)
    return hash((re.sub(r"_?\d+", "", layer.name), facts, weights, inputs, inner, layer.multiply_adds, layer.grown))
