"""A fitted estimator, live or pickled. It is known by the attributes that fitting gave it, and never by its version.

Coefficients and intercepts are parameters. Trees have leaves instead, and what a scaler has seen is neither.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.counting import apart
from tb_ensemble_plugin.architecture.estimators import catboost, lightgbm, xgboost
from tb_ensemble_plugin.architecture.estimators.objects import (
    array_of,
    bytes_of,
    entries_of,
    items_in,
    kind_of,
    plain,
    state_of,
)
from tb_ensemble_plugin.architecture.estimators.trees import Tally, changed
from tb_ensemble_plugin.architecture.limits import MAX_BOOSTER_BYTES, MAX_DEPTH, MAX_LAYERS, MAX_TREES
from tb_ensemble_plugin.architecture.model import OUTSIDE, Cost, Ensemble, Layer, Member, Weight, walk
from tb_ensemble_plugin.architecture.multiply_adds import Operation, multiply_adds
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

State = Mapping[str, Any]

_UNCOUNTED = "These have no coefficients to count, so their size is unknown: {}."
_SOME_TREES = "The most used features are counted in the first {:,} trees."
_NODES_EXAMINED = 400_000
_WRAPPED = ("best_estimator_", "regressor_", "_Booster")
_PREDICTS = regex(r"Classif|Regress|Ranker|NB$|SV[CR]$|Discriminant|Centroid$|KernelRidge$")
_ELEMENTWISE = regex(r"sklearn\.(preprocessing|impute\._base|feature_selection|feature_extraction)|imblearn\.")
_FOREST_DEFAULTS = {
    "max_depth": None,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "max_leaf_nodes": None,
    "min_impurity_decrease": 0,
    "ccp_alpha": 0,
    "class_weight": None,
    "max_samples": None,
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "HistGradientBoosting": {
        "learning_rate": 0.1,
        "max_depth": None,
        "max_leaf_nodes": 31,
        "min_samples_leaf": 20,
        "l2_regularization": 0,
        "max_features": 1,
        "max_bins": 255,
    },
    "GradientBoosting": {
        **_FOREST_DEFAULTS,
        "learning_rate": 0.1,
        "subsample": 1,
        "max_depth": 3,
        "max_features": None,
    },
    "AdaBoost": {"learning_rate": 1},
    "Bagging": {"max_features": 1, "bootstrap": True},
    "RandomForestClassifier|ExtraTreesClassifier": {**_FOREST_DEFAULTS, "max_features": "sqrt"},
    "RandomForest|ExtraTrees": {**_FOREST_DEFAULTS, "max_features": 1},
    "": _FOREST_DEFAULTS,
}


def is_model(value: Any) -> bool:
    """Whether it predicts. A scaler does not, and nor does an estimator that is not fitted."""
    for _ in range(MAX_DEPTH):
        state = state_of(value)
        if steps := _steps(state):
            value = steps[-1][1]
        elif wrapped := _wrapped(state):
            value = wrapped[0]
        else:
            is_fitted = any(name.endswith("_") and not name.startswith("_") for name in state)
            has_weights = not state.keys().isdisjoint(("coef_", "coefs_", "tree_", "estimators_", "_predictors"))
            return has_weights or _booster_in(state) is not None or (is_fitted and bool(_PREDICTS.search(_name(value))))
    return False


def describe(estimators: Mapping[str, Any], whole: bool = False) -> Ensemble:
    """Not yet counted. Several are members. So are the parts of a sole voting or stacking estimator, unless `whole`."""
    reading = _Reading()
    if len(estimators) > 1:
        members = tuple(Member(name, reading.layers(one)) for name, one in estimators.items())
        ensemble = Ensemble(".", "scikit_learn", members, wired=False)
    else:
        [only] = estimators.values()
        ensemble = (not whole and reading.of_members(only)) or Ensemble(
            ".", "scikit_learn", (Member(_name(only), reading.layers(only)),)
        )
    kinds = dict.fromkeys(str(layer.type) for layer in walk(ensemble.all_layers()) if layer.weights is None)
    notes = [_UNCOUNTED.format(", ".join([*kinds][:10]))] * bool(kinds)
    return replace(ensemble, notes=(*notes, *[_SOME_TREES.format(reading.trees_examined)] * reading.skipped_trees))


def _name(value: Any) -> str:
    return kind_of(value).rpartition(".")[2]


def _steps(state: State) -> list[tuple[str, Any]]:
    pairs = (items_in(step) for step in items_in(state.get("steps"))[:MAX_LAYERS])
    return [(_text(pair[0]), pair[1]) for pair in pairs if len(pair) == 2 and not isinstance(pair[1], str | None)]


def _text(value: Any) -> str:
    return value[:200] if isinstance(value, str) else ""


def _wrapped(state: State) -> list[Any]:
    """What a search chose, or what a wrapper fitted. A forest's `estimator_` is only a template."""
    names = _WRAPPED if "estimators_" in state or "support_" in state else (*_WRAPPED, "estimator_")
    return [state[name] for name in names if state.get(name) is not None][:1]


def _booster_in(state: State) -> Any:
    values = (state[name] for name in ("handle", "_handle", "__model") if name in state)
    return next((value for value in values if bytes_of(value)), None)


def _parts(estimator: Any, state: State) -> dict[str, Any]:
    """Those that each predict the whole target."""
    if "named_estimators_" in state:
        named = entries_of(state["named_estimators_"]).items()
        return {name: part for name, part in named if not isinstance(part, str | None)}
    if "calibrated_classifiers_" in state:
        fitted = (state_of(one) for one in items_in(state["calibrated_classifiers_"])[: MAX_LAYERS + 1])
        return {f"fold_{n}": one.get("estimator", one.get("base_estimator")) for n, one in enumerate(fitted)}
    if re.search("Bagging|AdaBoost", _name(estimator)) and not _trees_in(state):
        return {f"estimator_{n}": part for n, part in enumerate(items_in(state.get("estimators_"))[: MAX_LAYERS + 1])}
    return {}


def _trees_in(state: State) -> Sequence[Any]:
    """The `Tree` objects of a tree, a forest or a booster. A vote among trees keeps them as members."""
    if "tree_" in state:
        return [state["tree_"]]
    parts = items_in(state.get("estimators_")) if "named_estimators_" not in state else ()
    is_forest = parts and "tree_" in state_of(parts[0])
    return [state_of(part)["tree_"] for part in parts] if is_forest else ()


def _mixture(state: State, count: int) -> list[float | None]:
    """As scikit-learn applies them: divided by their sum."""
    if "final_estimator_" in state:
        return [None] * count
    weights = [plain(weight) for weight in items_in(state.get("weights", state.get("estimator_weights_")))]
    if weights and "named_estimators_" in state:
        pairs = zip(items_in(state["estimators"]), weights, strict=True)
        weights = [weight for pair, weight in pairs if not isinstance(items_in(pair)[1], str | None)]
    shares = [float(weight) for weight in weights[:count]] or [1.0] * count
    whole = sum(shares)
    return [share / whole if 0 < whole < np.inf else None for share in shares]


class _Reading:
    """Counts its work, because a small pickle can refer to one object a billion times."""

    def __init__(self) -> None:
        self._layers = self._trees = self._nodes = self._booster_bytes = 0
        self._keys: dict[int, tuple[str, Any]] = {}
        self.trees_examined, self.skipped_trees = 0, False

    def of_members(self, estimator: Any) -> Ensemble | None:
        """The steps of a pipeline before its ensemble are the trunk."""
        trunk: list[Layer] = []
        for _ in range(MAX_DEPTH):
            state = state_of(estimator)
            if steps := _steps(state):
                *earlier, (_, estimator) = steps
                trunk += [self._step(name, step) for name, step in earlier]
            elif wrapped := _wrapped(state):
                [estimator] = wrapped
            else:
                break
        parts = _parts(estimator, state)
        if len(parts) < 2 and "named_estimators_" not in state:
            return None
        shares = _mixture(state, len(parts))
        members = tuple(
            Member(name, self.layers(part), mixture_weight=share)
            for (name, part), share in zip(parts.items(), shares, strict=True)
        )
        head, voting = self._head(state, 0), _text(state.get("voting"))
        combiner = "stacking" if head else f"{voting} vote" if voting else "average"
        end = len(trunk)
        return Ensemble(
            ".", "scikit_learn", members, combiner=combiner, layers=(*trunk, *head), trunk_end=end, head_start=end
        )

    def layers(self, estimator: Any) -> tuple[Layer, ...]:
        layer = self._layer(_name(estimator), estimator, 0)
        return layer.layers or (replace(layer, name="trees" if layer.grown else "estimator"),)

    def _key(self, value: Any) -> str:
        """Equal for each appearance of one object, which is kept so that its address is not given to another."""
        return self._keys.setdefault(id(value), (str(len(self._keys)), value))[0]

    def _head(self, state: State, depth: int) -> tuple[Layer, ...]:
        final = state.get("final_estimator_")
        return () if final is None else (self._layer("final_estimator", final, depth + 1),)

    def _step(self, name: str, transformer: Any) -> Layer:
        self._layers += 1
        at_most(self._layers, MAX_LAYERS, "layers")
        state = state_of(transformer)
        fitted = (items_in(entry) for entry in items_in(state.get("transformers_"))[:MAX_DEPTH])
        inner = [step for _, part, _ in fitted for _, step in _steps(state_of(part))[:MAX_DEPTH] or [("", part)]]
        kinds = [kind_of(one) for one in inner or [transformer] if not isinstance(one, str)]
        costs: tuple[Cost, ...] | None = () if all(map(_ELEMENTWISE.match, kinds)) else None
        if (components := array_of(state.get("components_"))) and re.search("PCA$|SVD$|ICA$", _name(transformer)):
            costs = self._product(components.shape)
        return Layer(name, _name(transformer), costs=costs)

    def _product(self, kernel: tuple[int, ...]) -> tuple[Cost, ...]:
        self._layers += 1
        return (Cost(str(self._layers), multiply_adds("dense", Operation([(1, 1)], None, [kernel])) or 0),)

    def _layer(self, name: str, estimator: Any, depth: int) -> Layer:
        self._layers += 1
        at_most(self._layers, MAX_LAYERS, "layers")
        at_most(depth, MAX_DEPTH, "levels of nesting")
        state = state_of(estimator)
        layer = Layer(name, _name(estimator), key=self._key(estimator))
        if wrapped := _wrapped(state):
            inner = self._layer(name, wrapped[0], depth + 1)
            return replace(inner, type=layer.type) if "_Booster" in state else inner
        if steps := _steps(state):
            *earlier, last = steps
            return replace(
                layer, layers=(*(self._step(*one) for one in earlier), self._layer(*last, depth + 1)), costs=()
            )
        if (blob := _booster_in(state)) is not None:
            return self._booster(layer, bytes_of(blob) or b"")
        if "_predictors" in state or _trees_in(state):
            return self._forest(layer, state)
        # With one estimator for each class or output, those are layers of one model.
        others = {f"estimator_{n}": part for n, part in enumerate(items_in(state.get("estimators_"))[: MAX_LAYERS + 1])}
        if parts := _parts(estimator, state) or others:
            inner_layers = [replace(self._layer(*part, depth + 1), inputs=(OUTSIDE,)) for part in parts.items()]
            head = [replace(one, inputs=tuple(range(len(parts)))) for one in self._head(state, depth)]
            return replace(layer, layers=(*inner_layers, *head), costs=())
        if "coefs_" in state:
            kernels, biases = items_in(state["coefs_"]), items_in(state["intercepts_"])
            activations = [*[state["activation"]] * (len(kernels) - 1), state["out_activation_"]]
            dense = (
                self._dense(Layer(f"layer_{number}", "Dense", activation=_text(activation)), kernel, bias, -1)
                for number, (kernel, bias, activation) in enumerate(zip(kernels, biases, activations, strict=True))
            )
            return replace(layer, layers=tuple(dense), costs=())
        if state.get("kernel") == "linear" and (vectors := array_of(state.get("support_vectors_"))):
            # A linear SVM works its coefficients out when it is asked for them.
            intercepts = np.zeros(len(items_in(state["intercept_"])))
            return self._dense(layer, np.broadcast_to(0.0, (len(intercepts), vectors.shape[-1])), intercepts, 0)
        has_bias = plain(state.get("fit_intercept", True))
        return self._dense(layer, state.get("coef_"), state.get("intercept_") if has_bias else None, 0)

    def _dense(self, layer: Layer, coefficients: Any, intercept: Any, output_axis: int) -> Layer:
        if (kernel := array_of(coefficients)) is None:
            return replace(layer, weights=None)
        at_most(self._layers, MAX_LAYERS, "layers")
        dtype, key = kernel.dtype.name, self._key(coefficients)
        weights = [Weight(key, kernel.shape, dtype)]
        if intercept is not None:
            bias = array_of(intercept)
            weights.append(Weight(f"{key} bias", (bias and bias.shape) or (1,), dtype))
        units = kernel.shape[output_axis] if len(kernel.shape) > 1 else 1
        costs = self._product(kernel.shape)
        return replace(layer, units=units, output_shape=(None, units), weights=tuple(weights), dtype=dtype, costs=costs)

    def _booster(self, layer: Layer, data: bytes) -> Layer:
        self._booster_bytes += len(data)
        at_most(self._booster_bytes, MAX_BOOSTER_BYTES, "bytes of boosters")
        library = next((one for one in (lightgbm, xgboost, catboost) if one.is_model(None, data[:256])), None)
        if library is None or (found := library.layer_of(data)) is None:
            raise Unreadable("holds a booster in a format that is not read; call its `save_model` to save it again")
        [own] = apart(layer.key or "", [found])
        return replace(own, name=layer.name, type=found.type if layer.type == "Booster" else layer.type, key=layer.key)

    def _forest(self, layer: Layer, state: State) -> Layer:
        tally = Tally()
        boosted = (tree for one_round in items_in(state.get("_predictors")) for tree in items_in(one_round))
        trees = [*_trees_in(state), *islice(boosted, MAX_TREES + 1)]
        self._trees += len(trees)
        at_most(self._trees, MAX_TREES, "trees")
        subsets = items_in(state.get("estimators_features_"))  # Bagging shows each tree some of the columns.
        for number, tree in enumerate(trees):
            self._add_tree(tally, state_of(tree), subsets[number] if subsets else None)
        if state.get("_preprocessor") is not None:  # It moves the categorical columns to the front.
            tally.splits.clear()
        defaults = next(table for kinds, table in _DEFAULTS.items() if re.search(kinds, layer.type or ""))
        objective = state.get("loss") if "loss" in state else state.get("criterion")
        settings = changed(objective, {name: plain(state[name]) for name in defaults if name in state}, defaults)
        return replace(layer, grown=tally.trees(items_in(state.get("feature_names_in_"))), settings=settings)

    def _add_tree(self, tally: Tally, tree: State, subset: Any) -> None:
        nodes = array_of(tree["nodes"])
        if nodes is None:
            raise Unreadable("keeps its arrays in files of their own, as joblib did before 0.10; dump it again")
        depth, count = plain(tree.get("max_depth")), nodes.shape[0]
        self._nodes += count
        splits: Counter[int] = Counter()
        if isinstance(nodes.values, np.ndarray) and self._nodes <= _NODES_EXAMINED:
            rows = nodes.values
            if "is_leaf" in (rows.dtype.names or ()):
                features, depth = rows["feature_idx"][rows["is_leaf"] == 0], rows["depth"].max()
            else:
                features = rows["feature"][rows["left_child"] >= 0]
            used, counts = (column.tolist() for column in np.unique(features.astype(int), return_counts=True))
            if subset is not None and (columns := array_of(subset)) and columns.values is not None:
                used = [int(columns.values[feature]) for feature in used]
            for feature, times in zip(used, counts, strict=True):
                splits[feature] += times
            self.trees_examined += 1
        else:
            self.skipped_trees = True
        tally.add((count + 1) // 2, None if depth is None else int(depth), splits)  # Each split has two children.
