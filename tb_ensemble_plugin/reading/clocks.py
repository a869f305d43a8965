"""A clock says where epochs begin, and so gives each point of any tag its epoch. These go by the step.

`marks.py` and `rows.py` have those that go by the order of writing.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.reading.epochs import MAX_EPOCH, Epochs, by_point, by_training_before
from tb_ensemble_plugin.reading.trace import Floats, Ints, Trace, on_training_counter


class Clock(Protocol):
    def place(self, trace: Trace) -> Epochs | None:
        """None for a trace that it cannot place."""


@plain_data
class Index:
    """The step is the epoch's number."""

    first: int
    """What the logs call the first epoch."""
    lead: Trace | None = None
    """A trace with one point for each epoch. With it, tags on other counters are placed by when they were written."""
    ahead: int = 0
    """1 where validation counts one higher than training."""

    def place(self, trace: Trace) -> Epochs | None:
        lead = self.lead
        if lead is None or trace is lead:
            return by_point(trace, trace.steps - self.first)
        last = int(lead.steps.max())
        if trace.steps.max() > last + 1 or (len(trace) > max(len(lead), last) + 1 and trace.stride):
            return by_training_before(trace, lead, lambda indices: lead.steps[indices] - self.first)
        if len(trace) == 1:  # A last test may be logged at the number of epochs that are done.
            return by_point(
                trace, (np.minimum(trace.steps, last) if trace.split == "test" else trace.steps) - self.first
            )
        return by_point(trace, trace.steps - self.first - self.ahead * (trace.split != "train"))


@plain_data
class EvenSteps:
    """Epochs of one length on the training's counter."""

    train: Trace | None
    length: int
    first_step: int
    first_epoch: int = 0
    evaluated_at_checkpoints: bool = False

    def of(self, steps: Ints) -> Ints:
        return (steps - self.first_step) // self.length + self.first_epoch

    def place(self, trace: Trace) -> Epochs | None:
        train = self.train
        if train is None or self.evaluated_at_checkpoints:
            done = trace.split != "train" and self.first_step == 0 and self.evaluated_at_checkpoints
            return by_point(trace, self.of(trace.steps - done))
        if not on_training_counter(trace, train):
            if train.stride > self.length:
                return None
            return by_training_before(trace, train, lambda indices: self.of(train.steps[indices]))
        if trace.split == "train" and trace.name.pace != "epoch" and trace.stride != self.length:
            return by_point(trace, self.of(trace.steps))
        # A step may also be the number of batches done, which is the step of the next batch to come.
        following = train.before(trace.order)
        if trace.split == "train" and (following[0] == 0 or train.stride == self.length):
            return by_point(trace, self.of(trace.steps))
        ahead = (following == 0) | (trace.steps > train.steps[following - 1])
        if self.first_step == 1 and train.stride > 1:
            # The batch before may have gone unlogged, so only the pattern of all the steps can tell.
            within = trace.steps % self.length
            ahead &= (within == 1) & (np.count_nonzero(within == 1) > 2 * np.count_nonzero(within == 0) + 1)
        return by_point(trace, self.of(trace.steps - ahead))


@plain_data
class Progress:
    """At these `steps`, so many `epochs` were done, such as 2.35. Between and beyond them it is a straight line."""

    train: Trace | None
    """None if every tag is known to be on the training's counter."""
    steps: Ints
    epochs: Floats
    whole_opens: bool = False
    """Whether 1.0 is logged with the first batch of epoch 1, and not with the last of epoch 0."""

    def at(self, wanted: Ints) -> Floats:
        x, known, done = wanted.astype(np.float64), self.steps.astype(np.float64), self.epochs
        slope = (done[-1] - done[0]) / (known[-1] - known[0]) if known[-1] > known[0] else done[0] / max(known[0], 1)
        result: Floats = np.interp(x, known, done) + slope * (x - x.clip(known[0], known[-1]))
        whole = np.round(result)
        return np.where((np.abs(result - whole) < slope / 4) & ~np.isin(wanted, self.steps), whole, result)

    def of(self, steps: Ints) -> Ints:
        done = np.round(self.at(steps), 9).clip(-1, MAX_EPOCH)
        return np.asarray(np.floor(done) if self.whole_opens else np.ceil(done) - 1, np.int64)

    def place(self, trace: Trace) -> Epochs | None:
        train = self.train
        if train is None or (trace.split == "train" and on_training_counter(trace, train)):
            return by_point(trace, self.of(trace.steps))
        if self.at(train.steps[:1] + train.stride) - self.at(train.steps[:1]) > 1:
            return None
        return by_training_before(trace, train, lambda indices: self.of(train.steps[indices]))
