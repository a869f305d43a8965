"""A W&B run, from its `.wandb` file. Online and offline runs write the same, and only ever append to it."""

from __future__ import annotations

import contextlib
import copy
import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from google.protobuf.message import DecodeError

from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.growing import CHUNK, Bookmark
from tb_ensemble_plugin.logs.tables.model import Pieces, Table, check_width
from tb_ensemble_plugin.logs.trackers.wandb_records import FIRST_RECORD, MAGIC, Framing, record_class
from tb_ensemble_plugin.logs.unreadable import Unreadable

STEP, TIME = "_step", "_timestamp"

_DEEPEST = 6
_GOALS: dict[int, Literal["min", "max"]] = {1: "min", 2: "max"}


@dataclass
class WandbRun:
    run_id: str = ""
    name: str = ""
    group: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    goals: dict[str, Literal["min", "max"]] = field(default_factory=dict)
    """From `define_metric`, by name or glob, as is the next."""
    step_metrics: dict[str, str] = field(default_factory=dict)
    exit_code: int | None = None


class WandbFile:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bookmark: Bookmark | None = None

    def read(self, file: File, is_growing: bool) -> tuple[WandbRun, Table]:
        """The table is its history, with a row for each step. Raises OSError or Unreadable."""
        with self._lock:
            earlier, self._bookmark = self._bookmark, None
            if earlier is None or not earlier.goes_on_in(file):
                if not MAGIC.startswith(file.read(0, len(MAGIC))):
                    raise Unreadable("is no W&B run, or its beginning is damaged")
                self._run, self._pieces, self._framing = WandbRun(), Pieces(), Framing()
                self._media: set[str] = set()
            bookmark, offset = Bookmark(file), None
            while offset != self._framing.offset:
                offset = self._framing.offset
                self._add(self._framing.records(file.read(offset, CHUNK)))
            self._bookmark = bookmark
            table, media = self._pieces.table(), tuple(self._media)
            numbers = {name: column for name, column in table.numbers.items() if not name.startswith(media)}
            table = replace(table, numbers=numbers, messages=tuple(self._losses(file, is_growing)))
            return copy.deepcopy(self._run), table

    def _losses(self, file: File, is_growing: bool) -> Iterator[str]:
        framing = self._framing
        if framing.damage:
            yield (
                f"is damaged in {len(framing.damage):,} of its blocks, from offset {framing.damage[0]}; "
                f"the other {self._pieces.length:,} steps are shown"
            )
        elif not is_growing and (file.size - framing.offset >= FIRST_RECORD or framing.is_within_a_record):
            yield "ends in the middle of a record, as after a kill; what came before is shown"

    def _add(self, records: Iterator[bytes]) -> None:
        parse, row = record_class().FromString, self._pieces.length
        cells: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        for data in records:
            try:
                record = parse(data)
                if (kind := record.WhichOneof("value")) != "history":
                    if kind:  # Most records are of other kinds, such as the machine's load.
                        self._note(record)
                    continue
                history = record.history
                for item in history.item:
                    cells[item.key or ".".join(item.nested_key)][row] = item.value_json or _typed(item)
                if row not in cells[STEP]:
                    cells[STEP][row] = history.step.num
                row += 1
            except (DecodeError, ValueError, TypeError, RecursionError):
                self._framing.damage.append(self._framing.offset)
        self._pieces.length = row
        for name, own in cells.items():
            self._add_column(name, own, 0)
        check_width(len(self._pieces.names))

    def _add_column(self, name: str, cells: Mapping[int, Any], depth: int) -> None:
        if name.endswith("._type"):  # The sizes of an image or a table are no metrics.
            self._media.add(name.removesuffix("_type"))
            return
        with contextlib.suppress(ValueError, OverflowError):
            self._pieces.add(name, list(cells), np.array(list(cells.values()), np.float64))
            return
        numbers, inner = {}, defaultdict[str, dict[int, Any]](dict)
        for row, cell in cells.items():
            with contextlib.suppress(ValueError, OverflowError, RecursionError):
                if not str(cell).startswith("{"):
                    numbers[row] = float(cell.strip('"') if cell in ('"NaN"', '"Infinity"', '"-Infinity"') else cell)
                elif depth < _DEEPEST and '"_type"' not in cell:  # Older versions keep a nested dict in one cell.
                    for key, value in json.loads(cell).items():
                        inner[f"{name}.{key}"][row] = json.dumps(value)
        self._pieces.add(name, list(numbers), np.array(list(numbers.values()), np.float64))
        for key, own in inner.items():
            self._add_column(key, own, depth + 1)

    def _note(self, record: Any) -> None:
        run = self._run
        if record.HasField("run"):
            own = record.run
            run.run_id, run.name, run.group = own.run_id or run.run_id, own.display_name or run.name, own.run_group
            _change(run.config, own.config)
        elif record.HasField("config"):
            _change(run.config, record.config)
        elif record.HasField("metric"):
            metric = record.metric
            name, kept = metric.name or metric.glob_name, metric.summary
            if goal := _GOALS.get(metric.goal or kept.min + 2 * kept.max):
                run.goals[name] = goal
            if metric.step_metric:
                run.step_metrics[name] = metric.step_metric
        elif record.HasField("exit") and not record.exit.not_complete:
            run.exit_code = record.exit.exit_code


def _typed(item: Any) -> Any:
    return getattr(item, item.WhichOneof("value") or "value_json")


def _change(config: dict[str, Any], change: Any) -> None:
    for items, is_removal in ((change.update, False), (change.remove, True)):
        for item in items:
            *path, name = item.nested_key[:_DEEPEST] or [item.key]
            inner = config
            for key in path:
                inner[key] = inner = inner[key] if isinstance(inner.get(key), dict) else {}
            if is_removal:
                inner.pop(name, None)
            else:
                inner[name] = json.loads(item.value_json or "null")
    config.pop("_wandb", None)


def config_in(saved: Mapping[str, Any]) -> dict[str, Any]:
    """From the content of a run's `files/config.yaml`."""
    wrapped = (item for item in saved.items() if isinstance(item[1], dict) and item[0] != "_wandb")
    return {name: own.get("value") for name, own in wrapped}
