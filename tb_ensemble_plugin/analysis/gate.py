"""Whether a new training is no worse than a baseline: `tb-ensemble check`."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.analysis.conclusion import code
from tb_ensemble_plugin.analysis.groups import folding_of, scores_of
from tb_ensemble_plugin.analysis.ranking import Leaderboard, leaderboard
from tb_ensemble_plugin.compare.noise import usual_difference
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.record import Record

_ROUNDING = 1e-6
"""Event files keep seven digits, so that 0.9 less 0.89 is a little over 0.01."""


class Check(Record):
    passed: bool
    metric: str
    split: Split
    goal: Goal
    new: float | None
    """The best value, or the mean of its repeats' best values."""
    baseline: float
    difference: float | None
    """`new` less `baseline`."""
    tolerance: float
    reason: str
    """With names between backticks."""
    new_runs: list[str]
    baseline_runs: list[str]


def checked(
    new: Analysis, trainings: Sequence[Experiment], baseline: Analysis, old: Leaderboard, tolerance: float | None
) -> Check:
    """Of several groups on a side, the best counts. Raises NotFound if the baseline has no score."""
    standard = folding_of(baseline, old)
    if old.metric is None or not standard.rows or (before := standard.rows[0].best_mean) is None:
        raise NotFound(f"the baseline has no {f'finite {old.split} {old.metric}' if old.metric else 'scores'}")
    old_rows, what = standard.members[standard.rows[0].group], f"{old.split} {code(old.metric)}"
    try:
        board = leaderboard(new, trainings, old.metric, old.goal, old.split)
    except NotFound:
        board = None
    # A metric may be found under another name, as `cost` for `loss`, but only the same one can be held against it.
    folding = folding_of(new, board) if board and board.metric == old.metric else None
    best = folding.rows[0] if folding and folding.rows else None
    rows = folding.members[best.group] if folding and best else []
    after = best.best_mean if best else None
    noise = usual_difference(scores_of(rows), scores_of(old_rows)) if tolerance is None and after is not None else None
    allowed = tolerance or noise or 0.0

    # A repeat that diverged before its first evaluation has no score, and would be missed among those that have.
    groups = {new.groups[one.name] for one, _ in rows}
    repeats = [one for one in trainings if after is None or new.groups[one.name] in groups]
    diverged = [one.name for one in repeats if new.status(one)[0] == "diverged"]
    diverged += [one.name for one, standing in rows if standing.diverged and one.name not in diverged]
    if diverged:
        who = "The new training" if len(repeats) == 1 else f"Of {len(repeats):,} new runs, {len(diverged):,}"
        passed, reason = False, f"{who} diverged."
    elif after is None:
        passed, reason = False, f"The new training has no {what}."
    else:
        worse = after - before if old.goal == "min" else before - after
        passed = worse <= allowed + _ROUNDING * abs(before)
        limit = f"{'the noise of the repeats' if noise else 'the tolerance'}, {allowed:.2g}"
        change = f"{'worse' if worse > 0 else 'better'} by {abs(worse):.3g}" if worse else "the same"
        excuse = f", {'within' if passed else 'beyond'} {limit}" * (worse > 0 < allowed)
        assumed = f", if {'lower' if old.goal == 'min' else 'higher'} is better" * old.goal_is_guess
        reason = f"The {what} is {change}{excuse}{assumed}."
    return Check(
        passed=passed,
        metric=old.metric,
        split=old.split,
        goal=old.goal,
        new=after,
        baseline=before,
        difference=None if after is None else after - before,
        tolerance=allowed,
        reason=reason,
        new_runs=[one.name for one, _ in rows],
        baseline_runs=[one.name for one, _ in old_rows],
    )
