"""Puts the files together as one ensemble. A member's file that does not fit is reported, and the others count."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.files import outputs
from tb_ensemble_plugin.predictions.files.columns import (
    FIRST_UNNAMED,
    Columns,
    Unusable,
    is_text,
    listed,
    read_columns,
    side_by_side,
)
from tb_ensemble_plugin.predictions.files.finding import Chosen, distinct_names
from tb_ensemble_plugin.predictions.files.labels import Labels, labels_in
from tb_ensemble_plugin.predictions.files.rows import Joined, joined
from tb_ensemble_plugin.predictions.loaded import Damaged, Loaded
from tb_ensemble_plugin.predictions.progress import Progress
from tb_ensemble_plugin.predictions.scores import Predictions

MAX_MEMBERS = 1000
MAX_NUMBERS = 250_000_000
_NUMBERS_IN_FLOAT64 = 50_000_000


@dataclass(frozen=True)
class SavedFiles:
    """The files as they were last seen. Equal ones give equal predictions."""

    members: tuple[Chosen, ...]
    labels: Chosen
    own_output: Chosen | None


@dataclass(frozen=True, eq=False)
class _Member:
    name: str | None
    """None for the ensemble's own output."""
    path: str
    own: Joined


@contextlib.contextmanager
def _reporting(path: str, problems: list[Problem]) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Unusable as error:
        problems.append(Problem(path, str(error)))


def assemble(files: SavedFiles, progress: Progress) -> Loaded:
    """Raises Damaged if that leaves no labels or no member."""
    problems: list[Problem] = []
    labels = _labels(files)
    members = _of_the_same_examples(_read(files, labels, problems, progress), labels, problems)
    if not (proper := [member for member in members if member.name is not None]):
        raise Damaged(*problems or [Problem(labels.name, "holds the labels, and no other file matches the glob")])
    labelled, rows, key = len(labels.values), members[0].own.rows, proper[0].own.key
    if rows is not None:
        labels = replace(labels, values=labels.values[rows])
    if len(files.members) == 1:
        members = [*_members_within(proper[0], labels), *members[1:]]
    classes = outputs.classes_of(labels, [one.own.outputs for one in members if one.name is not None])
    if classes and len(classes.names) < 2:
        raise Damaged(*problems, Problem(labels.name, f"holds only one class, {listed(classes.names)}"))
    notes = _notes_on_labels(labels, labelled, classes, members[0].own.outputs, key)
    if unused := proper[0].own.unused:
        taken = listed(proper[0].own.outputs)
        notes.append(f"Of {proper[0].path}, {taken} is scored and not {listed(unused)}. FILE:COLUMN picks a column.")
    values: dict[str | None, NDArray[Any]] = {}
    paths, readings = [], defaultdict(list)
    del proper
    while members:  # Each file's numbers are let go as soon as they are converted.
        member = members.pop(0)
        with _reporting(member.path, problems):
            if classes is None:
                converted, reading = outputs.targets(member.own.outputs, labels), None
            else:
                converted, reading = outputs.probabilities(member.own.outputs, classes, labels)
            values[member.name] = np.ascontiguousarray(converted)
            readings[reading].append(member.name or member.path)
            paths += [member.path] * (member.name is not None)
    own_output = values.pop(None, None)
    if not values:
        raise Damaged(*problems)
    notes += [f"{reading.value}: {listed(names)}." for reading, names in readings.items() if reading]
    truth = classes.of_examples if classes else labels.values.reshape(len(labels.values), -1).astype(np.float64)
    names, weights = tuple(map(str, values)), np.full(len(values), 1 / len(values))
    predictions = Predictions(
        names, weights, truth, tuple(values.values()), own_output, classes.names if classes else ()
    )
    return Loaded(predictions, len(truth), dict(zip(names, paths, strict=True)), tuple(notes), tuple(problems))


def _labels(files: SavedFiles) -> Labels:
    file, predicted = files.labels.file, {}
    try:
        table = read_columns(file)
        if len(table) > 1 or FIRST_UNNAMED in table:
            with contextlib.suppress(Unusable):  # It is reported when its turn comes.
                others = [one.file for one in files.members if one.file.location != file.location]
                predicted = read_columns(others[0]) if others else {}
        # pandas heads a column that has no name with a 0, which only the number of rows tells from a label.
        lengths = {len(column) + 1 for column in predicted.values()}
        if list(table) == [FIRST_UNNAMED] and len(cells := table[FIRST_UNNAMED]) in lengths and cells[0] in (0, "0"):
            table = {FIRST_UNNAMED: cells[1:]}
        with np.errstate(all="ignore"):
            return labels_in(file.name, table, files.labels.column, predicted)
    except Unusable as error:
        raise Damaged(Problem(file.name, str(error))) from None


def _read(files: SavedFiles, labels: Labels, problems: list[Problem], progress: Progress) -> list[_Member]:
    # A glob may take in the labels' own file, which is a member only if it holds predictions too.
    chosen = [one for one in files.members if one.file.location != files.labels.file.location or _predicts(one, labels)]
    if len(chosen) > MAX_MEMBERS:
        raise Damaged(Problem(chosen[0].file.name, f"is one of {len(chosen):,} members; the limit is {MAX_MEMBERS:,}"))
    names = distinct_names([one.file.name for one in chosen]) if chosen else []
    if len(set(names)) < len(names):  # One file is named twice, with different columns.
        names = distinct_names([f"{one.file.name}/{one.column or 'all'}.column" for one in chosen])
    named: list[tuple[str | None, Chosen]] = list(zip(names, chosen, strict=True))
    named += [(None, files.own_output)] if files.own_output else []
    members, numbers = [], 0
    for done, (name, one) in enumerate(named):
        progress("Reading the predictions", done, len(named))
        with _reporting(one.file.name, problems):
            own = joined(read_columns(one.file), one.column, labels)
            size = sum(column.size for column in own.outputs.values())
            if (numbers := numbers + size) > MAX_NUMBERS:
                limit = f"takes the members past the limit of {MAX_NUMBERS:,} numbers; open fewer of them"
                raise Damaged(Problem(one.file.name, limit))
            if size * len(named) > _NUMBERS_IN_FLOAT64 and labels.distinct is not None:
                halved = {key: c.astype(np.float32) for key, c in own.outputs.items() if c.dtype in ("f8", "f2")}
                own = replace(own, outputs=own.outputs | halved)
            members.append(_Member(name, one.file.name, own))
    return members


def _predicts(chosen: Chosen, labels: Labels) -> bool:
    rest = {name: column for name, column in labels.table.items() if name not in (*labels.columns, *labels.ids)}
    return bool(chosen.column) or any(column.dtype.kind == "f" for column in rest.values())


def _of_the_same_examples(members: list[_Member], labels: Labels, problems: list[Problem]) -> list[_Member]:
    """Those that cover the examples that most of them do, and in one order where no id could put them in order."""

    def covered(member: _Member) -> bytes:
        return b"" if member.own.rows is None else member.own.rows.tobytes()

    def count(member: _Member) -> int:
        return len(labels.values if member.own.rows is None else member.own.rows)

    votes = Counter(map(covered, members))
    usual = max(members, key=lambda member: (votes[covered(member)], count(member)), default=None)
    unjoined = [member for member in members if member.own.own_ids is not None]
    if odd := [one for one in unjoined if not np.array_equal(one.own.own_ids, unjoined[0].own.own_ids)]:  # type: ignore[arg-type]
        why = f"has no ids, and {unjoined[0].path} and {odd[0].path} have theirs in different orders; add an id column"
        raise Damaged(*problems, Problem(labels.name, why))
    kept = []
    for member in members:
        if usual is None or covered(member) == covered(usual):
            kept.append(member)
        else:
            why = f"has {count(member):,} rows, which are not the same examples as the {count(usual):,} of {usual.path}"
            problems.append(Problem(member.path, why))
    return kept


def _members_within(member: _Member, labels: Labels) -> list[_Member]:
    """A file that stands alone may hold a column, or an array, for each member."""
    columns = member.own.outputs
    if len(columns) == 1 or len(columns) > MAX_MEMBERS or _are_one_members(columns, labels):
        return [member]
    return [_Member(name, member.path, replace(member.own, outputs={name: one})) for name, one in columns.items()]


def _are_one_members(columns: Columns, labels: Labels) -> bool:
    """Whether they are its classes or targets."""
    if any(column.ndim > 1 or is_text(column) for column in columns.values()):
        return False
    if labels.distinct is None:
        return labels.values.ndim > 1
    with np.errstate(all="ignore"):
        if np.mean(np.abs(side_by_side(columns).sum(axis=1) - 1) < 0.02) > 0.9:
            return True
    count = labels.one_hot_width or len(labels.distinct)
    return count > 2 and (len(columns) == count or is_text(labels.values) or bool(labels.one_hot_width))


def _notes_on_labels(
    labels: Labels, labelled: int, classes: outputs.Classes | None, first: Columns, key: str | None
) -> list[str]:
    notes = []
    if len(labels.values) < labelled:
        notes.append(f"Joined by {key}, the members cover {len(labels.values):,} of the {labelled:,} labelled rows.")
    if classes and classes.is_guessed and not outputs.named_classes(list(first), classes):
        if outputs.width_of(first) > 1:
            notes.append(f"The columns are taken to be the classes in sorted order: {listed(classes.names)}.")
        elif len(classes.names) == 2 and next(iter(first.values())).dtype.kind == "f":
            notes.append(f"Each number is taken to be for the class {classes.names[1]}.")
    if classes is None and labels.values.ndim > 1 and np.isin(labels.values, (0, 1)).all():
        notes.append("An example may have several labels here, so each is scored as a number from 0 to 1.")
    return notes
