"""A small fit on whichever backend Keras has. As a script, it prints the history."""

import json
import sys

import numpy as np

import tb_ensemble_plugin as tbe


def build(keras, **compiling):
    model = keras.Sequential([keras.layers.Dense(4, "relu"), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"], **compiling)
    return model


def fit(model, callbacks, epochs=3, **fitting):
    x = np.random.default_rng(0).normal(size=(70, 3)).astype("float32")
    y = (x.sum(axis=1) > 0).astype("int32")
    validation = (x[:20], y[:20])
    return model.fit(x, y, 16, epochs, 0, callbacks, validation_data=validation, **fitting).history


def expected_curves(history, first=0):
    return {
        (metric, split): dict(enumerate(history[prefix + metric], first))
        for metric in ("loss", "accuracy")
        for split, prefix in (("train", ""), ("validation", "val_"))
    }


if __name__ == "__main__":
    import keras

    print(json.dumps(fit(build(keras), [tbe.KerasCallback(sys.argv[1])])))
