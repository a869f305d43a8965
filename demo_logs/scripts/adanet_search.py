"""An AdaNet search on scikit-learn's digits that grows to three members, and once declines to grow.

Needs Python 3.7 with tensorflow==1.15.5, adanet==0.8.0, protobuf<3.21, numpy<1.19 and scikit-learn.
Usage: python adanet_search.py OUTPUT_DIR
"""

import sys

import adanet
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from strip_model_dir import strip

STEPS_PER_ITERATION = 240
# The candidates of each iteration. Those of the third cost more in complexity than they gain.
CANDIDATES = [
    {"linear": [], "narrow": [6]},
    {"shallow": [24], "bottleneck": [4, 4]},
    {"very_deep": [8, 8, 8, 8]},
    {"wide": [48], "deep": [32, 16]},
]


class Mlp(adanet.subnetwork.Builder):
    def __init__(self, name, widths):
        self._name, self._widths = name, widths

    @property
    def name(self):
        return self._name

    def build_subnetwork(self, features, logits_dimension, training, iteration_step, summary, previous_ensemble=None):
        hidden = features["pixels"]
        for index, width in enumerate(self._widths):
            hidden = tf.layers.dense(hidden, width, tf.nn.relu, name=f"hidden_{index}")
        logits = tf.layers.dense(hidden, logits_dimension, name="logits")
        return adanet.Subnetwork(hidden, logits, complexity=tf.constant(float(len(self._widths) ** 3)))

    def build_subnetwork_train_op(self, subnetwork, loss, var_list, labels, iteration_step, summary, previous_ensemble):
        return tf.train.MomentumOptimizer(0.05, 0.9).minimize(loss, var_list=var_list)


class Search(adanet.subnetwork.Generator):
    def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
        return [Mlp(name, widths) for name, widths in CANDIDATES[iteration_number].items()]


def batches(pixels, labels, training):
    def input_fn():
        # From a generator, so that the data set is not copied into the graph.
        data = tf.data.Dataset.from_generator(
            lambda: (({"pixels": row}, label) for row, label in zip(pixels, labels)),  # noqa: B905
            ({"pixels": tf.float32}, tf.int32),
            ({"pixels": [64]}, []),
        ).cache()
        return (data.shuffle(len(labels), seed=0).repeat() if training else data).batch(32)

    return input_fn


def main(model_dir):
    pixels, labels = load_digits(return_X_y=True)
    order = np.random.RandomState(0).permutation(len(labels))
    train = batches(pixels[order[:1280]] / 16, labels[order[:1280]], training=True)
    validation = batches(pixels[order[1280:]] / 16, labels[order[1280:]], training=False)
    ensembler = adanet.ensemble.ComplexityRegularizedEnsembler(
        optimizer=lambda: tf.train.GradientDescentOptimizer(0.01), use_bias=True, adanet_lambda=0.003
    )
    estimator = adanet.Estimator(
        head=tf.contrib.estimator.multi_class_head(10, loss_reduction=tf.losses.Reduction.SUM_OVER_BATCH_SIZE),
        subnetwork_generator=Search(),
        max_iteration_steps=STEPS_PER_ITERATION,
        ensemblers=[ensembler],
        config=tf.estimator.RunConfig(model_dir, tf_random_seed=0, save_summary_steps=8, keep_checkpoint_max=1),
    )
    for iteration in range(len(CANDIDATES)):
        estimator.train(train, max_steps=(iteration + 1) * STEPS_PER_ITERATION)
        print(estimator.evaluate(validation))
    strip(model_dir)


if __name__ == "__main__":
    main(sys.argv[1])
