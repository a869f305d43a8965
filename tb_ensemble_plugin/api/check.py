"""The result of holding a training against a baseline."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tb_ensemble_plugin.analysis.gate import Check
from tb_ensemble_plugin.api.results import RecordResult
from tb_ensemble_plugin.export import markdown
from tb_ensemble_plugin.export.names import plain_names
from tb_ensemble_plugin.export.rows import prose, text_table
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.wire.columns import Json

if TYPE_CHECKING:
    _Check = Check
else:
    _Check = object


class CheckResult(RecordResult, _Check):
    """It is true if it passed, so that `assert logs.check(baseline)` does what it says."""

    _columns = ("passed", "metric", "split", "new", "baseline", "difference", "tolerance", "reason")

    def __init__(self, check: Check, problems: Iterable[Problem], roots: tuple[str, str]) -> None:
        """`roots` are what its text calls the tops of the new logdir and of the baseline."""
        self._check, self.problems, self._roots = check, tuple(dict.fromkeys(problems)), roots

    def __bool__(self) -> bool:
        return self._check.passed

    def _build(self) -> Check:
        return self._check

    def to_dict(self) -> Json:
        return {**self._check.to_dict(), "problems": [asdict(each) for each in self.problems]}

    def _rows(self) -> list[Json]:
        return [self._check.to_dict()]

    def _table(self) -> dict[str, list[Any]]:
        check = self._check
        sides = (check.new_runs, check.baseline_runs)
        columns: dict[str, list[Any]] = {
            "": ["new", "baseline"],
            f"{check.split} {check.metric}": [check.new, check.baseline],
        }
        if any(runs not in ([], ["."]) for runs in sides):
            shown = map(plain_names, sides, self._roots)
            columns["of"] = [f"{len(runs)} repeats, such as {runs[0]}" if runs[1:] else "".join(runs) for runs in shown]
        return columns

    def __str__(self) -> str:
        columns = self._table()
        table = text_table(list(columns), zip(*columns.values(), strict=True), left=(0, 2))
        return f"{prose(['Passed.' if self else 'Failed.', self._check.reason])}\n{table}"

    def to_markdown(self) -> str:
        verdict = markdown.paragraph(["**Passed.**" if self else "**Failed.**", self._check.reason])
        return f"{verdict}\n\n{markdown.table(self._table())}"
