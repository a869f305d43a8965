"""Which layers of a Keras model are members, and which are shared."""

import keras
import numpy as np
import pytest
import tf_keras

from tb_ensemble_plugin.architecture.keras.source import from_json
from tests.architecture.support import names, only

pytestmark = pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])


def read(model, at_least=False):
    ensemble = from_json(model.to_json().encode())
    assert (ensemble.params, ensemble.at_least) == (model.count_params(), at_least)
    return ensemble


def mlp(k, name, *layers):
    return k.Sequential([k.Input((8,)), *layers], name=name)


def averaged(k, *members):
    x = k.Input((8,), name="x")
    return k.Model(x, k.layers.Average()([member(x) for member in members]))


def test_the_callbacks_logs_give_nested_members_in_the_order_of_the_merge(k, tmp_path):
    first, second = mlp(k, "b", k.layers.Dense(5), k.layers.Dense(2)), mlp(k, "a", k.layers.Dense(2))
    first.trainable = False
    model = averaged(k, first, second)
    model.compile("sgd", "mse")
    model.fit(np.ones((4, 8)), np.ones((4, 2)), callbacks=[k.callbacks.TensorBoard(str(tmp_path))], verbose=0)
    model.save(tmp_path / "checkpoint.keras")
    ensemble = only(tmp_path)
    assert (ensemble.run, ensemble.source, ensemble.combiner) == ("train", "keras", "Average")
    assert [(member.name, member.params) for member in ensemble.members] == [("b", 57), ("a", 18)]
    assert [layer.frozen for member in ensemble.members for layer in member.layers] == [True, True, False]


def test_parallel_branches_lie_between_a_trunk_and_a_stacking_head(k):
    x = k.Input((8,), name="x")
    trunk = k.layers.Dense(6, name="trunk")(x)
    deep = k.layers.Dense(2, name="deep_out")(k.layers.Dense(4, name="deep_hidden")(trunk))
    joined = k.layers.Concatenate(name="join")([k.layers.Dense(2, name="wide")(trunk), deep])
    ensemble = read(k.Model(x, k.layers.Dense(1, name="stacker")(joined)))
    assert names(ensemble.members) == ["wide", "deep"]
    assert names(ensemble.layers) == ["x", "trunk", "join", "stacker"]
    assert (ensemble.trunk_end, ensemble.head_start) == (2, 3)


def test_a_sum_of_scaled_outputs_has_a_member_for_each_term(k):
    x = k.Input((8,))
    a, b, c = (mlp(k, name, k.layers.Dense(2))(x) for name in "abc")
    assert names(read(k.Model(x, 0.2 * a + 0.3 * b + 0.5 * c)).members) == ["a", "b", "c"]
    sums = [(0.2 * a + b * 0.3 + 0.5 * c, [0.2, 0.3, 0.5]), ((3 * a + b) / 4, [0.75, 0.25]), (a + b, [None, None])]
    for output, shares in [*sums, (2 / a + b, [None, None])]:
        assert [member.mixture_weight for member in read(k.Model(x, output)).members] == pytest.approx(shares)


@pytest.mark.parametrize("functional", [False, True])
def test_members_from_separate_scripts_share_nothing_or_the_total_is_a_lower_bound(k, functional):
    def built_apart(name, *kinds):
        k.backend.clear_session()
        layers = [k.layers.Embedding(9, 4), *(kind(3) for kind in kinds), k.layers.Flatten(), k.layers.Dense(2)]
        if not functional:
            return mlp(k, name, *layers)
        y = x = k.Input((8,))
        for layer in layers:
            y = layer(y)
        return k.Model(x, y, name=name)

    dense = k.layers.Dense
    read(averaged(k, built_apart("a", dense), built_apart("b", dense, dense)))
    model = averaged(k, built_apart("a", k.layers.LSTM), built_apart("b", k.layers.GRU))
    ensemble = from_json(model.to_json().encode())
    assert names(ensemble.members) == ["a", "b"]
    assert ensemble.at_least if functional else ensemble.params == model.count_params()


def test_an_ensemble_nested_behind_preprocessing_still_has_its_members(k):
    inner = averaged(k, mlp(k, "a", k.layers.Dense(2)), mlp(k, "b", k.layers.Dense(2)))
    assert names(read(mlp(k, "outer", k.layers.BatchNormalization(), inner)).members) == ["a", "b"]


@pytest.mark.parametrize("projected", [False, True])
def test_a_residual_network_is_one_member(k, projected):
    x = k.Input((8,))
    stem = k.layers.Dense(4)(x)
    shortcut = k.layers.Dense(4)(stem) if projected else stem
    block = k.layers.Add()([shortcut, k.layers.Dense(4)(k.layers.Dense(4)(stem))])
    assert len(read(k.Model(x, k.layers.Dense(1)(block))).members) == 1


def test_an_encoder_and_its_decoder_are_one_member(k):
    source, target = k.Input((5,)), k.Input((5,))
    _, *state = k.layers.LSTM(3, return_state=True)(k.layers.Embedding(9, 2)(source))
    decoded = k.layers.LSTM(3)(k.layers.Embedding(9, 2)(target), initial_state=state)
    assert len(read(k.Model([source, target], decoded)).members) == 1


def test_a_tower_called_on_two_inputs_is_listed_and_counted_once(k):
    tower = mlp(k, "tower", k.layers.Dense(3))
    left, right = k.Input((8,), name="left"), k.Input((8,), name="right")
    (member,) = read(k.Model([left, right], k.layers.Subtract(name="gap")([tower(left), tower(right)]))).members
    assert names(member.layers) == ["left", "right", "tower", "gap"]
    assert member.layers[2].shared


@pytest.mark.parametrize("name", [None, "stem"])
def test_a_layer_inside_two_members_appears_in_each_and_counts_once(k, name):
    stem = k.layers.Dense(4, name=name)
    model = averaged(k, mlp(k, "a", stem, k.layers.Dense(2)), mlp(k, "b", stem, k.layers.Dense(2)))
    ensemble = read(model, at_least=bool(name))
    assert [[layer.shared for layer in member.layers] for member in ensemble.members] == [[True, False]] * 2
    assert bool(ensemble.notes) == bool(name)


def test_an_encoder_in_members_whose_other_layers_are_named_is_shared_for_certain(k):
    encoder = mlp(k, "encoder", k.layers.Dense(4))
    read(averaged(k, *(mlp(k, name, encoder, k.layers.Dense(2, name=f"{name}_out")) for name in "ab")))


def test_copies_and_layers_that_merely_have_one_name_count_in_each_member(k):
    def twin(name):
        return mlp(k, name, k.layers.Dense(4, name="dense"), k.layers.Dense(2, name="dense_1"))

    def cousin(name):
        return mlp(k, name, k.layers.Dense(4), k.layers.Dense(2, name="out"))

    for build in (twin, cousin):
        assert "in each" in read(averaged(k, build("a"), build("b"))).notes[0]


def test_a_keras_file_settles_what_is_shared(k, tmp_path):
    out = k.layers.Dense(2, name="out")
    members = [mlp(k, name, k.layers.Dense(4, name="hidden"), out) for name in "ab"]
    model = averaged(k, *members)
    model.save(tmp_path / "model.keras")
    ensemble = only(tmp_path / "model.keras")
    assert (ensemble.params, ensemble.notes) == (model.count_params(), ())


def test_nothing_in_a_keras_file_is_run(k, tmp_path):
    mark = str(tmp_path / "ran")
    model = mlp(k, "m", k.layers.Lambda(lambda x, mark=mark: open(mark, "w").close() or x), k.layers.Dense(2))
    model.save(tmp_path / "model.keras")
    (tmp_path / "ran").unlink()
    assert only(tmp_path / "model.keras").params == 18
    assert not (tmp_path / "ran").exists()


def test_a_numbered_first_layer_of_the_same_name_counts_in_each_member(k):
    def build(name, depth):
        return mlp(k, name, *(k.layers.Dense(4, name=f"fc{level}") for level in range(depth)))

    assert "in each" in read(averaged(k, build("a", 1), build("b", 2))).notes[0]


@pytest.mark.parametrize("together", [False, True])
def test_a_gating_network_is_no_member(k, together):
    x = k.Input((8,))
    experts = [mlp(k, name, k.layers.Dense(3))(x) for name in "ab"]
    gate = k.layers.Dense(2, activation="softmax", name="gate")(x)
    if together:
        output = k.layers.Dot(1)([gate, k.layers.Reshape((2, 3))(k.layers.Concatenate()(experts))])
    else:
        output = k.layers.Add()([k.layers.Multiply()([gate[:, n : n + 1], experts[n]]) for n in range(2)])
    ensemble = read(k.Model(x, output))
    assert names(ensemble.members) == ["a", "b"]
    assert "gate" in names(ensemble.layers[ensemble.trunk_end :])


def test_a_nested_model_names_its_member_through_a_learned_weight_or_a_layer_of_its_own(k):
    class Scale(k.layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=())

        def call(self, x):
            return self.factor * x

    x = k.Input((8,))
    a, b = (mlp(k, name, k.layers.Dense(2))(x) for name in "ab")
    ensemble = from_json(k.Model(x, k.layers.Add()([Scale()(a), k.layers.Dense(2)(b)])).to_json().encode())
    assert [(one.name, one.params, one.at_least) for one in ensemble.members] == [("a", 18, False), ("b", 24, False)]
    assert ensemble.at_least


def test_residual_blocks_made_of_nested_models_are_one_member(k):
    hidden = x = k.Input((8,))
    for block in "ab":
        main = mlp(k, f"main_{block}", k.layers.Dense(4), k.layers.Dense(8))
        hidden = k.layers.Add()([main(hidden), mlp(k, f"shortcut_{block}", k.layers.Dense(8))(hidden)])
    assert len(read(k.Model(x, k.layers.Dense(1)(hidden))).members) == 1


def test_a_variational_autoencoder_is_one_member(k):
    x = k.Input((8,))
    hidden = k.layers.Dense(4)(x)
    sample = k.layers.Lambda(lambda both: both[0] + both[1])([k.layers.Dense(2)(hidden), k.layers.Dense(2)(hidden)])
    assert len(read(k.Model(x, k.layers.Dense(8)(sample))).members) == 1


def test_a_sequential_logged_before_it_was_built_has_the_weights_that_any_input_would_give(k):
    def logged_then_built(*layers):
        model = k.Sequential(list(layers))
        ensemble = from_json(model.to_json().encode())
        model.build((None, 9))
        return ensemble, model

    text, model = logged_then_built(k.layers.Embedding(20, 4), k.layers.LSTM(3), k.layers.Dense(1))
    assert (text.params, text.at_least) == (model.count_params(), False)
    table, _ = logged_then_built(k.layers.Dense(4), k.layers.Dense(3), k.layers.Flatten(), k.layers.Dense(1))
    assert [(one.params, one.output_shape) for one in table.members[0].layers] == [
        (n, None) for n in (None, 15, 0, None)
    ]
    assert table.at_least
    assert "keras.Input" in table.notes[-1]


def test_attention_scores_and_arithmetic_have_their_output_shapes(k):
    x = k.Input((5, 8))
    attended, scores = k.layers.MultiHeadAttention(2, 3)(x, x, return_attention_scores=True)
    (member,) = read(k.Model(x, [attended, scores])).members
    assert member.layers[-1].output_shape == (tuple(attended.shape), tuple(scores.shape))
    (member,) = read(k.Model(x, 0.5 * k.layers.Dense(2)(x))).members
    assert member.layers[-1].output_shape == (None, 5, 2)


@pytest.mark.parametrize(("widths", "members"), [((4, 17), 1), ((4, 4), 2)])
def test_heads_that_predict_different_things_are_one_member(k, widths, members):
    x = k.Input((8,))
    trunk = k.layers.Dense(6)(x)
    heads = [k.layers.Dense(width)(k.layers.Dense(5)(trunk)) for width in widths]
    assert len(read(k.Model(x, k.layers.Concatenate()(heads))).members) == members
