"""A history that was saved whole: Keras's `history.history`, a booster's `evals_result`, or a loop's own lists."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from tb_ensemble_plugin.logs.model import About, EventLog
from tb_ensemble_plugin.logs.tables.as_log import as_log
from tb_ensemble_plugin.logs.tables.histories import NPY, PICKLE, Path, lists_in
from tb_ensemble_plugin.logs.tables.model import Column, Floats, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.runs import as_path
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, parse_tag, turn_in_a_row
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.boosters import Booster
from tb_ensemble_plugin.producers.own_table import OwnTable
from tb_ensemble_plugin.runs.producer import TableRuns
from tb_ensemble_plugin.runs.table_columns import EPOCH, NAMED_AS_A_HISTORY, STEPS, counter_in, shows_learning
from tb_ensemble_plugin.settings import Settings

_LARGEST = 32 << 20
_JSON = regex(r'\s*(\[\s*)?\{\s*"')
_A_LIST = regex(r'"\s*:\s*(\[\s*"?[-\dNn\[]|\{\s*"0"\s*:)')
_A_SCORE = regex(r"loss|acc|err|auc|rmse|mse|mae|reward|valid|dice|iou|f1", re.IGNORECASE)
_OF_NAMES = regex(rb"\x80[\x02-\x05](\x95.{8})?[}\]]|.*(History|defaultdict|OrderedDict|'\|O')", re.DOTALL)
_BOOSTERS_SET = regex(r"valid(ation)?_\d+|learn")
_BOOSTERS_METRIC = regex(r"(\w+_|m)?logloss|l[12]|rmse|m?error|auc|aucpr|ndcg.*", re.IGNORECASE)
_WRAPPER = regex(r"(\w+_)?(history|hist|metrics|results?|logs?|stats|curves|evals_result)")


class SavedHistory(OwnTable):
    name = "a saved history"
    step_is = "a value's place in its list, unless a list counts the steps"

    def wrote_table(self, file: TableFile) -> bool:
        if file.first_bytes.startswith((PICKLE, NPY)):
            may_be_one = bool(_OF_NAMES.match(file.first_bytes))
        else:
            is_one_document = _JSON.match(file.beginning) and not re.match(r"\s*\{.*\}\s*\n\s*\{", file.beginning)
            may_be_one = bool(
                is_one_document and _A_LIST.search(file.beginning) and not file.basename.endswith(".ipynb")
            )
        if not (may_be_one and _A_SCORE.search(file.beginning) and file.file.size <= _LARGEST):
            return False
        try:
            file.remembered[SavedHistory] = runs = self._runs(file)
        except Unreadable:
            return bool(NAMED_AS_A_HISTORY.search(file.basename.lower())) and file.head.length < 2
        return bool(runs)

    def lacking_in(self, file: TableFile) -> str | None:
        return None

    def expected_of(self, file: TableFile) -> str | None:
        is_binary = file.first_bytes.startswith((PICKLE, NPY)) and re.search("histor|losses", file.basename.lower())
        return "holds no dict with a list of numbers for each metric, or is over 32 MiB" if is_binary else None

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        return file.remembered.get(SavedHistory) or self._runs(file)

    def _runs(self, file: TableFile) -> TableRuns:
        runs: defaultdict[Path, dict[str, Floats]] = defaultdict(dict)
        for path, values in lists_in(file.content()).items():
            # The last names say what was measured, and any before them of which model.
            start = next(
                (at for at, name in enumerate(path[:-1]) if _is_part_of_a_tag(name, path[at + 1])), len(path) - 1
            )
            if path:
                runs[tuple(name for name in path[:start] if not _WRAPPER.fullmatch(name))]["/".join(path[start:])] = (
                    values
                )
        logs = {path: log for path, lists in runs.items() if (log := self._log_of(file, lists))}
        return {as_path(*path) if len(logs) > 1 else "": (log,) for path, log in logs.items()}

    def _log_of(self, file: TableFile, lists: Mapping[str, Floats]) -> EventLog | None:
        sets, metrics = zip(*[name.rpartition("/")[::2] for name in lists], strict=True)
        is_boosted = any(map(_BOOSTERS_SET.fullmatch, sets)) or (
            all(sets) and all(map(_BOOSTERS_METRIC.fullmatch, metrics))
        )
        table = _side_by_side(lists)
        epoch, step = counter_in(table, EPOCH), counter_in(table, STEPS)
        if table.length < 2 or not (is_boosted or shows_learning(table, file.basename, bool(epoch or step))):
            return None
        if is_boosted or not (epoch or step or len({len(values) for values in lists.values() if len(values) > 1}) == 1):
            tags = {name: table.numbers[name] for name in sorted(table.numbers, key=turn_in_a_row)}
            return as_log(file.file, table, table.row_numbers(), tags, None, Booster.name if is_boosted else None)
        is_full = all(len(table.numbers[name].rows) == table.length for name in (epoch, step) if name)
        return self.log_of(file.file, table, *((epoch, step) if is_full else (None, None)), About())


PRODUCERS = (SavedHistory(),)


def _is_part_of_a_tag(name: str, inner: str) -> bool:
    is_a_set = name.lower() in SPLIT_WORDS or _BOOSTERS_SET.fullmatch(name)
    return bool(is_a_set or (inner.lower() in SPLIT_WORDS and goal_of(parse_tag(name).metric)))


def _side_by_side(lists: Mapping[str, Floats]) -> Table:
    """A list that is a whole number of times shorter, such as one for epochs beside one for batches, is spread out.

    Any other has nothing to say where its values belong, unless it only lacks the last.
    """
    scores = [len(values) for name, values in lists.items() if goal_of(parse_tag(name).metric)]
    length, columns, messages = max(scores or map(len, lists.values())), {}, []
    for name, values in lists.items():
        if len(values) in (length, length - 1) and len(values) > 1:
            columns[name] = Column(np.arange(len(values)), values)
        elif 1 < len(values) < length and length % len(values) == 0:
            columns[name] = Column(np.arange(1, len(values) + 1) * (length // len(values)) - 1, values)
        elif len(values) > 1 and goal_of(parse_tag(name).metric):
            messages.append(
                f"`{name}` is left out, since its {len(values):,} values do not line up with the others' {length:,}"
            )
    return Table(length, tuple(columns), columns, messages=tuple(messages))
