"""XGBoost's models. `save_model` keeps the trees and the objective; a pickle also keeps the settings."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.estimators import ubjson, xgboost_binary
from tb_ensemble_plugin.architecture.estimators.trees import (
    Tally,
    as_ensemble,
    booster,
    changed,
    from_json,
    pairs_in,
    whole,
)
from tb_ensemble_plugin.architecture.model import Cost, Ensemble, Layer, Weight
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.patterns import regex

_JSON = regex(r'\s*\{\s*("version"\s*:\s*\[[\d,\s]*\],\s*)?"(learner|Config|Model)"\s*:\s*\{')
_BINARY = regex(rb"\{(L\0{7}|[iU]).(learner|Config|Model)\{", re.DOTALL)
_UNWANTED = frozenset({"base_weights", "default_left", "loss_changes", "parents", "split_conditions", "sum_hessian"})
_DEFAULTS = pairs_in("""
    booster=gbtree learning_rate=0.3 max_depth=6 max_leaves=0 min_child_weight=1 gamma=0 max_delta_step=0 subsample=1
    sampling_method=uniform colsample_bytree=1 colsample_bylevel=1 colsample_bynode=1 reg_alpha=0 reg_lambda=1
    grow_policy=depthwise max_bin=256 max_cat_to_onehot=4 max_cat_threshold=64 monotone_constraints=()
    interaction_constraints= tree_method=auto num_parallel_tree=1 scale_pos_weight=1
""")


def is_model(file: File | None, beginning: bytes) -> bool:
    is_binary = _BINARY.match(beginning) or xgboost_binary.BEGINNING.match(beginning)
    return bool(is_binary or _JSON.match(decoded(beginning[:256])))


def read(file: File, *_: object) -> Ensemble | None:
    layer = layer_of(whole(file))
    return as_ensemble(layer) if layer else None


def layer_of(data: bytes) -> Layer | None:
    """None for what `save_config` writes."""
    if _JSON.match(decoded(data[:256])):
        document = from_json(data, _UNWANTED)
    else:
        document = ubjson.parse(data) if _BINARY.match(data) else xgboost_binary.parse(data)
    learner = document.get("Model", document)["learner"]
    kind = learner["gradient_booster"]["name"]
    model = _inside_dart(learner).get("model")
    if model is None:
        return None
    trained = _inside_dart(document["Config"]["learner"]) if "Config" in document else {}
    given = {
        "booster": kind,
        **model.get("gbtree_model_param", {}),
        **learner["objective"].get("reg_loss_param", {}),
        **trained.get("gbtree_train_param", {}),
        **trained.get("tree_train_param", {}),
    }
    settings = changed(learner["objective"]["name"], given, _DEFAULTS)
    if kind == "gblinear":
        features = int(learner["learner_model_param"]["num_feature"])
        outputs = len(model["weights"]) // (max(features, 0) + 1)
        weights = (Weight("kernel", (max(features, 0), outputs), "float32"), Weight("bias", (outputs,), "float32"))
        costs = (Cost("linear", weights[0].size),)
        return Layer("linear", "XGBoost", outputs, weights=weights, dtype="float32", settings=settings, costs=costs)
    tally = Tally()
    for tree in model["trees"]:
        keys = ("left_children", "right_children", "split_indices")
        left, right, features = (np.asarray(tree[key], np.int64).tolist() for key in keys)
        # With several targets to a leaf, a leaf's right child is the place of its values.
        tally.add_linked(left, [child if own >= 0 else own for own, child in zip(left, right, strict=True)], features)
    return booster("XGBoost", tally.trees(learner.get("feature_names", ())), settings)


def _inside_dart(learner: Any) -> Any:
    return learner["gradient_booster"].get("gbtree", learner["gradient_booster"])
