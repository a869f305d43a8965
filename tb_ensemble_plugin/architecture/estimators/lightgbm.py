"""LightGBM's text, as `save_model` writes it: a header, a block for each tree, and the parameters."""

from __future__ import annotations

from tb_ensemble_plugin.architecture.estimators.trees import Tally, as_ensemble, booster, changed, pairs_in, whole
from tb_ensemble_plugin.architecture.model import Ensemble, Layer
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unfinished
from tb_ensemble_plugin.patterns import regex

_BEGINNING = regex(r"\s*tree\s+(version=v\d+\s+)?num_class=")
_LINE = regex(r"\n[ \t]*(Tree|num_leaves|split_feature|left_child|right_child|objective|feature_names)=(.*)")
_END = regex(r"\n[ \t]*(end of trees|feature importances:)")
_PARAMETER = regex(r"\n[ \t]*\[(\w+): (.*)\]")
# Those that shape the model. Seeds, threads and paths are left out.
_DEFAULTS = pairs_in("""
    boosting=gbdt data_sample_strategy=bagging num_iterations=100 learning_rate=0.1 num_leaves=31 max_depth=-1
    min_data_in_leaf=20 min_sum_hessian_in_leaf=0.001 bagging_fraction=1 pos_bagging_fraction=1 neg_bagging_fraction=1
    bagging_freq=0 feature_fraction=1 feature_fraction_bynode=1 extra_trees=0 early_stopping_round=0 max_delta_step=0
    lambda_l1=0 lambda_l2=0 linear_lambda=0 min_gain_to_split=0 drop_rate=0.1 max_drop=50 skip_drop=0.5 top_rate=0.2
    other_rate=0.1 min_data_per_group=100 max_cat_threshold=32 cat_l2=10 cat_smooth=10 max_cat_to_onehot=4
    monotone_constraints= monotone_penalty=0 interaction_constraints= path_smooth=0 use_quantized_grad=0 linear_tree=0
    max_bin=255 min_data_in_bin=3 use_missing=1 zero_as_missing=0 is_unbalance=0 scale_pos_weight=1 sigmoid=1
    boost_from_average=1 reg_sqrt=0 alpha=0.9 fair_c=1 poisson_max_delta_step=0.7 tweedie_variance_power=1.5
    lambdarank_truncation_level=30
""")


def is_model(file: File | None, beginning: bytes) -> bool:
    return _BEGINNING.match(decoded(beginning[:256])) is not None


def read(file: File, *_: object) -> Ensemble:
    return as_ensemble(layer_of(whole(file)))


def layer_of(data: bytes) -> Layer:
    text = decoded(data)
    end = _END.search(text)
    if end is None:
        raise Unfinished
    header: dict[str, str] = {}
    blocks = [header]
    for line in _LINE.finditer(text, 0, end.start()):
        if line[1] == "Tree":
            blocks.append({})
        blocks[-1][line[1]] = line[2].strip()
    tally = Tally()
    for block in blocks[1:]:
        left, right, features = (
            [*map(int, block[key].split())] for key in ("left_child", "right_child", "split_feature")
        )
        tally.add_linked(left, right, features)
    parameters = dict(_PARAMETER.findall(text, end.end()))
    objective = header.get("objective", "custom").partition(" ")[0]
    trees = tally.trees(header.get("feature_names", "").split(" "))
    return booster("LightGBM", trees, changed(objective, parameters, _DEFAULTS))
