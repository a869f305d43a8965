"""The shapes of each built-in layer's outputs, for configs that do not record them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from tb_ensemble_plugin.architecture.keras.call import Call, Unknown, known, listed
from tb_ensemble_plugin.architecture.model import Shape

_UNCHANGED = (
    r"Activation|ELU|LeakyReLU|P?ReLU|Softmax|ThresholdedReLU|Identity|Masking|ActivityRegularization|Rescaling"
    r"|((Sync)?Batch|Layer|Group|RMS|Unit)?Normalization(V1)?|(Alpha|Gaussian|Spatial)?Dropout(\dD)?|GaussianNoise"
    r"|Random(Brightness|Contrast|Flip|Rotation|Translation|Zoom|Hue|Saturation|Shear|Sharpness|Erasing)"
    r"|ops\.(Relu|Sigmoid|Softmax|LogSoftmax|Tanh|Gelu|Silu|Exp|Log|Sqrt|Square|Absolute|Negative|Cast|Clip)"
)
_ELEMENTWISE = (
    r"(__operators__|math|nn)\.(add|subtract|multiply|truediv|divide|maximum|minimum|negative|abs|exp|log|sqrt|square"
    r"|sigmoid|tanh|relu6?|gelu|silu|softmax|bias_add)|cast|identity|clip_by_value"
)


def outputs(call: Call) -> list[Shape]:
    """Raises Unknown for a layer with no rule, or where the input's shape is unknown."""
    for kinds, rule in _RULES.items():
        if re.fullmatch(kinds, call.kind):
            found = rule(call)
            return found if isinstance(found, list) else [found]
    raise Unknown


def einsum_sizes(call: Call) -> tuple[str, str, dict[str, int | None]]:
    """The letters of the kernel and of the output, and each letter's size."""
    given, kernel, output = re.split(",|->", call.config["equation"])
    shape, wanted = call.shape(), listed(call.config["output_shape"])
    letters = given.strip(".")
    sizes = dict(zip(letters, shape[-len(letters) :] if given.startswith(".") else shape, strict=False))
    result = output.strip(".")
    named = result[1 : len(wanted) + 1] if output.endswith(".") else result[-len(wanted) :]
    return kernel, result, dict(zip(named, wanted, strict=False)) | sizes


def attention_output(call: Call) -> Shape:
    """The sizes that follow the sequence's axes."""
    return tuple(listed(call.config.get("output_shape") or call.attended()[0][-1]))


def frequency_bins(call: Call) -> int:
    return int(call.config.get("fft_length") or 1 << (call.config["frame_length"] - 1).bit_length()) // 2 + 1


def _einsum(call: Call) -> Shape:
    _, letters, sizes = einsum_sizes(call)
    given = call.config["equation"].partition(",")[0]
    named, count = tuple(sizes[letter] for letter in letters), len(given.strip("."))
    if given.startswith("."):
        return call.shape()[:-count] + named
    return named + call.shape()[count:]


def _windows(call: Call, key: str) -> list[int | None]:
    sizes: list[int | None] = []
    strides = call.each("strides", call.config[key] if key == "pool_size" else 1)
    for size, window, stride, rate in zip(call.space, call.each(key), strides, call.each("dilation_rate"), strict=True):
        lost = (window - 1) * rate if call.config.get("padding", "valid") == "valid" else 0
        sizes.append(None if size is None else -((lost - size) // stride))
    return sizes


def _convolution(call: Call) -> Shape:
    depthwise = call.kind.startswith("Depthwise")
    filters = call.channels * call.config.get("depth_multiplier", 1) if depthwise else call.config["filters"]
    return call.image(_windows(call, "kernel_size"), filters)


def _transposed(call: Call) -> Shape:
    sizes: list[int | None] = []
    extras = call.config.get("output_padding")
    settings = (call.each("kernel_size"), call.each("strides"), call.each("dilation_rate"))
    for axis, (size, window, stride, rate) in enumerate(zip(call.space, *settings, strict=True)):
        span, same = (window - 1) * rate + 1, call.config.get("padding") == "same"
        if extras is None:
            added = stride if same else max(span, stride)
        else:
            added = span - (span // 2 * 2 if same else 0) + call.each("output_padding", 0)[axis]
        sizes.append(None if size is None else (size - 1) * stride + added)
    return call.image(sizes, call.config["filters"])


def _global_pooling(call: Call) -> Shape:
    return call.image([1] * call.rank if call.config.get("keepdims") else [])


def _borders(call: Call) -> Shape:
    sign, key = (1, "padding") if call.kind.startswith("Zero") else (-1, "cropping")
    borders = [call.config[key]] if call.rank == 1 else call.config[key]
    sizes = zip(call.space, borders, strict=True)
    return call.image([None if size is None else size + sign * sum(border) for size, border in sizes])


def _upsampling(call: Call) -> Shape:
    return call.image([size and size * factor for size, factor in zip(call.space, call.each("size"), strict=True)])


def _resized(call: Call) -> Shape:
    return Call("2D", call.config, call.inputs).image([call.config["height"], call.config["width"]])


def _product(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else math.prod(map(known, sizes))


def _reshape(call: Call) -> Shape:
    target = call.config["target_shape"]
    if -1 not in target:
        return (call.inputs[0][0] if call.inputs and call.inputs[0] else None, *target)
    size = _product(call.shape()[1:])
    return (call.shape()[0], *(size and size // -math.prod(target) if dim == -1 else dim for dim in target))


def _broadcast(call: Call) -> Shape:
    shapes = [call.shape(place)[::-1] for place in range(len(call.inputs))]
    columns = [[size for size in sizes if size != 1] or [1] for sizes in zip_longest(*shapes, fillvalue=1)]
    return tuple(next(filter(None, sizes), None) for sizes in columns)[::-1]


def _concatenate(call: Call) -> Shape:
    axis = call.config.get("axis", -1)
    sizes = [call.shape(place)[axis] for place in range(len(call.inputs))]
    shape = list(call.shape())
    shape[axis] = None if None in sizes else sum(map(known, sizes))
    return tuple(shape)


def _dot(call: Call) -> Shape:
    first, second = list(call.shape(0)), list(call.shape(1))
    axes = listed(call.config["axes"])
    del first[axes[0]], second[axes[-1]]
    shape = (*first, *second[1:])
    return shape if len(shape) > 1 else (*shape, 1)


def _reduction(call: Call) -> Shape:
    if call.config.get("axis") is None:
        raise Unknown
    shape, kept = call.shape(), call.config.get("keepdims")
    axes = [axis % len(shape) for axis in listed(call.config["axis"])]
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape) if kept or axis not in axes)


def _recurrent(call: Call) -> list[Shape]:
    cell = call.config.get("cell") or {"class_name": call.kind, "config": call.config}
    cells = cell["config"].get("cells") or [cell]
    if call.config.get("time_major") or not all(re.match("LSTM|GRU|SimpleRNN", one["class_name"]) for one in cells):
        raise Unknown
    batch, steps = call.shape()[:2]
    states = [(batch, one["config"]["units"]) for one in cells for _ in range(1 + ("LSTM" in one["class_name"]))]
    result = (batch, steps, states[-1][1]) if call.config.get("return_sequences") else states[-1]
    return [result, *states] if call.config.get("return_state") else [result]


def _convolutional_lstm(call: Call) -> list[Shape]:
    sequence = _convolution(call)
    state = (sequence[0], *sequence[2:])
    result = sequence if call.config.get("return_sequences") else state
    return [result, state, state] if call.config.get("return_state") else [result]


def _bidirectional(call: Call) -> list[Shape]:
    forward = outputs(call.inner(call.config["layer"], call.inputs))
    backward = outputs(call.inner(call.config.get("backward_layer") or call.config["layer"], call.inputs))
    mode = call.config.get("merge_mode", "concat")
    joined = _concatenate(Call("", {}, [forward[0], backward[0]])) if mode == "concat" else forward[0]
    return [*([joined] if mode else [forward[0], backward[0]]), *forward[1:], *backward[1:]]


def _attention(call: Call) -> list[Shape]:
    heads: Shape = ()
    if call.kind in ("Attention", "AdditiveAttention"):
        query, value = call.shape(0), call.shape(1)
        result = (*query[:-1], value[-1])
    else:
        query, value, _ = call.attended()
        result = (*query[:-1], *attention_output(call))
        heads = (call.config.get("num_heads") or call.config["num_query_heads"],)
    if not call.keywords.get("return_attention_scores"):
        return [result]
    if len(query) != 3:
        raise Unknown
    return [result, (query[0], *heads, query[1], value[1])]


def _tensorflow_op(call: Call) -> Shape:
    if not re.fullmatch(_ELEMENTWISE, call.config["function"]):
        raise Unknown
    return _broadcast(call)


def _embedding(call: Call) -> Shape:
    if call.keywords.get("reverse"):
        return (*call.shape()[:-1], call.config["input_dim"])
    return (*call.shape(), call.config["output_dim"])


def _spectrogram(call: Call) -> Shape:
    if call.channels_first or call.config.get("expand_dims"):
        raise Unknown
    window = {"kernel_size": call.config["frame_length"], "strides": call.config["frame_step"]}
    (frames,) = _windows(Call("1D", {**call.config, **window}, call.inputs), "kernel_size")
    return (call.shape()[0], frames, frequency_bins(call) * call.size(-1))


_RULES: dict[str, Callable[[Call], Shape | list[Shape]]] = {
    "Dense|TernaryDense": lambda call: (*call.shape()[:-1], call.config["units"]),
    _UNCHANGED: Call.shape,
    r"(Depthwise|Separable)?Conv\dD|LocallyConnected\dD": _convolution,
    r"Conv\dDTranspose": _transposed,
    r"(Average|Max)Pooling\dD": lambda call: call.image(_windows(call, "pool_size")),
    r"Global(Average|Max)Pooling\dD": _global_pooling,
    r"Adaptive(Average|Max)Pooling\dD": lambda call: call.image(call.each("output_size")),
    r"(ZeroPadding|Cropping)\dD": _borders,
    r"UpSampling\dD": _upsampling,
    "Resizing|CenterCrop|RandomCrop": _resized,
    "Flatten": lambda call: (call.shape()[0], _product(call.shape()[1:])),
    "Reshape": _reshape,
    "Permute": lambda call: (call.shape()[0], *(call.shape()[axis] for axis in call.config["dims"])),
    "RepeatVector": lambda call: (call.shape()[0], call.config["n"], call.shape()[1]),
    "Add|Average|Maximum|Minimum|Multiply|Subtract": _broadcast,
    r"ops\.(Add|Subtract|Multiply|Divide|TrueDivide|Maximum|Minimum)": _broadcast,
    r"(ops\.)?Concatenate": _concatenate,
    r"ops\.(Mean|Sum|Max|Min)": _reduction,
    "Dot": _dot,
    "TFOpLambda": _tensorflow_op,
    "STFTSpectrogram": _spectrogram,
    "EinsumDense": _einsum,
    "(Reversible)?Embedding": _embedding,
    "LSTM|GRU|SimpleRNN|RNN": _recurrent,
    r"ConvLSTM\dD": _convolutional_lstm,
    "Bidirectional": _bidirectional,
    "(MultiHead|Group(ed)?Query|Additive)?Attention": _attention,
    "SpectralNormalization": lambda call: outputs(call.inner(call.config["layer"], call.inputs)),
}
