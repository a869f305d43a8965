"""TensorFlow graphs other than AdaNet's, each with an optimizer, a penalty, moving averages and a metric."""

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tests.architecture.support import only, unpack, write_events

LAYERS = {
    "tutorial": [("Dense", 20, "relu"), ("Dense", 3, "linear")],
    "bare": [("Conv2D", 4, "relu"), ("Dense", 3, "softmax")],
    "slim_net": [
        ("Conv2D", 4, "linear"),
        ("BatchNormalization", None, None),
        ("SeparableConv2D", 4, "relu"),
        ("Dense", 3, "linear"),
    ],
    "recurrent": [("Embedding", None, None), ("LSTM", 5, None), ("GRU", 7, None), ("Dense", 3, "linear")],
    "switched": [("Dense", 9, "linear"), ("BatchNormalization", None, None), ("Dense", 3, "linear")],
    "partitioned": [("Dense", 10, "leaky_relu"), ("Dense", 3, "linear")],
}


@pytest.mark.parametrize("style", LAYERS)
def test_a_graph_is_one_member_with_the_models_variables_and_no_others(style, tmp_path):
    truth = unpack("tf1_graphs", tmp_path)
    (member,) = only(tmp_path / f"{style}.pb").members
    assert [list(weight.shape) for layer in member.layers for weight in layer.weights] == truth[style]
    weighted = [layer for layer in member.layers if layer.weights]
    assert [(layer.type, layer.units or layer.filters, layer.activation) for layer in weighted] == LAYERS[style]


@pytest.mark.parametrize(
    "saved",
    [
        lambda graph: text_format.MessageToString(graph).encode(),
        lambda graph: text_format.MessageToString(graph, indent=4).replace("\n", "\r\n").encode("utf-16"),
        lambda graph: text_format.MessageToString(graph, as_one_line=True).encode(),
    ],
    ids=["as printed", "indented on Windows", "on one line"],
)
def test_a_graph_in_text_reads_like_the_binary_one(saved, tmp_path):
    unpack("tf1_graphs", tmp_path)
    (tmp_path / "graph.pbtxt").write_bytes(saved(GraphDef.FromString((tmp_path / "bare.pb").read_bytes())))
    assert only(tmp_path / "graph.pbtxt") == only(tmp_path / "bare.pb")


def test_the_order_of_nodes_does_not_change_the_count(tmp_path):
    unpack("tf1_graphs", tmp_path)
    graph = GraphDef.FromString((tmp_path / "recurrent.pb").read_bytes())
    (tmp_path / "sorted.pb").write_bytes(GraphDef(node=sorted(graph.node, key=lambda n: n.name)).SerializeToString())
    assert only(tmp_path / "sorted.pb").params == only(tmp_path / "recurrent.pb").params


def test_an_estimators_eval_folder_is_not_a_second_model(tmp_path):
    unpack("tf1_graphs", tmp_path)
    for folder in ("logs", "logs/eval"):
        write_events(tmp_path / folder, Event(graph_def=(tmp_path / "bare.pb").read_bytes()))
    assert only(tmp_path / "logs").run == "."


@pytest.mark.parametrize(
    ("scopes", "trained", "averaged", "expected"),
    [
        (["net", "net"], [1], False, (7, False)),
        (["net", "net"], [0, 1], False, (7, True)),
        (["net", "net"], [], True, (14, False)),
        (["net_0", "net_1"], [0, 1], False, (14, False)),
        (["dense_1", "dense_4", "dense_1_1"], [2], False, (7, False)),
        (["online", "target"], [0], False, (14, False)),
    ],
)
def test_a_model_that_was_built_twice_counts_once(scopes, trained, averaged, expected, tmp_path):
    with tf.Graph().as_default() as graph:
        outputs = []
        for number, scope in enumerate(scopes):
            with tf.name_scope(scope):
                outputs.append(tf.compat.v1.placeholder("float32", (None, 7)) @ tf.Variable(tf.ones((7, 1))))
            if number in trained:
                tf.compat.v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(outputs[-1]))
        if averaged:
            tf.add_n(outputs)
    write_events(tmp_path, Event(graph_def=graph.as_graph_def(add_shapes=True).SerializeToString()))
    assert (only(tmp_path).params, only(tmp_path).at_least) == expected


def test_a_tensorflow_2_saved_model_shows_the_weights_that_it_serves(tmp_path):
    model = tf.Module()
    model.used, model.unused = tf.Variable(tf.ones((4, 3))), tf.Variable(tf.ones(50))
    serve = tf.function(lambda x: x @ model.used, input_signature=[tf.TensorSpec((None, 4))])
    tf.saved_model.save(model, str(tmp_path), signatures=serve)
    ensemble = only(tmp_path)
    assert ensemble.params == 12
    assert "inside functions" in ensemble.notes[0]
