"""Two configurations of a Keras ensemble, four seeds each, with their hyperparameters."""

from typing import NamedTuple

import digits
import keras
from keras import layers
from tensorboard.plugins.hparams import api as hparams

SEEDS = range(4)


class Configuration(NamedTuple):
    members: int
    units: int
    dropout: float
    learning_rate: float = 0.005
    batch_size: int = 32


CONFIGURATIONS = {
    "narrow": Configuration(members=2, units=12, dropout=0.0),
    "wide": Configuration(members=3, units=48, dropout=0.2),
}


def build_member(name: str, configuration: Configuration) -> keras.Model:
    member = keras.Sequential([keras.Input((64,))], name=name)
    member.add(layers.Dense(configuration.units, activation="relu", name="hidden"))
    if configuration.dropout:
        member.add(layers.Dropout(configuration.dropout, name="dropout"))
    member.add(layers.Dense(10, activation="softmax", name="classes"))
    return member


def train(name: str, configuration: Configuration, seed: int, data: digits.Digits) -> None:
    keras.utils.set_random_seed(seed)
    inputs = keras.Input((64,), name="pixels")
    votes = [build_member(f"member_{index}", configuration)(inputs) for index in range(configuration.members)]
    model = keras.Model(inputs, layers.Average(name="vote")(votes), name=name)
    optimizer = keras.optimizers.Adam(configuration.learning_rate)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    with digits.fresh_logdir(f"{name}/seed_{seed}") as logdir:
        model.fit(
            data.train_images,
            data.train_labels,
            batch_size=configuration.batch_size,
            epochs=24,
            validation_data=(data.validation_images, data.validation_labels),
            callbacks=[
                keras.callbacks.TensorBoard(str(logdir)),
                hparams.KerasCallback(str(logdir), {**configuration._asdict(), "seed": seed}),
            ],
            verbose=0,
        )


def main() -> None:
    data = digits.load()
    for name, configuration in CONFIGURATIONS.items():
        for seed in SEEDS:
            train(name, configuration, seed, data)


if __name__ == "__main__":
    main()
