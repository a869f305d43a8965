"""Files that Keras saved, against the models that they were saved from."""

import h5py
import keras
import numpy as np
import pytest
import tf_keras

from tests.architecture.support import find, keras_event, names, only, write_events

pytestmark = [
    pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"]),
    pytest.mark.filterwarnings("ignore"),
]
FILES = ["model.keras", "model.h5", "model.weights.h5"]


def save(model, path):
    (model.save_weights if "weights" in path.name else model.save)(str(path))


def count(weights):
    return sum(int(np.prod(weight.shape)) for weight in weights)


def with_custom_layers(k):
    class Scale(k.layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=(shape[-1],))

        def call(self, x):
            return self.factor * x

    class Block(k.layers.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.up, self.down = k.layers.Dense(7), k.layers.Dense(3)

        def call(self, x):
            return self.down(self.up(x))

    x = k.Input((8,))
    first = k.Sequential([k.Input((8,)), k.layers.Dense(3), Scale(), k.layers.BatchNormalization()], name="a")
    second = k.Sequential([k.Input((8,)), Block(), k.layers.Dropout(0.5)], name="b")
    return k.Model(x, k.layers.Average()([first(x), second(x)]))


@pytest.mark.parametrize("name", FILES)
def test_the_weights_give_custom_layers_exactly_with_or_without_the_callbacks_config(k, name, tmp_path):
    model = with_custom_layers(k)
    save(model, tmp_path / name)
    assert (only(tmp_path).params, only(tmp_path).at_least) == (model.count_params(), False)
    write_events(tmp_path / "train", keras_event(model.to_json()))
    ensemble = only(tmp_path)
    assert (ensemble.run, ensemble.params, ensemble.at_least) == ("train", model.count_params(), False)
    assert [member.params for member in ensemble.members] == [42, 87]


@pytest.mark.parametrize("name", ["model.keras", "model.weights.h5"])
def test_a_subclassed_ensemble_has_its_members_without_optimizer_or_metrics(k, name, tmp_path):
    class Mean(k.Model):
        def __init__(self, **options):
            super().__init__(**options)
            self.nets = [k.Sequential([k.layers.Dense(n), k.layers.Dense(2)], name=f"m{n}") for n in (3, 4, 5)]
            self.accuracy = k.metrics.Mean()

        def call(self, x):
            return sum(net(x) for net in self.nets)

    model = Mean()
    model.compile("adam", "mse", metrics=["mae"])
    model.train_on_batch(np.ones((4, 8)), np.ones((4, 2)))
    save(model, tmp_path / name)
    ensemble = only(tmp_path)
    assert [member.params for member in ensemble.members] == [net.count_params() for net in model.nets]
    assert (ensemble.source, ensemble.params) == ("checkpoint", sum(net.count_params() for net in model.nets))


def test_a_subclassed_autoencoder_is_one_member(k, tmp_path):
    class Autoencoder(k.Model):
        def __init__(self):
            super().__init__()
            self.encoder = k.Sequential([k.layers.Dense(4), k.layers.Dense(2)])
            self.decoder = k.Sequential([k.layers.Dense(4), k.layers.Dense(8)])

        def call(self, x):
            return self.decoder(self.encoder(x))

    model = Autoencoder()
    model(np.ones((1, 8)))
    save(model, tmp_path / "model.weights.h5")
    assert [member.params for member in only(tmp_path).members] == [model.count_params()]


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_trainable_and_frozen_totals_are_those_of_keras(k, name, tmp_path):
    layers = [k.layers.Dense(5, trainable=False), k.layers.BatchNormalization(), k.layers.Dense(2)]
    model = k.Sequential([k.Input((8,)), *layers])
    save(model, tmp_path / name)
    ensemble = only(tmp_path)
    assert ensemble.trainable_params == count(model.trainable_weights)
    assert ensemble.frozen_params == count(model.non_trainable_weights)


def test_a_file_for_each_fold_gives_a_member_with_its_wiring(k, tmp_path):
    for fold in range(2):
        save(k.Sequential([k.Input((8,)), k.layers.Dense(2, name="out")]), tmp_path / f"fold_{fold}.keras")
    ensemble = only(tmp_path)
    assert (names(ensemble.members), ensemble.params) == (["fold_0", "fold_1"], 36)
    assert ensemble.members[1].layers[0].output_shape == (None, 2)


def test_a_data_set_in_hdf5_is_no_model_and_a_link_to_another_file_is_not_followed(k, tmp_path):
    (tmp_path / "logs").mkdir()
    save(k.Sequential([k.Input((8,)), k.layers.Dense(2)]), tmp_path / "outside.weights.h5")
    with h5py.File(tmp_path / "logs/rows.h5", "w") as file:
        file["x"] = np.ones((4, 2))
    with h5py.File(tmp_path / "logs/model.weights.h5", "w") as file:
        file.create_group("vars")
        file["layers"] = h5py.ExternalLink(str(tmp_path / "outside.weights.h5"), "/layers")
    assert find(tmp_path / "logs") == ([], [])
