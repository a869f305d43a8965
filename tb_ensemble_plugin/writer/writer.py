"""The Writer: what the frameworks' own logging leaves out."""

from __future__ import annotations

import math
import operator
import os
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.optimizers import model as optimizers
from tb_ensemble_plugin.optimizers.checks import whole_number
from tb_ensemble_plugin.optimizers.model import Phase
from tb_ensemble_plugin.payload.documents import LARGEST_WHOLE
from tb_ensemble_plugin.payload.predictions import Header
from tb_ensemble_plugin.writer import events, phases
from tb_ensemble_plugin.writer import predictions as member_predictions
from tb_ensemble_plugin.writer.arrays import as_number
from tb_ensemble_plugin.writer.event_file import EventFile, after_fork, warn
from tb_ensemble_plugin.writer.phase_log import PhaseLog

LARGEST_IN_FLOAT32 = 2**24
"""Batch sizes and epochs are stored in float32, which holds whole numbers exactly up to here."""


@dataclass
class _Tag:
    event: events.Scalar
    total: float = 0.0
    weight: float = 0.0
    is_in_epoch: bool = False


@dataclass(frozen=True)
class _Position:
    """Where a Writer stands, which is all that its copy in another process takes along."""

    epoch: int = 0
    epoch_is_counted: bool = True
    epoch_has_begun: bool = False
    last_predicted: int | None = None
    closed: bool = False


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def checked_folder(logdir: str | os.PathLike[str]) -> str:
    folder = os.fspath(logdir) if isinstance(logdir, os.PathLike) else logdir
    if not isinstance(folder, str) or not folder:
        raise TypeError(f"logdir must be the path of a folder, not {logdir!r:.60}")
    if "://" in folder:
        raise ValueError(f"logdir must be a local or mounted folder, not the URL {folder!r}")
    return os.path.abspath(os.path.expanduser(folder))


class Writer:
    """Writes one ordinary event file in `logdir`. It may be shared by threads, and may run beside any other writer.

    In another process, forked or sent by pickle, it goes on from the same epoch in a file of its own.

    Wrong arguments raise TypeError or ValueError at once. Once it is made, a failure to write is only a warning.
    """

    def __init__(self, logdir: str | os.PathLike[str]) -> None:
        self.logdir = checked_folder(logdir)
        self._file = EventFile(self.logdir)
        self._start_at(_Position())

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {"logdir": self.logdir, "file": self._file, "position": self._position()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.logdir, self._file = state["logdir"], state["file"]
        self._start_at(state["position"])

    def _start_at(self, position: _Position) -> None:
        self._lock = threading.RLock()
        self._tags: dict[str, _Tag] = {}
        self._phases = PhaseLog()
        self._closed = position.closed
        self._epoch = position.epoch
        self._epoch_is_counted = position.epoch_is_counted
        self._began_elsewhere = position.epoch_has_begun
        self._last_predicted = position.last_predicted
        self._has_predicted_since_the_end = False
        self._latest_predictions: dict[str | None, Header] = {}
        self._warned: set[str] = set()
        _writers.add(self)

    def _position(self) -> _Position:
        # A count runs from the start of one file, so a copy that starts later must name its epochs.
        is_counted = self._epoch_is_counted and self._epoch == 0
        has_begun = self._began_elsewhere or any(known.is_in_epoch for known in self._tags.values())
        return _Position(self._epoch, is_counted, has_begun, None if self._tags else self._last_predicted, self._closed)

    def add_scalar(self, tag: str, value: Any, step: int, batch_size: int | None = None) -> None:
        """One batch's value. With `batch_size`, on every point of the tag or on none, epochs weigh it by that."""
        if type(value) is not float:
            value = as_number(f"the value of {tag!r}", value)
        if type(step) is not int or not 0 <= step <= LARGEST_WHOLE:
            step = _whole("step", step)
        if batch_size is not None and (type(batch_size) is not int or not 0 < batch_size <= LARGEST_IN_FLOAT32):
            batch_size = _whole("batch_size", batch_size, 1, LARGEST_IN_FLOAT32)
        with self._lock:
            known = self._tags.get(tag) if isinstance(tag, str) else None
            known = known or self._new_tag(tag, batch_size is not None)
            if known.event.sized == (batch_size is None):
                raise ValueError(f"give batch_size with every point of {tag!r} or with none, or its mean is undefined")
            self._append(known.event.at(step, value, batch_size))
            known.is_in_epoch = True
            if math.isfinite(stored := known.event.stored):
                known.total += stored * (batch_size or 1)
                known.weight += batch_size or 1

    def end_epoch(self, epoch: int | None = None) -> None:
        """Ends an epoch, validation included, and writes each tag's average as `epoch/TAG`.

        Epochs count from 0. A run that resumes should give `epoch`, so that other dashboards place the averages right.
        """
        with self._lock:
            if epoch is not None:
                self._epoch, self._epoch_is_counted = _whole("epoch", epoch, 0, LARGEST_IN_FLOAT32), False
            averages = {}
            for tag, known in self._tags.items():
                if known.is_in_epoch:
                    averages[tag] = known.total / known.weight if known.weight else math.nan
                    known.total, known.weight, known.is_in_epoch = 0.0, 0.0, False
            self._append(*epoch_end(averages, self._epoch, self._epoch_is_counted))
            self._epoch += 1
            self._began_elsewhere = self._has_predicted_since_the_end = False

    def add_ensemble(self, models: Any, weights: Any = None, *, example: Any = None) -> None:
        """One model, or a mapping from members' names to models: of Keras, PyTorch or scikit-learn.

        `weights` are the members' mixture weights. `example` is an input batch, or a tuple of arguments, on which
        PyTorch modules are run once to see their output shapes.
        """
        from tb_ensemble_plugin.writer.models import described

        self._append(events.document(payload.MODEL_TAG, described(models, weights, example)))

    def add_predictions(
        self,
        predictions: Mapping[str, Any],
        labels: Any,
        weights: Any = None,
        *,
        epoch: int | None = None,
        task: Literal["classification", "regression"] | None = None,
        append: bool = False,
        ensemble_output: Any = None,
    ) -> None:
        """Each member's class probabilities for integer `labels`, or its outputs for float ones; `task` overrules that.

        The ensemble predicts `ensemble_output`, or else their sum under `weights`, by default their mean. Of more than
        10,000 examples, a fixed random sample is stored. `epoch` defaults to the one in which the last scalar was
        logged. With `append`, these examples join those already logged in the epoch, so each batch can have a call.
        """
        stored = member_predictions.stored(predictions, labels, weights, task, ensemble_output)
        with self._lock:
            counted = epoch is None and self._epoch_is_counted
            index = self._current_epoch() if epoch is None else _whole("epoch", epoch)
            header = replace(stored.header, epoch=index, epoch_is_counted=counted, appended=bool(append))
            self._check_against_earlier(header)
            self._append(
                events.document(payload.PREDICTIONS_TAG, header.serialized()),
                events.document(payload.PREDICTED_VALUES_TAG, stored.values),
                *([events.document(payload.OWN_OUTPUT_TAG, stored.own_output)] if stored.own_output else []),
            )
            self._last_predicted, self._has_predicted_since_the_end = index, True
            if stored.hint:
                self._warn_once(stored.hint)

    def add_optimizer(
        self,
        options: Any,
        backend: str | None = None,
        result: Any = None,
        *,
        first_step: int | None = None,
        last_step: int | None = None,
        settings: Mapping[str, Any] | None = None,
        dtype: Any = None,
        ranks: int | None = None,
        batch_size: int | None = None,
        bounds: Any = None,
    ) -> None:
        """One phase. `options` is LBFGSOptions, HorovodOptions, a PyTorch or Keras optimizer, or a name.

        `settings` go with a name. `result` says why L-BFGS stopped: what SciPy or TFP returned, or PyTorch's or
        Paddle's optimizer itself. `dtype` and `bounds` are what SciPy's result does not show: the precision of the
        loss, and the bounds of the variables. `batch_size` is that of one rank.

        A later call for the same optimizer that brings its end, a result or a `last_step`, completes the phase.
        """
        phase = phases.phase_of(options, backend, result, bounds)
        if settings is not None and not isinstance(options, str):
            raise ValueError("settings= goes with an optimizer that is given by name")
        first, last = _whole_or_none("first_step", first_step), _whole_or_none("last_step", last_step)
        if first is not None and last is not None and last < first:
            raise ValueError(f"last_step ({last}) lies before first_step ({first})")
        phase = replace(
            phase,
            first_step=first,
            last_step=last,
            options=phase.options if settings is None else phases.plain_settings(settings),
            dtype=phase.dtype if dtype is None else _precision(dtype),
            ranks=_whole_or_none("ranks", ranks, 1) or phase.ranks,
            batch_size=_whole_or_none("batch_size", batch_size, 1),
        )
        with self._lock:
            self._append(phase_event(*self._phases.enter(phase, phases.framework_object(options, result))))

    def flush(self) -> None:
        """Shows all records to other machines, which otherwise happens within two seconds. This one has them."""
        self._file.flush()

    def close(self) -> None:
        self._closed = True
        self._file.close()

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Writer {self.logdir!r}>"

    def _append(self, *serialized: bytes) -> None:
        if self._closed:
            raise ValueError(f"the Writer of {self.logdir} is closed")
        self._file.append(*serialized)

    def _new_tag(self, tag: object, sized: bool) -> _Tag:
        if not isinstance(tag, str):
            raise TypeError(f"tag must be text, not {tag!r:.60}")
        if not tag or tag.startswith(payload.RESERVED_PREFIX):
            raise ValueError(f"tag must not be empty or begin with {payload.RESERVED_PREFIX!r}")
        bare = tag.removeprefix(payload.EPOCH_MEAN_PREFIX)
        if bare in self._tags or payload.EPOCH_MEAN_PREFIX + tag in self._tags:
            raise ValueError(f"{tag!r} clashes with the tag under which end_epoch writes an average; choose another")
        return self._tags.setdefault(tag, _Tag(events.Scalar(tag, sized)))

    def _check_against_earlier(self, header: Header) -> None:
        job = header.members[0] if len(header.members) == 1 else None  # Single members are read as separate jobs.
        earlier = self._latest_predictions.get(job)
        if earlier is not None and earlier.epoch == header.epoch:
            if not header.appended:
                self._warn_once(
                    "add_predictions was called again in one epoch, and only the last call is scored. To add a batch "
                    "of examples, give append=True; for a new epoch, call end_epoch or give epoch="
                )
            elif earlier.continuity != header.continuity:
                raise ValueError("an appended batch must have the members, task and outputs of the epoch's first")
        self._latest_predictions[job] = header

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)

    def _current_epoch(self) -> int:
        """Just after `end_epoch`, still the epoch that it ended."""
        if (
            not self._tags
            and self._has_predicted_since_the_end
            and self._last_predicted in (self._epoch - 1, self._epoch)
        ):
            return self._last_predicted or 0
        if self._tags:
            has_begun = any(known.is_in_epoch for known in self._tags.values())
        else:
            has_begun = self._last_predicted == self._epoch - 1 or self._last_predicted == self._epoch
        return self._epoch if has_begun or self._began_elsewhere else max(self._epoch - 1, 0)


def _start_again_in_child() -> None:
    """The parent's sums are not the child's, and one of the parent's threads may have held the lock."""
    for writer in list(_writers):
        writer._start_at(writer._position())


after_fork(_start_again_in_child)


def epoch_end(figures: Mapping[str, float], epoch: int, is_counted: bool = False) -> list[bytes]:
    plain = [events.Scalar(payload.EPOCH_MEAN_PREFIX + tag).at(epoch, value) for tag, value in figures.items()]
    return [*plain, events.number(payload.EPOCH_END_TAG, payload.NEXT_EPOCH if is_counted else epoch, epoch)]


def phase_event(phase: Phase, number: int) -> bytes:
    return events.document(payload.PHASE_TAG, optimizers.stored(phase, number))


def _whole(name: str, value: Any, least: int = 0, most: int = LARGEST_WHOLE) -> int:
    if not isinstance(value, bool):
        value = operator.index(value) if isinstance(value, int) else as_number(name, value)
    if (number := whole_number(name, value, least)) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def _whole_or_none(name: str, value: Any, least: int = 0) -> int | None:
    return None if value is None else _whole(name, value, least)


def _precision(dtype: Any) -> str:
    name = phases.dtype_name(getattr(dtype, "__name__", dtype))
    if name not in ("float16", "bfloat16", "float32", "float64"):
        raise ValueError(f"dtype must be float16, bfloat16, float32 or float64, not {dtype!r:.60}")
    return name
