"""Ensembles, their members and their layers."""

from __future__ import annotations

from dataclasses import field
from typing import TypeAlias

from tb_ensemble_plugin.record import Named, Record
from tb_ensemble_plugin.wire.types.common import Column

Shape: TypeAlias = list[int | None]
Weight: TypeAlias = "float | list[Weight]"


class Iteration(Record):
    iteration: int
    winner: str | None
    """In an open iteration, the leader."""
    decided: bool
    candidates: list[str]
    losses: Column
    """AdaNet's objective for each candidate, in the order of `candidates`."""
    grew: bool | None
    params: int | None
    """Of the ensemble as it stood after this iteration."""
    last_step: int | None


class EnsembleBrief(Record):
    run: str
    experiment: str
    source: str
    source_title: str
    members: int
    params: int | None
    at_least: bool
    """Some layer's count is unknown, so `params` is a lower bound."""
    multiply_adds: int | None
    trees: int | None
    leaves: int | None
    iterations: list[Iteration]


class Repeats(Record):
    """This layer starts a block of `layers` layers that stands `times` times in a row."""

    name: str
    layers: int
    times: int
    params: int | None
    """Of all the repeats."""
    at_least: bool
    multiply_adds: int | None


class Feature(Record):
    name: str
    share: float
    """Of the splits."""


class Layer(Record):
    name: str
    type: str | None
    params: int | None
    units: int | None = None
    filters: int | None = None
    activation: str | None = None
    output_shape: Shape | list[Shape] | None = None
    """A list of shapes for a layer with several outputs."""
    weights: list[Shape] | None = None
    dtype: str | None = None
    at_least: bool = False
    multiply_adds: int | None = None
    trees: int | None = None
    leaves: int | None = None
    depth: int | None = None
    """Of its deepest tree."""
    features: list[Feature] = field(default_factory=list)
    """Those that its trees split on most."""
    shared: bool = False
    frozen: bool = False
    settings: Named[str] = field(default_factory=Named)
    """What else was logged of how it is set up, such as a rate of dropout."""
    layers: list[Layer] = field(default_factory=list)
    repeats: Repeats | None = field(default=None, init=False)


class Member(Record):
    name: str
    iteration: int | None
    params: int | None
    at_least: bool
    multiply_adds: int | None
    """For one example."""
    trees: int | None
    leaves: int | None
    mixture_weight: Weight | None
    run: str | None
    """The run that holds this member's own curves, if there is one."""
    layers: list[Layer]


class Ensemble(Record):
    """Each ensemble of `tb-ensemble summary`."""

    run: str
    source: str
    params: int | None
    at_least: bool
    multiply_adds: int | None
    """For one example."""
    trees: int | None
    leaves: int | None
    trainable_params: int | None
    frozen_params: int | None
    """With the statistics that Keras counts as non-trainable."""
    bytes: int | None
    combiner: str | None
    """How the members are joined, in a word or two."""
    bias: Weight | None
    notes: list[str]
    """What the logs do not say about this ensemble, and the remedy."""
    features: list[Feature]
    """Those that all its trees together split on most."""
    other_files: list[str]
    """The run's files that hold other models. Each can be asked for as a run."""
    layers: list[Layer]
    members: list[Member]
    iterations: list[Iteration]


class EnsembleDetail(Record):
    """`internal/ensemble?run=RUN&iteration=N`, where `iteration` is optional."""

    ensemble: Ensemble
    compiled: dict[str, str]
    """The optimizer, its settings and the loss, where they were logged with the model."""
    svg: str
    """The diagram, with every name escaped. Its colours are CSS variables with light defaults."""
