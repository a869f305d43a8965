"""Whether a file's columns are one member's classes or targets, or several members."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.files.columns import Columns, Unusable, is_text, is_whole, side_by_side
from tb_ensemble_plugin.predictions.files.labels import Labels
from tb_ensemble_plugin.predictions.files.outputs import sums_to_one

_MOST_MEMBERS = 1000


@dataclass(frozen=True)
class Layout:
    by: Literal["nothing", "column", "name", "block"] = "nothing"
    """`name` is as in `rf_0, rf_1, mlp_0, mlp_1`, and `block` the same with no names."""
    endings: tuple[str, ...] = ()
    """For `name`: the classes or targets."""
    width: int = 1

    def split(self, columns: Columns) -> dict[str, Columns]:
        """By member. The one member of a whole file has no name."""
        if self.by == "nothing":
            return {"": columns}
        if self.by == "name":
            return _by_name(columns, self.endings) or {"": columns}
        if self.by == "column" and len(columns) > 1:
            return {name: {"": column} for name, column in columns.items()}
        blocks = side_by_side(columns)
        if blocks.shape[1] % self.width:
            return {"": columns}
        parts = np.split(blocks, blocks.shape[1] // self.width, axis=1)
        return {f"member_{index}": {"": part[:, 0] if self.width == 1 else part} for index, part in enumerate(parts)}


def layout_of(columns: Columns, labels: Labels, is_alone: bool) -> Layout:
    """`labels` are those of its rows. Raises Unusable where two layouts fit."""
    first = next(iter(columns.values()))
    if len(columns) == 1 and (first.ndim == 1 or is_text(first)):
        return Layout()
    classes = labels.class_names
    endings = labels.columns if labels.values.ndim > 1 else classes
    for names in (endings, tuple(map(str, range(len(endings))))):
        if len(names) > 1 and _by_name(columns, names):
            return Layout("name", names)
    if len(columns) > 1 and any(one.ndim > 1 or is_text(one) for one in columns.values()):
        return Layout("column") if is_alone else Layout()
    given = side_by_side(columns)
    width, targets = given.shape[1], np.size(labels.values[0])
    if first.ndim == 3 and first.shape[2] in (len(classes), targets):
        return Layout("block", width=first.shape[2]) if width > first.shape[2] else Layout()
    if targets > 1 or (classes and sums_to_one(given)):
        return Layout()
    if len(classes) > 1 and width % len(classes) == 0 and sums_to_one(given.reshape(-1, len(classes))):
        return Layout("block", width=len(classes))
    if width > _MOST_MEMBERS:
        return Layout()
    if len(classes) == 2:
        return _of_two_classes(given, labels)
    # A class's score does not rise with the number that the class goes by, but a member's prediction does.
    is_named = bool(classes) and (is_text(labels.values) or bool(labels.one_hot_width))
    if not is_alone or (is_named and not is_whole(given)):
        return Layout()
    could_be_classes = bool(classes) and width >= len(classes) and not is_whole(given)
    return Layout() if could_be_classes and not (_rises(given, labels.values) > 0).all() else Layout("column")


def _of_two_classes(given: NDArray[Any], labels: Labels) -> Layout:
    """Members all rise with the second class. Of two logits, the first falls."""
    assert labels.distinct is not None
    rises = _rises(given, labels.values == labels.distinct[-1])
    if given.shape[1] == 2:
        if rises[0] > 2 and rises[1] > -2:
            return Layout("column")
        is_unit = np.nanmin(given) >= 0 and np.nanmax(given) <= 1
        return Layout("column") if is_unit and rises[0] > -2 else Layout()
    if np.nanmin(given) < 0 and (rises < -3).any():
        raise Unusable(
            f"has {given.shape[1]} columns, which may be as many members or one member's logits of as many classes; "
            "save a file for each member, or probabilities"
        )
    return Layout("column")


def _rises(given: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Each column's correlation with the labels, in standard errors."""
    is_known = np.isfinite(given).all(axis=1)
    given, labels = given[is_known].astype(np.float64), labels[is_known].astype(np.float64)
    if len(given) < 2:
        return np.zeros(given.shape[1])
    covariances = (labels - labels.mean()) @ (given - given.mean(axis=0))
    return np.asarray(np.nan_to_num(covariances / (given.std(axis=0) * labels.std() * np.sqrt(len(given)))))


def _by_name(columns: Columns, endings: tuple[str, ...]) -> dict[str, Columns]:
    """Nothing, unless every column is named for one of several members and for a class, and each has all classes."""
    if len(columns) < 2 * len(endings):
        return {}
    spelled = "|".join(map(re.escape, sorted(endings, key=len, reverse=True)))
    for pattern in (
        rf"(?P<member>.+?)([\W_]+(class|proba?|p)?[\W_]?)?(?P<of>{spelled})",
        rf"(?P<of>{spelled})[\W_](?P<member>.+)",
    ):
        members: defaultdict[str, Columns] = defaultdict(dict)
        for name, column in columns.items():
            if found := re.fullmatch(pattern, name):
                members[found["member"]][found["of"]] = column
        is_complete = all(len(own) == len(endings) for own in members.values())
        if is_complete and len(members) * len(endings) == len(columns) and _are_classes(members, endings):
            return {member: {of: own[of] for of in endings} for member, own in members.items()}
    return {}


def _are_classes(members: dict[str, Columns], endings: tuple[str, ...]) -> bool:
    """`rf_0` and `rf_1` may as well be two seeds, but then they go together."""
    if len(endings) > 2 or not all(map(str.isdigit, endings)):
        return True
    pairs = [np.nan_to_num(side_by_side(own)) for own in members.values() if not any(map(is_text, own.values()))]
    return all(np.cov(pair.T)[0, 1] <= 0 for pair in pairs)
