"""Which rule of multiply-adds each of PyTorch's ops follows, in a trace or as it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tb_ensemble_plugin.architecture.model import Shape
from tb_ensemble_plugin.architecture.multiply_adds import Operation, multiply_adds
from tb_ensemble_plugin.patterns import regex

Operations = Iterator[tuple[str, Operation]]

# Products that no rule below covers, and code that a trace does not show.
_UNKNOWN = regex(
    r"(?!aten::|prim::|prims::|profiler::|IO Node|torchvision::(nms|roi_|ps_roi_)).*|prim::(PythonOp|Call\w+|Loop|If)"
    r"|aten::_?(tensordot|addbmm|inner|kron|cdist\w*|\w*multi_dot|chain_matmul|conv_tbc|\w*sparse\w*mm|\w*attention\w*"
    r"|(cudnn|miopen)_rnn|\w*int\d?(pack)?_mm|scaled_mm|grouped_mm|trilinear|quantized_\w+)"
)


@dataclass(frozen=True)
class Op:
    name: str
    """Such as `aten::linear`."""
    arguments: Sequence[Any]
    """A tensor stands as its shape, or as None if that is unknown. A list of tensors is a list."""
    output: Shape | None


def is_product(name: str) -> bool:
    """Whether it may cost anything."""
    return name.removeprefix("aten::") in _RULES or _UNKNOWN.fullmatch(name) is not None


def cost_of(op: Op) -> int | None:
    """For the whole batch; None if it is unknown."""
    rule = _RULES.get(op.name.removeprefix("aten::"))
    if rule is None:
        return None if _UNKNOWN.fullmatch(op.name) else 0
    try:
        costs = [multiply_adds(name, operation) for name, operation in rule(op)]
    except (LookupError, TypeError, ValueError):
        return None
    return None if None in costs else sum(filter(None, costs))


def _product(first: int) -> Callable[[Op], Operations]:
    def rule(op: Op) -> Operations:
        yield "product", Operation(op.arguments[first : first + 2], op.output)

    return rule


def _linear(op: Op) -> Operations:
    yield "product", Operation(op.arguments[:1], op.output)


def _bilinear(op: Op) -> Operations:
    yield "dense", Operation(op.arguments[:1], None, op.arguments[2:3])


def _convolution(op: Op) -> Operations:
    given, kernel = op.arguments[:2]
    is_transposed = op.name.endswith("convolution") and op.arguments[6] in (True, "1")
    yield "dense" if is_transposed else "convolution", Operation([given], op.output, [kernel], 1)


def _recurrent(op: Op) -> Operations:
    """The state has three axes, or for a cell two; but it comes before the weights, as the sizes of batches do."""
    if op.name.endswith(("_cell", "mkldnn_rnn_layer")):
        first = 2 if op.name.endswith("_cell") else 1
        kernels = op.arguments[first : first + 2]
    else:
        kernels = [argument for argument in op.arguments if isinstance(argument, list)][-1]
    yield "dense", Operation(op.arguments[:1], None, kernels)


def _attention(op: Op) -> Operations:
    yield "attention", Operation(op.arguments[:3], None)


def _fused_attention(op: Op) -> Operations:
    """MultiheadAttention's fast path: four projections, all as wide as the queries."""
    query, key, value = op.arguments[:3]
    for given in (query, key, value, query):
        yield "dense", Operation([given], None, [(query[-1], query[-1])])
    yield "attention", Operation([query, key, value], None)


def _fused_block(op: Op) -> Operations:
    given = op.arguments[0]
    yield "dense", Operation([given], None, [op.arguments[place] for place in (3, 5, 14, 16)])
    yield "attention", Operation([given] * 3, None)


def _einsum(op: Op) -> Operations:
    yield "einsum", Operation(op.arguments[1], None, equation=op.arguments[0])


_FUSED_ATTENTION = ("flash_attention", "flash_attention_for_cpu", "efficient_attention", "cudnn_attention")
_RULES: dict[str, Callable[[Op], Operations]] = {
    **dict.fromkeys(("mm", "bmm", "matmul"), _product(0)),
    **dict.fromkeys(("addmm", "baddbmm"), _product(1)),
    "linear": _linear,
    "bilinear": _bilinear,
    **dict.fromkeys(("convolution", "_convolution", "_convolution_mode", "conv1d", "conv2d", "conv3d"), _convolution),
    **{f"{kind}{cell}": _recurrent for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu") for cell in ("", "_cell")},
    "mkldnn_rnn_layer": _recurrent,
    "_cudnn_rnn": lambda op: iter([("dense", Operation(op.arguments[:1], None, op.arguments[1]))]),
    "scaled_dot_product_attention": _attention,
    **{f"_scaled_dot_product_{kind}": _attention for kind in _FUSED_ATTENTION},
    "_native_multi_head_attention": _fused_attention,
    "_transformer_encoder_layer_fwd": _fused_block,
    "einsum": _einsum,
}
