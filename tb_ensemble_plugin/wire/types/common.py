"""What several documents share."""

from __future__ import annotations

from typing import Literal, TypeAlias

from tb_ensemble_plugin.record import Record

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
