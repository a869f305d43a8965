"""The format of XGBoost before JSON, which its pickles held until 1.6: C structs, one after another."""

from __future__ import annotations

import re
import struct
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.limits import MAX_TREES
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

_LEARNER, _BOOSTER, _TREE, _STATISTICS = 136, 160, 148, 16
# It may have no mark of its own. But the names of the objective and of the booster follow the first struct.
BEGINNING = regex(
    rb"(?:binf|CONFIG-offset:.{8}(?:binf)?)?.{%d}.\0{7}([\w:]{1,40}).\0{7}(gbtree|dart|gblinear)" % _LEARNER, re.DOTALL
)


def parse(data: bytes) -> dict[str, Any]:
    """What the same model has in JSON, as far as it is needed."""
    found = BEGINNING.match(data)
    if found is None or found[2] == b"gblinear":
        raise Unreadable("holds a model in XGBoost's old binary format that is not read; save it as .json or .ubj")
    trees, place = [], found.end() + _BOOSTER
    try:
        [count] = struct.unpack_from("<I", data, found.end())
        at_most(count, MAX_TREES, "trees")
        for _ in range(count):
            [size] = struct.unpack_from("<I", data, place + 4)
            _, left, right, features, _ = np.frombuffer(data, "<i4", 5 * size, place + _TREE).reshape(-1, 5).T
            trees.append({"left_children": left, "right_children": right, "split_indices": features & 0x7FFFFFFF})
            place += _TREE + size * (20 + _STATISTICS)
    except Unreadable:
        raise
    except (struct.error, ValueError):
        raise Unfinished from None
    booster = {"name": found[2].decode(), "model": {"trees": trees}}
    return {"learner": {"gradient_booster": booster, "objective": {"name": found[1].decode()}}}
