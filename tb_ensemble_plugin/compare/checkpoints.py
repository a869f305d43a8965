"""Which of a run's checkpoints holds the weights of a given evaluation."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence

from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.runs.producer import Position

_SAVED_WITHIN_SECONDS = 120
_MOST_OPENED = 4
_ROUNDING = 2e-5


def checkpoint_at(
    row: int,
    curve: Curve,
    experiment: Experiment,
    saved: Sequence[Checkpoint],
    position_of: Callable[[Checkpoint], Position],
    is_chosen: Callable[[], bool],
    score_at: Callable[[str], float | None],
) -> str | None:
    """None where no checkpoint can be shown to be that one.

    `is_chosen` tells whether the run's own choice of its best model fell on this evaluation. `score_at` gives a tag's
    value there.
    """
    if experiment.member:
        number = re.findall(r"\d+", experiment.member)
        saved = [one for one in saved if one.member and re.findall(r"\d+", one.member) == number]
    if experiment.belongings and experiment.span:  # Those of an earlier attempt may still lie there.
        saved = [one for one in saved if one.modified >= experiment.span[0] - 1]
    if not saved or curve.basis not in ("evaluation", "epoch"):
        return None
    is_last = row == len(curve.table) - 1
    # Steps that count from 0 are one short of the steps that are done, which is what a checkpoint is named for.
    step = curve.steps[row]
    by_step = [one for one in saved if one.step is not None and one.step - step in (0, 1)]
    unnumbered = [one for one in saved if one.step is None and one.epoch is None and one.number is None]
    found = by_step or _by_epoch(row, curve, experiment, saved)
    for one in sorted(unnumbered, key=_likelihood, reverse=True)[:_MOST_OPENED] if not found else ():
        position = position_of(one)
        # What is inside the file says most, then its time, and its name least.
        shown = [(score, own) for tag, score in position.scores.items() if (own := score_at(tag)) is not None]
        if position.step is not None:
            holds_it = position.step - step in (0, 1)
        elif shown:
            holds_it = all(math.isclose(*pair, rel_tol=_ROUNDING, abs_tol=_ROUNDING) for pair in shown)
        elif (
            position.epoch is not None and curve.epochs is not None and position.epoch - curve.epochs[row] not in (0, 1)
        ):
            holds_it = False
        elif (was_saved_then := _was_saved_after(row, curve, one)) is not None and not (
            one.mark == "best" and _is_after_the_end(curve, one)
        ):
            holds_it = was_saved_then and bool(one.mark or not is_last)
        else:
            holds_it = (one.mark == "best" and is_chosen()) or (one.mark == "last" and is_last)
        found += [one] * bool(holds_it)
    return max(found, key=_likelihood).path if found else None


def _likelihood(checkpoint: Checkpoint) -> tuple[int, int, int, float]:
    """A name that is taken gets `-v1`, `-v2`, so of several trainings in one folder the last has the highest."""
    version = re.search(r"-v(\d{1,6})\.\w+$", checkpoint.path)
    return (
        (checkpoint.mark == "best") - (checkpoint.mark == "last"),
        -(checkpoint.step or 0),
        int(version.group(1)) if version else 0,
        checkpoint.modified,
    )


def _is_after_the_end(curve: Curve, checkpoint: Checkpoint) -> bool:
    """A loop may write its best weights only when it has ended."""
    return bool(abs(curve.table.end_time - checkpoint.modified).argmin() == len(curve.table) - 1)


def _was_saved_after(row: int, curve: Curve, checkpoint: Checkpoint) -> bool | None:
    """Whether it was written at that evaluation. None if its time is not of the training, as that of a copy is not."""
    times, saved = curve.table.end_time, checkpoint.modified
    if not times[0] - 1 <= saved <= times[-1] + _SAVED_WITHIN_SECONDS or (
        len(times) > 1 and times[-1] - times[0] < len(times)
    ):
        return None
    return bool(abs(times - saved).argmin() == row)


def _by_epoch(row: int, curve: Curve, experiment: Experiment, saved: Sequence[Checkpoint]) -> list[Checkpoint]:
    numbered = {
        n: one
        for one in saved
        if one.step is None and (n := one.number if one.epoch is None else one.epoch) is not None
    }
    epochs = experiment.epochs
    if curve.epochs is None or not epochs or max(numbered, default=0) > epochs:
        return [one for one in saved if one.number is not None and one.number - curve.steps[row] in (0, 1)]
    epoch = int(curve.epochs[row])
    if row + 1 < len(curve.epochs) and curve.epochs[row + 1] == epoch:
        return []
    candidates = {first: numbered[epoch + first] for first in (0, 1) if epoch + first in numbered}
    timed = {first: _was_saved_after(row, curve, one) for first, one in candidates.items()}
    if any(answer is not None for answer in timed.values()):
        return [candidates[first] for first, answer in timed.items() if answer]
    # The names themselves may show what they count from. Otherwise they count as the logs do.
    first = 0 if 0 in numbered else 1 if epochs in numbered else experiment.producer.checkpoints_count_from
    first = curve.series[0].lead.reading.counts_from if first is None else first
    return [candidates[first]] if first in candidates else []
