"""Which rule of multiply-adds each built-in layer follows."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from tb_ensemble_plugin.architecture.keras.call import Call, Unknown, known, listed
from tb_ensemble_plugin.architecture.keras.shapes import einsum_sizes, outputs
from tb_ensemble_plugin.architecture.keras.weights import WEIGHTLESS, weights
from tb_ensemble_plugin.architecture.model import Shape
from tb_ensemble_plugin.architecture.multiply_adds import Operation, multiply_adds
from tb_ensemble_plugin.patterns import regex

Operations = Iterator[tuple[str, Operation]]

_A_PRODUCT = regex(r"matmul|matvec|dot|einsum|(?<!_to_)conv(?!ert)|attention|inner|outer", re.IGNORECASE)


def cost(call: Call) -> int:
    """For one example. Raises Unknown for a custom layer, or where a size is unknown."""
    return sum(known(multiply_adds(rule, operation)) for rule, operation in _operations(call))


def _operations(call: Call) -> Operations:
    return next((rule for kinds, rule in _RULES.items() if re.fullmatch(kinds, call.kind)), _unknown)(call)


def _one(shape: Shape) -> Shape:
    return (1, *shape[1:])


def _kernels(call: Call) -> list[tuple[int, ...]]:
    """LoRA's two are added to the kernel before it is applied."""
    return weights(call)[: 1 if call.config.get("lora_rank") else None]


def _dense(call: Call) -> Operations:
    yield "dense", Operation([_one(call.shape())], None, _kernels(call))


def _recurrent(call: Call) -> Operations:
    cell = call.config.get("cell") or {"class_name": call.kind, "config": call.config}
    width = call.size(-1)
    for one in cell["config"].get("cells") or [cell]:
        if not re.match("LSTM|GRU|SimpleRNN", one["class_name"]) or call.config.get("time_major"):
            raise Unknown
        yield "dense", Operation([_one(call.shape())], None, weights(call.inner(one, [(None, width)]))[:2])
        width = one["config"]["units"]


def _channel_axis(call: Call) -> int:
    return -call.rank - 1 if call.channels_first else -1


def _convolution(call: Call) -> Operations:
    """A convolutional LSTM applies its kernels at each step."""
    (result, *_), given = outputs(call), call.shape()
    steps = given[1:2] if "LSTM" in call.kind and len(result) < len(given) else ()
    yield "convolution", Operation([], (1, *steps, *result[1:]), _kernels(call), _channel_axis(call))


def _transposed(call: Call) -> Operations:
    yield "dense", Operation([_one(call.shape())], None, _kernels(call), _channel_axis(call))


def _einsum(call: Call) -> Operations:
    kernel, _, sizes = einsum_sizes(call)
    operands = [_one(call.shape()), tuple(sizes[letter] for letter in kernel)]
    yield "einsum", Operation(operands, None, equation=call.config["equation"])


def _wrapper(call: Call) -> Operations:
    forward = call.config["layer"]
    for spec in [forward, call.config.get("backward_layer") or forward][: 1 + (call.kind == "Bidirectional")]:
        yield from _operations(call.inner(spec, call.inputs))


def _multi_head_attention(call: Call) -> Operations:
    if call.config.get("use_gate") or (len(call.attended()[0]) > 3 and len(_axes(call)) < len(call.attended()[0]) - 2):
        raise Unknown
    query, value, key = map(_one, call.attended())
    for_queries, for_keys, for_values, for_output = [shape for shape in weights(call) if len(shape) > 2]
    for given, kernel in ((query, for_queries), (key, for_keys), (value, for_values), (query, for_output)):
        yield "dense", Operation([given], None, [kernel])
    queries, keys = (math.prod(map(known, shape[:-1])) for shape in (query, key))
    yield "attention", Operation([(queries, *for_queries[1:]), (keys, for_keys[2]), (keys, for_values[2])], None)


def _axes(call: Call) -> list[int]:
    """Those that it attends over."""
    return listed(call.config.get("attention_axes") or list(range(len(call.attended()[0]))))


def _attention(call: Call) -> Operations:
    query, value = _one(call.shape(0)), call.shape(1)
    if call.kind == "Attention" and call.config.get("score_mode", "dot") == "dot":
        yield "attention", Operation([query, value, value], None)
    else:  # Its scores are sums.
        yield "product", Operation([value], (*query[:-1], value[-1]), axis=-2)


def _dot(call: Call) -> Operations:
    yield "product", Operation([call.shape()], _one(outputs(call)[0]), axis=listed(call.config["axes"])[0])


def _function(call: Call) -> Operations:
    """An op of Keras 3, or one of TensorFlow that Keras 2 wrapped."""
    name = str(call.config.get("function") or call.config.get("node_def", {}).get("op") or call.kind)
    if call.kind == "ops.Matmul" and len(call.inputs) == 2 and len(call.shape(0)) == len(call.shape(1)) > 2:
        yield "product", Operation([call.shape()], (*_one(call.shape())[:-1], call.shape(1)[-1]))
    elif call.kind == "ops.Einsum":
        operands = [_one(call.shape(place)) for place in range(len(call.inputs))]
        yield "einsum", Operation(operands, None, equation=call.config["subscripts"])
    elif _A_PRODUCT.search(name):
        raise Unknown


def _unknown(call: Call) -> Operations:
    raise Unknown


def _free(call: Call) -> Operations:
    if call.keywords.get("reverse"):  # An embedding that is used as the output layer.
        raise Unknown
    yield from ()


_RULES: dict[str, Callable[[Call], Operations]] = {
    "Dense|TernaryDense": _dense,
    r"(Depthwise|Separable)?Conv\dD|ConvLSTM\dD": _convolution,
    r"Conv\dDTranspose": _transposed,
    "LSTM|GRU|SimpleRNN|RNN": _recurrent,
    "EinsumDense": _einsum,
    "Bidirectional|SpectralNormalization": _wrapper,
    "(MultiHead|Group(ed)?Query)Attention": _multi_head_attention,
    "(Additive)?Attention": _attention,
    "Dot": _dot,
    r"ops\..*|TFOpLambda|TensorFlowOpLayer": _function,
    "Lambda|MelSpectrogram": _unknown,
    rf"{WEIGHTLESS}|(?!custom\.)\w*Normalization(V1)?|PReLU|(Reversible)?Embedding|\w+Lookup|TextVectorization": _free,
}
