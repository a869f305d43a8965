# Written by scripts/generate_types.py from wire/types/common.py. Change that file, not this one.
from __future__ import annotations

from tb_ensemble_plugin.api.record import Record
from typing import Literal, TypeAlias, TypedDict

Split: TypeAlias = Literal["train", "validation", "test"]
Goal: TypeAlias = Literal["min", "max"]
Kind: TypeAlias = Literal["per_batch", "running_mean", "per_epoch"]
Boundaries: TypeAlias = Literal[
    "setting", "marker", "epoch_scalar", "epoch_summaries", "steps", "alternation", "unknown"
]
Basis: TypeAlias = Literal["evaluation", "epoch", "window", "final"]
Column: TypeAlias = list[float | None]
Setting: TypeAlias = str | float | bool | None


class Problem(Record):
    path: str
    message: str
