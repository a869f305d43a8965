"""What the formats of forests and boosters share: measuring trees, and showing them as a layer."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.architecture.context import content
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.limits import MAX_BOOSTER_BYTES
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Settings, Trees
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable

_FEATURES_KEPT = 200
_LONGEST_TEXT = 100


class Tally:
    """Adds up the trees of one model."""

    def __init__(self) -> None:
        self.count = self.leaves = 0
        self.depth: int | None = 0
        self.splits: Counter[Any] = Counter()
        """By each feature's number, or its name."""

    def add(self, leaves: int, depth: int | None, features: Iterable[Any] | Mapping[Any, int] = ()) -> None:
        self.count += 1
        self.leaves += leaves
        self.depth = None if depth is None or self.depth is None else max(self.depth, depth)
        self.splits.update(features)

    def add_linked(self, left: Sequence[int], right: Sequence[int], features: Sequence[Any]) -> None:
        """A tree whose nodes give the places of their children, with the root first. A place below 0 is a leaf, and
        so is a node whose two children are the same. Nodes that pruning cut off do not count."""
        used: list[Any] = []
        level, depth = [0] if left else [], 0
        while level := [node for node in level if left[node] != right[node] and left[node] != 0]:
            used += [features[node] for node in level]
            if len(used) > len(left):
                raise Unreadable("holds a tree with a cycle")
            level, depth = [child for node in level for child in (left[node], right[node]) if child >= 0], depth + 1
        self.add(len(used) + 1, depth, used)

    def trees(self, names: Sequence[Any] = ()) -> Trees:
        def name_of(feature: Any) -> str:
            if isinstance(feature, str):
                return feature[:_LONGEST_TEXT]
            given = names[feature] if 0 <= feature < len(names) else None
            return given[:_LONGEST_TEXT] if isinstance(given, str) and given else f"feature {feature}"

        splits = [(name_of(feature), count) for feature, count in self.splits.items()]
        splits.sort(key=lambda item: (-item[1], item[0]))
        return Trees(self.count, self.leaves, self.depth, tuple(splits[:_FEATURES_KEPT]))


def pairs_in(text: str) -> dict[str, str]:
    """Those of `max_depth=6 subsample=1`."""
    return dict(pair.split("=") for pair in text.split())


def changed(objective: object, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Settings:
    """The objective, and those of the settings in `defaults` that have another value."""
    texts = {name: _text(given[name]) for name in defaults if name in given}
    differing = [(name, text) for name, text in texts.items() if text is not None and text != _text(defaults[name])]
    return (*([("objective", objective[:_LONGEST_TEXT])] if isinstance(objective, str) else []), *differing)


def _text(value: object) -> str | None:
    """XGBoost gives 0.3 as "0.300000012". None for an object, such as a callback."""
    if not isinstance(value, str | int | float | None):
        return None
    if isinstance(value, bool | None):
        return str(value)
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return str(value)[:_LONGEST_TEXT]
    return f"{number:.0f}" if math.isfinite(number) and number.is_integer() and abs(number) < 1e15 else f"{number:.6g}"


def booster(library: str, trees: Trees, settings: Settings) -> Layer:
    return Layer("trees", library, grown=trees, settings=settings)


def as_ensemble(layer: Layer) -> Ensemble:
    return counted(Ensemble(".", "trees", (Member(layer.type or "model", (layer,)),)))


def whole(file: File) -> bytes:
    return content(file, MAX_BOOSTER_BYTES)


def from_json(data: bytes, unwanted: frozenset[str]) -> Any:
    """Most of a model is numbers that are not needed here. Dropping them tree by tree keeps its memory small."""
    text = decoded(data)
    try:
        return json.loads(text, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in unwanted})
    except json.JSONDecodeError as error:
        if "}" not in text[error.pos :] or error.msg.startswith("Unterminated"):
            raise Unfinished from None
        raise Unreadable(f"is damaged JSON ({error})") from None
