"""Hugging Face's Trainer.

It logs `train/epoch` with every row, as the share of the training that is done: 1.0 is the end of epoch 0. Before
version 4.40 that was rounded to two decimals. `train/loss` is the mean of the batches since the row before.
"""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.logs.model import About, Folder, Points
from tb_ensemble_plugin.logs.tables.as_log import as_log, steps_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.hparams import Hparams
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.clocks import Progress
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.proposals.scalar import by_fractions
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.stated_in_hparams import stated_in
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reading.timeline import Habits, Timeline
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Caveat, Clues, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_CHECKPOINT = regex(r"(^|/)((tmp-)?checkpoint-[^/]+|last-checkpoint)$")
_STATE = regex(r'"(best_metric|epoch|global_step|max_steps|num_train_epochs)":\s*(-?\d[\d.]{0,30}(?:e-?\d{1,2})?)')
_TAIL_BYTES = 8192
_OF_A_TRAINING = ("train/loss", "train/train_runtime", "train/total_flos")
_FAR_FROM_ZERO = 0.01
_SINCE_THE_LAST = Reason(
    "trainer_mean", "It is the mean of the steps since the last log, which are not those of one epoch."
)
_TELLTALES = ("args/text_summary", "train/total_flos", "eval/samples_per_second")


class HuggingFace(Producer):
    name = "Hugging Face's Trainer"
    step_is = "one update of the weights"
    settings_texts: ClassVar[Mapping[str, str]] = {"args/text_summary": "", "model_config/text_summary": "model."}
    habits = Habits(opens_a_file_for_each_call=True, logs_means=True)

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(_TELLTALES)

    saves_its_table_again = True

    def wrote_table(self, file: TableFile) -> bool:
        return '"log_history"' in file.beginning and "step" in file.head.numbers

    def folder_of_table(self, file: TableFile) -> str:
        return _CHECKPOINT.sub("", super().folder_of_table(file)) or "."

    def current_tables(self, files: Sequence[TableFile]) -> Sequence[TableFile]:
        """Each checkpoint's trainer_state.json holds the whole history so far, so of those that begin alike the
        furthest is enough. One that begins with other losses is of another training in the same folder."""
        furthest: list[TableFile] = []
        for file in sorted(
            files, key=lambda file: (_state_of(file).get("global_step", 0), file.file.size), reverse=True
        ):
            if not any(file.basename == known.basename and _begin_alike(file, known) for known in furthest):
                furthest.append(file)
        return furthest

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        # What follows the last row of training is from calls of `evaluate`, each of which would open an event file.
        ends = table.numbers["train_runtime"].rows if "train_runtime" in table.numbers else [table.length]
        is_resumed = "loss" in table.numbers and table.numbers["loss"].rows[-1] > ends[-1]
        cuts = [] if is_resumed else list(range(ends[-1] + 1, table.length))
        logs = []
        for part in [table.take(rows) for rows in np.split(np.arange(table.length), cuts)] if cuts else [table]:
            names = sorted((name for name in part.numbers if name != "step"), key=lambda name: name == "epoch")
            tags = {re.sub(r"^(?:(eval|test)_)?", lambda m: f"{m[1] or 'train'}/", n): part.numbers[n] for n in names}
            logs.append(as_log(file.file, part, steps_in(part, "step"), tags, None, self.name, _about(file)))
        return {"": tuple(logs)}

    def statements(self, folders: Sequence[Folder], hparams: Hparams) -> Statements:
        stated = stated_in(hparams)
        logs = [log for folder in folders for log in folder.logs if not log.scalars.keys().isdisjoint(_OF_A_TRAINING)]
        last = logs[-1].scalars if logs else {}
        length = _steps_per_epoch(last.get("train/epoch"))
        # max_steps overrules num_train_epochs, which then keeps its default.
        epochs, steps = None if stated.planned_steps else stated.planned_epochs, stated.planned_steps
        if length and (epochs or steps):
            epochs, steps = epochs or round((steps or 0) / length, 2), steps or math.ceil((epochs or 0) * length)
        selection = stated.selection
        if selection:
            tag = "eval/" + selection.tag.removeprefix("eval_")
            selection = replace(selection, tag=tag, goal=selection.goal or ("min" if tag.endswith("loss") else "max"))
        ended = "train/train_runtime" in last or "train/total_flos" in last
        return Statements(
            selection,
            planned_epochs=epochs,
            planned_steps=steps,
            ended="finished" if ended else None,
        )

    def adjusted(self, timeline: Timeline) -> Timeline:
        """The Trainer leaves a NaN loss out of its mean, so that one which stays NaN is logged as 0.0."""
        tags = {tag.text: tag for tag in timeline.measures}
        if "train/loss" not in tags or (loss := timeline.trace(tags["train/loss"])).values.all():
            return timeline
        if "train/grad_norm" in tags:
            norms = timeline.trace(tags["train/grad_norm"])
            is_nan = (loss.values == 0) & np.isin(loss.steps, norms.steps[~np.isfinite(norms.values)])
        else:  # A loss that only rounds to 0 gets there by degrees.
            first = len(np.trim_zeros(loss.values, "b"))
            is_nan = (np.arange(len(loss)) >= first) & (first == 0 or loss.values[first - 1] > _FAR_FROM_ZERO)
        return timeline.replacing({loss.tag: [replace(loss, values=np.where(is_nan, np.nan, loss.values))]})

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        name = parse_tag(tag)
        if tag.startswith("train/train_"):  # Figures for the whole training, logged once.
            return TagName(f"overall_{name.metric}", f"overall_{name.spelled}", name.split, None)
        # With a dict of evaluation sets, the tags of the set `wiki` are eval/wiki_loss, eval/wiki_runtime and so on.
        sets = [other.removesuffix("runtime") for other in tags if re.fullmatch(r"eval/.+_runtime", other)]
        prefix = max((prefix for prefix in sets if tag.startswith(prefix)), key=len, default=None)
        if prefix is None:
            return name
        own = parse_tag(tag.removeprefix(prefix)).metric
        metric = f"{prefix.removeprefix('eval/').lower()}{own}"
        split = parse_tag(prefix.removeprefix("eval/") + "loss").split or "validation"
        return TagName(metric, metric, split, None, pairs_with=None if split == "train" else own)

    def reading(self, facts: Facts) -> Reading | None:
        return by_fractions(facts, counts_what_is_done=True)

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        is_lone = tag.text == "train/loss" and training.has_one_point_each(tag)
        return ("per_batch", _SINCE_THE_LAST) if is_lone and not _ends_with_its_epochs(tag, training, True) else None

    def caveat_on(self, tag: Tag, kind: Kind, training: Training) -> Caveat | None:
        epochs, trace = training.epochs(tag), training.trace(tag)
        if (
            tag.text != "train/loss"
            or epochs is None
            or epochs.last == 0
            or _ends_with_its_epochs(tag, training, False)
        ):
            return None
        every = trace.stride if len(trace) > 1 else int(trace.steps[0])
        return Caveat(
            f"Each point is the mean of {every:,} steps, and some of those spans cross the end of an epoch, so "
            'the epochs\' means are approximate. `logging_strategy="epoch"` makes them exact.'
        )


PRODUCERS = (HuggingFace(),)


def _ends_with_its_epochs(tag: Tag, training: Training, last_too: bool) -> bool:
    """Each point covers the steps since the one before, so an epoch's first must follow the last one's end."""
    epochs, clock = training.epochs(tag), training.stage(tag).reading.clock
    if epochs is None or not isinstance(clock, Progress):
        return True
    rows = len(epochs.numbers) - (not last_too)
    done = clock.at(epochs.trace.steps[epochs.bounds[1 : rows + 1] - 1])
    is_whole = np.allclose(done, epochs.numbers[:rows] + 1, rtol=0, atol=1e-4)
    return (
        is_whole
        and epochs.last - epochs.numbers[0] < len(epochs.numbers)
        and (len(epochs.trace) > 1 or epochs.last == 0)
    )


def _state_of(file: TableFile) -> dict[str, float]:
    """The numbers at the top level of a trainer_state.json, which stand before its history and after it."""
    text = file.beginning.partition('"log_history"')[0]
    with contextlib.suppress(OSError):
        text += (
            file.file.read(max(file.file.size - _TAIL_BYTES, 0), _TAIL_BYTES).decode("latin-1").rpartition('"step"')[2]
        )
    return {name: float(value) for name, value in reversed(_STATE.findall(text))}


def _about(file: TableFile) -> About:
    state = _state_of(file)
    step, done, steps = int(state.get("global_step", 0)), state.get("epoch"), int(state.get("max_steps", 0))
    epochs = round(steps * done / step, 2) if step and done and steps else state.get("num_train_epochs")
    return About(
        planned_epochs=epochs and (int(epochs) if epochs.is_integer() else epochs),
        planned_steps=steps or None,
        progress=((step, done),) if step and done else (),
        best=state.get("best_metric"),
        ended="finished" if 0 < steps <= step else None,
    )


def _steps_per_epoch(progress: Points | None) -> int | None:
    """If only one length fits all of the logged epochs, which may be rounded to two decimals."""
    if progress is None or not 0 < progress.values[-1] < math.inf:
        return None
    length = round(int(progress.steps[-1]) / float(progress.values[-1]))
    rounding = 0.0051 if np.allclose(progress.values, progress.values.round(2), rtol=1e-6, atol=0) else 0
    fits = [
        n > 0 and np.allclose(progress.steps / n, progress.values, 2e-7, rounding)
        for n in range(length - 1, length + 2)
    ]
    return length if fits == [False, True, False] or (fits[1] and float(progress.values[-1]).is_integer()) else None


def _begin_alike(one: TableFile, other: TableFile) -> bool:
    columns = [(own.values, other.head.numbers.get(name, own).values) for name, own in one.head.numbers.items()]
    return all(np.array_equal(mine[: len(theirs)], theirs[: len(mine)], equal_nan=True) for mine, theirs in columns)
