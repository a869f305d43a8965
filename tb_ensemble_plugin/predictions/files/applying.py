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
    is_text,
    listed,
    pick,
    read_columns,
    stray_text,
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
    keys: Columns
    """The columns that say which example a row is."""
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
    # A file that cannot be read may be one fold of a member whose other folds can.
    if faults or paired(fitted.identities, [one.path for one in problems]).keys() & own.keys():
        raise Damaged(*faults, *problems)
    used = [part for its in own.values() for part in its]
    values: list[NDArray[Any]] = []
    with reporting(files.like.file.name if files.like else used[0].chosen.file.name, faults):
        form, keys = _sample_form(fitted, files.like, used) if files.like else _own_form(fitted, own)
        with_keys = [part.keys for part in used if part.keys]
        is_in_one_order = all(np.array_equal(*_comparable(one, keys or with_keys[0])) for one in with_keys)
        if not keys and not is_in_one_order:
            raise Unusable("has no ids, and the members' test files have theirs in different orders")
        for name, its in own.items():
            with reporting(its[0].chosen.file.name, faults):
                values.append(_mean_of(fitted, name, its, keys, form.count, is_in_one_order))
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
    keys = _keys_in({name: one for name, one in table.items() if name not in named}, fitted) if len(table) > 1 else {}
    columns = named
    if not (chosen.column or of_test or (named and len(set(fitted.columns.values())) == 1)):
        rest = {
            name: one for name, one in table.items() if name not in (*keys, ROW_NUMBERS) and not FOLD.fullmatch(name)
        }
        columns = output_columns(rest, fitted.labels, None)
    members = fitted.layout.split(fitted.turned(columns))
    if len(columns) > 1 and len(set(fitted.files.values())) == 1 < len(fitted.files) and "" in members:
        members = {name: {name: one} for name, one in columns.items()}  # Its members were named as FILE:COLUMN.
    return [
        _Part(chosen, f"{chosen.file.name}/{name}".rstrip("/"), keys, own, not name) for name, own in members.items()
    ]


def _keys_in(table: Columns, fitted: Assembled) -> Columns:
    """Ids, and text that is no class, such as a shop and a date. pandas's row numbers count unless they were reset."""
    ids, classes = (fitted.key, *id_columns(table)), set(fitted.labels.class_names)

    def is_a_key(name: str, column: NDArray[Any]) -> bool:
        is_words = (
            is_text(column) and column.ndim == 1 and stray_text(column) is None and not classes.issuperset(column)
        )
        return name != ROW_NUMBERS and (name in ids or (is_words and name not in fitted.labels.columns))

    keys = {name: column for name, column in table.items() if is_a_key(name, column)}
    numbers = table.get(ROW_NUMBERS)
    is_kept = numbers is not None and not np.array_equal(numbers, np.arange(len(numbers)))
    return keys or (pick(table, ROW_NUMBERS) if is_kept else {})


def _comparable(ours: Columns, theirs: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
    """One id for each row of both: of the columns that they share, or else of each one's first."""
    shared = [name for name in ours if name in theirs]
    if len(shared) < 2:
        first, second = (side[shared[0]] if shared else next(iter(side.values())) for side in (ours, theirs))
        return first, second
    first, second = (
        np.array([repr(row) for row in zip(*(side[name].tolist() for name in shared), strict=True)], object)
        for side in (ours, theirs)
    )
    return first, second


def _sample_form(fitted: Assembled, like: Chosen, parts: Sequence[_Part]) -> tuple[Form, Columns]:
    table = read_columns(like.file)
    if not table:
        raise Unusable("holds no columns")
    first, *others = [name for name in table if name != ROW_NUMBERS] or [ROW_NUMBERS]
    keys = {name: one for name, one in table.items() if any(name in part.keys for part in parts)}
    keys |= _keys_in({name: table[name] for name in list(table)[:-1]} | id_columns(table), fitted)
    is_target = first in (*fitted.labels.columns, *fitted.labels.class_names)
    if not keys and others and not is_target and is_key(table[first]):
        keys = pick(table, first)
    has_index = not isinstance(like.file, InMemory)
    kept = [name for name in table if name in keys or (name == ROW_NUMBERS and has_index)]
    targets = tuple(name for name in table if name not in (*kept, ROW_NUMBERS))
    spelled, width = read_columns(like.file, as_text=True), outputs.width_of({name: table[name] for name in targets})
    form = Form(
        {name: spelled[name] for name in kept}, targets, width, len(table[first]), like.file.name, is_given=True
    )
    return form, keys


def _own_form(fitted: Assembled, own: dict[str, list[_Part]]) -> tuple[Form, Columns]:
    """That of the first file with ids, or else of the first. Files that each hold some of the rows are put together."""
    its = next((its for its in own.values() if its[0].keys), next(iter(own.values())))
    first, width = its[0], outputs.width_of(its[0].outputs)
    names = tuple(first.outputs) if first.is_whole_file and len(first.outputs) == width else ()
    if not first.keys:
        return Form.of(fitted, {}, names, width, len(first), first.chosen.file.name), {}
    alike = (part for part in its[1:] if part.keys.keys() == first.keys.keys())
    shards = [first, *(part for part in alike if places_of(*_comparable(part.keys, first.keys)).min() < 0)]
    texts = [read_columns(part.chosen.file, as_text=True) for part in shards]
    keys = {name: np.concatenate([part.keys[name] for part in shards]) for name in first.keys}
    ids = _comparable(keys, keys)[0]
    rows = np.sort(np.unique(ids, return_index=True)[1])
    # A few repeats are a sampler's padding. Many are several rows of one patient.
    rows = rows if len(rows) > 0.9 * len(ids) else np.arange(len(ids))
    spelled = {name: np.concatenate([text[name] for text in texts])[rows] for name in keys}
    form = Form.of(fitted, spelled, names, width, len(rows), first.chosen.file.name)
    return form, {name: column[rows] for name, column in keys.items()}


def _mean_of(
    fitted: Assembled, name: str, parts: Sequence[_Part], keys: Columns, count: int, is_in_one_order: bool
) -> NDArray[Any]:
    """Of a member's files, such as one from each fold's model."""
    total, times = np.zeros((count, fitted.predictions.truth.width)), np.zeros(count)
    for part in parts:
        places = np.arange(count)
        if keys and part.keys and not np.array_equal(*(ids := _comparable(part.keys, keys))):
            if not is_key(ids[1]):
                raise Unusable(f"has its rows in another order, and {listed(keys)} does not tell them apart")
            places = places_of(*ids)
        elif len(part) != count:
            raise Unusable(f"has {len(part):,} rows, where {count:,} are to be written")
        elif not part.keys and not is_in_one_order:
            raise Unusable("has no ids, and the other files have theirs in different orders")
        np.add.at(total, places[places >= 0], _converted(fitted, name, part)[places >= 0])
        np.add.at(times, places[places >= 0], 1)
    if not times.all():
        lacking = next(iter(keys.values()))[times == 0]
        raise Unusable(f"lacks {len(lacking):,} of the {count:,} ids: {listed(lacking[:4], 3)}")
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
