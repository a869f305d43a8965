"""The new files with which an attempt begins: after a crash, or with a second training."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from tb_ensemble_plugin.reading.losses import has_a_trend
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Trace
from tb_ensemble_plugin.reasons import Reason, Rule

NEW_FILE_GOES_BACK = Rule(
    "new_file_goes_back",
    "A new file begins at a step that was passed already.",
    """loss 0-9  val_loss 9
       loss 10-15
       || loss 10-19  val_loss 19""",
)
EPOCH_GOES_BACK = Rule(
    "new_call_epoch_goes_back",
    "A new call logs an earlier epoch at a later step, so it is another training, with longer epochs.",
    """train/loss+train/epoch 10,20 =1,2  train/total_flos 20
       | train/loss+train/epoch 500,1000 =0.5,1
       train/total_flos 1000""",
)
OTHER_SCRIPT = Rule(
    "other_script",
    "A later file trains under tags of its own.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       || probe_error 0-9""",
)


def attempts_in_new_files(timeline: Timeline) -> dict[int, Reason]:
    """By the order at which each begins."""
    if len(timeline.files) < 2 or _opens_a_file_for_each_point(timeline):
        return {}
    found: dict[int, Reason] = dict.fromkeys(_going_back(timeline), NEW_FILE_GOES_BACK)
    found |= dict.fromkeys(_other_scripts(timeline), OTHER_SCRIPT)
    return found | dict.fromkeys(_calls_at_an_earlier_epoch(timeline), EPOCH_GOES_BACK)


def _opens_a_file_for_each_point(timeline: Timeline) -> bool:
    """Folds may each write one score too, but those do not get better one after the other."""
    train, files = timeline.train, timeline.files
    is_one_process = train is not None and len(train) == len(files) > 3 and files[0].process == files[-1].process
    return bool(
        train and is_one_process and len(timeline.pieces(train.tag)) == len(train) and has_a_trend(train.values)
    )


def _going_back(timeline: Timeline) -> Iterator[int]:
    seams = [
        (pieces, index)
        for tag in timeline.measures
        if timeline.logged[tag].is_in_several_files and (pieces := timeline.pieces(tag))
        for index in range(1, len(pieces))
        if pieces[index].steps[0] < pieces[index - 1].steps.item(-1) + (not timeline.habits.repeats_steps)
    ]
    anywhere = sorted([LAST_ORDER, *(pieces[index].first_order for pieces, index in seams)])
    firsts = [file.first for file in timeline.files]
    for pieces, index in seams:
        earlier, later = pieces[index - 1], pieces[index]
        if not _shows_a_restart(timeline.lead, pieces, index):
            continue
        # The attempt may have opened other files first, and a new training may have evaluated its model in one.
        is_from_the_start, order = later.steps[0] <= pieces[0].steps[0], later.first_order
        for file in timeline.files[bisect_right(firsts, earlier.last_order) : bisect_right(firsts, order)]:
            goes_back_too = is_from_the_start and anywhere[bisect_left(anywhere, file.first)] <= file.last
            if file.last >= order or (goes_back_too and _was_evaluated(timeline, earlier.first_order, file.first)):
                order = file.first
                break
        yield order


def _was_evaluated(timeline: Timeline, begin: int, end: int) -> bool:
    """A training of one epoch opens its file for validation only when it has ended, and that file is its own."""
    validation = timeline.validation
    return validation is None or bool(validation.before(begin) < validation.before(end))


def _shows_a_restart(lead: Trace | None, pieces: Sequence[Trace], index: int) -> bool:
    """Another tag than the lead may begin its own count afresh in any file, so it tells only where no training is."""
    earlier, later = pieces[index - 1], pieces[index]
    if lead is None or later.tag is lead.tag:
        return True
    before, after = lead.before([earlier.last_order, later.first_order]).tolist()
    if not later.tag.scores_an_epoch:
        return before == after and after in (0, len(lead))
    # There was an epoch, even if the file with its training is missing.
    one_before = earlier.order[-2] if len(earlier) > 1 else pieces[index - 2].last_order
    return before in (0, after) or (lead.name.pace == "epoch" and bool(lead.before(one_before) == before))


def _calls_at_an_earlier_epoch(timeline: Timeline) -> Iterator[int]:
    """Where few steps are logged, a new training's first may lie beyond the last of a short one."""
    counter = timeline.counter if timeline.habits.opens_a_file_for_each_call else None
    for file in timeline.files if counter else ():
        assert counter is not None
        begin, end = counter.before([file.first, file.last + 1]).tolist()
        goes_back = 0 < begin < end and counter.values[begin] < counter.values[begin - 1]
        if (
            goes_back
            and counter.steps[begin] > counter.steps[begin - 1]
            and timeline.between(file.first, file.last + 1).train
        ):
            yield file.first


def _other_scripts(timeline: Timeline) -> Iterator[int]:
    """Where a file trains under tags of its own, after all earlier files have ended."""
    ends = accumulate([file.last for file in timeline.files], max)
    alone = [file.first for file, ended in zip(timeline.files[1:], ends, strict=False) if ended < file.first]
    training = (timeline.pieces(tag) for tag in timeline.measures if alone and timeline.shows_progress(tag))
    ended = LAST_ORDER
    for index, (first, last) in enumerate(sorted((own[0].first_order, own[-1].last_order) for own in training)):
        yield from alone[bisect_right(alone, ended) : bisect_right(alone, first)]
        ended = max(ended, last) if index else last
