"""An evaluation that follows the last epoch's, such as that of the best checkpoint. It is a final result."""

from __future__ import annotations

from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Trace, gains_in
from tb_ensemble_plugin.reasons import Rule

ONCE_MORE = Rule(
    "evaluated_once_more",
    "This is a final result: it follows the last evaluation with no training between, as no earlier one did.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       val_loss 19""",
)


def without_last_evaluation(timeline: Timeline) -> tuple[Timeline, list[Trace]]:
    """Also returns what was taken out."""
    train, validation = timeline.train, timeline.validation
    if train is None or validation is None or timeline.habits.repeats_steps:
        return timeline, []
    # Tags with as many points as the validation share its fate, which saves a look at most.
    plain = 0 if _ends_with_one_more(validation, train) else len(validation)
    counts = timeline.counts
    others = [timeline.trace(tag) for tag in timeline.tags.held_out if 2 < counts[tag] != plain]
    if not (again := [trace for trace in others if _ends_with_one_more(trace, train)]):
        return timeline, []
    kept = timeline.replacing({trace.tag: [trace.take(slice(-1))] for trace in again})
    return kept, [trace.take(slice(-1, None)) for trace in again]


def _ends_with_one_more(trace: Trace, train: Trace) -> bool:
    if len(trace) < 3 or trace.order.item(-2) < train.last_order or trace.name.pace == "batch":
        return False
    batches_between = gains_in(train.before(trace.order[:-1]))
    gain = trace.steps.item(-1) - trace.steps.item(-2)
    # Where few batches are logged, the next epoch's index may follow with no training point between.
    may_be_next_epoch = train.stride > 1 and batches_between.min() <= 1 and trace.stride == 1
    return bool(batches_between.all()) and (gain <= 0 or (gain == 1 and not may_be_next_epoch))
