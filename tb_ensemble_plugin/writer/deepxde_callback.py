"""One line for DeepXDE."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.optimizers.horovod import HorovodOptions
from tb_ensemble_plugin.optimizers.model import Phase
from tb_ensemble_plugin.writer import events
from tb_ensemble_plugin.writer.arrays import as_array
from tb_ensemble_plugin.writer.callbacks import only_warning
from tb_ensemble_plugin.writer.deepxde_lbfgs import Watch
from tb_ensemble_plugin.writer.event_file import EventFile, after_fork, warn
from tb_ensemble_plugin.writer.models import described
from tb_ensemble_plugin.writer.models.graph_variables import Output
from tb_ensemble_plugin.writer.phases import phase_of, plain_settings
from tb_ensemble_plugin.writer.writer import checked_folder, phase_event

_IDLE_ROUNDS = 3


@dataclass
class _Run:
    """One model's log in one folder. It outlives a callback, so that each `train` may be given a new one."""

    file: EventFile
    phase_numbers: Iterator[int] = field(default_factory=itertools.count)
    undo: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


_runs: WeakKeyDictionary[Any, dict[str, _Run]] = WeakKeyDictionary()
after_fork(_runs.clear)  # A child gets a file of its own, which must begin with the network again.


class DeepXDECallback:
    """Logs the network, the losses at each `display_every`, each call of `train` as a phase, and why L-BFGS stopped.

    `loss_names` names the loss components, in DeepXDE's order: the PDE's residuals, then the conditions.
    """

    def __init__(self, logdir: str | os.PathLike[str], loss_names: Sequence[str] | None = None) -> None:
        self.logdir = checked_folder(logdir)
        self.loss_names = None if loss_names is None else list(loss_names)
        names = self.loss_names or []
        if isinstance(loss_names, str) or not all(isinstance(name, str) and name for name in names):
            raise TypeError(f"loss_names must be a list of names, not {loss_names!r:.60}")
        if len(set(names)) < len(names):
            raise ValueError(f"loss_names must differ from one another: {names}")
        self.model: Any = None

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self) -> None:
        state = self.model.train_state
        if self.loss_names is not None and len(self.loss_names) != len(state.loss_train):
            raise ValueError(f"there are {len(self.loss_names)} loss_names for {len(state.loss_train)} loss components")
        self._run = self._open()
        self._run.undo.close()  # Whatever an interrupted call left in place.
        self._last_step, self._idle_rounds = int(state.step), 0
        self._log_row(state.step, state.loss_train, state.loss_test, state.metrics_test)
        self._follow_history()
        self._watch: Watch | None = None
        self._phases: dict[int, Phase] = {}
        with only_warning("the optimizer"):
            for phase in self._describe_phases():
                self._phases[next(self._run.phase_numbers)] = replace(phase, first_step=int(state.step))
        self._run.file.append(*(phase_event(phase, number) for number, phase in self._phases.items()))

    def on_epoch_end(self) -> None:
        """Once gtol holds, DeepXDE calls PyTorch's and Paddle's L-BFGS for ever, and each call returns at once."""
        if self._watch is None:
            return
        step = int(self.model.train_state.step)
        self._last_step, self._idle_rounds = step, self._idle_rounds + 1 if step == self._last_step else 0
        resampled = any("Resampler" in type(other).__name__ for other in self.model.callbacks.callbacks)
        if self._idle_rounds >= _IDLE_ROUNDS and not resampled and self.model.batch_size is None:
            warn("the gradient is within gtol, where DeepXDE would repeat L-BFGS for ever, so training is ended")
            self.model.stop_training = True

    def on_train_end(self) -> None:
        self._run.undo.close()
        for number, phase in self._phases.items():
            stop = None
            with only_warning("the reason for stopping"):
                stop = self._watch.stop() if self._watch else None
            ended = replace(phase, last_step=int(self.model.train_state.step), stop=stop)
            self._run.file.append(phase_event(ended, number))
        self._run.file.close()

    def _ignore(self) -> None:
        pass

    on_epoch_begin = on_batch_begin = on_batch_end = on_predict_begin = on_predict_end = _ignore

    def _open(self) -> _Run:
        runs = _runs.setdefault(self.model, {})
        if self.logdir not in runs:
            file = EventFile(self.logdir)
            file.append(events.number(payload.FULL_BATCH_TAG, 1))
            with only_warning("the network"):
                file.append(events.document(payload.MODEL_TAG, _network_of(self.model)))
            runs[self.logdir] = _Run(file)
        return runs[self.logdir]

    def _follow_history(self) -> None:
        """SciPy and TFP call no callback while they run, but every backend adds its rows to the history."""
        history = self.model.losshistory
        replaced, append = vars(history).get("append"), history.append

        def logged(step: int, *losses: Any) -> None:
            append(step, *losses)
            if not (self._watch and step == self._last_step):
                self._log_row(step, *losses)

        def restore() -> None:
            if vars(history).pop("append", None) is logged and getattr(replaced, "is_active", False):
                history.append = replaced
            logged.is_active = False  # type: ignore[attr-defined]

        logged.is_active = True  # type: ignore[attr-defined]
        history.append = logged
        self._run.undo.callback(restore)

    def _log_row(self, step: int, train: Any, test: Any, metrics: Any) -> None:
        values: dict[str, float] = {}
        for split, losses in (("train", train), ("test", test)):
            parts = [] if losses is None else as_array("a loss", losses).ravel().tolist()
            names = self.loss_names or range(len(parts))
            # DeepXDE gives 0 for a condition that it does not test. Its training loss then counts.
            whole = [part or values.get(f"train/loss/{name}", 0) for name, part in zip(names, parts, strict=False)]
            values |= {f"{split}/loss": sum(whole)} if parts else {}
            if len(parts) > 1:
                values |= {f"{split}/loss/{name}": part for name, part in zip(names, parts, strict=False)}
        labels = [getattr(metric, "__name__", "<>") for metric in self.model.metrics or ()]
        named = len({*labels, "loss"}) - 1 == len(metrics or ()) and all(map(str.isidentifier, labels))
        for index, metric in enumerate(metrics or ()):
            with contextlib.suppress(TypeError, ValueError):
                values[f"test/{labels[index]}" if named else f"test/metric/{index}"] = float(metric)
        self._run.file.append(*(events.Scalar(tag).at(int(step), value) for tag, value in values.items()))

    def _describe_phases(self) -> list[Phase]:
        model, deepxde = self.model, sys.modules["deepxde"]
        dtype = str(as_array("a loss", model.train_state.loss_train).dtype)
        if isinstance(model.opt_name, str) and model.opt_name in ("L-BFGS", "L-BFGS-B"):
            self._watch = Watch(model, self._run.undo)
            return [replace(self._watch.phase, dtype=dtype)]
        backend = deepxde.backend.backend_name.replace("pytorch", "torch")
        name = model.opt_name if isinstance(model.opt_name, str) else type(model.opt_name).__name__
        optimizer = _optimizer_of(model)
        phase = replace(phase_of(optimizer or name, backend, None), optimizer=name, dtype=dtype)
        if model.loss_weights is not None:
            weights = plain_settings({"loss_weights": model.loss_weights})
            phase = replace(phase, options={**phase.options, **weights})
        phases = [phase]
        if deepxde.config.hvd is not None:
            with only_warning("Horovod"):
                options = HorovodOptions(**sys.modules["deepxde.optimizers.config"].hvd_opt_options)
                phases.append(phase_of(options, "tensorflow", None))
        return phases


def _network_of(model: Any) -> bytes:
    if getattr(model, "sess", None) is not None:
        return described(Output(type(model.net).__name__, model.net.outputs))
    try:
        return described(model.net, example=model.train_state.X_train, whole=True)
    except ValueError:  # An output transform that takes derivatives cannot be run without gradients.
        return described(model.net, whole=True)


def _optimizer_of(model: Any) -> Any:
    """On TensorFlow 2 only the training step holds it. In a TensorFlow 1 graph nothing does."""
    if hasattr(model.opt, "param_groups"):
        return model.opt
    function = getattr(model.train_step, "python_function", None)
    return inspect.getclosurevars(function).nonlocals.get("opt") if inspect.isfunction(function) else None
