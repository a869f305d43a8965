"""DeepXDE, which trains on the full batch: through our callback, or from its own loss.dat.

That holds rows of the step, k training losses, k test losses and m metrics. It records neither k nor m.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.curves.aggregate.part import Kind, Part
from tb_ensemble_plugin.curves.boundaries.labels import Verdict, by_point
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.names import SPLIT_WORDS, TagName, parse_tag
from tb_ensemble_plugin.curves.producer import Clues, Producer
from tb_ensemble_plugin.curves.rules import Reason
from tb_ensemble_plugin.curves.settings import Settings
from tb_ensemble_plugin.curves.timeline import Floats, Timeline
from tb_ensemble_plugin.logs.model import EventLog, Folder, Points, Problem, Question, Snapshot
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded

_FULL_BATCH = Reason("full_batch", "DeepXDE trains on the full batch, so each iteration is an epoch.")
FILE_NAME = "loss.dat"
MAX_BYTES = 64 << 20
_HEADER = re.compile(r"step\W+loss_train\W+loss_test")
_EXPONENT = re.compile(r"[eE][-+]\d\d")


class DeepXDE(Producer):
    name = "DeepXDE"
    step_is = "one iteration, on the full batch"
    repeats_steps = True  # Each call of `train` logs the step at which the last one ended.

    def watches(self, basename: str) -> bool:
        return basename == FILE_NAME

    def other_log(self, folder: Folder, snapshot: Snapshot, settings: Settings) -> tuple[EventLog, ...]:
        file = folder.files.get(FILE_NAME)
        if snapshot.named_file and not folder.logs and _is_loss_dat(snapshot.named_file):
            file = snapshot.named_file
        return () if file is None else (_read_loss_dat(file, settings.loss_components),)

    def wrote(self, clues: Clues) -> bool:
        return payload.FULL_BATCH_TAG in clues.tags

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        """Tags are SPLIT/METRIC, and a loss term keeps the name that its user gave it."""
        word, _, metric = tag.partition("/")
        return TagName(metric, metric, SPLIT_WORDS[word], None) if metric and word in SPLIT_WORDS else parse_tag(tag)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict:
        return Verdict("steps", _FULL_BATCH.says, lambda trace: by_point(trace, trace.steps))

    def kind_of(self, part: Part) -> tuple[Kind, Reason]:
        return "per_epoch", _FULL_BATCH


PRODUCERS = (DeepXDE(),)


def _is_loss_dat(file: File) -> bool:
    """For a file that the user named: by its name or its header."""
    try:
        return file.name.endswith(FILE_NAME) or bool(_HEADER.search(decoded(file.read(0, 200))))
    except OSError:
        return False


def _read_loss_dat(file: File, components: int | None) -> EventLog:
    scalars: dict[str, Points] = {}
    messages: list[str] = []
    questions: list[Problem] = []
    try:
        if file.size > MAX_BYTES:
            raise ValueError(f"is larger than the limit of {MAX_BYTES >> 20} MB")
        rows = _rows(decoded(file.read()), messages)
        if k := _components(rows[:, 1:], components):
            scalars = _scalars(rows, k)
        else:
            columns = rows.shape[1] - 1
            ask = f"give the number of loss terms (1 to {columns // 2}) with --loss-components"
            questions.append(
                Question(file.name, f"does not record how many of its {columns} columns are losses; {ask}")
            )
    except OSError as error:
        messages.append(f"cannot be read: {cause(error)}")
    except ValueError as error:
        messages.append(str(error))
    declared = {payload.FULL_BATCH_TAG: scalars["train/loss"]} if scalars else {}
    return EventLog(file, scalars, declared, (), (), False, (*(Problem(file.name, t) for t in messages), *questions))


def _rows(text: str, messages: list[str]) -> Floats:
    if text.startswith(LFS_POINTER.decode()):
        raise ValueError(IS_LFS_POINTER)
    parsed: dict[int, list[float] | None] = {}
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].replace('"', "").strip(" \t\x1a\xa0,;")
        if line and not _HEADER.search(line):
            parsed[number] = _numbers(line)
    widths = [len(row) for row in parsed.values() if row]
    width = max(dict.fromkeys(widths), key=widths.count, default=0)
    if width < 3:
        raise ValueError("holds no rows of a step, training losses and test losses")
    good = {number: row for number, row in parsed.items() if row and len(row) == width}
    # A file cut inside its last number would still parse, as another number: 1.5e-0 for 1.5e-03.
    ends_in_a_number = text[-1:].isdigit() or text.endswith(".")
    if ends_in_a_number and _EXPONENT.search(text) and not re.search(_EXPONENT.pattern + r"\d?\Z", text[-8:]):
        good.pop(max(parsed), None)
    if skipped := sorted(parsed.keys() - good.keys()):
        messages.append(
            f"{len(skipped):,} lines that are not whole rows of {width} numbers were skipped, from line {skipped[0]}"
        )
    if not good:
        raise ValueError("holds no whole row")
    return np.array(list(good.values()))


def _numbers(line: str) -> list[float] | None:
    # Between digits, a comma is a decimal mark if something else separates the numbers.
    decimal_commas = "." not in line and bool(re.search(r"[;\s]", line)) and not re.search(r",\s", line)
    try:
        row = [float(word) for word in re.split(r"[\s,;]+", line.replace(",", ".") if decimal_commas else line)]
    except ValueError:
        return None
    return row if 0 <= row[0] < 2**53 and row[0].is_integer() else None


def _components(columns: Floats, given: int | None) -> int | None:
    most = columns.shape[1] // 2
    if given is not None:
        if given > most:
            raise ValueError(f"has {columns.shape[1]} columns after the step, too few for {given} loss components")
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
    return fitting[0] if len(fitting) == 1 else None


def _scalars(rows: Floats, k: int) -> dict[str, Points]:
    columns: dict[str, Floats] = {}
    for split, losses in (("train", rows[:, 1 : 1 + k]), ("test", rows[:, 1 + k : 1 + 2 * k])):
        with np.errstate(all="ignore"):
            columns[f"{split}/loss"] = losses.sum(axis=1)
        columns |= {f"{split}/loss/{index}": losses[:, index] for index in range(k) if k > 1}
    columns |= {f"test/metric/{index}": values for index, values in enumerate(rows[:, 1 + 2 * k :].T)}
    steps, times = rows[:, 0].astype(np.int64), np.zeros(len(rows))
    places = np.arange(len(rows) * len(columns), dtype=np.uint32).reshape(len(rows), -1)
    return {tag: Points(steps, times, values, places[:, index]) for index, (tag, values) in enumerate(columns.items())}
