"""The shapes of each built-in layer's weights."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from tb_ensemble_plugin.architecture.keras.call import Call, Unknown, known, listed
from tb_ensemble_plugin.architecture.keras.shapes import attention_output, einsum_sizes, frequency_bins, outputs

Shapes = list[tuple[int, ...]]

WEIGHTLESS = (
    r"ops\..*|InputLayer|Activation|ELU|LeakyReLU|ReLU|Softmax|ThresholdedReLU|Identity|Lambda|Masking"
    r"|Add|Average|Concatenate|Dot|Maximum|Minimum|Multiply|Subtract|UnitNormalization|ActivityRegularization"
    r"|(Adaptive|Global)?(Average|Max)Pooling\dD|(Alpha|Gaussian|Spatial)?Dropout(\dD)?|GaussianNoise"
    r"|(Cropping|UpSampling|ZeroPadding)\dD|Flatten|Permute|RepeatVector|Reshape"
    r"|TFOpLambda|TensorFlowOpLayer|SlicingOpLambda|AddLoss|AddMetric"
    r"|CategoryEncoding|Discretization|HashedCrossing|Hashing|MelSpectrogram|Rescaling|Resizing|CenterCrop"
    r"|AugMix|AutoContrast|ContrastLimitedAdaptiveHistogramEqualization|CutMix|Equalization|MaxNumBoundingBoxes"
    r"|MixUp|Mosaic|RandAugment|Solarization|Random(Brightness|Color\w+|Contrast|Crop|ElasticTransform|Erasing|Flip"
    r"|GaussianBlur|Grayscale|Height|Hue|Invert|Perspective|Posterization|Rotation|Saturation|Sharpness|Shear"
    r"|Translation|Width|Zoom)"
)


def weights(call: Call) -> Shapes:
    """Raises Unknown for a custom layer, or where the input's size is unknown."""
    for kinds, rule in _RULES.items():
        if re.fullmatch(kinds, call.kind):
            return rule(call)
    raise Unknown


def never_trained(call: Call, count: int) -> range | None:
    """The places of the statistics among a layer's weights, or None where the config does not tell."""
    if "BatchNormalization" in call.kind:
        return range(count - 2, count)
    if call.config.get("lora_rank") or call.kind in ("SpectralNormalization", "STFTSpectrogram"):
        return None
    return range(count if call.kind == "Normalization" else 0)


def _with_bias(call: Call, kernels: Shapes, *bias: int) -> Shapes:
    return [*kernels, bias] if call.config.get("use_bias", True) else kernels


def _with_lora(call: Call, shapes: Shapes) -> Shapes:
    rank = call.config.get("lora_rank")
    return [*shapes, (*shapes[0][:-1], rank), (rank, shapes[0][-1])] if rank else shapes


def _dense(call: Call) -> Shapes:
    units = call.config["units"]
    return _with_lora(call, _with_bias(call, [(call.size(-1), units)], units))


def _einsum(call: Call) -> Shapes:
    kernel, output, sizes = einsum_sizes(call)
    shapes = [tuple(known(sizes[letter]) for letter in kernel)]
    if axes := call.config.get("bias_axes"):
        spanned = output[min(output.index(letter) for letter in axes) :]
        shapes.append(tuple(known(sizes[letter]) if letter in axes else 1 for letter in spanned))
    return _with_lora(call, shapes)


def _embedding(call: Call) -> Shapes:
    shape = (call.config["input_dim"], call.config["output_dim"])
    return _with_lora(call, [shape] if call.config.get("tie_weights", True) else [shape, shape[::-1]])


def _convolution(call: Call) -> Shapes:
    filters = call.config["filters"]
    kernel = (*call.each("kernel_size"), call.channels // (call.config.get("groups") or 1), filters)
    return _with_lora(call, _with_bias(call, [kernel], filters))


def _transposed(call: Call) -> Shapes:
    filters = call.config["filters"]
    return _with_bias(call, [(*call.each("kernel_size"), filters, call.channels)], filters)


def _depthwise(call: Call) -> Shapes:
    multiplier = call.config.get("depth_multiplier", 1)
    kernels = [(*call.each("kernel_size"), call.channels, multiplier)]
    if call.kind.startswith("Depthwise"):
        return _with_bias(call, kernels, call.channels * multiplier)
    filters = call.config["filters"]
    return _with_bias(call, [*kernels, (*[1] * call.rank, call.channels * multiplier, filters)], filters)


def _locally_connected(call: Call) -> Shapes:
    if call.config.get("implementation", 1) != 1:
        raise Unknown
    filters = call.config["filters"]
    space = [known(size) for size in Call(call.kind, call.config, outputs(call)).space]
    window = math.prod(call.each("kernel_size")) * call.channels
    return _with_bias(call, [(math.prod(space), window, filters)], *space, filters)


def _along_axes(call: Call) -> tuple[int, ...]:
    axes = call.config.get("axis", -1)
    return () if axes is None else tuple(map(call.size, listed(axes)))


def _scale_and_center(call: Call) -> Shapes:
    if call.config.get("rms_scaling"):
        return [_along_axes(call)]
    return [_along_axes(call) for key in ("scale", "center") if call.config.get(key, True)]


def _batch_normalization(call: Call) -> Shapes:
    if call.config.get("renorm") or call.config.get("virtual_batch_size"):
        raise Unknown
    return [*_scale_and_center(call), _along_axes(call), _along_axes(call)]


def _normalization(call: Call) -> Shapes:
    return [_along_axes(call), _along_axes(call), ()] if call.config.get("mean") is None else []


def _spectral_normalization(call: Call) -> Shapes:
    inner = weights(call.inner(call.config["layer"], call.inputs))
    return [(1, inner[0][-1]), *inner]


def _prelu(call: Call) -> Shapes:
    shared = call.config.get("shared_axes") or []
    return [tuple(1 if axis in shared else call.size(axis) for axis in range(1, len(call.shape())))]


def _recurrent(call: Call) -> Shapes:
    units = call.config["units"]
    width = units * (4 if "LSTM" in call.kind else 3 if "GRU" in call.kind else 1)
    bias = (2, width) if call.config.get("reset_after") else (width,)
    return _with_bias(call, [(call.size(-1), width), (units, width)], *bias)


def _stacked_cells(call: Call) -> Shapes:
    shapes: Shapes = []
    width = call.size(-1)
    for cell in call.config["cells"]:
        shapes += weights(call.inner(cell, [(None, width)]))
        width = cell["config"]["units"]
    return shapes


def _convolutional_lstm(call: Call) -> Shapes:
    filters, window = call.config["filters"], call.each("kernel_size")
    return _with_bias(call, [(*window, call.channels, 4 * filters), (*window, filters, 4 * filters)], 4 * filters)


def _bidirectional(call: Call) -> Shapes:
    forward = call.config["layer"]
    directions = (forward, call.config.get("backward_layer") or forward)
    return [shape for spec in directions for shape in weights(call.inner(spec, call.inputs))]


def _attention(call: Call) -> Shapes:
    config = call.config
    query, value, key = (known(shape[-1]) for shape in call.attended())
    heads = config.get("num_heads") or config["num_query_heads"]
    shared_heads = config.get("num_key_value_heads") or heads
    key_size = config.get("key_dim") or config["head_dim"]
    value_size = config.get("value_dim") or key_size
    gate = [(query, heads, value_size)] if config.get("use_gate") else []
    projections = [(query, heads, key_size), (key, shared_heads, key_size), *gate, (value, shared_heads, value_size)]
    shapes = [shape for kernel in projections for shape in _with_bias(call, [kernel], *kernel[1:])]
    output = tuple(map(known, attention_output(call)))
    return shapes + _with_bias(call, [(heads, value_size, *output)], *output)


def _dot_attention(call: Call) -> Shapes:
    return [()] * (bool(call.config.get("use_scale")) + (call.config.get("score_mode") == "concat"))


def _spectrogram(call: Call) -> Shapes:
    return [(call.config["frame_length"], 1, frequency_bins(call))] * (
        1 if call.config.get("mode") in ("real", "imag") else 2
    )


def _lookup(call: Call) -> Shapes:
    if call.config.get("output_mode") in ("tf_idf", "tf-idf"):  # Versions differ on whether its weights count.
        raise Unknown
    return []


_RULES: dict[str, Callable[[Call], Shapes]] = {
    "Dense|TernaryDense": _dense,
    r"Conv\dD": _convolution,
    "(Sync)?BatchNormalization(V1)?": _batch_normalization,
    WEIGHTLESS: lambda _: [],
    "EinsumDense": _einsum,
    "(Reversible)?Embedding": _embedding,
    r"Conv\dDTranspose": _transposed,
    r"(Depthwise|Separable)Conv\dD": _depthwise,
    r"LocallyConnected\dD": _locally_connected,
    "(Layer|Group)Normalization": _scale_and_center,
    "RMSNormalization": lambda call: [_along_axes(call)],
    "Normalization": _normalization,
    "SpectralNormalization": _spectral_normalization,
    "PReLU": _prelu,
    "(LSTM|GRU|SimpleRNN)(Cell)?": _recurrent,
    "RNN": lambda call: weights(call.inner(call.config["cell"], call.inputs)),
    "StackedRNNCells": _stacked_cells,
    r"ConvLSTM\dD": _convolutional_lstm,
    "Bidirectional": _bidirectional,
    "(MultiHead|Group(ed)?Query)Attention": _attention,
    "Attention": _dot_attention,
    "AdditiveAttention": lambda call: [(call.size(-1),)] if call.config.get("use_scale", True) else [],
    "STFTSpectrogram": _spectrogram,
    "(Integer|String)Lookup|TextVectorization": _lookup,
}
