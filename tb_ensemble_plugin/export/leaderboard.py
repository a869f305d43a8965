"""The leaderboard as flat rows and as text."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.analysis.conclusion import code
from tb_ensemble_plugin.analysis.groups import FoldedRow
from tb_ensemble_plugin.compare.hparams import rounded_text
from tb_ensemble_plugin.export import markdown
from tb_ensemble_plugin.export.names import plain_names
from tb_ensemble_plugin.export.rows import number, prose, text_table
from tb_ensemble_plugin.export.sweeps import findings
from tb_ensemble_plugin.export.text import printable, said_once
from tb_ensemble_plugin.names.metrics import metric_rank
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.wire.columns import Json
from tb_ensemble_plugin.wire.types.common import Setting
from tb_ensemble_plugin.wire.types.comparison import Comparison, Row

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
ROW_FIELDS = (*_FIRST_FIELDS, "group", "best_step", "basis", "checkpoint", "status", "planned_epochs", "planned_steps")
_FOLDED_FIELDS = tuple(name for name in FoldedRow.__annotations__ if name != "hparams")
_MOST_HPARAMS_SHOWN, _LONGEST_VALUE = 8, 40
_MOST_FINALS_SHOWN = 3
_MOST_ROWS_TO_PASTE = 10
_SAYS_NOTHING = {"time": "0 s", "members": 1}
_BASES = {"window": "; the best is the mean of a window of steps", "final": "; the best is a final result"}


def _final_tags(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(tag for row in rows for tag in row.final))


def row_fields(board: Comparison) -> list[str]:
    return [*ROW_FIELDS, *(f"final.{tag}" for tag in _final_tags(board.rows)), *_hparam_fields(board)]


def folded_fields(board: Comparison) -> list[str]:
    shared = {f"hparams.{name}" for row in board.folded for name in row.hparams}
    return [*_FOLDED_FIELDS, *(field for field in _hparam_fields(board) if field in shared)]


def _hparam_fields(board: Comparison) -> list[str]:
    return [f"hparams.{name}" for name in board.varying]


def flat_rows(rows: Sequence[Mapping[str, Any]]) -> list[Json]:
    return [
        {**row, **{f"{key}.{name}": value for key in ("final", "hparams") for name, value in row.get(key, {}).items()}}
        for row in rows
    ]


def renamed(board: Comparison, runs: Mapping[str, str]) -> Comparison:
    """With the names that are shown, by the whole ones in `runs`. The values in groups' names are rounded."""
    groups = [group.name for group in board.groups]
    top = next((text.partition("#")[0] for name, text in runs.items() if name.partition("#")[0] == "."), ".")
    shown = {**dict(zip(groups, plain_names(groups, top), strict=True)), **runs}

    def short(name: str) -> str:
        return shown.get(name, name)

    return replace(
        board,
        conclusion=[re.sub("`([^`]+)`", lambda found: code(short(found[1])), one) for one in board.conclusion],
        notes=[re.sub("^.*?(?=: )", lambda found: short(found[0]), note) for note in board.notes],
        rows=[replace(row, experiment=short(row.experiment)) for row in board.rows],
        folded=[replace(row, group=short(row.group)) for row in board.folded],
        groups=[replace(one, name=short(one.name), experiments=[*map(short, one.experiments)]) for one in board.groups],
        noise=board.noise and replace(board.noise, groups=[*map(short, board.noise.groups)]),
    )


def _hparam_columns(
    board: Comparison, rows: Sequence[Row] | Sequence[FoldedRow], taken: Collection[str]
) -> dict[str, list[Any]]:
    def cell(value: Setting) -> str:
        text = rounded_text(value)
        return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE // 2]}…{text[-_LONGEST_VALUE // 2 :]}"

    names = [name for name in board.varying if any(name in row.hparams for row in rows)]
    return {
        "hparams." * (name in taken) + name: [cell(r.hparams[name]) if name in r.hparams else None for r in rows]
        for name in names[:_MOST_HPARAMS_SHOWN]
    }


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "experiment": lambda row: row.experiment,
    "best": lambda row: row.best,
    "at epoch": lambda row: row.best_epoch,
    "logged as": lambda row: row.logged_epoch,
    "at step": lambda row: row.best_step,
    "last": lambda row: row.last,
    "gap": lambda row: row.gap,
    "epochs": lambda row: row.epochs,
    "status": lambda row: (
        row.status and row.status + f", {row.progress}" * bool(row.progress and row.status != "finished")
    ),
    "so far": lambda row: row.behind,
    "time": lambda row: _duration(row.seconds),
    "members": lambda row: row.members,
    "parameters": lambda row: row.params and "at least " * row.at_least + number(row.params),
}


def heading_of(board: Comparison, metric: str | None = None) -> str:
    bases = {row.basis for row in board.rows} - {None}
    better = f"{'lower' if board.goal == 'min' else 'higher'} is {'assumed to be ' * board.goal_is_guess}better"
    basis = _BASES.get(str(bases.pop()), "") if len(bases) == 1 else ""
    return f"By {board.split} {metric or board.metric}; {better}{basis}"


def row_columns(board: Comparison) -> dict[str, list[Any]]:
    """Those that would be empty are left out."""
    rows = board.rows
    columns = {name: list(map(cell, rows)) for name, cell in _COLUMNS.items()}
    tags = sorted(_final_tags(rows), key=lambda tag: metric_rank(parse_tag(tag).metric))[:_MOST_FINALS_SHOWN]
    tested = dict.fromkeys(tag for row in rows for tag in row.at_best if board.split != parse_tag(tag).split == "test")
    tested_first = sorted(tested, key=lambda tag: metric_rank(parse_tag(tag).metric))[:_MOST_FINALS_SHOWN]
    columns |= {f"{tag} at best": [row.at_best.get(tag) for row in rows] for tag in tested_first}
    columns |= {f"final {tag}": [row.final.get(tag) for row in rows] for tag in tags}
    columns |= _hparam_columns(board, rows, [*columns, "checkpoint"])
    columns["checkpoint"] = [row.checkpoint for row in rows]
    said_already = {"at step": columns["at epoch"], "last": columns["best"]}
    return {
        name: cells
        for name, cells in columns.items()
        if name == "best" or (cells != said_already.get(name) and not set(cells) <= {None, _SAYS_NOTHING.get(name)})
    }


def _opening(board: Comparison) -> list[str]:
    return [prose(board.conclusion)] * bool(board.conclusion)


def leaderboard_markdown(board: Comparison, folded: bool) -> str:
    more = len(board.folded if folded else board.rows) - _MOST_ROWS_TO_PASTE
    best = replace(board, rows=board.rows[:_MOST_ROWS_TO_PASTE], folded=board.folded[:_MOST_ROWS_TO_PASTE])
    table = markdown.table(folded_columns(best) if folded else row_columns(best))
    heading = markdown.paragraph([heading_of(board, code(board.metric or "")) + "."])
    parts = [markdown.paragraph(board.conclusion), heading, table, f"And {more:,} more." * (more > 0)]
    return "\n\n".join(filter(None, parts))


def leaderboard_table(board: Comparison) -> str:
    shown = row_columns(board)
    left = (0, len(shown) - 1) if "checkpoint" in shown else (0,)
    heading = printable(heading_of(board)) + printable(f". It ranks because {board.why}.") * bool(board.why)
    parts = [*_opening(board), f"{heading}\n{text_table(list(shown), zip(*shown.values(), strict=True), left)}"]
    hidden = len(board.varying) - _MOST_HPARAMS_SHOWN
    notes = said_once(board.notes) + [f"{hidden:,} more hyperparameters vary; CSV and JSON have them all."] * (
        hidden > 0
    )
    if names := list(board.set_aside)[:_MOST_HPARAMS_SHOWN]:
        notes.append(f"Set aside as no settings: {', '.join(names)}. `--hparam {names[0]}=setting` counts one.")
    parts += ["\n".join(map(printable, notes))] * bool(notes)
    return "\n\n".join(parts + [folded_table(board)] * bool(board.groups) + findings(board))


def folded_columns(board: Comparison) -> dict[str, list[Any]]:
    def spread(mean: float | None, std: float | None) -> str:
        return number(mean) + ("" if std is None else f" ± {std:.2g}")

    rows = board.folded
    columns: dict[str, list[Any]] = {"group": [row.group for row in rows], "n": [row.n for row in rows]}
    if any(row.diverged for row in rows):
        columns["diverged"] = [row.diverged for row in rows]
    columns["best (mean ± std)"] = [spread(row.best_mean, row.best_std) for row in rows]
    columns["last (mean ± std)"] = [spread(row.last_mean, row.last_std) for row in rows]
    if any(row.params for row in rows):
        columns["parameters"] = [row.params for row in rows]
    return columns | _hparam_columns(board, rows, columns)


def folded_table(board: Comparison) -> str:
    columns = folded_columns(board)
    return text_table(list(columns), zip(*columns.values(), strict=True))


def groups_text(board: Comparison) -> str:
    return "\n\n".join([*_opening(board), folded_table(board), *findings(board)])
