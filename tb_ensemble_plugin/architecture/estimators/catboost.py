"""CatBoost's `.cbm`, which is a FlatBuffer, and its JSON.

In both, a split is a number: the place of a border among those of all float features, then all one-hot values, then the
borders of all statistics of categories.
"""

from __future__ import annotations

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.estimators.flatbuffers import Table
from tb_ensemble_plugin.architecture.estimators.trees import (
    Tally,
    as_ensemble,
    booster,
    changed,
    from_json,
    pairs_in,
    whole,
)
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES, MAX_DEPTH, MAX_VALUES
from tb_ensemble_plugin.architecture.model import Ensemble, Layer
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

_MAGIC = b"CBM1"
_JSON = regex(r'\s*\{\s*"(ctr_data|features_info|oblivious_trees)"\s*:\s*[{[]')
_UNWANTED = frozenset({"ctr_data", "leaf_values", "leaf_weights", "training"})
_LONGEST_NAME = 100
_MOST_COMBINED = 8
# CatBoost chooses those with no default here from the data, so they show whenever the user set them.
_DEFAULTS = pairs_in("""
    iterations=1000 learning_rate= depth=6 l2_leaf_reg=3 grow_policy=SymmetricTree max_leaves=31 min_data_in_leaf=1
    border_count=254 rsm=1 subsample= bootstrap_type= bagging_temperature=1 random_strength=1 boosting_type=
    one_hot_max_size= max_ctr_complexity=4 leaf_estimation_method= leaf_estimation_iterations= score_function=Cosine
    auto_class_weights=None scale_pos_weight=1 od_wait= od_type= nan_mode=Min langevin=False
""")
# The places of fields in CatBoost's model.fbs.
_TREES, _INFO = 1, 2
_SPLITS, _SIZES, _CATEGORIES, _FLOATS, _ONE_HOT, _STATISTICS, _STEPS, _ESTIMATED = 1, 2, 4, 5, 6, 7, 10, 13

Borders = Sequence[tuple[str, int]]
"""For each feature in turn, its name and its number of borders."""


def is_model(file: File | None, beginning: bytes) -> bool:
    return beginning.startswith(_MAGIC) or _JSON.match(decoded(beginning[:256])) is not None


def read(file: File, beginning: bytes, *_: object) -> Ensemble:
    return as_ensemble(layer_of(whole(file)))


def layer_of(data: bytes) -> Layer:
    tally, borders, parameters = _from_cbm(data) if data.startswith(_MAGIC) else _from_json(data)
    ends = list(accumulate(count for _, count in borders))
    by_feature: Counter[str] = Counter()
    for split, count in tally.splits.items():
        by_feature[borders[bisect_right(ends, split)][0]] += count
    tally.splits = by_feature
    objective = parameters.get("loss_function", {}).get("type")
    return booster("CatBoost", tally.trees(), changed(objective, parameters.get("flat_params", {}), _DEFAULTS))


def _name(given: str | None, flat_index: int) -> str:
    return given or f"feature {flat_index}"


def _combined(names: Iterable[str]) -> str:
    return " × ".join(islice(names, _MOST_COMBINED))


def _from_cbm(data: bytes) -> tuple[Tally, Borders, Mapping[str, Any]]:
    if len(data) < 8 + int.from_bytes(data[4:8], "little"):
        raise Unfinished
    core = Table.at(data, 8)
    trees = core.table(_TREES)
    categories = {
        one.integer(0, -1): _name(one.text(2, _LONGEST_NAME), one.integer(1, -1)) for one in trees.tables(_CATEGORIES)
    }

    def statistic(one: Table) -> str:
        combined = one.table(0).table(0).table(0).numbers(0, "<i4")
        return _combined(categories[number] for number in combined)

    borders = [
        *(
            (_name(one.text(4, _LONGEST_NAME), one.integer(2, -1)), len(one.numbers(3, "<f4")))
            for one in trees.tables(_FLOATS)
        ),
        *(("text or embedding", len(one.numbers(3, "<f4"))) for one in trees.tables(_ESTIMATED)),
        *((categories[one.integer(0, -1)], len(one.numbers(1, "<i4"))) for one in trees.tables(_ONE_HOT)),
        *((statistic(one), len(one.numbers(1, "<f4"))) for one in trees.tables(_STATISTICS)),
    ]
    splits, sizes, steps = trees.numbers(_SPLITS, "<i4"), trees.numbers(_SIZES, "<u4"), trees.numbers(_STEPS, "<u4")
    if sizes.sum() != len(splits):
        raise Unreadable("is damaged: its trees do not add up")
    at_most(len(sizes) + len(splits), MAX_VALUES, "values")
    tally, start = Tally(), 0
    for size in sizes.tolist():
        own = splits[start : start + size].tolist()
        if len(steps):
            _add_uneven(tally, steps[start : start + size].view("<u2").reshape(-1, 2), own)
        else:
            _add_symmetric(tally, own)
        start += size
    info = next((one for one in core.tables(_INFO) if one.text(0, _LONGEST_NAME) == "params"), None)
    return tally, borders, json.loads(info.text(1, MAX_CONFIG_BYTES)) if info else {}


def _add_symmetric(tally: Tally, splits: Sequence[int]) -> None:
    """All the nodes of a level share one split."""
    at_most(len(splits), MAX_DEPTH // 2, "levels in a symmetric tree")
    tally.add(2 ** len(splits), len(splits), splits)


def _add_uneven(tally: Tally, steps: Any, splits: Sequence[int]) -> None:
    """Each node says how far on its children lie. Nought on one side is a leaf there, and on both the node is one."""
    children = np.where(steps > 0, steps + np.arange(len(steps))[:, None], -1)
    tally.add_linked(children[:, 0].tolist(), children[:, 1].tolist(), splits)


def _from_json(data: bytes) -> tuple[Tally, Borders, Mapping[str, Any]]:
    document = from_json(data, _UNWANTED)
    features = document["features_info"]
    floats, categories = (features.get(kind) or [] for kind in ("float_features", "categorical_features"))

    def name(feature: Any) -> str:
        return _name(feature.get("feature_id"), feature["flat_feature_index"])

    def statistic(one: Any) -> str:
        whole_values = (part for part in one["elements"] if part["combination_element"] == "cat_feature_value")
        return _combined(name(categories[part["cat_feature_index"]]) for part in whole_values)

    borders = [
        *((name(one), len(one.get("borders") or ())) for one in floats),
        *((name(one), len(one.get("values") or ())) for one in categories),
        *((statistic(one), len(one["borders"])) for one in features.get("ctrs") or ()),
    ]
    tally = Tally()
    for tree in document.get("oblivious_trees", ()):
        _add_symmetric(tally, [int(split["split_index"]) for split in tree.get("splits") or ()])
    for tree in document.get("trees", ()):
        used: list[int] = []
        level, depth = [tree], 0
        while level := [node for node in level if "split" in node]:
            used += [int(node["split"]["split_index"]) for node in level]
            level, depth = [node[side] for node in level for side in ("left", "right")], depth + 1
        tally.add(len(used) + 1, depth, used)
    parameters = document.get("model_info", {}).get("params", {})
    return tally, borders, json.loads(parameters) if isinstance(parameters, str) else parameters
