import keras
import pytest
import tf_keras

import tb_ensemble_plugin as tbe
from tests.writer import keras_training
from tests.writer.keras_checks import check_fit
from tests.writer.keras_training import build, fit
from tests.writer.support import drawn, means, printed_json

pytestmark = pytest.mark.filterwarnings("error:tb-ensemble-plugin")


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("steps_per_execution", [1, 2])
def test_one_line_logs_keras_own_figures_with_a_short_last_batch(tmp_path, library, steps_per_execution):
    check_fit(tmp_path, fit(build(library, steps_per_execution=steps_per_execution), [tbe.KerasCallback(tmp_path)]))


@pytest.mark.parametrize(("update_freq", "order"), [("epoch", 1), ("batch", 1), ("batch", -1)])
def test_beside_the_stock_callback_there_is_still_one_curve_for_each_metric_and_split(tmp_path, update_freq, order):
    callbacks = [tbe.KerasCallback(tmp_path), keras.callbacks.TensorBoard(tmp_path, update_freq=update_freq)]
    history = fit(build(keras), callbacks[::order])
    check_fit(tmp_path, history)
    [stock] = tbe.load(tmp_path).epochs("epoch_loss", run="validation")
    assert {e.epoch: e.mean for e in stock.epochs} == pytest.approx(dict(enumerate(history["val_loss"])))
    assert tbe.load(tmp_path).epochs().problems == ()


def test_further_fits_go_on_with_the_curve_and_a_new_model_begins_another(tmp_path):
    model, callback = build(keras), tbe.KerasCallback(tmp_path)
    losses = fit(model, [callback], epochs=2)["loss"]
    losses += fit(model, [tbe.KerasCallback(tmp_path)], epochs=4, initial_epoch=2)["loss"]
    losses += fit(model, [callback], epochs=2)["loss"]
    assert drawn(tmp_path)["loss", "train"] == pytest.approx(dict(enumerate(losses)))
    assert [phase.first_step for phase in tbe.load(tmp_path).optimizers()[0].phases] == [0, 10, 20]
    history = fit(build(keras), [callback])
    assert means(tmp_path, "train/loss") == pytest.approx(history["loss"])
    check_fit(tmp_path, history)


def test_it_works_on_the_pytorch_backend(tmp_path):
    check_fit(tmp_path, printed_json(keras_training.__file__, tmp_path, KERAS_BACKEND="torch"))
