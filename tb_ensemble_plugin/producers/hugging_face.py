"""Hugging Face's Trainer.

It logs `train/epoch` with every row, as the share of the training that is done: 1.0 is the end of epoch 0. Before
version 4.40 that was rounded to two decimals. `train/loss` is the mean of the batches since the row before.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.logs.tables.as_log import as_log, steps_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.tags import Split, TagName, parse_tag
from tb_ensemble_plugin.reading.clocks import Progress
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.proposals.scalar import by_fractions
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Caveat, Clues, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_CHECKPOINT = re.compile(r"(^|/)((tmp-)?checkpoint-[^/]+|last-checkpoint)$")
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
        """Each checkpoint's trainer_state.json holds the whole history so far, so the one that got furthest is read.
        One that begins with other losses is of another training, which used the same folder."""
        furthest: list[TableFile] = []
        for file in sorted(files, key=lambda file: (_step_of(file), file.file.size), reverse=True):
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
            logs.append(as_log(file.file, part, steps_in(part, "step"), tags, written_by=self.name))
        return {"": tuple(logs)}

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
        split: Split = "test" if name.split == "test" else "validation"
        return TagName(metric, metric, split, None, pairs_with=own)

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


def _step_of(file: TableFile) -> int:
    found = re.search(r'"global_step":\s*(\d{1,18})', file.beginning)
    return int(found.group(1)) if found else 0


def _begin_alike(one: TableFile, other: TableFile) -> bool:
    columns = [(own.values, other.head.numbers.get(name, own).values) for name, own in one.head.numbers.items()]
    return all(np.array_equal(mine[: len(theirs)], theirs[: len(mine)], equal_nan=True) for mine, theirs in columns)
