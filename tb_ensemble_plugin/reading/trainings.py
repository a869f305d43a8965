"""From a rank's timeline to its trainings. Read `trainings_in` first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.reading.choice import Proposer, candidates, chosen
from tb_ensemble_plugin.reading.cut_short import as_it_is, without_those_cut_short
from tb_ensemble_plugin.reading.facts import Facts, Past
from tb_ensemble_plugin.reading.first_rank import borrowed
from tb_ensemble_plugin.reading.last_evaluation import without_last_evaluation
from tb_ensemble_plugin.reading.losses import as_loss, goes_on
from tb_ensemble_plugin.reading.new_files import OTHER_SCRIPT
from tb_ensemble_plugin.reading.new_models import PARTED_BY_SETTING, new_models, parted_at
from tb_ensemble_plugin.reading.reading import Reading, Unknown
from tb_ensemble_plugin.reading.resumes import REPLACED_ATTEMPTS_KEPT, Attempts, Restart, attempts_in, joined
from tb_ensemble_plugin.reading.setting import StepsSetting, with_setting
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER
from tb_ensemble_plugin.reading.training import Stage, Training
from tb_ensemble_plugin.reasons import Reason, Rule

APPENDED = Reason("appended", "Your setting puts each attempt after the one before.")
COUNTS_AFRESH = Rule(
    "counts_afresh",
    "The step begins again while the epochs go on, so it is the same training.",
    """loss+epoch 0-4 =0  loss+epoch 5-9 =1
       || loss+epoch 0-4 =2
       loss+epoch 5-9 =3""",
)
UPDATES_GO_ON = Rule(
    "updates_go_on",
    "The epochs begin again while the optimizer's count of updates goes on, so it is the same training.",
    """validation/:evaluation_loss_vs_iterations 10  train/:epoch_loss+validation/:epoch_loss 0
       | validation/:evaluation_loss_vs_iterations 20  train/:epoch_loss+validation/:epoch_loss 0
       | validation/:evaluation_loss_vs_iterations 30  train/:epoch_loss+validation/:epoch_loss 0""",
)
LOSS_GOES_ON = Rule(
    "loss_goes_on",
    "The same process counts its epochs again, but the loss goes on where it was, so it is the same training.",
    """loss+val_loss 0-9 =3..1
       loss+val_loss 0-4 =1..0.9
       loss+val_loss 0-1 =0.9""",
)


@dataclass(frozen=True)
class Options:
    """What the user's settings say of one rank."""

    steps_per_epoch: StepsSetting | None = None
    append: bool = False
    part_at: tuple[int, ...] = ()
    first_step: int | None = None
    """0 or 1, where the timeline begins in the middle of a count."""


class Context(NamedTuple):
    """All that bears on a reading, besides the timeline."""

    framework: Proposer
    options: Options = Options()
    statements: Callable[[], Statements] = Statements
    is_live: bool = False
    leaders: Sequence[Training] = ()
    """The first rank's trainings."""


def trainings_in(timeline: Timeline, context: Context) -> list[Training]:
    """Oldest first."""
    options, trainings, past = context.options, list[Training](), Past(first_step=context.options.first_step)
    missed: list[Restart] = []
    if context.leaders and not options.append:
        timeline, missed = _without_what_was_overtaken(timeline, context.leaders[-1])
    for attempts, facts in _parts(timeline if timeline.train else replace(timeline, only_evaluates=True), context):
        if trainings:
            past = _past_after(trainings[-1].stages[-1], past, facts.past.is_new_model)
        later = _read(attempts, replace(facts, past=past) if past != facts.past else facts, context)
        reading = later.stages[0].reading
        if trainings and reading.unknown is Unknown.NOT_YET and trainings[-1].stages[-1].span:
            trainings[-1].warnings.append(f"the latest attempt is left out for now. {reading.evidence[:-1]}")
        elif trainings and (reason := _why_the_same(trainings[-1], later, timeline, options)):
            trainings[-1] = _joined(trainings[-1], later, reason)
        else:
            trainings.append(later)
    trainings[-1].restarts += missed
    return without_those_cut_short(trainings) if len(trainings) > 1 else trainings


def _parts(timeline: Timeline, context: Context) -> Iterator[tuple[Attempts, Facts]]:
    """The pieces that each count their epochs from their own start: the user's, the step's, and then the loss's."""
    options = context.options
    cuts = [0, *sorted(parted_at(timeline, options.part_at)), LAST_ORDER] if options.part_at else []
    for index, whole in enumerate([timeline.between(*span) for span in pairwise(cuts)] or [timeline]):
        for number, attempts in enumerate(attempts_in(whole, options.append)):
            is_set = index > 0 and number == 0
            attempts.began_by = PARTED_BY_SETTING if is_set else attempts.began_by
            facts = _facts(attempts.timeline, context, is_set)
            found = {} if options.append or options.part_at else new_models(facts)
            if not found:
                yield attempts, facts
            begins = {0: attempts.began_by, **dict(sorted(found.items()))} if found else {}
            for (begin, reason), end in zip(begins.items(), [*list(begins)[1:], LAST_ORDER], strict=False):
                part = facts.timeline.between(begin, end)
                restarts = [one for one in attempts.restarts if begin <= one.order < end]
                own = Attempts([part], reason, restarts, attempts.superseded if restarts else [])
                yield own, _facts(part, context, is_set or begin > 0)


def _facts(timeline: Timeline, context: Context, is_new_model: bool) -> Facts:
    """What the folder states is of its latest job, which wrote over the files of those before."""
    lead, files = timeline.lead, timeline.files
    is_latest = lead is None or len(files) < 2 or timeline.file_at(lead.last_order).process == files[-1].process
    statements = context.statements if is_latest else Statements
    return Facts(timeline, statements, Past(is_new_model=is_new_model), context.is_live and is_latest)


def _past_after(stage: Stage, past: Past, is_new_model: bool) -> Past:
    unfinished, base = stage.reading.open_epoch, stage.reading.counts_from
    following = min(stage.span.stop, stage.span.stop if unfinished is None else unfinished) + stage.shift
    return Past(following, base if past.counts_from is None else past.counts_from, past.first_step, is_new_model)


def _read(attempts: Attempts, facts: Facts, context: Context) -> Training:
    timeline, finals = without_last_evaluation(facts.timeline)
    facts = replace(facts, timeline=timeline) if finals else facts
    ranked, warning = candidates(facts, context.framework), None
    reading = chosen(facts, ranked)
    reading = next(filter(None, (_leaders(facts, reading, leader) for leader in reversed(context.leaders))), reading)
    if context.options.steps_per_epoch:
        reading, warning = with_setting(facts, reading, context.options.steps_per_epoch)
    training = Training(
        [Stage(facts, reading, ranked)], attempts.began_by, finals, warnings=[warning] if warning else []
    )
    for kept in attempts.superseded:
        training.superseded.append(partial(_read, Attempts(kept), replace(facts, timeline=joined(kept)), context))
    for restart in attempts.restarts:
        lead = reading.place(facts.train)
        position = lead.position(int(lead.trace.before(restart.order))) if lead else None
        training.restarts.append(replace(restart, position=position))
    return training


def _leaders(facts: Facts, own: Reading, leader: Training) -> Reading | None:
    """The first rank's reading, where this one has none, or joined too late to count its epochs."""
    train, theirs = facts.train, leader.epochs(leader.train)
    if train is None or theirs is None:
        return None
    is_late = own.boundaries == "alternation" and train.steps[0] > theirs.trace.steps[0]
    reading = replace(leader.stage(theirs.trace.tag).reading, open_epoch=leader.open_epoch(theirs.trace.tag))
    return borrowed(train, theirs, reading) if is_late or not own.clock else None


def _why_the_same(earlier: Training, later: Training, whole: Timeline, options: Options) -> Reason | None:
    """What a count that begins again means: why it is the same training, or None for a new one."""
    first, last, stage = earlier.stages[0], earlier.stages[-1], later.stages[0]
    if later.began_by is PARTED_BY_SETTING:
        return None
    if options.append:
        return APPENDED
    if not _metrics(stage) & (_metrics(first) | _metrics(last)):
        return OTHER_SCRIPT
    if stage.span.start > first.span.start and not stage.facts.past.is_new_model:
        return COUNTS_AFRESH
    if _updates_go_on(whole, last.timeline, stage.timeline):
        return UPDATES_GO_ON
    before, after = last.facts.train, stage.facts.train
    is_one_process = earlier.files and later.files and earlier.files[1].process == later.files[0].process
    if is_one_process and before and after and before.tag is after.tag and goes_on(as_loss(before), as_loss(after)):
        return LOSS_GOES_ON
    return None


def _metrics(stage: Stage) -> set[str]:
    return {tag.name.metric for tag in stage.timeline.measures}


def _updates_go_on(whole: Timeline, earlier: Timeline, later: Timeline) -> bool:
    """Evaluations that are logged at the optimizer's count keep their spacing if the same model is trained further."""
    tag = next((tag for tag in later.measures if tag.name.pace == "evaluation" and tag in earlier.counts), None)
    if tag is None:
        return False
    own, counts = later.trace(tag), whole.trace(tag)
    first = int(counts.before(own.first_order))
    gain_before, gain, gain_after = (
        counts.steps.item(i) - counts.steps.item(i - 1) if 0 < i < len(counts) else 0
        for i in range(first - 1, first + 2)
    )
    # One evaluation has no spacing of its own, so that of the calls around it must do.
    return gain > 0 and (gain == gain_after or (len(own) == 1 and gain == gain_before))


def _joined(earlier: Training, later: Training, reason: Reason) -> Training:
    """A later stage that numbers its own epochs replaces the earlier from its first on. Any other is numbered on."""
    stages, stage, replaced = list(earlier.stages), later.stages[0], 0
    following = next((one.span.stop + one.shift for one in reversed(stages) if one.span), 0)
    shift = max(following - stage.span.start, 0) if stage.span and reason not in (COUNTS_AFRESH, OTHER_SCRIPT) else 0
    begin = stage.span.start + shift
    for index in reversed(range(len(stages))) if reason is COUNTS_AFRESH else ():
        if (old := stages[index]).until is not None and old.until <= begin:
            break
        stages[index] = replace(old, until=begin)
        replaced += old.points - stages[index].points
    stayed = [r for r in earlier.restarts if reason is not COUNTS_AFRESH or r.replaced or (r.position or begin) < begin]
    joint = Restart.at(
        later.trace(later.lead), reason, replaced=replaced, position=float(begin) if stage.span else None
    )
    moved = [replace(r, position=None if r.position is None else r.position + shift) for r in later.restarts]
    superseded = [*earlier.superseded, *[as_it_is(earlier)] * bool(replaced), *later.superseded]
    return Training(
        [*stages, replace(stage, shift=shift)],
        earlier.began_by,
        earlier.finals + later.finals,
        [*stayed, joint, *moved],
        superseded[-REPLACED_ATTEMPTS_KEPT:],
        earlier.warnings + later.warnings,
    )


def _without_what_was_overtaken(timeline: Timeline, leader: Training) -> tuple[Timeline, list[Restart]]:
    """A rank that did not come back after a restart loses the same steps as those that did."""
    train = timeline.train
    if train is None:
        return timeline, []
    restart = min(
        (r for r in leader.restarts if r.wall_time > train.wall_times[-1]), key=lambda r: r.step, default=None
    )
    if restart is None or not restart.replaced or not (train.steps >= restart.step).any():
        return timeline, []
    first = int(np.argmax(train.steps >= restart.step))
    kept = timeline.between(0, train.order.item(first) if first else 0)
    return kept, [replace(restart, replaced=timeline.points - kept.points)]
