"""The multiply-adds of a trace's ops."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.architecture.model import Cost
from tb_ensemble_plugin.architecture.pytorch.costs import Op, cost_of, is_product
from tb_ensemble_plugin.architecture.pytorch.parameters import Sizes
from tb_ensemble_plugin.architecture.pytorch.trace import Path, Value
from tb_ensemble_plugin.patterns import regex

_SEVERAL_RESULTS = regex("lstm|gru|rnn|multi_head")


def costs_by_op(values: Sequence[Value], shapes: Mapping[Path, Sizes | None]) -> dict[Value, list[Cost | None]]:
    """For one example; None for one that is unknown. A product of weights alone goes to the first op that uses it."""
    first = next((value.shape for value in values if value.op == "IO Node" and value.is_data and value.shape), ())
    batch = (first[0] if len(first) > 1 else 1) or 1
    costs: dict[Value, list[Cost | None]] = {}
    seen: set[tuple[object, ...]] = set()
    for number, value in enumerate(values):
        own = [cost for one in value.inputs if not one.is_data and one in costs for cost in costs.pop(one)]
        # An op with several results is a node for each.
        if is_product(value.op) and (call := (value.op, *value.inputs)) not in seen:
            seen.update([call] if _SEVERAL_RESULTS.search(value.op) else ())
            is_batched = value.is_data or batch in (value.shape or ())
            own += _costs(value, shapes, str(number), batch if is_batched else 1)
        if own:
            costs[value] = own
    return costs


def _costs(value: Value, shapes: Mapping[Path, Sizes | None], key: str, batch: int) -> list[Cost | None]:
    def argument(one: Value) -> Any:
        if one.op == "prim::ListConstruct":
            return [argument(item) for item in one.inputs]
        if one.op == "prim::GetAttr":
            return shapes.get(one.scope)
        return one.text if one.op == "prim::Constant" and not one.shape else one.shape or None

    arguments = [argument(one) for one in value.inputs]
    if (known := cost_of(Op(value.op, arguments, value.shape))) is not None:
        return [Cost(key, round(known / batch))] if known else []
    # A kernel of one number gives the count of places at which the real one is applied, and no kernel gives the rest.
    is_open = [one.op == "prim::GetAttr" and given is None for one, given in zip(value.inputs, arguments, strict=True)]
    if "convolution" in value.op and is_open[1:2] == [True]:
        places = cost_of(Op(value.op, [arguments[0], (1, 1), *arguments[2:]], value.shape))
        return [None if places is None else Cost(key, places // batch, awaits_kernel=True)]
    if value.op == "aten::_transformer_encoder_layer_fwd" and value.shape and None not in value.shape:
        scores = cost_of(Op(value.op, [arguments[0], *[(0, 0)] * len(arguments)], None))
        places = math.prod(size or 0 for size in value.shape[:-1])
        return [Cost(key, (scores or 0) // batch), Cost(f"{key} kernels", places // batch, awaits_kernel=True)]
    return [None]
