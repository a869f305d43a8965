"""A reading: where a timeline's epochs begin, by one kind of evidence. `SOURCES` says how far each kind is trusted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from enum import Enum, IntEnum, auto
from typing import Literal, NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.reading.clocks import Clock
from tb_ensemble_plugin.reading.epochs import Epochs
from tb_ensemble_plugin.reading.trace import Trace

Boundaries = Literal["setting", "marker", "epoch_scalar", "epoch_summaries", "steps", "alternation", "unknown"]


class Cost(IntEnum):
    """What a reading starts with. A doubt adds one level, and a statement that agrees takes one off."""

    STATED = 0
    LOGGED = 1
    USUAL = 2
    ASSUMED = 3
    UNLIKELY = 4


class Source(NamedTuple):
    cost: Cost
    boundaries: Boundaries
    reads: str
    """Completes "It may be that ..."."""


SOURCES: Mapping[str, Source] = {
    "setting": Source(Cost.STATED, "setting", "an epoch has the steps that you set"),
    "marker": Source(Cost.STATED, "marker", "epochs end where end_epoch was called"),
    "framework_scalar": Source(Cost.STATED, "epoch_scalar", "the framework's `epoch` numbers the epochs"),
    "framework_figure": Source(Cost.STATED, "epoch_summaries", "the framework's figures end the epochs"),
    "framework_steps": Source(Cost.STATED, "steps", "the framework's step is the epoch"),
    "framework_evaluations": Source(Cost.STATED, "alternation", "the framework's evaluations end the epochs"),
    "epoch_scalar": Source(Cost.LOGGED, "epoch_scalar", "the `epoch` scalar numbers the epochs"),
    "named_figure": Source(Cost.LOGGED, "epoch_summaries", "a figure that is named for the epoch ends each"),
    "indexed_figure": Source(Cost.USUAL, "epoch_summaries", "a figure whose step counts by one ends each epoch"),
    "batch_index": Source(Cost.USUAL, "steps", "an epoch ends wherever the step falls back"),
    "repeated_step": Source(Cost.USUAL, "steps", "the batches of an epoch share one step"),
    "counts_no_epochs": Source(Cost.USUAL, "unknown", "this kind of training counts no epochs"),
    "validated_step": Source(Cost.ASSUMED, "alternation", "each step is an epoch"),
    "alternation": Source(Cost.ASSUMED, "alternation", "each validation ends an epoch"),
    "stated_steps": Source(Cost.ASSUMED, "steps", "an epoch has the steps that the run's settings state"),
    "evaluates_by_time": Source(Cost.ASSUMED, "unknown", "evaluations have nothing to do with epochs"),
    "plain_step": Source(Cost.UNLIKELY, "steps", "each step is an epoch"),
    "unmarked": Source(Cost.UNLIKELY, "unknown", "nothing marks the epochs"),
}


class Unknown(Enum):
    """Why a reading has no epochs."""

    UNMARKED = auto()
    NOT_YET = auto()
    """The end of the first epoch is still to be logged."""
    HAS_NO_EPOCHS = auto()
    """This kind of training has none, so asking for their length would be pointless."""


@plain_data
class Reading:
    source: str
    """A key of `SOURCES`."""
    evidence: str
    clock: Clock | None = None
    """None where the evidence says that the epochs cannot be known."""
    counts_from: int | None = None
    """What the logs call the first epoch of all, where they number them."""
    open_epoch: int | None = None
    """The epoch that is not finished. A proposal may leave this to `ends.py`."""
    unknown: Unknown = Unknown.UNMARKED
    _placed: dict[Trace, Epochs | None] = field(default_factory=dict, init=False)

    @property
    def boundaries(self) -> Boundaries:
        return SOURCES[self.source].boundaries if self.clock else "unknown"

    def place(self, trace: Trace | None) -> Epochs | None:
        if self.clock is None or trace is None:
            return None
        if trace not in self._placed:
            with np.errstate(all="ignore"):
                epochs = self.clock.place(trace)
            self._placed[trace] = epochs if epochs is not None and epochs.is_sound else None
        return self._placed[trace]

    def but(self, source: str, evidence: str, open_epoch: int | None) -> Reading:
        """With other words or another open epoch, and the same clock."""
        changed = Reading(source, evidence, self.clock, self.counts_from, open_epoch, self.unknown)
        vars(changed)["_placed"] = self._placed
        return changed
