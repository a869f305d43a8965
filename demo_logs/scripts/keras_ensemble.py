"""Three nested Keras models, two of which share an encoder, logged at every batch by the stock callback."""

import digits
import keras
from keras import layers


def build() -> keras.Model:
    # Keras never generates one name twice, so these layers' names prove to a reader of the logs that they are shared.
    encoder = keras.Sequential(
        [keras.Input((64,)), layers.Dense(48, activation="relu"), layers.LayerNormalization()],
        name="encoder",
    )
    shallow = keras.Sequential(
        [keras.Input((64,)), encoder, layers.Dense(10, activation="softmax", name="shallow_out")], name="shallow"
    )

    pixels = keras.Input((64,))
    encoded = encoder(pixels)
    hidden = layers.Dense(96, activation="gelu", name="expand")(encoded)
    hidden = layers.Add(name="skip")([encoded, layers.Dense(48, name="project")(hidden)])
    residual = keras.Model(pixels, layers.Dense(10, activation="softmax", name="residual_out")(hidden), name="residual")

    convolutional = keras.Sequential(
        [
            keras.Input((64,)),
            layers.Reshape((8, 8, 1), name="image"),
            layers.Conv2D(16, 3, padding="same", activation="relu", name="conv_1"),
            layers.MaxPooling2D(name="pool"),
            layers.Conv2D(32, 3, padding="same", activation="relu", name="conv_2"),
            layers.Flatten(name="flatten"),
            layers.Dropout(0.3, name="dropout"),
            layers.Dense(10, activation="softmax", name="convolutional_out"),
        ],
        name="convolutional",
    )

    inputs = keras.Input((64,), name="pixels")
    votes = [member(inputs) for member in (shallow, residual, convolutional)]
    return keras.Model(inputs, layers.Average(name="vote")(votes), name="ensemble")


def main() -> None:
    data = digits.load()
    keras.utils.set_random_seed(0)
    model = build()
    model.compile(keras.optimizers.Adam(2e-3), "sparse_categorical_crossentropy", metrics=["accuracy"])
    with digits.fresh_logdir("keras_ensemble") as logdir:
        model.fit(
            data.train_images,
            data.train_labels,
            batch_size=32,
            epochs=24,
            validation_data=(data.validation_images, data.validation_labels),
            callbacks=[keras.callbacks.TensorBoard(str(logdir), update_freq="batch")],
            verbose=0,
        )


if __name__ == "__main__":
    main()
