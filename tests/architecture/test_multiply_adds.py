"""Multiply-adds from each source, against half of what `torch.utils.flop_counter` counts."""

import keras
import pytest
import tensorflow as tf
import tf_keras
import torch
from tensorboard.compat.proto.event_pb2 import Event
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import tb_ensemble_plugin as tbe
from tests.architecture.support import DEMO_LOGS, keras_event, only, unpack, write_events
from tests.architecture.torch_models import Net, flop_count, mlp, size

pytestmark = pytest.mark.filterwarnings("ignore")


def mean_of(*members, trunk=None):
    def compute(net, x):
        x = net.trunk(x) if trunk else x
        return torch.stack([one(x) for one in net.models]).mean(0)

    return Net(compute, trunk=trunk, models=nn.ModuleList(members))


def first_result(layer):
    return Net(lambda net, x: net.layer(x)[0], layer=layer)


def self_attention(**options):
    return Net(lambda net, x: net.layer(x, x, x, **options)[0], layer=nn.MultiheadAttention(6, 2, batch_first=True))


IMAGES, STEPS, ROWS = (3, 4, 9, 9), (3, 5, 6), (3, 6)
MODELS = {
    "strided": (nn.Sequential(nn.Conv2d(4, 6, 3, 2, 1), nn.Conv2d(6, 6, 3, groups=3, padding="same")), IMAGES),
    "transposed": (nn.Sequential(nn.ConvTranspose2d(4, 6, 3, 2, groups=2), nn.Flatten(2), nn.Conv1d(6, 2, 5)), IMAGES),
    "lstm": (first_result(nn.LSTM(6, 4, 2, batch_first=True, bidirectional=True)), STEPS),
    "gru": (first_result(nn.GRU(6, 4, batch_first=True)), STEPS),
    "cell": (Net(lambda net, x: net.cell(x, net.cell(x)), cell=nn.GRUCell(6, 4)), ROWS),
    "attention": (self_attention(), STEPS),
    "steps first": (
        Net(lambda net, x: net.block(x.transpose(0, 1)), block=nn.TransformerEncoderLayer(6, 2, 10)),
        STEPS,
    ),
    "fused attention": (self_attention(need_weights=False), STEPS),
    "transformer": (
        Net(lambda net, x: net.block(x), block=nn.TransformerEncoderLayer(6, 2, 10, batch_first=True)),
        STEPS,
    ),
    "einsum": (Net(lambda net, x: torch.einsum("bid,bjd->bij", net.fc(x), x), fc=nn.Linear(6, 6)), STEPS),
    "gram": (Net(lambda net, x: (y := net.fc(x)) @ y.transpose(1, 2), fc=nn.Linear(6, 4)), STEPS),
    "called twice": (Net(lambda net, x: net.body(net.body(x).relu()), body=mlp(4)), ROWS),
    "members": (mean_of(mlp(3), mlp(5), trunk=nn.Linear(6, 6)), ROWS),
}


def traced(model, x, folder):
    """PyTorch can trace attention only without gradients, which fuses it into one op."""
    with SummaryWriter(folder) as writer, torch.no_grad():
        writer.add_graph(model, x)
    torch.save(model.state_dict(), folder / "model.pt")


def written(model, x, folder):
    with tbe.Writer(folder) as writer:
        writer.add_ensemble(model, example=x)


def exported(model, x, folder):
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(model, (x,), folder / "model.onnx", dynamo=False, **options)


@pytest.mark.parametrize("source", [traced, written, exported])
@pytest.mark.parametrize("name", MODELS)
def test_a_pytorch_model_costs_the_same_from_each_source(name, source, tmp_path):
    model, shape = MODELS[name]
    source(model.eval(), x := torch.rand(shape), tmp_path)
    ensemble = only(tmp_path)
    assert (ensemble.multiply_adds, ensemble.params) == (flop_count(model, x), size(model))
    if name == "members":
        assert [one.multiply_adds for one in ensemble.members] == [flop_count(one, x) for one in model.models]


def test_a_module_that_members_share_costs_in_each(tmp_path):
    stem = nn.Linear(6, 6)
    model = mean_of(nn.Sequential(stem, mlp(3)), nn.Sequential(stem, mlp(5)))
    written(model, torch.rand(2, 6), tmp_path)
    assert [one.multiply_adds for one in only(tmp_path).members] == [36 + 36, 36 + 60]


def test_a_partial_sum_is_never_shown(tmp_path):
    model = nn.Sequential(nn.Conv2d(4, 6, 3, 2), nn.Flatten(), nn.Linear(96, 2))
    with SummaryWriter(tmp_path / "trace") as writer:
        writer.add_graph(model, torch.rand(IMAGES))
    ensemble = only(tmp_path / "trace")
    assert (ensemble.multiply_adds, ensemble.members[0].layers[-1].multiply_adds) == (None, 192)
    written(model, None, tmp_path / "writer")
    assert only(tmp_path / "writer").multiply_adds is None
    open_size = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch", 2: "height"}}}
    torch.onnx.export(model[0], (torch.rand(IMAGES),), tmp_path / "open.onnx", dynamo=False, **open_size)
    assert (only(tmp_path / "open.onnx").multiply_adds, only(tmp_path / "open.onnx").params) == (None, size(model[0]))


def test_files_of_other_exporters_have_their_models_facts(tmp_path):
    truth = {name: facts for name, facts in unpack("exports", tmp_path).items() if name.endswith(".onnx")}
    assert {name: {key: getattr(only(tmp_path / name), key) for key in facts} for name, facts in truth.items()} == truth
    assert [(one.name, one.params) for one in only(tmp_path / "mean.onnx").members] == [
        ("models.0", 45),
        ("models.1", 71),
    ]


def test_onnx_weights_in_other_files_are_counted_and_not_opened(tmp_path):
    import onnx

    exported(mlp(50), torch.rand(ROWS), tmp_path)
    onnx.save(onnx.load(tmp_path / "model.onnx"), tmp_path / "model.onnx", save_as_external_data=True, location="data")
    (tmp_path / "data").unlink()
    assert (only(tmp_path).params, only(tmp_path).multiply_adds) == (size(mlp(50)), 600)


def twin(layer, *shape):
    return flop_count(layer, torch.rand(1, *shape))


KERAS = {
    "dense over steps": (lambda k: k.Dense(4), (5, 6), twin(nn.Linear(6, 4), 5, 6)),
    "strided": (
        lambda k: k.Conv2D(6, 3, 2, "same", groups=2),
        (9, 9, 4),
        twin(nn.Conv2d(4, 6, 3, 2, 1, groups=2), 4, 9, 9),
    ),
    "separable": (
        lambda k: k.SeparableConv1D(5, 3, depth_multiplier=2),
        (9, 4),
        twin(nn.Sequential(nn.Conv1d(4, 8, 3, groups=4), nn.Conv1d(8, 5, 1)), 4, 9),
    ),
    "transposed": (lambda k: k.Conv2DTranspose(6, 3, 2), (9, 9, 4), twin(nn.ConvTranspose2d(4, 6, 3, 2), 4, 9, 9)),
    "both ways": (
        lambda k: k.Bidirectional(k.GRU(4)),
        (5, 6),
        twin(nn.GRU(6, 4, batch_first=True, bidirectional=True), 5, 6),
    ),
    "cells": (lambda k: k.RNN([k.LSTMCell(4), k.LSTMCell(4)]), (5, 6), twin(nn.LSTM(6, 4, 2, batch_first=True), 5, 6)),
    "over time": (lambda k: k.TimeDistributed(k.Conv1D(2, 3)), (5, 9, 4), 5 * twin(nn.Conv1d(4, 2, 3), 4, 9)),
    "einsum": (lambda k: k.EinsumDense("abc,cd->abd", (None, 4)), (5, 6), twin(nn.Linear(6, 4), 5, 6)),
    "attention": (lambda k: lambda x: k.MultiHeadAttention(2, 3)(x, x), (5, 6), twin(self_attention(), 5, 6)),
    "dot attention": (lambda k: lambda x: k.Attention()([x, x]), (5, 6), 2 * 5 * 5 * 6),
    "any length": (lambda k: k.LSTM(4), (None, 6), None),
    "lambda": (lambda k: k.Lambda(lambda x: x, output_shape=(6,)), (6,), None),
}


@pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])
@pytest.mark.parametrize("name", KERAS)
def test_a_keras_layer_costs_what_its_twin_does(name, k, tmp_path):
    build, shape, expected = KERAS[name]
    model = k.Model(x := k.Input(shape), build(k.layers)(x))
    write_events(tmp_path / "logged", keras_event(model.to_json()))
    written(model, None, tmp_path / "live")
    assert [only(tmp_path / kind).multiply_adds for kind in ("logged", "live")] == [expected, expected]


def test_a_keras_layer_that_runs_once_for_two_members_counts_once_in_the_whole(tmp_path):
    x = keras.Input((6,))
    stem = keras.layers.Dense(4)(x)
    results = [keras.layers.Dense(2)(given) for given in (stem, stem, x)]
    write_events(tmp_path, keras_event(keras.Model(x, keras.layers.Average()(results)).to_json()))
    ensemble = only(tmp_path)
    assert ([one.multiply_adds for one in ensemble.members], ensemble.multiply_adds) == ([32, 32, 12], 52)


@pytest.mark.parametrize("batch", [None, 7])
def test_a_tensorflow_graph_counts_the_rows_that_a_reshape_makes_of_one_example(batch, tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder("float32", (batch, 9, 9, 4))
        x = tf.nn.conv2d(x, tf.Variable(tf.ones((3, 3, 4, 6))), 2, "SAME")
        tf.matmul(tf.reshape(x, (-1, 6)), tf.Variable(tf.ones((2, 6))), transpose_b=True)
    write_events(tmp_path, Event(graph_def=graph.as_graph_def(add_shapes=True).SerializeToString()))
    assert only(tmp_path).multiply_adds == twin(nn.Sequential(nn.Conv2d(4, 6, 3, 2, 1), nn.Conv2d(6, 2, 1)), 4, 9, 9)


def test_a_loop_of_unknown_length_gives_no_figure(tmp_path):
    unpack("tf1_graphs", tmp_path)
    assert only(tmp_path / "recurrent.pb").multiply_adds is None


def test_adanets_members_cost_their_kernels_and_the_leaderboard_has_the_total():
    ensemble = only(DEMO_LOGS / "adanet_search")
    kernels = [sum(layer.weights[0].size for layer in one.layers if layer.weights) for one in ensemble.members]
    assert [one.multiply_adds for one in ensemble.members] == kernels
    assert tbe.load(DEMO_LOGS / "adanet_search").compare().rows[0].multiply_adds == sum(kernels)
