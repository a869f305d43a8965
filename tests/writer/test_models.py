import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import torch
from sklearn import datasets, ensemble, linear_model, neural_network, tree
from torch import nn

import tb_ensemble_plugin as tbe
from tests.writer.support import model_in


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def sizes(found):
    return {member.name: member.params for member in found.members}


class Scaled(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))

    def forward(self, x):
        return x * self.scale


class Voters(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Embedding(50, 4)
        self.members = nn.ModuleList(
            nn.Sequential(nn.Linear(4, n), nn.BatchNorm1d(n), nn.Dropout(), Scaled(n), nn.Linear(n, 3)) for n in (5, 7)
        )
        self.unused = nn.Linear(2, 2)
        self.temperature = nn.Parameter(torch.ones(()))
        self.seen = []

    def forward(self, tokens):
        features = self.trunk(tokens).view(tokens.size(0), -1)
        self.seen.append(features)
        return torch.stack([member(features) for member in self.members]).mean(0) / self.temperature


class Blocks(nn.Module):
    def __init__(self, branching=False):
        super().__init__()
        self.blocks, self.branching = nn.ModuleList(nn.Linear(4, 4) for _ in range(3)), branching

    def forward(self, x):
        for block in self.blocks:
            x = x if self.branching and x.sum() > 0 else x + block(x)
        return x


def test_a_pytorch_modules_members_are_found_and_counted_exactly(tmp_path):
    model = Voters()
    found = model_in(tmp_path, model)
    assert (found.source, found.params, found.combiner) == ("writer", size(model), "mean")
    assert sizes(found) == {"members.0": size(model.members[0]), "members.1": size(model.members[1])}
    assert found.bytes == 4 * size(model)
    assert model.seen == []


def test_an_example_gives_shapes_and_leaves_the_model_and_the_random_state_alone(tmp_path):
    model = Voters()
    before, random = {name: value.clone() for name, value in model.state_dict().items()}, torch.get_rng_state()
    found = model_in(tmp_path, model, example=torch.zeros(6, 1, dtype=torch.long))
    assert [layer.output_shape for layer in found.members[1].layers] == [[None, 7]] * 4 + [[None, 3]]
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())
    assert all(module.training and not module._forward_hooks for module in model.modules())


@pytest.mark.parametrize("branching", [False, True])
def test_a_list_of_residual_blocks_is_one_member(tmp_path, branching):
    found = model_in(tmp_path, Blocks(branching))
    assert sizes(found) == {"Blocks": 60}
    assert any("name its members" in note for note in found.notes) == branching


def test_named_members_may_mix_frameworks_and_count_a_shared_layer_once(tmp_path):
    shared = nn.Linear(4, 4)
    dense = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    members = {"a": nn.Sequential(shared, nn.Linear(4, 2)), "b": nn.Sequential(shared, shared), "c": dense}
    found = model_in(tmp_path, members, weights=torch.tensor([0.5, 0.25, 0.25], requires_grad=True))
    assert (sizes(found), found.params) == ({"a": 30, "b": 20, "c": 10}, 40)
    assert [member.mixture_weight for member in found.members] == [0.5, 0.25, 0.25]


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("has_config", [True, False])
def test_keras_models_with_custom_layers_are_counted_exactly(tmp_path, library, has_config):
    class Gain(library.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(name="gain", shape=(shape[-1], 3))

        def call(self, x):
            return x @ self.gain

        def get_config(self):
            if not has_config:
                raise NotImplementedError
            return super().get_config()

    layers, inputs = library.layers, library.Input((6, 4))
    parts = [
        library.Sequential([library.Input((6, 4)), layers.LSTM(5), layers.BatchNormalization(), Gain()], name="a"),
        library.Sequential([library.Input((6, 4)), layers.Flatten(), layers.Dense(3, "relu")], name="b"),
    ]
    model = library.Model(inputs, layers.Dense(1)(layers.Average()([part(inputs) for part in parts])))
    model.compile("adam", "mse", metrics=["mae"])
    found = model_in(tmp_path, model)
    assert (found.params, found.at_least) == (model.count_params(), False)
    if has_config:
        assert (sizes(found), found.combiner) == ({part.name: part.count_params() for part in parts}, "Average")
        last = found.members[1].layers[-1]
        assert (last.units, last.activation, last.output_shape) == (3, "relu", [None, 3])


def test_a_keras_subclass_is_counted_with_its_own_weights_once_it_is_built(tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.bias = keras.layers.Dense(3), self.add_weight(shape=(3,))

        def call(self, x):
            return self.dense(x) + self.bias

    model = Net()
    with pytest.raises(ValueError, match="not built yet"):
        model_in(tmp_path, model)
    model(np.zeros((1, 2)))
    assert model_in(tmp_path, model).params == model.count_params() == 12


def test_logging_adds_nothing_to_a_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        model = tf_keras.Sequential([tf_keras.Input((4,)), tf_keras.layers.Dense(2)])
        operations = len(graph.get_operations())
        with tbe.Writer(tmp_path) as writer:
            writer.add_ensemble(model)
            writer.add_scalar("loss", 1.0, 0)
            with pytest.raises(TypeError, match="outside any graph"):
                writer.add_scalar("loss", model.output, 1)
        assert len(graph.get_operations()) == operations
    assert tbe.load(tmp_path).ensembles()[0].params == 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_voting_bagging_and_stacking_ensembles(tmp_path):
    x, y = datasets.load_iris(return_X_y=True)
    linear, net = linear_model.LogisticRegression(), neural_network.MLPClassifier((5,), max_iter=3)
    parts = [("linear", linear), ("gone", "drop"), ("net", net), ("tree", tree.DecisionTreeClassifier())]
    voting = model_in(tmp_path / "v", ensemble.VotingClassifier(parts, voting="soft", weights=[2, 9, 1, 1]).fit(x, y))
    assert (sizes(voting), voting.params, voting.at_least) == ({"linear": 15, "net": 43, "tree": None}, 58, False)
    assert [member.mixture_weight for member in voting.members] == [0.5, 0.25, 0.25]
    bagging = model_in(tmp_path / "b", ensemble.BaggingRegressor(linear_model.Ridge(), n_estimators=4).fit(x, y))
    assert [(member.params, member.mixture_weight) for member in bagging.members] == [(5, 0.25)] * 4
    stacking = model_in(tmp_path / "s", ensemble.StackingClassifier(parts[:3], cv=2).fit(x, y))
    assert (stacking.params, [layer.params for layer in stacking.layers]) == (15 + 43 + 21, [21])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("model",), TypeError, "a model must be"),
        (({},), ValueError, "at least one member"),
        (({1: nn.Linear(1, 1)},), TypeError, "names must be texts"),
        (({"a": nn.Linear(1, 1)}, [1, 2]), ValueError, "2 weights for 1 members"),
        ((nn.LazyLinear(1),), ValueError, "lazy parameters"),
        ((ensemble.BaggingRegressor(),), ValueError, "not fitted"),
    ],
)
def test_what_is_not_a_model_is_refused(tmp_path, arguments, error, words):
    with pytest.raises(error, match=words):
        model_in(tmp_path, *arguments)
