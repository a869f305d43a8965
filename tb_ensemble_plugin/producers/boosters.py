"""Boosters other than XGBoost. They name their evaluation sets otherwise, and are read as it is."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.logs.model import About, EventLog, Folder
from tb_ensemble_plugin.logs.tables.as_log import as_log, clock_in, steps_in
from tb_ensemble_plugin.logs.tables.model import Column, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.tags import TagName
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.xgboost import XGBoost
from tb_ensemble_plugin.runs.producer import Clues, Exactness, Role, TableRuns
from tb_ensemble_plugin.settings import Settings

_SETS = {r"^valid_(?=\d)": "validation_", r"^learn(?![a-z])": "train", r"^test$": "validation"}
_PLACE = regex(r"learn|test\d*")
_TABLES = {"learn_error.tsv": "learn", "test_error.tsv": "test"}
_JSON = "catboost_training.json"


class Booster(XGBoost):
    """LightGBM's sets are `training` and `valid_1`, and CatBoost's `learn` and `test`."""

    name = "a booster"

    def wrote(self, clues: Clues) -> bool:
        return any(re.match(r"valid_\d[/_]", tag) for tag in clues.tags) and "epoch" not in clues.tags

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        return super().name_of(_as_in_xgboost(tag), list(map(_as_in_xgboost, tags)))


class CatBoost(Booster):
    """`catboost_info` has the same numbers three times: as event files in `learn` and `test`, as JSON and as tables."""

    name = "CatBoost"
    exactness = Exactness.TABLE
    saves_its_table_again = names_its_runs = True

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        home, place = posixpath.split(folder.name)
        is_its_own = all(log.file.name.endswith(("events.out.tfevents", _JSON, *_TABLES)) for log in folder.logs)
        if not (_PLACE.fullmatch(place) and is_its_own and posixpath.join(home, "learn") in runs):
            return None
        # It chooses its best round by the last of its evaluation sets, which it calls test sets.
        is_last = posixpath.join(home, f"test{int(place[4:] or 0) + 1}") not in runs if place != "learn" else False
        split = "train" if place == "learn" else "validation" if is_last else "test"
        return Role(folder, home or ".", place, split)  # type: ignore[arg-type]

    def wrote(self, clues: Clues) -> bool:
        return "learn" in clues.places

    def wrote_table(self, file: TableFile) -> bool:
        return file.basename in (_JSON, *_TABLES)

    def current_tables(self, files: Sequence[TableFile]) -> Sequence[TableFile]:
        return [file for file in files if file.basename == _JSON] or files

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        if file.basename == _JSON:
            return self._in_json(file)
        table = file.table()
        tags = {name: column for name, column in table.numbers.items() if name != "iter"}
        return {_TABLES[file.basename]: (as_log(file.file, table, steps_in(table, "iter"), tags, None, self.name),)}

    def _in_json(self, file: TableFile) -> TableRuns:
        try:
            saved = json.loads(decoded(file.content()))
            meta, rounds = saved["meta"], saved["iterations"]
            every = np.arange(len(rounds))
            steps, seconds = (np.array([one[key] for one in rounds], float) for key in ("iteration", "passed_time"))
            table = Table(len(rounds), (), {"seconds": Column(every, seconds)})
            runs: dict[str, tuple[EventLog, ...]] = {}
            for kind in ("learn", "test") if rounds else ():
                metrics = meta[f"{kind}_metrics"]
                goals = {
                    one["name"]: one["best_value"].lower() for one in metrics if one["best_value"] in ("Min", "Max")
                }
                selects_by = (metrics[0]["name"], "eval_metric") if kind == "test" and metrics else None
                about = About(planned_steps=int(meta["iteration_count"]), goals=goals, selects_by=selects_by)
                for place in meta[f"{kind}_sets"]:
                    tags = {one["name"]: _column(rounds, place, at) for at, one in enumerate(metrics)}
                    runs[place] = (as_log(file.file, table, steps, tags, clock_in(table, "seconds"), self.name, about),)
            return runs
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unreadable("is not as CatBoost writes it; it may have been cut short") from None


PRODUCERS = (Booster(), CatBoost())


def _as_in_xgboost(tag: str) -> str:
    for pattern, replacement in _SETS.items():
        tag = re.sub(pattern, replacement, tag)
    return tag


def _column(rounds: Sequence[Mapping[str, Sequence[float]]], place: str, at: int) -> Column:
    rows = [row for row, one in enumerate(rounds) if len(one.get(place, ())) > at]
    return Column(np.array(rows, np.int64), np.array([rounds[row][place][at] for row in rows], float))
