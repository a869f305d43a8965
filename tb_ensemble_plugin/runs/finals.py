"""Final results: scores that are logged after training. They add no epoch and replace nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tb_ensemble_plugin.logs.model import EventLog, Points
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.reading.trace import Tag, Trace
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.hparams import SESSION_END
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


def holds_only_results(log: EventLog) -> bool:
    """Whether the file is one that `add_hparams` wrote: a whole session, with one point for each metric."""
    is_session = any(blob.tag == SESSION_END for blob in log.blobs)
    return is_session and "epoch" not in log.scalars and all(len(points.steps) == 1 for points in log.scalars.values())


def later_evaluations(files: Sequence[ScalarFile], tags: Tags, habits: Habits) -> dict[ScalarFile, Reason]:
    """Those of a rank's files that hold a final result. They would otherwise be taken for restarts."""
    found: dict[ScalarFile, Reason] = {}
    last_logged: dict[Tag, Points] = {}
    training: tuple[float, float] | None = None
    for file, following in zip(files, [*files[1:], None], strict=True) if len(files) > 1 else ():
        own = {tag: file.points[text] for text, tag in tags.of(file).items() if tag.name.is_measure}
        if any(_is_training(tag, points, habits) for tag, points in own.items()):
            training = file.span if training is None else (file.span[0], max(training[1], file.span[1]))
        elif training and file.span[0] > training[1] and all(_is_one_evaluation(*item, habits) for item in own.items()):
            # If training began again since the tag's last point, it is that which went back.
            earlier = ((points, last_logged[tag]) for tag, points in own.items() if tag in last_logged)
            goes_back = any(new.steps[0] <= old.steps[-1] and old.wall_times[-1] >= training[0] for new, old in earlier)
            # A new attempt may evaluate the untrained model just before it trains, into a folder of its own.
            if following and following.role is not file.role:
                goes_back &= following.span[0] - file.span[1] >= file.span[0] - training[1]
            if habits.opens_a_file_for_each_call or (goes_back and not habits.repeats_steps):
                found[file] = OWN_CALL if habits.opens_a_file_for_each_call else LATER_FILE
                continue
        last_logged |= own
    return found


def _is_training(tag: Tag, points: Points, habits: Habits) -> bool:
    may_be_of_the_call = habits.opens_a_file_for_each_call and tag.split_by is BY_DEFAULT and len(points.steps) == 1
    return tag.split == "train" and not may_be_of_the_call


def _is_one_evaluation(tag: Tag, points: Points, habits: Habits) -> bool:
    """Several calls may share a file, and then log at one step."""
    is_one_step = habits.opens_a_file_for_each_call and points.steps[0] == points.steps[-1]
    return len(points.steps) == 1 or tag.name.pace == "batch" or bool(is_one_step)


def results_in(file: ScalarFile, reason: Reason, tags: Tags) -> Iterator[Trace]:
    """One for each final result."""
    own = tags.of(file).values()
    # A score that names no split is of the same data as those beside it, and was not taken while training.
    split: Split = next((tag.split for tag in own if tag.split != "train" and reason is not WITH_HPARAMS), "test")
    for tag in own:
        points = file.points[tag.text]
        tag = replace(tag, split=split, split_by=reason) if tag.split_by is BY_DEFAULT else tag
        trace = Trace(tag, points.steps, points.places, points.values, points.wall_times)
        yield from [trace] if tag.name.pace == "batch" else (trace.take(slice(i, i + 1)) for i in range(len(trace)))
