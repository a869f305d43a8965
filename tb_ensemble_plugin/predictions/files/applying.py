"""Reads the members' predictions for other examples, just as those that the blend was fitted on were read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.files import outputs
from tb_ensemble_plugin.predictions.files.assembly import Assembled, SavedFiles, assemble, reporting
from tb_ensemble_plugin.predictions.files.columns import (
    ROW_NUMBERS,
    Columns,
    InMemory,
    Unusable,
    listed,
    pick,
    read_columns,
)
from tb_ensemble_plugin.predictions.files.finding import Chosen
from tb_ensemble_plugin.predictions.files.labels import FOLD, id_columns, is_key
from tb_ensemble_plugin.predictions.files.pairing import are_repeats, paired
from tb_ensemble_plugin.predictions.files.rows import OF_THE_TEST_SET, output_columns, places_of
from tb_ensemble_plugin.predictions.files.submission import Form
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.progress import silent
from tb_ensemble_plugin.predictions.scores import Predictions


@dataclass(frozen=True, eq=False)
class _Part:
    """One member's predictions in one file."""

    chosen: Chosen
    identity: str
    key: str | None
    ids: NDArray[Any] | None
    outputs: Columns
    is_whole_file: bool

    def __len__(self) -> int:
        return len(next(iter(self.outputs.values())))


def to_apply(fitted: Assembled, names: Sequence[str], files: SavedFiles) -> tuple[list[NDArray[Any]], Form]:
    """Those members' outputs, row by row as the form has them. Raises Damaged unless every one of them is there."""
    problems: list[Problem] = []
    parts: list[_Part] = []
    for chosen in files.apply:
        with reporting(chosen.file.name, problems):
            parts += _parts(fitted, chosen)
    found = paired(fitted.identities, [part.identity for part in parts])
    own = {name: [parts[place] for place in found.get(name, ())] for name in names}
    among = listed((one.file.name for one in files.apply), 4)
    faults = [Problem(name, f"has no test file among {among}") for name in names if not own[name]]
    faults += [
        Problem(name, f"has several test files, {listed(part.identity for part in its)}; name one")
        for name, its in own.items()
        if its and not are_repeats([part.identity for part in its])
    ]
    if faults:
        raise Damaged(*faults, *problems)
    used = [part for its in own.values() for part in its]
    values: list[NDArray[Any]] = []
    with reporting(files.like.file.name if files.like else used[0].chosen.file.name, faults):
        form, ids = _sample_form(fitted, files.like, used) if files.like else _own_form(fitted, own)
        count = len(used[0]) if ids is None and not files.like else form.count
        is_in_one_order = all(part.ids is None or ids is None or np.array_equal(part.ids, ids) for part in used)
        for name, its in own.items():
            with reporting(its[0].chosen.file.name, faults):
                values.append(_mean_of(fitted, name, its, ids, count, is_in_one_order))
        with_ids = [part.ids for part in used if part.ids is not None]
        if ids is None and not all(np.array_equal(one, with_ids[0]) for one in with_ids):
            raise Unusable("has no ids, and the members' test files have theirs in different orders")
    if faults:
        raise Damaged(*faults)
    return values, form


def _parts(fitted: Assembled, chosen: Chosen) -> list[_Part]:
    table = read_columns(chosen.file)
    if not table:
        raise Unusable("holds no numbers")
    of_test = {name: one for name, one in table.items() if OF_THE_TEST_SET.search(name)}
    of_test = {} if of_test.keys() <= set(fitted.labels.class_names) else of_test
    as_fitted = next((names for names in fitted.columns.values() if table.keys() >= set(names)), ())
    named = pick(table, chosen.column) if chosen.column else of_test or {name: table[name] for name in as_fitted}
    count = len(next(iter((named or table).values())))
    table = {name: one for name, one in table.items() if len(one) == count}
    key = _key_of({name: one for name, one in table.items() if name not in named}, fitted) if len(table) > 1 else None
    rest = {name: one for name, one in table.items() if name != key and name not in id_columns(table)}
    columns = named if chosen.column or of_test else None
    if columns is None:
        columns = output_columns(
            {name: one for name, one in rest.items() if not FOLD.fullmatch(name)}, fitted.labels, None
        )
        columns = named if named and len(set(fitted.columns.values())) == 1 else columns
    members = fitted.layout.split(fitted.turned(columns))
    if len(columns) > 1 and len(set(fitted.files.values())) == 1 < len(fitted.files) and "" in members:
        members = {name: {name: one} for name, one in columns.items()}  # Its members were named as FILE:COLUMN.
    ids = None if key is None else table[key]
    return [
        _Part(chosen, f"{chosen.file.name}/{name}".rstrip("/"), key, ids, own, not name)
        for name, own in members.items()
    ]


def _key_of(table: Columns, fitted: Assembled) -> str | None:
    """pandas's row numbers are ids only if they were not reset."""
    named = [name for name in (fitted.key, *id_columns(table)) if name in table and name != ROW_NUMBERS]
    numbers = table.get(ROW_NUMBERS)
    is_kept = numbers is not None and not np.array_equal(numbers, np.arange(len(numbers)))
    return named[0] if named else ROW_NUMBERS if is_kept else None


def _sample_form(fitted: Assembled, like: Chosen, parts: Sequence[_Part]) -> tuple[Form, NDArray[Any] | None]:
    table = read_columns(like.file)
    if not table:
        raise Unusable("holds no columns")
    if isinstance(like.file, InMemory) and _key_of(table, fitted) != ROW_NUMBERS:
        table = {name: one for name, one in table.items() if name != ROW_NUMBERS}
    first, theirs = next(iter(table)), (part.key for part in parts if part.key in table)
    is_target = first in (*fitted.labels.columns, *fitted.labels.class_names)
    key = next(theirs, None) or _key_of(table, fitted)
    key = key or (first if len(table) > 1 and not is_target and is_key(table[first]) else None)
    kept = [name for name in table if name == key or name in id_columns(table)]
    return _form(like, table, kept, tuple(name for name in table if name not in kept)), table[key] if key else None


def _own_form(fitted: Assembled, own: dict[str, list[_Part]]) -> tuple[Form, NDArray[Any] | None]:
    """That of the first file with ids, or else of the first."""
    its = next((its for its in own.values() if its[0].key), next(iter(own.values())))
    first, width = its[0], outputs.width_of(its[0].outputs)
    names = tuple(first.outputs) if first.is_whole_file and len(first.outputs) == width else ()
    shards = [part for part in its if part.key and (part is first or not np.isin(part.ids, first.ids).all())]  # type: ignore[arg-type]
    if first.key is None:
        return Form.of(fitted, {}, names, width, len(first), first.chosen.file.name), None
    ids = np.concatenate([part.ids for part in shards])
    spelled = np.concatenate([read_columns(part.chosen.file, as_text=True)[part.key or ""] for part in shards])
    rows = (
        np.sort(np.unique(ids, return_index=True)[1]) if len(np.unique(ids)) > 0.9 * len(ids) else np.arange(len(ids))
    )
    return Form.of(fitted, {first.key: spelled[rows]}, names, width, len(rows), first.chosen.file.name), ids[rows]


def _form(like: Chosen, table: Columns, kept: Sequence[str], targets: tuple[str, ...]) -> Form:
    spelled = read_columns(like.file, as_text=True)
    width = outputs.width_of({name: table[name] for name in targets})
    count = len(next(iter(table.values())))
    return Form({name: spelled[name] for name in kept}, targets, width, count, like.file.name, is_given=True)


def _mean_of(
    fitted: Assembled, name: str, parts: Sequence[_Part], ids: NDArray[Any] | None, count: int, is_in_one_order: bool
) -> NDArray[Any]:
    """Of a member's files, such as one from each fold's model."""
    total, times = np.zeros((count, fitted.predictions.truth.width)), np.zeros(count)
    for part in parts:
        if part.ids is None or ids is None or np.array_equal(part.ids, ids):
            if len(part) != count:
                raise Unusable(f"has {len(part):,} rows, where {count:,} are to be written")
            if part.ids is None and not is_in_one_order:
                raise Unusable("has no ids, and the other files have theirs in different orders")
            places = np.arange(count)
        else:
            places = places_of(part.ids, ids)
        np.add.at(total, places[places >= 0], _converted(fitted, name, part)[places >= 0])
        np.add.at(times, places[places >= 0], 1)
    if ids is not None and not times.all():
        raise Unusable(f"lacks {np.count_nonzero(times == 0):,} of the {count:,} ids: {listed(ids[times == 0][:4], 3)}")
    return np.asarray(total / times[:, None])


def _converted(fitted: Assembled, name: str, part: _Part) -> NDArray[Any]:
    values, reading = outputs.converted(part.outputs, fitted.classes, fitted.labels)
    if (reading is outputs.Reading.RANKS) != (fitted.readings[name] is outputs.Reading.RANKS):
        raise Unusable(f"and {fitted.files[name]} must both hold ranks, or neither")
    if missing := np.count_nonzero(~np.isfinite(values).all(axis=1)):
        raise Unusable(f"has NaN or infinity in {missing:,} rows")
    if fitted.predictions.truth.task == "regression":
        seen = fitted.predictions.values[fitted.predictions.names.index(name)]
        low, high, middle = seen.min(), seen.max(), np.median(values)
        # Later examples may well lie beyond the earlier ones, but not by a factor.
        if (middle < low / 3 and low > 0) or middle > 10 * max(high, high - low) or middle < low - 10 * (high - low):
            raise Unusable(
                f"has numbers around {middle:.4g}, and {fitted.files[name]} from {low:.4g} to {high:.4g}; "
                "save both in the same units"
            )
    return values


def another_set(fitted: Assembled, files: SavedFiles, also: Sequence[str] | None) -> tuple[Predictions, list[Problem]]:
    """Labelled predictions for other examples, under the names of the fitted members. Raises Damaged."""
    other = assemble(files, silent, fitted.classes)
    if (other.predictions.truth.task, other.predictions.truth.width) != (
        fitted.predictions.truth.task,
        fitted.predictions.truth.width,
    ):
        raise Damaged(Problem(other.labels.name, f"has another kind of labels than {fitted.labels.name}"))
    paths = list(other.identities.values())
    found = {
        name: places
        for name, places in paired(fitted.identities, paths, also).items()
        if are_repeats([paths[place] for place in places])
    }
    if not found:
        raise Damaged(Problem(paths[0], "is named like none of the members"), *other.problems)
    values = tuple(np.mean([other.predictions.values[place] for place in places], axis=0) for places in found.values())
    weights = np.full(len(found), 1 / len(found))
    return replace(other.predictions, names=tuple(found), weights=weights, values=values), list(other.problems)
