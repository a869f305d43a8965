"""The leaderboard, as a result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from tb_ensemble_plugin.api.results import RecordResult
from tb_ensemble_plugin.export import leaderboard
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.wire.columns import Json

if TYPE_CHECKING:
    from tb_ensemble_plugin.wire.types.comparison import Comparison as _Comparison
else:
    _Comparison = object

_NOTHING_TO_RANK = "No run has a metric to rank by."


class Comparison(RecordResult, _Comparison):
    def __init__(self, board: _Comparison, folded: bool, problems: Iterable[Problem], shown: Mapping[str, str]) -> None:
        self._board, self._folded, self._shown_names = board, folded, shown
        self._columns = leaderboard.folded_fields(board) if folded else leaderboard.row_fields(board)
        self.problems = tuple(dict.fromkeys(problems))

    def __len__(self) -> int:
        return len(self._board.rows)

    def _build(self) -> _Comparison:
        return self._board

    def to_dict(self) -> Json:
        return {**self._board.to_dict(), "problems": [asdict(each) for each in self.problems]}

    def _rows(self) -> list[Json]:
        return leaderboard.flat_rows(self._board.folded if self._folded else self._board.rows)

    @property
    def _shown(self) -> _Comparison:
        return leaderboard.renamed(self._board, self._shown_names)

    def __str__(self) -> str:
        if self._board.metric is None:
            return _NOTHING_TO_RANK
        return (leaderboard.groups_text if self._folded else leaderboard.leaderboard_table)(self._shown)

    def to_markdown(self) -> str:
        if self._board.metric is None:
            return _NOTHING_TO_RANK
        return leaderboard.leaderboard_markdown(self._shown, self._folded)

    def _html(self) -> str:
        from tb_ensemble_plugin.export.notebook import comparison_html

        return comparison_html(self._shown, self._folded)
