"""Keras 3 itself writes these logs, through its stock callback."""

import statistics
from collections import defaultdict

import keras
import numpy as np
import pytest
import tf_keras
from tensorboard.compat.proto.event_pb2 import Event

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.curves.batches import batches_of
from tests.curves.answers import column, curves_in
from tests.events import Clock, Log


class Crash(Exception):
    pass


class Witness(keras.callbacks.Callback):
    """Notes, from inside the loop, which epoch each figure belongs to."""

    def __init__(self):
        self.batches, self.figures, self.crash_at = defaultdict(list), {}, None

    def on_train_begin(self, logs=None):
        self.step = 0

    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch
        for later in [each for each in self.batches if each >= epoch]:
            del self.batches[later]
            self.figures.pop(later, None)

    def on_train_batch_end(self, batch, logs=None):
        if (self.epoch, batch) == self.crash_at:
            self.crash_at = None
            raise Crash
        self.step += 1
        self.batches[self.epoch].append((self.step, logs["loss"]))

    def on_epoch_end(self, epoch, logs=None):
        self.figures[epoch] = dict(logs)


class Training:
    def __init__(self, folder, every, batches=14, validation_batches=3):
        keras.utils.set_random_seed(0)
        self.folder, self.every, self.witness = folder, every, Witness()
        self.model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
        self.model.compile(keras.optimizers.SGD(0.002), "mse")
        rng = np.random.default_rng(0)
        self.x, self.y = rng.normal(size=(4 * batches, 3)), rng.normal(size=(4 * batches, 1))
        self.held_out = (
            (self.x[: 4 * validation_batches], self.y[: 4 * validation_batches]) if validation_batches else None
        )

    def fit(self, **options):
        board = keras.callbacks.TensorBoard(self.folder, update_freq=self.every)
        try:
            self.model.fit(
                self.x,
                self.y,
                batch_size=4,
                validation_data=self.held_out,
                verbose=0,
                callbacks=[self.witness, board],
                **options,
            )
        except Crash:
            board.on_train_end()
        return self

    def check(self):
        """Every series must be known, and right."""
        found = {(series.run, series.tag): series for series in tbe.load(self.folder).epochs() if "#" not in series.run}
        figures = self.witness.figures
        for (run, tag), series in found.items():
            got = {epoch.epoch: epoch for epoch in series.epochs}
            assert got, (tag, series.evidence)
            if tag == "batch_loss":
                every = 1 if self.every == "batch" else self.every
                logged = {
                    epoch: [p for p in points if p[0] % every == 0] for epoch, points in self.witness.batches.items()
                }
                assert series.kind == "running_mean"
                assert {e: (row.first_step, row.last_step, row["count"]) for e, row in got.items()} == {
                    e: (points[0][0], points[-1][0], len(points)) for e, points in logged.items() if points
                }
            elif tag.endswith(("_loss", "_loss_vs_iterations")):
                name = "loss" if run == "train" else "val_loss"
                assert {e: row.mean for e, row in got.items()} == pytest.approx({e: figures[e][name] for e in got})
        return found


@pytest.mark.parametrize("every", ["epoch", "batch", 2, 5, 7, 20])
@pytest.mark.parametrize("validation_freq", [1, 3])
def test_epochs_are_exact_at_any_update_and_validation_frequency(tmp_path, every, validation_freq):
    Training(tmp_path, every).fit(epochs=12, validation_freq=validation_freq).check()


@pytest.mark.parametrize("every", ["epoch", "batch", 4])
def test_a_further_fit_goes_on_although_its_batch_steps_begin_again(tmp_path, every):
    found = Training(tmp_path, every).fit(epochs=4).fit(epochs=9, initial_epoch=4).check()
    assert found["train", "epoch_loss"].epochs[0].epoch <= 1
    assert found["train", "epoch_loss"].epochs[-1].epoch >= 7
    assert not tbe.load(tmp_path).epochs().problems


def test_one_fit_for_each_epoch_gives_one_curve(tmp_path):
    training = Training(tmp_path, "batch")
    for epoch in range(4):
        training.fit(epochs=epoch + 1, initial_epoch=epoch)
    assert [epoch.epoch for epoch in training.check()["validation", "epoch_loss"].epochs] == [0, 1, 2, 3]


@pytest.mark.parametrize("every", ["epoch", "batch"])
def test_a_second_training_into_the_folder_takes_its_name_and_leaves_the_first_a_run(tmp_path, every):
    Training(tmp_path, every).fit(epochs=5)
    found = Training(tmp_path, every).fit(epochs=3).check()
    assert {len(series.epochs) for series in found.values()} == {3}
    assert {row.experiment: row.epochs for row in tbe.load(tmp_path).compare().rows} == {".": 3, ".#1": 5}
    appended = tbe.load(tmp_path, restarts="append").epochs("epoch_loss")
    assert [len(series.epochs) for series in appended] == [8, 8]


@pytest.mark.parametrize("every", ["epoch", "batch"])
@pytest.mark.parametrize("calls", [(3, 2), (1, 1, 1, 1)])
def test_further_fits_of_one_model_are_one_training_although_their_epochs_begin_again(tmp_path, every, calls):
    training, losses = Training(tmp_path, every), []
    for epochs in calls:
        figures = training.fit(epochs=epochs).witness.figures
        losses += [figures[epoch]["val_loss"] for epoch in range(epochs)]
    assert [(row.experiment, row.epochs) for row in tbe.load(tmp_path).compare().rows] == [(".", sum(calls))]
    for tag in ("evaluation_loss_vs_iterations", "epoch_loss"):
        assert column(tmp_path, tag, "mean", run="validation") == pytest.approx(dict(enumerate(losses)))


def test_a_crash_and_resume_replaces_only_the_unfinished_epoch(tmp_path):
    training = Training(tmp_path, "batch")
    training.witness.crash_at = (3, 6)
    [crashed] = tbe.load(training.fit(epochs=6).folder).epochs("batch_loss")
    assert [epoch.partial for epoch in crashed.epochs] == [False, False, False, True]
    training.fit(epochs=6, initial_epoch=3).check()
    board = tbe.load(tmp_path).compare()
    assert (board.notes, board.problems) == ([".: resumed at step 1, replacing 6 points"], ())


@pytest.mark.parametrize("every", ["epoch", "batch", 5])
@pytest.mark.parametrize(("accumulated", "per_execution"), [(4, 1), (None, 4)])
def test_evaluations_keep_their_epochs_where_updates_and_batches_are_counted_apart(
    tmp_path, every, accumulated, per_execution
):
    training = Training(tmp_path, every, batches=20, validation_batches=20)
    optimizer = keras.optimizers.SGD(0.002, gradient_accumulation_steps=accumulated)
    training.model.compile(optimizer, "mse", steps_per_execution=per_execution)
    figures = training.fit(epochs=6).witness.figures
    for tag in ("evaluation_loss_vs_iterations", "epoch_loss"):
        means = column(tmp_path, tag, "mean", run="validation")
        assert means == pytest.approx({epoch: figures[epoch]["val_loss"] for epoch in range(6)})
    assert column(tmp_path, "evaluation_*", "mean", steps_per_epoch=20 // per_execution) == pytest.approx(means)


def test_evaluate_after_fit_is_a_final_result(tmp_path):
    training = Training(tmp_path, "epoch").fit(epochs=4)
    score = training.model.evaluate(
        training.x, training.y, verbose=0, callbacks=[keras.callbacks.TensorBoard(tmp_path)]
    )
    [row] = tbe.load(tmp_path).compare().rows
    assert (row.epochs, row.last) == (4, pytest.approx(training.witness.figures[3]["val_loss"]))
    assert row.final == {"evaluation_loss_vs_iterations": pytest.approx(score)}


def test_a_resume_into_a_new_folder_keeps_its_epoch_numbers(tmp_path):
    assert Training(tmp_path, 4).fit(epochs=13, initial_epoch=7).check()["train", "batch_loss"].epochs[0].epoch == 7


def test_with_no_epoch_summary_at_all_evaluations_and_the_running_mean_show_the_epochs(tmp_path):
    found = Training(tmp_path, 10, batches=101, validation_batches=10).fit(epochs=6).check()
    assert ("train", "epoch_loss") not in found


def test_evaluations_that_skip_epochs_are_not_taken_for_every_epoch(tmp_path):
    Training(tmp_path, 10, batches=101, validation_batches=5).fit(epochs=8)
    assert {series.boundaries for series in tbe.load(tmp_path).epochs()} == {"unknown"}
    assert len(tbe.load(tmp_path, steps_per_epoch=101).epochs("batch_loss")[0].epochs) == 8


@pytest.mark.parametrize("every", ["batch", 5])
def test_keras_2_logs_every_end_and_may_go_on_for_a_single_epoch(tmp_path, every):
    model = tf_keras.Sequential([tf_keras.layers.Dense(1, input_shape=(3,))])
    model.compile("sgd", "mse")
    x, y = np.ones((56, 3)), np.ones((56, 1))
    for first, end in ((0, 3), (3, 4)):
        # Keras 2 logs batches only if some callback asks for them.
        callbacks = [
            tf_keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None),
            tf_keras.callbacks.TensorBoard(str(tmp_path), update_freq=every),
        ]
        model.fit(x, y, batch_size=4, initial_epoch=first, epochs=end, verbose=0, callbacks=callbacks)
    assert list(column(tmp_path, "batch_loss").values()) == ([14] * 4 if every == "batch" else [2, 3, 3, 2])
    assert column(tmp_path, "batch_loss", "mean") == column(tmp_path, "epoch_loss", "mean")


def test_the_raw_batch_loss_of_tensorflow_2_1_is_averaged_when_only_some_batches_are_logged(tmp_path):
    clock = Clock()
    for epochs in (range(3), range(3, 4)):
        log = Log(tmp_path / "train", clock)
        log.add(Event(wall_time=clock(), summary={"value": [{"tag": "keras", "tensor": {"dtype": "DT_STRING"}}]}))
        for done, epoch in enumerate(epochs):
            for batch, loss in ((0, 1), (5, 6), (10, 2)):
                log.scalar("batch_loss", loss, 14 * done + batch)
            log.scalar("epoch_loss", 9, epoch)
    assert column(tmp_path, "batch_loss", "mean") == dict.fromkeys(range(4), 3)


def test_single_batches_are_recovered_from_the_running_mean(tmp_path):
    training = Training(tmp_path, "batch", validation_batches=0)
    training.model.compile(keras.optimizers.SGD(0.0), "mse")
    training.fit(epochs=2, shuffle=False).check()
    errors = (training.model.predict(training.x, verbose=0) - training.y) ** 2
    curve = curves_in(tmp_path)["train"]
    own = [statistics.fmean(batch) for batch in errors.reshape(-1, 4)]
    assert batches_of(curve.batches).values.tolist() == pytest.approx(own * 2, abs=1e-4)
    assert curve.table.max.tolist() == pytest.approx([max(own)] * 2, abs=1e-4)
