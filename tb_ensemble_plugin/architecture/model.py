"""An *ensemble* has *members*, each a tree of *layers*. A plain model is an ensemble of one.

What the logs do not hold is None. A count marked `at_least` lacks some layer's share.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

Shape = tuple[int | None, ...]
Numbers: TypeAlias = "float | tuple[Numbers, ...]"
Settings = tuple[tuple[str, str], ...]
"""Names, each with its value as text."""

OUTSIDE = -1
"""In `Layer.inputs`: whatever feeds the list that the layer is in."""


@dataclass(frozen=True)
class Weight:
    """A tensor of parameters. Weights of one ensemble that have the same `key` are one tensor, and count once."""

    key: str
    shape: tuple[int, ...]
    dtype: str | None = None
    trainable: bool | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int | None:
        """Of each number."""
        width = re.search(r"\d+", (self.dtype or "").replace("bool", "8"))
        return int(width.group()) if width else None


@dataclass(frozen=True)
class Cost:
    """The multiply-adds of one call, for one example. Costs of one ensemble that have the same `key` count once."""

    key: str
    multiply_adds: int
    awaits_kernel: bool = False
    """They are yet to be multiplied by the size of the layer's kernel, which a trace may leave open."""


@dataclass(frozen=True)
class Trees:
    """Those of a forest or a booster."""

    count: int
    leaves: int
    depth: int | None
    """Of the deepest."""
    splits: tuple[tuple[str, int], ...] = ()
    """How many splits each feature has, most first."""


@dataclass(frozen=True)
class Layer:
    name: str
    type: str | None
    units: int | None = None
    filters: int | None = None
    activation: str | None = None
    output_shape: Shape | tuple[Shape, ...] | None = None
    weights: tuple[Weight, ...] | None = ()
    """Its own, without those of `layers`; None if they are unknown."""
    dtype: str | None = None
    params: int | None = 0
    """With those of `layers`. `counting.counted` works it out."""
    at_least: bool = False
    shared: bool = False
    frozen: bool = False
    layers: tuple[Layer, ...] = ()
    inputs: tuple[int, ...] | None = None
    """The places of the earlier layers in the same list that feed it; None for just the one before it."""
    key: str | None = None
    """Equal for each appearance of one layer."""
    wired: bool = True
    """False if nothing says what feeds it, as in a checkpoint."""
    factor: float | None = None
    """The constant that it multiplies its input by, if that is all that it does."""
    settings: Settings = ()
    """What else was logged of how it is set up, such as a rate of dropout."""
    costs: tuple[Cost, ...] | None = None
    """Its own, without those of `layers`; None if they are unknown."""
    grown: Trees | None = None
    """Its own trees."""
    multiply_adds: int | None = None
    """This and the next two are with those of `layers`, as `params` is."""
    trees: int | None = None
    leaves: int | None = None


@dataclass(frozen=True)
class Member:
    name: str
    layers: tuple[Layer, ...] = ()
    params: int | None = None
    at_least: bool = False
    iteration: int | None = None
    mixture_weight: Numbers | None = None
    run: str | None = None
    """The run that holds this member's own curves."""
    feeds_combiner: bool = True
    multiply_adds: int | None = None
    trees: int | None = None
    leaves: int | None = None


@dataclass(frozen=True)
class Iteration:
    """One round of an AdaNet search."""

    iteration: int
    winner: str | None
    """While the iteration is not decided, the leader."""
    decided: bool
    candidates: tuple[str, ...] = ()
    losses: tuple[float | None, ...] = ()
    grew: bool | None = None
    params: int | None = None
    last_step: int | None = None


@dataclass(frozen=True)
class Ensemble:
    run: str
    source: str
    """The name of one of `sources.SOURCES`."""
    members: tuple[Member, ...]
    params: int | None = None
    at_least: bool = False
    bytes: int | None = None
    combiner: str | None = None
    bias: Numbers | None = None
    notes: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    """What belongs to no member: `layers[:trunk_end]` feed the members, and `layers[head_start:]` follow the
    combiner. Those between do the combining."""
    trunk_end: int = 0
    head_start: int = 0
    iterations: tuple[Iteration, ...] = ()
    wired: bool = True
    """False if nothing says what feeds the members, or whether they are combined."""
    trainable_params: int | None = None
    frozen_params: int | None = None
    compiled: Settings = ()
    """The optimizer, its settings and the loss, where they were logged with the model."""
    other_files: tuple[str, ...] = ()
    """The run's files that hold other models. Each can be asked for as a run."""
    multiply_adds: int | None = None
    trees: int | None = None
    leaves: int | None = None

    def all_layers(self) -> list[Layer]:
        """Its own and its members', without those inside them."""
        return [*self.layers, *(layer for member in self.members for layer in member.layers)]


def flat(numbers: Numbers) -> list[float]:
    return [number for item in numbers for number in flat(item)] if isinstance(numbers, tuple) else [numbers]


def walk(layers: Iterable[Layer]) -> Iterator[Layer]:
    """Each layer, followed by those inside it."""
    for layer in layers:
        yield layer
        if layer.layers:
            yield from walk(layer.layers)
