"""A layer's settings, from the constants that its ops were traced with."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.architecture.model import Settings
from tb_ensemble_plugin.architecture.pytorch.trace import Value

_POOLING = {1: "kernel_size", 2: "stride", 3: "padding"}
_ARGUMENTS = {
    **{f"{kind}dropout": {1: "p"} for kind in ("", "feature_", "alpha_", "feature_alpha_")},
    **{f"{kind}_pool{axes}d": _POOLING for kind in ("max", "avg") for axes in (1, 2, 3)},
    "leaky_relu": {1: "negative_slope"},
    "elu": {1: "alpha"},
    "gelu": {1: "approximate"},
    "hardtanh": {1: "min_val", 2: "max_val"},
    "softplus": {1: "beta"},
    "softmax": {1: "dim"},
    "log_softmax": {1: "dim"},
    "convolution": {3: "stride", 4: "padding", 5: "dilation", 8: "groups"},
    "batch_norm": {6: "momentum", 7: "eps"},
    "layer_norm": {4: "eps"},
    "group_norm": {1: "num_groups", 4: "eps"},
    **{cell: {4: "num_layers", 5: "dropout"} for cell in ("lstm", "gru", "rnn_tanh", "rnn_relu")},
}
"""For each op, the names of its arguments by their places."""


def settings_of(ops: Sequence[Value]) -> Settings:
    found = {}
    for op in ops:
        for place, name in _ARGUMENTS.get(op.op.rpartition(":")[2].strip("_"), {}).items():
            if place < len(op.inputs) and (text := _text(op.inputs[place])):
                found[name] = text
    return tuple(found.items())


def _text(value: Value) -> str:
    items = [item.text for item in value.inputs] if value.op == "prim::ListConstruct" else []
    return f"({', '.join(items)})"[:80] if items and all(items) else value.text[:80]
