"""The shapes of parameters. A trace does not give them, but the op that uses one often leaves a single possibility."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from tb_ensemble_plugin.architecture.limits import weight_shape
from tb_ensemble_plugin.architecture.pytorch.trace import Path, Value
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

Sizes = tuple[int, ...]
Deduced = Iterator[tuple[Value, Sizes | None]]
"""Inputs of an op, each with its shape, or with None if it is a buffer and no parameter."""

# A trace does not tell a parameter from a buffer, so only the names that PyTorch gives to parameters are trusted.
_PARAMETER = regex(r"(\w+_)?(weight|bias)(_\w+)?|original\d?")
_GATES = {"lstm": 4, "gru": 3, "rnn": 1}


def deduce(values: Sequence[Value]) -> dict[Path, Sizes | None]:
    """By module attribute; None for a buffer. One that the trace does not determine is left out."""
    shapes: dict[Path, Sizes | None] = {}
    for value in values:
        rule = _RULES.get(value.op.removeprefix("aten::")) if value.parameters else None
        try:
            for given, shape in rule(value) if rule else ():
                if given.op == "aten::t" and shape:
                    given, shape = given.inputs[0], shape[::-1]
                if given.op == "prim::GetAttr" and (shape is None or _PARAMETER.fullmatch(given.scope[-1])):
                    shapes[given.scope] = shape and weight_shape(shape)
        except Unreadable:
            raise
        except (LookupError, ValueError, ZeroDivisionError):  # A shape or a constant that the trace lacks.
            continue
    for path in {path for value in values for path in value.parameters} - shapes.keys():
        if shape := _packed_attention(path, shapes):
            shapes[path] = shape
    return shapes


def _sizes(value: Value) -> Sizes:
    if not value.shape or None in value.shape:
        raise LookupError
    return tuple(size or 0 for size in value.shape)


def _linear(op: Value) -> Deduced:
    given, weight, bias = op.inputs
    yield bias, _sizes(op)[-1:]
    yield weight, (_sizes(op)[-1], _sizes(given)[-1])


def _addmm(op: Value) -> Deduced:
    bias, given, weight = op.inputs[:3]
    yield bias, _sizes(op)[-1:]
    yield weight, (_sizes(given)[-1], _sizes(op)[-1])


def _matmul(op: Value) -> Deduced:
    given, weight = op.inputs
    if len(_sizes(given)) == len(_sizes(op)) == 2 or weight.op == "aten::t":  # Otherwise it may have batch axes.
        yield weight, (_sizes(given)[-1], _sizes(op)[-1])


def _bilinear(op: Value) -> Deduced:
    first, second, weight, bias = op.inputs
    yield bias, _sizes(op)[-1:]
    yield weight, (_sizes(op)[-1], _sizes(first)[-1], _sizes(second)[-1])


def _convolution(op: Value) -> Deduced:
    given, weight, bias = op.inputs[:3]
    strides = op.inputs[3].numbers
    rank = len(strides)
    if op.op == "aten::_convolution_mode":
        if op.inputs[4].text != "valid":  # Padding to the same size hides the kernel's.
            return
        paddings, extras, transposed, groups = [0] * rank, [0] * rank, False, op.inputs[6].number
    else:
        paddings, extras = op.inputs[4].numbers, op.inputs[7].numbers
        transposed, groups = bool(op.inputs[6].number), op.inputs[8].number
    (channels, *before), (filters, *after) = _sizes(given)[-rank - 1 :], _sizes(op)[-rank - 1 :]
    yield bias, (filters,)
    window = []
    for size, result, stride, padding, dilation, extra in zip(
        before, after, strides, paddings, op.inputs[5].numbers, extras, strict=True
    ):
        # The reach is dilation * (kernel - 1). A stride rounds the output's size down, so several reaches may fit.
        if transposed:
            most = least = result - 1 - extra + 2 * padding - (size - 1) * stride
        else:
            most = size + 2 * padding - 1 - (result - 1) * stride
            least = max(most - stride + 1, 0)
        if most // dilation != -(-least // dilation):
            return
        window.append(most // dilation + 1)
    yield weight, (channels, filters // groups, *window) if transposed else (filters, channels // groups, *window)


def _channel_norm(op: Value) -> Deduced:
    for statistic in op.inputs[3:5]:
        yield statistic, None
    for affine in op.inputs[1:3]:
        yield affine, _sizes(op)[1:2]


def _group_norm(op: Value) -> Deduced:
    for affine in op.inputs[2:4]:
        yield affine, _sizes(op)[1:2]


def _layer_norm(op: Value) -> Deduced:
    for affine in op.inputs[2:4]:
        yield affine, tuple(op.inputs[1].numbers)


def _recurrent(op: Value) -> Deduced:
    flat = [item for one in op.inputs for item in (one.inputs if one.op == "prim::ListConstruct" else [one])]
    parameters = [
        one for one in flat if one.op == "prim::GetAttr" and re.match("(weight|bias)_[ih][hr]", one.scope[-1])
    ]
    gates = _GATES[op.op.removeprefix("aten::").partition("_")[0]]
    first = flat.index(parameters[0])
    # An LSTM's state is (h, c); with a projection, h is the narrower.
    output, hidden = _sizes(flat[first - 2 if gates == 4 else first - 1])[-1], _sizes(flat[first - 1])[-1]
    directions = 1 + any(one.scope[-1].endswith("_reverse") for one in parameters)
    for one in parameters:
        name = one.scope[-1]
        deeper = re.search(r"_l[1-9]", name)
        width = {"weight_ih": directions * output if deeper else _sizes(flat[0])[-1], "weight_hh": output}.get(name[:9])
        yield one, (output, hidden) if "_hr" in name else (gates * hidden, width) if width else (gates * hidden,)


def _fused_attention(op: Value) -> Deduced:
    width = op.inputs[3].number
    yield from zip(op.inputs[5:9], [(3 * width, width), (3 * width,), (width, width), (width,)], strict=True)


def _weight_norm(op: Value) -> Deduced:
    direction, length, axis = op.inputs
    yield direction, _sizes(op)
    kept = axis.number
    yield length, () if kept == -1 else tuple(size if n == kept else 1 for n, size in enumerate(_sizes(op)))


def _rescaled(op: Value) -> Deduced:
    """Spectral normalization divides the weight, and pruning masks it."""
    for given in op.inputs:
        one = given.inputs[0] if given.op in ("aten::flatten", "aten::to") else given  # Here they change nothing.
        if one.op == "prim::GetAttr" and not op.is_data:
            if re.fullmatch("(weight|bias)_orig|original", one.scope[-1]):
                yield one, _sizes(op)
            elif one.scope[-1].endswith("_mask"):
                yield one, None


def _power_iteration(op: Value) -> Deduced:
    """Spectral normalization keeps its singular vectors in buffers."""
    for one in op.inputs:
        if one.op == "prim::GetAttr" and re.fullmatch("(weight)?_[uv]", one.scope[-1]):
            yield one, None


def _packed_attention(path: Path, shapes: dict[Path, Sizes | None]) -> Sizes | None:
    """MultiheadAttention cuts these up before it uses them, but they are as wide as its output."""
    outputs = (shapes.get((*path[:-1], f"{kind}[out_proj]", "weight")) for kind in _OUTPUT_PROJECTIONS)
    output = next(filter(None, outputs), None)
    if output is None:
        return None
    width = output[0]
    sizes = {"in_proj_weight": (3 * width, width), "in_proj_bias": (3 * width,)}
    return (1, 1, width) if path[-1] in ("bias_k", "bias_v") else sizes.get(path[-1])


_OUTPUT_PROJECTIONS = ("NonDynamicallyQuantizableLinear", "_LinearWithBias", "Linear")
_RULES: dict[str, Callable[[Value], Deduced]] = {
    "linear": _linear,
    "addmm": _addmm,
    "matmul": _matmul,
    "mm": _matmul,
    "bilinear": _bilinear,
    "_convolution": _convolution,
    "_convolution_mode": _convolution,
    "batch_norm": _channel_norm,
    "instance_norm": _channel_norm,
    "group_norm": _group_norm,
    "layer_norm": _layer_norm,
    "rms_norm": _layer_norm,
    "_native_multi_head_attention": _fused_attention,
    "_weight_norm": _weight_norm,
    "div": _rescaled,
    "mul": _rescaled,
    **dict.fromkeys(("mv", "dot", "vdot", "clone"), _power_iteration),
    **{f"{kind}{cell}": _recurrent for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu") for cell in ("", "_cell")},
}
