"""Whether a training's last epoch is finished."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.reading.clocks import EvenSteps, Progress
from tb_ensemble_plugin.reading.epochs import Epochs
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.marks import Marks
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.rows import EpochRows
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Trace


def open_epoch(facts: Facts, reading: Reading) -> int | None:
    """The epoch that is under way, which may have no point yet."""
    train = facts.train
    match reading.clock:
        case Progress() as clock:
            last = max(int(clock.steps[-1]), int(train.steps[-1]) if train else 0)
            return _open_by_steps(clock, last, clock.train.stride if clock.train else 1)
        case EvenSteps() as clock if train:
            return _open_by_steps(clock, int(train.steps[-1]), train.stride)
        case EpochRows(marks=None) as clock if train:
            return _open_by_rows(facts.timeline, train, clock)
        case EpochRows(marks=Marks() as marks):
            return marks.lead.last if len(marks.train) > len(marks.numbers) and _is_short(facts, marks.lead) else None
        case Marks() as marks if lead := reading.place(train):
            is_closed_by_marks = marks.marks is not None and not marks.opening
            # An epoch as long as the others that lacks only its validation is whole.
            if lead.last < marks.numbers[-1] or (is_closed_by_marks and reading.source != "alternation"):
                return int(marks.numbers[-1])
            return lead.last if _is_short(facts, lead) else None
    return reading.open_epoch


def _open_by_steps(clock: EvenSteps | Progress, last: int, stride: int) -> int | None:
    """The last epoch, unless it got as far as can be seen with the steps that are logged."""
    now, then = clock.of(np.array([last, min(last + max(stride, 1), 2**63 - 1)])).tolist()
    return int(now) if now == then else None


def _is_short(facts: Facts, lead: Epochs) -> bool:
    """Where no mark ends the last epoch, a validation may, if it comes at no other time."""
    evaluated = facts.batches_before
    if (
        len(evaluated)
        and evaluated[-1] == len(lead.trace)
        and {0, *lead.bounds.tolist()}.issuperset(evaluated.tolist())
    ):
        return False
    if len(lead.numbers) < 2:
        return True
    *earlier, latest = lead.counts.tolist()
    # Even epochs differ by a point where only every n-th batch is logged.
    is_even = max(earlier) - min(earlier) <= (lead.trace.stride > 1)
    return bool(latest < (min(earlier) if is_even else max(earlier)))


def _open_by_rows(timeline: Timeline, train: Trace, clock: EpochRows) -> int | None:
    """A later file that only evaluates may log an epoch that was never trained, so its rows do not count."""
    rows = int(clock.counter.before(timeline.file_at(train.last_order).last + 1))
    if not rows:
        return None
    numbers, steps = clock.numbers[:rows], np.maximum.accumulate(clock.counter.steps[:rows])
    last, ends = int(numbers[-1]), steps[np.append(numbers[1:] != numbers[:-1], True)]
    *earlier, latest = np.diff(ends, prepend=int(train.steps[0]) - train.stride).tolist()
    closing = (tag for tag in timeline.measures if tag.split != "train" or tag.name.pace == "epoch")
    placed = filter(None, (clock.place(timeline.trace(tag)) for tag in closing))
    if any(last in one.numbers and one.counts.max() == 1 and (len(one.numbers) > 1 or not earlier) for one in placed):
        # A limit on the steps closes an epoch too, but early.
        is_short = len(earlier) > 1 and len(set(earlier[1:])) == 1 and latest < min(earlier[1:])
    else:
        is_short = not earlier or latest < min(earlier) or latest + train.stride <= np.median(earlier)
    return last if is_short else last + 1
