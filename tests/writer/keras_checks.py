import pytest

import tb_ensemble_plugin as tbe
from tests.writer.keras_training import expected_curves
from tests.writer.support import drawn


def check_fit(logdir, history):
    """One curve for each metric and split, with Keras's own figures, and the model and optimizer beside them."""
    expected = expected_curves(history)
    expected["learning_rate", "train"] = dict.fromkeys(range(len(history["loss"])), 0.01)
    found = drawn(logdir)
    found = {key: curve for key, curve in found.items() if "steps_per_second" not in key[0]}
    assert found == {key: pytest.approx(curve, rel=1e-6) for key, curve in expected.items()}
    logs = tbe.load(logdir)
    [batches] = [one for one in logs.epochs("train/loss") if "#" not in one.run]
    assert (batches.kind, batches.boundaries) == ("running_mean", "marker")
    assert [epoch.mean for epoch in batches.epochs] == pytest.approx(history["loss"], rel=1e-6)
    assert [(one.source, one.params) for one in logs.ensembles() if "#" not in one.run] == [("writer", 26)]
    [phase] = logs.optimizers()[0].phases
    assert (phase.optimizer, phase.first_step, phase.last_step) == ("Adam", 0, 5 * len(history["loss"]) - 1)
    assert "learning_rate" in [row.name for row in phase.settings if row.changed]
