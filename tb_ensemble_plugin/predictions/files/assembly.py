"""Puts the files together as one ensemble. A member's file that does not fit is reported, and the others count."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.files import outputs
from tb_ensemble_plugin.predictions.files.columns import (
    FIRST_UNNAMED,
    ROW_NUMBERS,
    Columns,
    InMemory,
    Unusable,
    listed,
    read_columns,
)
from tb_ensemble_plugin.predictions.files.finding import Chosen, distinct_names
from tb_ensemble_plugin.predictions.files.folds import fold_column, rows_of_fold, stacked_tables, stitched
from tb_ensemble_plugin.predictions.files.gaps import gaps_in
from tb_ensemble_plugin.predictions.files.labels import FOLD, TARGET, TRUTH, Labels, labels_in
from tb_ensemble_plugin.predictions.files.layouts import Layout, layout_of
from tb_ensemble_plugin.predictions.files.rows import Joined, joined
from tb_ensemble_plugin.predictions.loaded import Damaged, Loaded
from tb_ensemble_plugin.predictions.progress import Progress
from tb_ensemble_plugin.predictions.scores import Predictions

MAX_MEMBERS = 1000
MAX_NUMBERS = 250_000_000
_MAX_FILES = 10_000
_NUMBERS_IN_FLOAT64 = 50_000_000


@dataclass(frozen=True)
class SavedFiles:
    """The files as they were last seen. Equal ones give equal predictions."""

    members: tuple[Chosen, ...]
    labels: tuple[Chosen, ...]
    """One, or one for each fold."""
    own_output: Chosen | None = None
    folds: Chosen | None = None
    apply: tuple[Chosen, ...] = ()
    like: Chosen | None = None
    sets: tuple[OtherSet, ...] = ()
    may_lack_labels: bool = False
    """Whether `labels` is only a member's file, in the hope that it holds them."""

    @property
    def to_fit(self) -> SavedFiles:
        return replace(self, apply=(), like=None, sets=())


@dataclass(frozen=True)
class OtherSet:
    name: str
    files: SavedFiles
    is_found: bool = False
    """By its name, which is then a word in its paths."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Assembled(Loaded):
    """With how the files were read, so that the test predictions can be read alike."""

    labels: Labels
    classes: outputs.Classes | None
    key: str | None
    layout: Layout
    is_turned: bool
    identities: Mapping[str, str]
    """Each member's path, with no fold in it, and with its column if it shares the file."""
    columns: Mapping[str, tuple[str, ...]]
    """By member, those that were taken of its file."""
    readings: Mapping[str, outputs.Reading | None]
    width: int
    """Of the first member's outputs, as they were saved."""

    def turned(self, columns: Columns) -> Columns:
        return {name: one.swapaxes(0, 1) if self.is_turned and one.ndim > 1 else one for name, one in columns.items()}


@dataclass(frozen=True, eq=False)
class _Member:
    identity: str
    path: str
    own: Joined
    columns: tuple[str, ...]
    name: str | None = None
    """None for the ensemble's own output."""


@contextlib.contextmanager
def reporting(path: str, problems: list[Problem]) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Unusable as error:
        problems.append(Problem(path, str(error)))


@contextlib.contextmanager
def _needing(path: str, problems: Sequence[Problem] = ()) -> Iterator[None]:
    """Around what nothing can be scored without."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Unusable as error:
        raise Damaged(*problems, Problem(path, str(error))) from None


def assemble(files: SavedFiles, progress: Progress, known: outputs.Classes | None = None) -> Assembled:
    """`known` are the classes of another set of examples. Raises Damaged if that leaves no labels or no member."""
    problems: list[Problem] = []
    labels = _labels(files)
    folds, labelled = _folds(files, labels), len(labels.values)
    members = _of_the_same_examples(_read(files, labels, folds, problems, progress), labels, problems)
    if not any(member.name is not None for member in members):
        raise Damaged(*problems or [Problem(labels.name, "holds the labels, and no other file matches the glob")])
    first = next(replace(member.own, outputs={}) for member in members if member.name is not None)
    rows = np.arange(labelled) if first.rows is None else first.rows
    notes = _notes_on_files(members, len(rows), labelled)
    is_gap, causes = gaps_in([member.own.outputs for member in members], labels.take(rows))
    if causes:
        members = [_with(one, {name: own[~is_gap] for name, own in one.own.outputs.items()}) for one in members]
    rows = rows[~is_gap]
    labels = labels.take(rows)
    members, layout = _split(members, labels, problems)
    with _needing(labels.name, problems):
        proper = [member.own.outputs for member in members if member.name is not None]
        if not proper:
            raise Damaged(*problems)
        classes = outputs.among(known, labels) if known else outputs.classes_of(labels, proper)
        notes += [*causes, *outputs.notes_on_classes(classes, proper[0])]
        width = outputs.width_of(proper[0])
        del proper
    values, readings, members = _converted(members, classes, labels, problems)
    own_output = values.pop(None, None)
    if not values:
        raise Damaged(*problems)
    by_reading = defaultdict(list)
    for member in members:
        by_reading[readings[member.name]].append(member.name or member.path)
    notes += [f"{reading.value}: {listed(names)}." for reading, names in by_reading.items() if reading]
    predictions = Predictions(
        names=tuple(map(str, values)),
        weights=np.full(len(values), 1 / len(values)),
        labels=classes.of_examples if classes else labels.values.reshape(len(rows), -1).astype(np.float64),
        values=tuple(values.values()),
        own_output=own_output,
        classes=classes.names if classes else (),
        is_multi_label=labels.are_several,
        ids=_ids(first, labels, is_gap, rows),
        folds=_numbered(folds[rows], files.folds) if files.folds and folds is not None else None,
        are_ranks=outputs.Reading.RANKS in by_reading,
    )
    named = {member.name: member for member in members if member.name is not None}
    return Assembled(
        predictions,
        len(rows),
        {name: member.path for name, member in named.items()},
        tuple(notes),
        tuple(problems),
        labels=labels,
        classes=classes,
        key=first.key,
        layout=layout,
        is_turned=first.is_turned,
        identities={name: member.identity for name, member in named.items()},
        columns={name: member.columns for name, member in named.items()},
        readings={name: readings[name] for name in named},
        width=width,
    )


def _with(member: _Member, columns: Columns) -> _Member:
    return replace(member, own=replace(member.own, outputs=columns))


def _labels(files: SavedFiles) -> Labels:
    file, column, predicted = files.labels[0].file, files.labels[0].column, {}
    with _needing(file.name):
        tables = [read_columns(one.file) for one in files.labels]
        table = stacked_tables(tables, [one.file.name for one in files.labels]) if len(tables) > 1 else tables[0]
        has_truth = any(map(TRUTH.fullmatch, table)) or (len(table) > 2 and any(map(TARGET.fullmatch, table)))
        if files.may_lack_labels and not has_truth:
            raise Unusable("has no labels in it or beside it; give --labels, or [predictions] in tb-ensemble.toml")
        if len(table) > 1 or FIRST_UNNAMED in table:
            with contextlib.suppress(Unusable):  # It is reported when its turn comes.
                own = {one.file.location for one in files.labels}
                others = [one.file for one in files.members if one.file.location not in own]
                predicted = read_columns(others[0]) if others else {}
        # pandas heads a column that has no name with a 0, which only the number of rows tells from a label.
        lengths = {len(column) + 1 for column in predicted.values()}
        if list(table) == [FIRST_UNNAMED] and len(cells := table[FIRST_UNNAMED]) in lengths and cells[0] in (0, "0"):
            table = {FIRST_UNNAMED: cells[1:]}
        return labels_in(file.name, table, column, predicted)


def _folds(files: SavedFiles, labels: Labels) -> NDArray[Any] | None:
    """Those that were named, or else the labels' own column, which only places the files of folds that lack ids."""
    if files.folds is None:
        return next((one for name, one in labels.table.items() if FOLD.fullmatch(name)), None)
    with _needing(files.folds.file.name):
        is_beside_labels = files.folds.file.location == files.labels[0].file.location
        return fold_column(
            labels.table if is_beside_labels else read_columns(files.folds.file), files.folds.column, labels
        )


def _numbered(folds: NDArray[Any], chosen: Chosen) -> NDArray[Any]:
    distinct, numbers = np.unique(folds, return_inverse=True)
    if len(distinct) < 2:
        raise Damaged(Problem(chosen.file.name, "puts all the examples in one fold; it takes two to cross-fit"))
    return numbers


def _ids(first: Joined, labels: Labels, is_gap: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    if first.key:
        return labels.table.get(first.key, next(iter(labels.ids.values()), rows))
    own = None if first.own_ids is None else first.own_ids[~is_gap]
    return next((one for name, one in labels.ids.items() if name != ROW_NUMBERS), rows if own is None else own)


def _read(
    files: SavedFiles, labels: Labels, folds: NDArray[Any] | None, problems: list[Problem], progress: Progress
) -> list[_Member]:
    # A glob may take in the labels' own file, which is a member only if it holds predictions too.
    own = {one.file.location for one in files.labels}
    chosen = [one for one in files.members if one.file.location not in own or _predicts(one, labels)]
    if len(chosen) > _MAX_FILES:
        raise Damaged(Problem(chosen[0].file.name, f"is one of {len(chosen):,} files; the limit is {_MAX_FILES:,}"))
    is_by_column = len({one.file.name for one in chosen}) < len(chosen)  # One file is named with several columns.
    everything = [*chosen, *([files.own_output] if files.own_output else [])]
    parts, paths, whole, numbers = [], {}, [], 0
    for done, one in enumerate(everything):
        progress("Reading the predictions", done, len(everything))
        with reporting(one.file.name, problems):
            part = joined(read_columns(one.file), one.column, labels, rows_of_fold(one.file.name, folds))
            size = sum(column.size for column in part.outputs.values())
            if (numbers := numbers + size) > MAX_NUMBERS:
                limit = f"takes the members past the limit of {MAX_NUMBERS:,} numbers; open fewer of them"
                raise Damaged(Problem(one.file.name, limit))
            if size * len(everything) > _NUMBERS_IN_FLOAT64 and labels.distinct is not None:
                halved = {key: c.astype(np.float32) for key, c in part.outputs.items() if c.dtype in ("f8", "f2")}
                part = replace(part, outputs=part.outputs | halved)
            if done == len(chosen):
                whole.append(_Member(one.file.name, one.file.name, part, ()))
            else:
                identity = f"{one.file.name}/{one.column or 'all'}" if is_by_column else one.file.name
                parts.append((identity, part))
                paths[identity] = one.file.name
    members = stitched(parts, len(labels.values))
    if len(members) > MAX_MEMBERS:
        raise Damaged(Problem(members[0][1][0], f"is one of {len(members):,} members; the limit is {MAX_MEMBERS:,}"))
    identities = [identity for identity, _, _ in members]
    # A file that could not be read still counts, so that the others keep their names.
    unread = (
        [one.file.name for one in chosen if one.file.name not in paths.values()] if len(members) == len(parts) else []
    )
    is_named = all(isinstance(one.file, InMemory) for one in chosen) and not is_by_column
    names = (
        identities
        if is_named or not members
        else distinct_names([f"{one}.column" if is_by_column else one for one in (*identities, *unread)])
    )
    return [
        _Member(identity, paths[its[0]], part, tuple(part.outputs), name)
        for name, (identity, its, part) in zip(names, members, strict=False)
    ] + whole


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


def _split(members: Sequence[_Member], labels: Labels, problems: list[Problem]) -> tuple[list[_Member], Layout]:
    """A file may hold a column, an array or a block of columns for each of several members."""
    is_alone = sum(member.name is not None for member in members) == 1
    found, first = [], None
    for member in members:
        with reporting(member.path, problems):
            layout = Layout() if member.name is None else layout_of(member.own.outputs, labels, is_alone)
            first = first or layout
            for part, columns in layout.split(member.own.outputs).items():
                name = (part if is_alone else f"{member.name}/{part}") if part else member.name
                found.append(
                    replace(_with(member, columns), name=name, identity=f"{member.identity}/{part}".rstrip("/"))
                )
    if len(found) > MAX_MEMBERS + 1:
        raise Damaged(Problem(found[0].path, f"makes {len(found):,} members; the limit is {MAX_MEMBERS:,}"))
    return found, first or Layout()


def _converted(
    members: list[_Member], classes: outputs.Classes | None, labels: Labels, problems: list[Problem]
) -> tuple[dict[str | None, NDArray[Any]], dict[str | None, outputs.Reading | None], list[_Member]]:
    """Empties `members`, so that each file's numbers are let go as soon as they are converted."""
    values, readings, kept = {}, {}, []
    while members:
        member = members.pop(0)
        with reporting(member.path, problems):
            converted, readings[member.name] = outputs.converted(member.own.outputs, classes, labels)
            values[member.name] = np.ascontiguousarray(converted)
            kept.append(_with(member, {}))
    return values, readings, kept


def _notes_on_files(members: Sequence[_Member], covered: int, labelled: int) -> list[str]:
    first, notes = next(member for member in members if member.name is not None), []
    if covered < labelled:
        notes.append(
            f"Joined by {first.own.key or 'fold'}, the members cover {covered:,} of the {labelled:,} labelled rows."
        )
    if first.own.unused:
        taken, unused = listed(first.own.outputs), listed(first.own.unused)
        notes.append(f"Of {first.path}, {taken} is scored and not {unused}. FILE:COLUMN picks a column.")
    return notes
