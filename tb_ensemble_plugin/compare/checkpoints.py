"""Which of a run's checkpoints holds the weights of a given evaluation."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment

_SAVED_WITHIN_SECONDS = 120


def checkpoint_at(
    row: int, curve: Curve, experiment: Experiment, saved: Sequence[Checkpoint], is_default_metric: bool
) -> str | None:
    """None where no checkpoint can be shown to be that one."""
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
    for one in unnumbered if not found else ():
        was_saved_then = _was_saved_after(row, curve, one)
        # Without its time, a file called `best` can only be trusted to be of the usual metric.
        by_name = (one.mark == "best" and is_default_metric) or (one.mark == "last" and is_last)
        if by_name if was_saved_then is None else was_saved_then and (one.mark or not is_last):
            found.append(one)
    return max(found, key=_likelihood).path if found else None


def _likelihood(checkpoint: Checkpoint) -> tuple[bool, int, int, float]:
    """A name that is taken gets `-v1`, `-v2`, so of several trainings in one folder the last has the highest."""
    version = re.search(r"-v(\d{1,6})\.\w+$", checkpoint.path)
    return (
        checkpoint.mark == "best",
        -(checkpoint.step or 0),
        int(version.group(1)) if version else 0,
        checkpoint.modified,
    )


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
