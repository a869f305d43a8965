"""One line for Keras, on any backend."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.optimizers.model import Phase
from tb_ensemble_plugin.writer import events
from tb_ensemble_plugin.writer.arrays import as_number
from tb_ensemble_plugin.writer.callbacks import only_warning
from tb_ensemble_plugin.writer.event_file import EventFile
from tb_ensemble_plugin.writer.models import described
from tb_ensemble_plugin.writer.phases import phase_of
from tb_ensemble_plugin.writer.writer import checked_folder, epoch_end, phase_event

Logs = Mapping[str, Any] | None


class KerasCallback:
    """Logs the model, the optimizer, every batch and Keras's own figures for each epoch of `fit`.

    It has a callback's methods without inheriting them, so one class serves Keras 3 and tf_keras and imports neither.
    """

    def __init__(self, logdir: str | os.PathLike[str]) -> None:
        self.logdir = checked_folder(logdir)
        self.model: Any = None
        self.params: Mapping[str, Any] = {}

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: Mapping[str, Any]) -> None:
        self.params = params

    def on_train_begin(self, logs: Logs = None) -> None:
        self._file = EventFile(self.logdir)
        self._scalars: dict[str, events.Scalar] = {}
        self._phase: Phase | None = None
        self._next_step: int | None = None
        self._has_model = False

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if self._next_step is None:  # Not sooner, as BackupAndRestore may yet restore the optimizer.
            self._next_step = max(self._updates(), epoch * (self.params.get("steps") or 0))
            if getattr(self.model, "optimizer", None) is not None:
                with only_warning("the optimizer"):
                    self._phase = replace(phase_of(self.model.optimizer, None, None), first_step=self._next_step)
                    self._file.append(phase_event(self._phase, 0))
        self._first_step = self._next_step

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if not self._has_model:  # Only now is every kind of model built.
            self._has_model = True
            with only_warning("the model"):
                self._file.append(events.document(payload.MODEL_TAG, described(self.model)))
        # With steps_per_execution, the last call of an epoch may name a batch beyond its end.
        step = self._first_step + min(batch, (self.params.get("steps") or batch + 1) - 1)
        self._next_step = step + 1
        for name, value in _numbers(logs):
            tag = f"train/{name}"
            if tag not in self._scalars:
                self._scalars[tag] = events.Scalar(tag)
                self._file.append(events.number(payload.RUNNING_MEAN_PREFIX + tag, 1))
            self._file.append(self._scalars[tag].at(step, value))

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        figures = {
            f"validation/{name[4:]}" if name.startswith("val_") else f"train/{name}": value
            for name, value in _numbers(logs)
        }
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            rate = self.model.optimizer.learning_rate
            figures.setdefault("train/learning_rate", as_number("learning_rate", rate))
        self._file.append(*epoch_end(figures, epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        if self._phase is not None and self._next_step is not None:
            last = max(self._next_step - 1, self._phase.first_step or 0)
            self._file.append(phase_event(replace(self._phase, last_step=last), 0))
        self._file.close()

    def _updates(self) -> int:
        optimizer = getattr(self.model, "optimizer", None)
        try:  # `iterations` leaves out the batches whose gradients were only accumulated.
            counter = getattr(optimizer, "_iterations", None)
            return int((optimizer.iterations if counter is None else counter).numpy())  # type: ignore[union-attr]
        except (AttributeError, TypeError, ValueError):
            return 0

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    # Keras 3 looks for this mark, and tf_keras asks the methods below, to spare the batches that nobody listens to.
    _ignore._is_default = True  # type: ignore[attr-defined]
    on_batch_begin = on_batch_end = on_train_batch_begin = _ignore
    on_test_begin = on_test_end = on_test_batch_begin = on_test_batch_end = _ignore
    on_predict_begin = on_predict_end = on_predict_batch_begin = on_predict_batch_end = _ignore

    def _implements_train_batch_hooks(self) -> bool:
        return True

    def _implements_test_batch_hooks(self) -> bool:
        return False

    _implements_predict_batch_hooks = _implements_test_batch_hooks


def _numbers(logs: Logs) -> Iterator[tuple[str, float]]:
    """A metric that is not one number, such as an F1 score for each class, is left out."""
    for name, value in (logs or {}).items():
        with contextlib.suppress(TypeError, ValueError):
            yield name, value if type(value) is float else as_number(name, value)
