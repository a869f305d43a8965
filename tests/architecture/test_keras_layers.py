"""Counts and shapes against Keras itself."""

import json
import math
import random

import keras
import numpy as np
import pytest
import tf_keras

from tb_ensemble_plugin.architecture.keras.call import Call, Unknown
from tb_ensemble_plugin.architecture.keras.source import from_json
from tb_ensemble_plugin.architecture.keras.weights import weights

VERSIONS = pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])


def recipes(layers, pick):
    """By class name: the shapes of its inputs, and its arguments, with `pick` choosing among options."""

    def size():
        return pick([2, 4, 6])

    def flags(*names):
        return {name: pick([True, False]) for name in names}

    def window(**more):
        spacing = pick([{"strides": pick([1, 2, 3])}, {"dilation_rate": 2}])
        return {"kernel_size": pick([1, 2, 3]), "padding": pick(["same", "valid"]), **spacing, **more}

    def recurrent():
        return {"units": size(), **flags("use_bias", "return_sequences", "return_state")}

    sequence = [(7, size())]
    found = {
        "Dense": (sequence, {"units": size(), **flags("use_bias")}),
        "TernaryDense": (sequence, {"units": size(), **flags("use_bias")}),
        "EinsumDense": (
            sequence,
            pick(
                [
                    {"equation": "abc,cde->abde", "output_shape": (7, 3, 5), "bias_axes": pick(["d", "e", "de", None])},
                    {"equation": "...x,xy->...y", "output_shape": 5, "bias_axes": "y"},
                ]
            ),
        ),
        "Embedding": ([(7,)], {"input_dim": 11, "output_dim": size()}),
        "ReversibleEmbedding": ([(7,)], {"input_dim": 11, "output_dim": size(), **flags("tie_weights")}),
        "PReLU": (sequence, {"shared_axes": pick([None, [1], [1, 2]])}),
        "BatchNormalization": (sequence, {"axis": pick([1, -1]), **flags("center", "scale")}),
        "LayerNormalization": (sequence, {"axis": pick([-1, [1, 2]]), **flags("center", "scale")}),
        "GroupNormalization": (sequence, {"groups": 2, **flags("center", "scale")}),
        "RMSNormalization": (sequence, {"axis": pick([-1, [1, 2]])}),
        "Normalization": (sequence, pick([{}, {"axis": None}, {"axis": (1, 2)}, {"mean": 1.0, "variance": 2.0}])),
        "SpectralNormalization": (sequence, {"layer": pick([layers.Dense(3), layers.Conv1D(5, 2)])}),
        "LSTM": (sequence, recurrent()),
        "GRU": (sequence, recurrent() | flags("reset_after")),
        "SimpleRNN": (sequence, recurrent()),
        "RNN": (sequence, {"cell": pick([layers.GRUCell(3), [layers.LSTMCell(5), layers.SimpleRNNCell(2)]])}),
        "Bidirectional": (sequence, {"layer": layers.GRU(**recurrent()), "merge_mode": pick(["concat", "sum", None])}),
        "TimeDistributed": (sequence, {"layer": layers.Dense(size())}),
        "Attention": (sequence * 2, {"score_mode": pick(["dot", "concat"]), **flags("use_scale")}),
        "AdditiveAttention": (sequence * 2, flags("use_scale")),
        "MultiHeadAttention": (
            [(7, 4), (5, 6), (5, 3)][: pick([2, 3])],
            {"num_heads": 2, "key_dim": size(), "value_dim": pick([None, 3]), "output_shape": pick([None, (3, 2)])}
            | flags("use_bias"),
        ),
        "GroupQueryAttention": (
            [(7, 4), (5, 4)],
            {"head_dim": size(), "num_query_heads": 4, "num_key_value_heads": 2, **flags("use_bias")},
        ),
        "STFTSpectrogram": ([(64, 1)], {"mode": pick(["log", "real"]), "frame_length": 12, "frame_step": 4}),
        "Flatten": (sequence, {}),
        "Reshape": (sequence, {"target_shape": (-1, 2)}),
        "Permute": (sequence, {"dims": (2, 1)}),
        "RepeatVector": ([(3,)], {"n": 4}),
        "Concatenate": (sequence * 2, {"axis": pick([1, -1])}),
        "Multiply": ([(7, 1), (7, 3)], {}),
        "Dot": (sequence * 2, {"axes": pick([1, 2])}),
    }
    for rank in (1, 2, 3):
        image = [(*(pick([7, 8, 9]) for _ in range(rank)), 4)]
        pooling = {"pool_size": pick([2, 3]), "strides": pick([None, 1, 2]), "padding": pick(["same", "valid"])}
        found |= {
            f"Conv{rank}D": (image, window(filters=size(), groups=pick([1, 2]), **flags("use_bias"))),
            f"Conv{rank}DTranspose": (image, window(filters=size(), **flags("use_bias"))),
            f"DepthwiseConv{rank}D": (image, window(depth_multiplier=size())),
            f"SeparableConv{rank}D": (image, window(filters=size(), depth_multiplier=size())),
            f"LocallyConnected{rank}D": (image, {"filters": size(), "kernel_size": 6}),
            f"ConvLSTM{rank}D": ([(2, *image[0])], window(filters=2, **flags("return_sequences", "return_state"))),
            f"MaxPooling{rank}D": (image, pooling | {"data_format": pick(["channels_first", "channels_last"])}),
            f"GlobalAveragePooling{rank}D": (image, flags("keepdims")),
            f"ZeroPadding{rank}D": (image, {"padding": size()}),
            f"Cropping{rank}D": (image, {"cropping": 1}),
            f"UpSampling{rank}D": (image, {"size": 2}),
        }
    return {name: recipe for name, recipe in found.items() if hasattr(layers, name)}


def cases(library):
    unbuildable = {"SpectralNormalization"} if library is tf_keras else set()  # It checks for Keras 3's InputSpec.
    return [(library, name) for name in recipes(library.layers, random.Random(0).choice) if name not in unbuildable]


def without_recorded_shapes(value):
    """As TensorFlow 2.1 wrote it, with shapes only at the inputs."""
    if isinstance(value, dict):
        return {
            key: without_recorded_shapes(item) for key, item in value.items() if key not in ("build_config", "shape")
        }
    return list(map(without_recorded_shapes, value)) if isinstance(value, list) else value


def shape_of(tensors):
    return tuple(map(shape_of, tensors)) if isinstance(tensors, list | tuple) else tuple(tensors.shape)


def described(config):
    ensemble = from_json(config.encode())
    layers = [*ensemble.layers, *(layer for member in ensemble.members for layer in member.layers)]
    return ensemble, {layer.name: layer for layer in layers}


@pytest.mark.parametrize(
    ("library", "name"), cases(keras) + cases(tf_keras), ids=lambda value: getattr(value, "__name__", value)
)
def test_a_built_in_layer_has_the_weights_and_output_that_keras_gives_it(library, name):
    for seed in range(2 if "ConvLSTM" in name else 3):
        shapes, arguments = recipes(library.layers, random.Random(f"{name}{seed}").choice)[name]
        inputs = [library.Input(shape) for shape in shapes]
        layer = getattr(library.layers, name)(**arguments)
        takes_a_list = len(inputs) > 1 and name not in ("MultiHeadAttention", "GroupQueryAttention")
        outputs = layer(inputs) if takes_a_list else layer(*inputs)
        config = library.Model(inputs, outputs).to_json()
        for form in (config, json.dumps(without_recorded_shapes(json.loads(config)))):
            found = described(form)[1][layer.name]
            assert found.params == layer.count_params(), arguments
            assert sorted(weight.shape for weight in found.weights) == sorted(map(shape_of, layer.weights)), arguments
            assert found.output_shape == shape_of(outputs), arguments


def test_every_layer_that_keras_ships_has_a_rule_unless_it_wraps_foreign_code():
    def has_rule(name):
        try:
            weights(Call(name, {}, []))
        except Unknown as error:
            return error.__traceback__.tb_next.tb_next is not None  # It was the rule that gave up.
        except (KeyError, TypeError):
            pass
        return True

    classes = {item.__name__ for item in vars(keras.layers).values() if isinstance(item, type)}
    not_layers = {"InputSpec", "Layer", "Wrapper"}
    containers = {"Pipeline", "TimeDistributed"}
    foreign = {"FlaxLayer", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"}
    assert {name for name in classes if not has_rule(name)} <= not_layers | containers | foreign


@pytest.mark.parametrize(
    ("library", "name"),
    [(keras, "ResNet50"), (keras, "InceptionV3"), (keras, "MobileNetV3Small"), (tf_keras, "EfficientNetB0")],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_an_application_is_one_member_with_the_summary_that_keras_prints(library, name):
    model = getattr(library.applications, name)(weights=None, input_shape=(96, 96, 3))
    ensemble, layers = described(model.to_json())
    assert (len(ensemble.members), ensemble.params, ensemble.at_least) == (1, model.count_params(), False)
    for layer in model.layers[1:]:
        assert (layers[layer.name].params, layers[layer.name].output_shape) == (
            layer.count_params(),
            shape_of(layer.output),
        )


@pytest.mark.parametrize("policy", ["float32", "float64", "mixed_float16", "bfloat16"])
def test_bytes_follow_the_type_of_the_weights(policy):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3, dtype=policy)])
    size = sum(math.prod(weight.shape) * np.asarray(weight).itemsize for weight in model.weights)
    assert described(model.to_json())[0].bytes == size


def test_lora_adds_its_two_matrices():
    model = keras.Sequential([keras.Input((5, 5, 2)), keras.layers.Conv2D(3, 2, lora_rank=2), keras.layers.Dense(4)])
    model.layers[1].enable_lora(2)
    assert described(model.to_json())[0].params == model.count_params()


def test_a_quantized_layer_has_no_count_rather_than_a_wrong_one():
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)])
    model.quantize("int8")
    assert described(model.to_json())[0].params is None


@VERSIONS
def test_a_custom_layer_has_no_count_even_under_a_built_in_name(library):
    class Dense(library.layers.Layer):
        def build(self, shape):
            self.scale = self.add_weight(name="scale", shape=(shape[-1],))

        def call(self, x):
            return x * self.scale

    model = library.Sequential([library.Input((5,)), Dense(name="mine"), library.layers.Dense(3, name="theirs")])
    ensemble, layers = described(model.to_json())
    assert (layers["mine"].params, layers["mine"].output_shape, layers["theirs"].params) == (None, (None, 5), 18)
    assert (ensemble.params, ensemble.at_least) == (18, True)
    assert "Dense" in ensemble.notes[0]
