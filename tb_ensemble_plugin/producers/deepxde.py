"""DeepXDE, which trains on the full batch: through our callback, or from its own loss.dat.

That holds rows of the step, k training losses, k test losses and m metrics. It records neither k nor m.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.logs.model import Question
from tb_ensemble_plugin.logs.tables.as_log import as_log
from tb_ensemble_plugin.logs.tables.model import Column
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.clocks import Index
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.reading.trace import Floats, Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Caveat, Clues, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_FULL_BATCH = Reason("full_batch", "DeepXDE trains on the full batch, so each iteration is an epoch.")
FILE_NAME = "loss.dat"
_HEADER = regex(r"step\W+loss_train\W+loss_test")


class DeepXDE(Producer):
    name = "DeepXDE"
    step_is = "one iteration, on the full batch"
    habits = Habits(repeats_steps=True)  # Each call of `train` logs the step at which the last one ended.

    def wrote_table(self, file: TableFile) -> bool:
        return file.basename == FILE_NAME or bool(
            _HEADER.search(file.beginning[:200]) and "metrics_test" in file.beginning[:200]
        )

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.matrix()
        steps, *columns = (column.values for column in table.numbers.values())
        if len(columns) < 2:
            raise Unreadable("holds no rows of a step, training losses and test losses")
        values = np.stack(columns, axis=1)
        k = _components(values, settings.loss_components)
        tags = {tag: Column(np.arange(table.length), own) for tag, own in _named(values, k).items()} if k else {}
        log = as_log(file.file, table, steps, tags, written_by=self.name)
        if not k:
            ask = f"give the number of loss terms (1 to {len(columns) // 2}) with --loss-components"
            question = Question(
                file.file.name, f"does not record how many of its {len(columns)} columns are losses; {ask}"
            )
            log = replace(log, problems=(*log.problems, question))
        return {"": (log,)}

    def wrote(self, clues: Clues) -> bool:
        return payload.FULL_BATCH_TAG in clues.tags

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        """Tags are SPLIT/METRIC, and a loss term keeps the name that its user gave it."""
        word, _, metric = tag.partition("/")
        return TagName(metric, metric, SPLIT_WORDS[word], None) if metric and word in SPLIT_WORDS else parse_tag(tag)

    def reading(self, facts: Facts) -> Reading:
        return Reading("framework_steps", _FULL_BATCH.says, Index(0))

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason]:
        return "per_epoch", _FULL_BATCH

    def caveat_on(self, tag: Tag, kind: Kind, training: Training) -> Caveat | None:
        if tag.text != "test/loss":
            return None
        timeline = training.stages[-1].timeline
        values = {one.text: timeline.trace(one).values for one in timeline.counts}
        terms = {text.removeprefix("test/loss/"): own for text, own in values.items() if text.startswith("test/loss/")}
        untested = [name for name, own in terms.items() if not own.any() and np.any(values.get(f"train/loss/{name}"))]
        if not untested or tag.text not in values:
            return None
        # The callback of an earlier release logged the plain sum.
        is_plain = np.isclose(values[tag.text][0], sum(own[0] for own in terms.values()), rtol=1e-6, atol=0)
        remedy = "so rank by train/loss" if is_plain else "so the test loss takes that from training"
        return Caveat(f"DeepXDE logs 0 as the test loss of term {', '.join(untested)}, {remedy}.")


PRODUCERS = (DeepXDE(),)


def _components(columns: Floats, given: int | None) -> int | None:
    most = columns.shape[1] // 2
    if given is not None:
        if given > most:
            raise Unreadable(f"has {columns.shape[1]} columns after the step, too few for {given} loss components")
        return given
    if most == 1:
        return 1
    # A boundary term is the same in training and test, so its twin lies k columns on. Constant columns prove nothing.
    varies = (np.diff(np.nan_to_num(columns), axis=0) != 0).any(axis=0) | ((len(columns) == 1) & (columns[0] != 0))
    fitting = [
        k
        for k in range(1, most + 1)
        if any(varies[i] and np.array_equal(columns[:, i], columns[:, i + k], equal_nan=True) for i in range(k))
    ]
    # For integral and fractional equations, the test losses end in a 0 for each condition.
    end = int(np.flatnonzero(~columns.any(axis=0)).max(initial=-1)) + 1
    if not fitting and end > 2 and end % 2 == 0 and varies[end // 2 - 1] and varies[end // 2]:
        return end // 2
    return fitting[0] if len(fitting) == 1 else None


def _named(values: Floats, k: int) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    train = values[:, :k]
    for split, losses in (("train", train), ("test", values[:, k : 2 * k])):
        # A condition that was not tested is logged as 0, and a run that ignores it must not win by that.
        with np.errstate(all="ignore"):
            columns[f"{split}/loss"] = np.where(losses.any(axis=0) | (k == 1), losses, train).sum(axis=1)
        columns |= {f"{split}/loss/{index}": losses[:, index] for index in range(k) if k > 1}
    return columns | {f"test/metric/{index}": own for index, own in enumerate(values[:, 2 * k :].T)}
