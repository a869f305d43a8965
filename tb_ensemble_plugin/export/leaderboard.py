"""The leaderboard as flat rows and as text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tb_ensemble_plugin.curves.names import metric_rank, parse_tag
from tb_ensemble_plugin.export.rows import number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.columns import Json
from tb_ensemble_plugin.wire.types.comparison import Comparison, FoldedRow, Row

_FIRST_FIELDS = (
    "experiment",
    "best",
    "best_epoch",
    "last",
    "gap",
    "epochs",
    "seconds",
    "members",
    "params",
    "at_least",
)
ROW_FIELDS = (*_FIRST_FIELDS, "group", "best_step", "basis", "checkpoint")
FOLDED_FIELDS = tuple(FoldedRow.__annotations__)
_MOST_FINALS_SHOWN = 3
_BASES = {"window": "; the best is the mean of a window of steps", "final": "; the best is a final result"}


def _final_tags(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(tag for row in rows for tag in row["final"]))


def row_fields(board: Comparison) -> list[str]:
    return [*ROW_FIELDS, *(f"final.{tag}" for tag in _final_tags(board["rows"]))]


def flat_rows(board: Comparison) -> list[Json]:
    return [{**row, **{f"final.{tag}": value for tag, value in row["final"].items()}} for row in board["rows"]]


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "experiment": lambda row: row["experiment"],
    "best": lambda row: row["best"],
    "at epoch": lambda row: row["best_epoch"],
    "at step": lambda row: row["best_step"],
    "last": lambda row: row["last"],
    "gap": lambda row: row["gap"],
    "epochs": lambda row: row["epochs"],
    "time": lambda row: _duration(row["seconds"]),
    "members": lambda row: row["members"],
    "parameters": lambda row: row["params"] and "at least " * row["at_least"] + number(row["params"]),
}


def leaderboard_table(board: Comparison) -> str:
    rows, bases = board["rows"], {row["basis"] for row in board["rows"]} - {None}
    better = f"{'lower' if board['goal'] == 'min' else 'higher'} is {'assumed to be ' * board['goal_is_guess']}better"
    heading = f"By {board['split']} {board['metric']}; {better}" + "".join(
        _BASES.get(str(b), "") for b in bases if len(bases) == 1
    )
    columns = {name: list(map(cell, rows)) for name, cell in _COLUMNS.items()}
    tags = sorted(_final_tags(rows), key=lambda tag: metric_rank(parse_tag(tag).metric))[:_MOST_FINALS_SHOWN]
    columns |= {f"final {tag}": [row["final"].get(tag) for row in rows] for tag in tags}
    columns["checkpoint"] = [row["checkpoint"] for row in rows]
    shown = {name: cells for name, cells in columns.items() if name == "best" or any(c is not None for c in cells)}
    left = (0, len(shown) - 1) if "checkpoint" in shown else (0,)
    parts = [f"{printable(heading)}\n{text_table(list(shown), zip(*shown.values(), strict=True), left)}"]
    parts += ["\n".join(map(printable, board["notes"]))] * bool(board["notes"])
    return "\n\n".join(parts + [folded_table(board)] * bool(board["groups"]))


def folded_table(board: Comparison) -> str:
    def spread(mean: float | None, std: float | None) -> str:
        return number(mean) + ("" if std is None else f" ± {std:.2g}")

    rows = [
        (
            row["group"],
            row["n"],
            spread(row["best_mean"], row["best_std"]),
            spread(row["last_mean"], row["last_std"]),
            row["params"],
        )
        for row in board["folded"]
    ]
    return text_table(("group", "n", "best (mean ± std)", "last (mean ± std)", "parameters"), rows)
