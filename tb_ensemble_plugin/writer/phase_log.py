"""The phases that one Writer has logged, so that a call which brings an optimizer's end completes its phase."""

from __future__ import annotations

import itertools
import weakref
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from tb_ensemble_plugin.optimizers import lbfgs
from tb_ensemble_plugin.optimizers.model import Phase

_REMEMBERED = 100
_GIVEN_ONCE = ("backend", "first_step", "dtype", "ranks", "batch_size")


@dataclass
class _Entry:
    number: int
    phase: Phase
    optimizer: weakref.ref[Any] | None


class PhaseLog:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._entries: deque[_Entry] = deque(maxlen=_REMEMBERED)

    def enter(self, phase: Phase, optimizer: Any) -> tuple[Phase, int]:
        """The phase to store and its number. `optimizer` is the framework's own object, if there is one."""
        entry = next((one for one in reversed(self._entries) if _is_ended_by(one, phase, optimizer)), None)
        if entry is None:
            entry = _Entry(next(self._numbers), phase, None)
            self._entries.append(entry)
        else:
            entry.phase = _completed(entry.phase, phase)
        entry.optimizer = None if optimizer is None else weakref.ref(optimizer)
        return entry.phase, entry.number


def _is_ended_by(entry: _Entry, later: Phase, optimizer: Any) -> bool:
    earlier = entry.phase
    if earlier.last_step is not None or (later.stop is None and later.last_step is None):
        return False
    if earlier.first_step is not None:
        ends_before = later.last_step is not None and later.last_step < earlier.first_step
        if ends_before or later.first_step not in (None, earlier.first_step):
            return False
    if entry.optimizer is not None:
        # An LBFGS optimizer that is logged after each of its calls is still in one phase.
        return optimizer is not None and entry.optimizer() is optimizer
    if earlier.stop is not None or earlier.optimizer != later.optimizer:
        return False
    backends = {earlier.backend, later.backend} - {None}
    return len(backends) < 2 and (later.options in ({}, earlier.options) or lbfgs.is_bare(later.options))


def _completed(earlier: Phase, later: Phase) -> Phase:
    kept = {name: getattr(earlier, name) for name in _GIVEN_ONCE if getattr(later, name) is None}
    if later.stop is None:  # A schedule may have changed the settings since, and those of the start say more.
        kept |= {name: getattr(earlier, name) for name in ("options", "backend_options", "defaults")}
    return replace(later, **kept)
