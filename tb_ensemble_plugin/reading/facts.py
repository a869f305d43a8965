"""What a timeline shows and its folder states. Each fact is worked out once, for all proposals and checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.epochs import MAX_EPOCH
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import (
    Ints,
    Trace,
    falls_in,
    gains_in,
    middle,
    on_training_counter,
    period_of,
    run_starts,
)

ROUND_PERIOD = 500
"""People choose round numbers for how often to evaluate, and the length of an epoch is seldom one."""

_FEWEST_TO_BE_SMOOTH, _SHARE_OF_FALLS_IN_A_SMOOTH_LOSS = 12, 0.75
_FIRST_POINTS = 100
"""Only so many are looked at, so that the answer stays as a live run grows."""
_SECONDS_THAT_FEW_BATCHES_TAKE = 5


@dataclass(frozen=True)
class Past:
    """What the attempts before this one established."""

    next_epoch: int = 0
    counts_from: int | None = None
    first_step: int | None = None
    """0 or 1: the step of the first batch, where the timeline does not begin with it."""
    is_new_model: bool = False
    """Whether a training is known to begin here, although the step goes on from an earlier one."""


@plain_data
class Turns:
    """Where validation follows training."""

    firsts: Ints
    """The index of each turn's first point."""
    first_after: Ints
    """How many training points came before each."""
    steps: Ints
    on_counter: bool
    """Whether those steps are the training's."""

    @lazy
    def training_period(self) -> int:
        """The last validation may be at whatever step training ended. The first alone is one period from the start."""
        steps = self.steps
        if len(steps) > 2 and steps[0] == 1 and steps[2] == 2 * steps[1]:
            steps = np.append(0, steps[1:])  # As under `step == 1 or step % period == 0`.
        if len(steps) == 1:
            return int(steps[0]) + ((int(steps[0]) + 1) % ROUND_PERIOD == 0)
        return period_of(steps[:-1] if len(steps) > 2 else steps)


def whole_epochs(counter: Trace) -> Ints | None:
    """An `epoch` scalar's values, if they are whole. A count that begins again within a training is a further phase."""
    values = counter.values
    if not ((values >= 0) & (values < MAX_EPOCH) & (values == np.floor(values))).all():
        return None
    numbers = values.astype(np.int64)
    changes = gains_in(numbers)
    return np.cumsum(np.append(numbers[0], np.where(changes < 0, 1, changes))) if (changes < 0).any() else numbers


@plain_data
class Facts:
    timeline: Timeline
    statements: Callable[[], Statements] = Statements
    """They may take reading a file, which most frameworks' epochs do not need."""
    past: Past = Past()
    is_live: bool = False

    @lazy
    def stated(self) -> Statements:
        return self.statements()

    @property
    def train(self) -> Trace | None:
        return self.timeline.train

    @property
    def validation(self) -> Trace | None:
        return self.timeline.validation

    @lazy
    def batches_before(self) -> Ints:
        """For each point of validation, how many of training came before it."""
        train, validation = self.train, self.validation
        return np.asarray(train.before(validation.order) if train and validation else (), np.int64)

    @lazy
    def turns(self) -> Turns | None:
        """An evaluation of the untrained model is no turn."""
        train, validation, before = self.train, self.validation, self.batches_before
        if train is None or validation is None:
            return None
        on_counter = on_training_counter(validation, train)
        # Where training is logged seldom, two validations may follow each other, but their steps tell them apart.
        by_steps = on_counter and train.stride > 1 and validation.stride != 1
        firsts = run_starts(validation.steps if by_steps else before)
        if before[0] == 0:
            firsts = firsts[(before[firsts] > 0) | (by_steps & (validation.steps[firsts] > 1))]
        return Turns(firsts, before[firsts], validation.steps[firsts], on_counter) if len(firsts) else None

    @lazy
    def validated_each_step(self) -> int | None:
        """Where every training point has its validation, if only after a warm-up: by how much that counts higher."""
        train, validation, before = self.train, self.validation, self.batches_before
        if train is None or validation is None or validation.stride != 1 or not train.ascends or train.stride != 1:
            return None
        steps, own = train.steps, validation.steps
        if steps.item(0) < 0 or len(train) - before.item(-1) > 1 or before.item(-1) - before.item(0) > len(own) + 1:
            return None
        if len(own) > 2 and before[0] > 0 and validation.counts_by_one and (gains_in(before) == 1).all():
            ahead = int(own[0] - steps[before[0] - 1])
            return ahead if ahead in (0, 1) else None
        # Each is written next to the training point of its own step, but perhaps for the very first and the last.
        beside = (steps[before - 1] == own) | (steps.take(before, mode="clip") == own)
        shared = min(len(steps), len(own))
        is_in_step = beside[1:-1].all() and (beside[0] or before[0] == 0) and (beside[-1] or len(own) > 2)
        is_as_long = abs(len(steps) - len(own)) <= 2 and abs(int(own[-1]) - int(steps[-1])) <= 1
        takes_turns = len(run_starts(before)) >= shared - 1 and (shared > 1 or len(steps) == 1)
        return 0 if is_in_step and is_as_long and takes_turns and beside.any() else None

    @lazy
    def logged_epochs(self) -> Ints | None:
        return whole_epochs(self.timeline.counter) if self.timeline.counter else None

    @lazy
    def seconds_a_step(self) -> float:
        """Of the quicker training points, so that pauses do not count."""
        seconds = gains_in(self.train.wall_times[:_FIRST_POINTS] if self.train else np.zeros(0))
        seconds.sort()
        return float(seconds.item(len(seconds) // 3)) if len(seconds) else 0

    @lazy
    def points_look_like_epochs(self) -> bool:
        """Epochs are slow, and their loss falls smoothly. That of a batch is as likely to rise as to fall."""
        if self.train is None or self.train.name.pace == "batch":
            return False
        values = self.train.values[:_FIRST_POINTS]
        falls = len(falls_in(values)) if len(values) >= _FEWEST_TO_BE_SMOOTH else -1
        is_smooth = falls >= _SHARE_OF_FALLS_IN_A_SMOOTH_LOSS * (len(values) - 1)
        return is_smooth or self.seconds_a_step >= _SECONDS_THAT_FEW_BATCHES_TAKE

    def counts_from(self, first: int, first_after: Ints | None = None) -> int:
        """Whether epochs count from 0 or 1, if the first in the log is called `first`.

        `first_after` are the indices of the training points with which the later ones begin.
        """
        base, train = self.past.counts_from, self.train
        if base is None and first > 1 and first_after is not None and train:
            # A resume in a new folder: its steps say how many epochs went before.
            begins = train.steps[first_after[(first_after > 0) & (first_after < len(train))]]
            length = middle(gains_in(begins)) if len(begins) > 1 else 0
            base = int(length > 0 and round(int(begins[0]) / length) == first)
        return max(min(int(first == 1) if base is None else base, first), 0)

    def first_step(self, length: int) -> int:
        """Whether steps count from 0 or 1, in epochs of this length."""
        timeline, train = self.timeline, self.train
        known = timeline.habits.first_step if self.past.first_step is None else self.past.first_step
        if known is not None or train is None:
            return 1 if known is None else known
        firsts = (timeline.pieces(tag)[0] for tag in timeline.measures if tag.split == "train")
        if any(piece.steps[0] == 0 and on_training_counter(timeline.trace(piece.tag), train) for piece in firsts):
            return 0
        # A loop that logs its last batch too, at step 399, counts from 0 if its epochs have 50.
        last = int(train.steps[-1])
        return int(not (train.stride > 1 and last % train.stride and length > 1 and (last + 1) % length == 0))
