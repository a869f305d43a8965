"""The leaderboard as JSON, as flat rows and as text."""

from __future__ import annotations

import statistics
from dataclasses import asdict, fields

from tb_ensemble_plugin.compare.leaderboard import Leaderboard, Row
from tb_ensemble_plugin.export.rows import MISSING, number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.columns import Json

ROW_FIELDS = (*(field.name for field in fields(Row)), "group")
_AVERAGED = ("best", "best_epoch", "last", "gap")
FOLDED_FIELDS = ("group", "n", *(f"{name}_{part}" for name in _AVERAGED for part in ("mean", "std")), "params")


def leaderboard_json(board: Leaderboard) -> Json:
    groups = [
        {
            "name": group.name,
            "experiments": list(group.experiments),
            "epochs": [asdict(epoch) for epoch in group.epochs],
        }
        for group in board.groups
    ]
    head = {"metric": board.metric, "split": board.split, "goal": board.goal}
    return {**head, "rows": leaderboard_rows(board), "groups": groups, "folded": folded_rows(board)}


def leaderboard_rows(board: Leaderboard) -> list[Json]:
    group_of = {name: group.name for group in board.groups for name in group.experiments}
    return [{**asdict(row), "group": group_of.get(row.experiment)} for row in board.rows]


def folded_rows(board: Leaderboard) -> list[Json]:
    """One for each group, and for each experiment in none; best first. `n` counts the runs that have a best value."""
    members: dict[str, list[Json]] = {}
    for row in leaderboard_rows(board):
        members.setdefault(row["group"] or row["experiment"], []).append(row)
    folded = []
    for name, rows in members.items():
        ranked = [row for row in rows if row["best"] is not None]
        summary: Json = {"group": name, "n": len(ranked)}
        for field in _AVERAGED:
            values = [row[field] for row in ranked if row[field] is not None]
            summary[f"{field}_mean"] = statistics.mean(values) if values else None
            summary[f"{field}_std"] = statistics.stdev(values) if len(values) > 1 else None
        sizes = {row["params"] for row in rows}
        folded.append({**summary, "params": sizes.pop() if len(sizes) == 1 else None})
    sign = 1 if board.goal == "min" else -1
    return sorted(folded, key=lambda row: (row["best_mean"] is None, sign * (row["best_mean"] or 0)))


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def leaderboard_table(board: Leaderboard) -> str:
    heading = printable(f"By {board.split} {board.metric}; {'lower' if board.goal == 'min' else 'higher'} is better")
    header = ("experiment", "best", "at epoch", "last", "gap", "epochs", "time", "members", "parameters")
    rows = [
        (
            r.experiment,
            r.best,
            r.best_epoch,
            r.last,
            r.gap,
            r.epochs,
            _duration(r.seconds),
            r.members,
            "at least " * r.at_least + number(r.params),
        )
        for r in board.rows
    ]
    text = f"{heading}\n{text_table(header, rows)}"
    return f"{text}\n\n{folded_table(board)}" if board.groups else text


def folded_table(board: Leaderboard) -> str:
    def spread(row: Json, name: str) -> str:
        std = row[f"{name}_std"]
        return number(row[f"{name}_mean"]) + ("" if std is None else f" ± {std:.2g}")

    rows = [
        (row["group"], row["n"], spread(row, "best"), spread(row, "last"), row["params"]) for row in folded_rows(board)
    ]
    return text_table(("group", "n", "best (mean ± std)", "last (mean ± std)", "parameters"), rows)
