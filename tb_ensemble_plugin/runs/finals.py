"""Final results: scores that are logged after training. They add no epoch and replace nothing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.reading.timeline import Timeline, Trace
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.hparams import SESSION_END
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.ranks import ScalarFile
from tb_ensemble_plugin.runs.tags import BY_DEFAULT, Tags

WITH_HPARAMS = Reason("logged_with_hparams", "This is a final result from add_hparams.")
OWN_CALL = Reason("evaluated_in_own_call", "This is a final result, from a call that evaluated and did not train.")
LATER_FILE = Rule(
    "evaluated_in_later_file",
    "This is a final result: a later file holds one evaluation and no training, at a step that was passed already.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       || val_loss 0""",
)
ONCE_MORE = Rule(
    "evaluated_once_more",
    "This is a final result: it follows the last evaluation with no training between, as no earlier one did.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       val_loss 19""",
)


def holds_only_results(log: EventLog) -> bool:
    """Whether the file is one that `add_hparams` wrote: a whole session, with one point for each metric."""
    is_session = any(blob.tag == SESSION_END for blob in log.blobs)
    return is_session and "epoch" not in log.scalars and all(len(points.steps) == 1 for points in log.scalars.values())


def later_evaluations(files: Sequence[ScalarFile], tags: Tags, producer: Producer) -> dict[ScalarFile, Reason]:
    """Those of a rank's files that hold a final result. They would otherwise be taken for restarts."""
    found: dict[ScalarFile, Reason] = {}
    last_logged: dict[tuple[str, str], tuple[int, float]] = {}
    training: tuple[float, float] | None = None
    for file, following in zip(files, [*files[1:], None], strict=True) if len(files) > 1 else ():
        traces = [trace for tag in file.points if (trace := tags.trace_of(file, tag)).name.is_measure]
        if any(_is_training(trace, producer) for trace in traces):
            training = file.span if training is None else (file.span[0], max(training[1], file.span[1]))
        elif training and file.span[0] > training[1] and all(len(t) == 1 or t.name.pace == "batch" for t in traces):
            earlier = [
                (trace, last_logged[key]) for trace in traces if (key := (trace.place, trace.tag)) in last_logged
            ]
            # If training began again since the tag's last point, it is that which went back.
            goes_back = any(trace.steps[0] <= step and time >= training[0] for trace, (step, time) in earlier)
            # A new attempt may evaluate the untrained model just before it trains, into a folder of its own.
            if (
                following
                and following.role is not file.role
                and following.span[0] - file.span[1] < file.span[0] - training[1]
            ):
                goes_back = False
            if producer.opens_a_file_for_each_call or (goes_back and not producer.repeats_steps):
                found[file] = OWN_CALL if producer.opens_a_file_for_each_call else LATER_FILE
                continue
        for trace in traces:
            last_logged[trace.place, trace.tag] = int(trace.steps[-1]), file.points[trace.tag].wall_times.item(-1)
    return found


def _is_training(trace: Trace, producer: Producer) -> bool:
    may_be_of_the_call = producer.opens_a_file_for_each_call and trace.split_by is BY_DEFAULT and len(trace) == 1
    return trace.split == "train" and not may_be_of_the_call


def without_last_evaluation(timeline: Timeline) -> tuple[Timeline, list[Trace]]:
    """Takes out what was evaluated once more after the last epoch, such as the best checkpoint, and returns it too."""
    train = timeline.train
    if train is None or timeline.producer.repeats_steps:
        return timeline, []
    trained = train.order[-1]
    again = [
        trace
        for trace in timeline.measures
        if trace.split != "train" and len(trace) > 2 and trace.order[-2] > trained and _ends_with_one_more(trace, train)
    ]
    if not again:
        return timeline, []
    kept = [trace.take(slice(-1)) if trace in again else trace for trace in timeline.traces]
    return timeline.with_traces(kept, timeline.marker), [trace.take(slice(-1, None)) for trace in again]


def _ends_with_one_more(trace: Trace, train: Trace) -> bool:
    batches_before = train.before(trace.order[:-1])
    if trace.name.pace == "batch" or (batches_before[1:] == batches_before[:-1]).any():
        return False
    gain = int(trace.steps[-1]) - int(trace.steps[-2])
    # Where few batches are logged, the next epoch's index may follow with no training point between.
    may_be_next_epoch = train.stride > 1 and np.diff(batches_before).min() <= 1 and trace.stride == 1
    return gain <= 0 or (gain == 1 and not may_be_next_epoch)
