"""DeepXDE's loss.dat: rows of the step, k training losses, k test losses and m metrics. It records neither k nor m."""

from __future__ import annotations

import re

import numpy as np

from tb_ensemble_plugin.curves.aggregate.series import by_step
from tb_ensemble_plugin.curves.boundaries import full_batch
from tb_ensemble_plugin.curves.boundaries.labels import by_point
from tb_ensemble_plugin.curves.model import Experiment, Series
from tb_ensemble_plugin.curves.names import Split, parse_tag
from tb_ensemble_plugin.curves.timeline import Floats, Trace
from tb_ensemble_plugin.logs.model import Folder, Problem, Question
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded

FILE_NAME = "loss.dat"
MAX_BYTES = 64 << 20
_HEADER = re.compile(r"step\W+loss_train\W+loss_test")
_EXPONENT = re.compile(r"[eE][-+]\d\d")


def is_loss_dat(file: File) -> bool:
    """For a file that the user named: by its name or its header."""
    try:
        return file.name.endswith(FILE_NAME) or bool(_HEADER.search(decoded(file.read(0, 200))))
    except OSError:
        return False


def read_loss_dat(folder: Folder, file: File, components: int | None) -> Experiment:
    series: tuple[Series, ...] = ()
    messages: list[str] = []
    questions: list[Problem] = []
    try:
        if file.size > MAX_BYTES:
            raise ValueError(f"is larger than the limit of {MAX_BYTES >> 20} MB")
        rows = _rows(decoded(file.read()), messages)
        if k := _components(rows[:, 1:], components):
            series = _series(folder.name, rows, k)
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
    return Experiment(
        folder.name,
        (folder,),
        None,
        series,
        series,
        problems=(*(Problem(file.name, text) for text in messages), *questions),
    )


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


def _series(run: str, rows: Floats, k: int) -> tuple[Series, ...]:
    columns: dict[str, tuple[Split, Floats]] = {}
    splits: tuple[tuple[Split, Floats], ...] = (("train", rows[:, 1 : 1 + k]), ("test", rows[:, 1 + k : 1 + 2 * k]))
    for split, losses in splits:
        with np.errstate(all="ignore"):
            columns[f"{split}/loss"] = split, losses.sum(axis=1)
        columns |= {f"{split}/loss/{index}": (split, losses[:, index]) for index in range(k) if k > 1}
    columns |= {f"test/metric/{index}": ("test", values) for index, values in enumerate(rows[:, 1 + 2 * k :].T)}
    steps, found = rows[:, 0].astype(np.int64), []
    for tag, (split, values) in columns.items():
        trace = Trace(run, tag, parse_tag(tag), split, steps, np.zeros(len(rows)), values, np.arange(len(rows)))
        found.append(by_step(by_point(trace, steps), full_batch.EVIDENCE))
    return tuple(found)
