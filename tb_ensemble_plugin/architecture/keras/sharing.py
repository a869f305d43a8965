"""Decides which layers in different nested models are one and the same.

A .keras file says so. The TensorBoard callback's JSON only repeats a shared layer's config, which a copy does too.
Keras gives each automatic name once in a process, so such a name identifies a layer, unless the two models were made
apart. Then each starts its numbers again: both have an `input_layer` and a `dense`. In one process the numbers run on,
so after a shared `dense`, one model has `dense_1` and the other `dense_2`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tb_ensemble_plugin.architecture.keras.wiring import name_of
from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Layer, walk
from tb_ensemble_plugin.patterns import regex

_ORIGINALS_TRIED = 32
_SHOWN = 3
_AUTOMATIC_INPUT = regex(r"input_layer(_\d+)?|input_\d+")
Path = tuple[Layer, ...]


class Identity(NamedTuple):
    config: int
    """A hash of it."""
    object_id: Any
    own_input: str | None
    """The automatic name of a Sequential's input."""

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Identity:
        config = re.sub(r', "shared_object_id": \d+', "", json.dumps([spec["class_name"], spec["config"]]))
        listed = spec["config"].get("layers") if isinstance(spec["config"], dict) else None
        first = name_of(listed[0]) if spec["class_name"] == "Sequential" and listed else ""
        return cls(hash(config), spec.get("shared_object_id"), first if _AUTOMATIC_INPUT.fullmatch(first) else None)


class Sharing:
    def __init__(self, identities: Mapping[str, Identity], exact: bool) -> None:
        """`exact` says that the config marks every shared layer."""
        self._identities = identities
        self._exact = exact or any(identity.object_id for identity in identities.values())
        self._marks = {key: identity.object_id for key, identity in identities.items()}
        self._taken: set[Any] = set()
        self._seen: dict[object, list[tuple[Path, Layer]]] = {}
        self._names: dict[str | None, dict[str, object]] = {}
        self._guessed: dict[bool, dict[str, None]] = {True: {}, False: {}}
        self.may_undercount = False
        """Whether a layer that counts once may be several."""

    def unify(self, layers: Sequence[Layer], above: Path = ()) -> tuple[Layer, ...]:
        """The layers, where each later appearance of a shared one has the key and the weights of its first."""
        unified = []
        first = True  # No weights but shared ones come before this layer.
        for layer in layers:
            path = (*above, layer)
            earlier = self._seen.setdefault(self._signature(layer), [])
            original = next((one for its, one in earlier[:_ORIGINALS_TRIED] if self._same(its, path, first)), None)
            if original is None:
                original = replace(layer, layers=self.unify(layer.layers, path))
                earlier.append((path, original))
                first = first and not has_weights(layer)
            unified.append(replace(_costing_as(layer, original), inputs=layer.inputs, output_shape=layer.output_shape))
        return tuple(unified)

    def notes(self) -> list[str]:
        notes = []
        for shared, names in self._guessed.items():
            if names:
                shown = ", ".join([*names][:_SHOWN]) + (" and others" if len(names) > _SHOWN else "")
                notes.append(
                    f"Several nested models have a layer of the same name and settings ({shown}). The logs do not say "
                    f"whether it is shared; the total counts it {'once' if shared else 'in each'}. "
                    "The model's .keras file says which is right."
                )
        return notes

    def _signature(self, layer: Layer) -> object:
        identity = self._identities[layer.key or ""]
        return layer.name, identity.config, tuple(weight.shape for weight in layer.weights or ())

    def _same(self, one: Path, other: Path, first: bool) -> bool:
        layer = other[-1]
        if one[-1].key == layer.key:
            return True
        if self._exact:
            return self._is_marked_as(one[-1].key or "", self._identities[layer.key or ""].object_id)
        ours, theirs = next((a, b) for a, b in zip(one, other, strict=False) if a.key != b.key)
        names, others = self._weighted_names(ours), self._weighted_names(theirs)
        if not has_weights(layer) or any(others.get(name, signature) != signature for name, signature in names.items()):
            return False
        # A member with no weights of its own would be pointless.
        apart = names.keys() <= others.keys() or others.keys() <= names.keys()
        if any(map(_has_automatic_name, walk([layer]))):
            if names != others and _numbers_run_on(self._automatic_names(ours), self._automatic_names(theirs)):
                return True
            shared = not apart and not self._start_alike(ours, theirs)
            self.may_undercount |= shared
        else:
            # Users give the same name to each member's last layer, but what they share is nearly always the first.
            # A numbered name, such as conv1, comes from a function that builds each member.
            declared = "shared" in layer.name.lower()
            shared = names != others and (declared or (first and not layer.name[-1:].isdigit()))
            self.may_undercount |= shared and not declared
        self._guessed[shared][layer.name] = None
        return shared

    def _automatic_names(self, model: Layer) -> set[str]:
        own_input = self._identities[model.key or ""].own_input
        return {layer.name for layer in walk(model.layers) if _has_automatic_name(layer)} | {own_input or ""} - {""}

    def _start_alike(self, one: Layer, other: Layer) -> bool:
        """Whether two Sequential models have inputs of one automatic name. Only Functional ones share an input."""
        first, second = (self._identities[model.key or ""].own_input for model in (one, other))
        return first is not None and first == second

    def _is_marked_as(self, original: str, mark: Any) -> bool:
        """Keras may leave the mark off a layer's first appearance, which then takes that of its second."""
        if mark is None or self._marks.get(original) not in (None, mark):
            return False
        if self._marks.get(original) is None and mark in self._taken:
            return False
        self._marks[original] = mark
        self._taken.add(mark)
        return True

    def _weighted_names(self, model: Layer) -> dict[str, object]:
        if model.key not in self._names:
            self._names[model.key] = {one.name: self._signature(one) for one in walk([model]) if one.weights != ()}
        return self._names[model.key]


def _numbers_run_on(first: set[str], second: set[str]) -> bool:
    """Whether each model has an automatic name of some kind that the other lacks, as `dense_1` and `dense_2`."""
    own, others = ({re.sub(r"_\d+$", "", name) for name in names} for names in (first - second, second - first))
    return not own.isdisjoint(others)


def _has_automatic_name(layer: Layer) -> bool:
    stem = re.sub(r"_\d+$", "", layer.name).replace("_", "")
    return stem == (layer.type or "").lower() or (layer.type == "InputLayer" and layer.name != stem == "input")


def _costing_as(call: Layer, original: Layer) -> Layer:
    """Each call of a shared layer has a cost of its own."""
    if len(call.layers) != len(original.layers):
        return replace(original, costs=None)
    return replace(original, costs=call.costs, layers=tuple(map(_costing_as, call.layers, original.layers)))
