"""What a leaderboard comes to, in a few sentences. Names stand between backticks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.analysis.groups import FoldedRow, Folding, Noise, noise_between
from tb_ensemble_plugin.analysis.ranking import Leaderboard
from tb_ensemble_plugin.analysis.sweeps import Rows, Sweep, reruns_in, sweeps_in
from tb_ensemble_plugin.compare.hparams import sweeps_among, varying
from tb_ensemble_plugin.compare.noise import ENOUGH_RUNS
from tb_ensemble_plugin.compare.ranges import edge_of, failing_range
from tb_ensemble_plugin.compare.standings import Standing
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.names.hparams import Setting
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.losses import median_of

_MOST_NAMED = 3
_LITTLE = 0.1


def conclusion(analysis: Analysis, board: Leaderboard, folding: Folding) -> list[str]:
    """Nothing where fewer than two have a score, unless some diverged."""
    folded, members = folding
    leaders = _best_two(folding)
    said: list[str] = []
    to_try: list[str] = []
    if len(leaders) == 2:
        noise = noise_between(members, [row.group for row in leaders])
        said += _winner(analysis, board, leaders, members)
        said.append(_certainty(noise, leaders))
        if noise.verdict != "real" and not board.goal_is_guess:
            to_try.append("more seeds of the best two")
    rows = [row for row in board.rows if row[1].curve]
    # The largest sweep speaks. With several scripts in one logdir, the rest are in the table of effects.
    places = next(iter(sweeps_among([one.hparams for one, _ in rows])), [])
    swept = [rows[place] for place in sorted(places)]
    names = {one.name for one, _ in swept}
    sweep = next((one for one in sweeps_in(analysis, board.rows) if not names.isdisjoint(one.experiments)), None)
    said += _effects(sweep, len(swept) < len(rows)) if sweep else []
    diverged = {one.name for one, _ in board.rows if analysis.status(one)[0] == "diverged"}
    said += _failures(analysis, board.rows, swept, diverged, "diverged")
    if not board.goal_is_guess:
        stuck = _stuck(
            analysis, [row for row in rows if row[0].name not in diverged], board.rows[0][1].best if rows else None
        )
        said += _failures(analysis, board.rows, swept, stuck, "never learned")
        to_try += _wider_ranges(analysis, swept, sweep, folded, members)
    return said + [f"To try: {'; '.join(to_try)}."] * bool(to_try)


def _best_two(folding: Folding) -> list[FoldedRow]:
    """A copy of the best is no rival."""
    scored = [row for row in folding.rows if row.best_mean is not None]
    tied = [row for row in scored if row.best_mean == scored[0].best_mean]
    reruns = reruns_in([run for row in tied for run in folding.members[row.group]])
    rivals = [row for row in tied if any(one.name not in reruns for one, _ in folding.members[row.group])]
    return (rivals + scored[len(tied) : len(tied) + 1])[:2]


def code(name: str) -> str:
    return "`" + name.replace("`", "'") + "`"


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _value(value: Setting) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value) if isinstance(value, int) else code(str(value))


def _winner(
    analysis: Analysis, board: Leaderboard, leaders: Sequence[FoldedRow], members: Mapping[str, Rows]
) -> Iterator[str]:
    first, second = leaders
    best, margin = first.best_mean or 0, abs((first.best_mean or 0) - (second.best_mean or 0))
    is_running = any(analysis.status(one)[0] == "running" for row in leaders for one, _ in members[row.group])
    word = "best" if not board.goal_is_guess else "lowest" if board.goal == "min" else "highest"
    what = f"the {word} {board.split} {code(board.metric or '')}{' so far' * is_running}, {best:.4g}"
    over = f" (the mean of {first.n} runs)" * (first.n > 1)
    if margin:
        lead = "lower" if board.goal == "min" else "higher"
        yield f"{code(first.group)} has {what}{over}, which is {margin:.2g} {lead} than {code(second.group)}."
    else:
        yield f"{code(first.group)} and {code(second.group)} tie for {what}."
    top, standing = board.rows[0]
    if standing.best != best and top.name not in (one.name for one, _ in members[first.group]):
        yield f"The {word} single run is {code(top.name)}, at {standing.best:.4g}."
    if first.diverged:
        yield (
            "It diverged afterwards." if first.n + first.failed == 1 else f"But {first.diverged} of its runs diverged."
        )
    if board.goal_is_guess:
        yield "Nothing says whether that is good."


def _certainty(noise: Noise, leaders: Sequence[FoldedRow]) -> str:
    if noise.verdict == "real":
        return f"That is more than noise (p = {noise.p:.2g})."
    if noise.verdict == "no_spread":
        return "Their repeats are all equal, so the noise is unknown."
    if noise.verdict == "too_few" or min(row.n for row in leaders) < ENOUGH_RUNS:
        return "There are too few repeats to tell that from noise."
    return f"That is within noise (p = {noise.p:.2g})."


def _effects(sweep: Sweep, is_a_part: bool) -> Iterator[str]:
    clear = [one for one in sweep.effects.effects if one.is_clear][:_MOST_NAMED]
    where = f"{'In a sweep of' if is_a_part else 'Over'} {len(sweep.experiments):,} runs"
    if clear:
        names = [" + ".join(map(code, one.names[:_MOST_NAMED])) for one in clear]
        shares = [f"{name} {one.share:.0%}" for name, one in zip(names[1:], clear[1:], strict=True)]
        yield f"{where}, {_listed([f'{names[0]} explains {clear[0].share:.0%} of the differences', *shares])}."
    elif any(one.share is not None for one in sweep.effects.effects):
        yield f"{where}, no setting shows an effect beyond chance."


def _failures(analysis: Analysis, rows: Rows, swept: Rows, failed: set[str], did: str) -> Iterator[str]:
    if not failed:
        return
    tables = [analysis.candidate(one).settings for one, _ in swept]
    found = failing_range(tables, [one.name in failed for one, _ in swept], varying(tables))
    if found:
        others = len(failed) - found.runs
        every = "Both" if found.runs == 2 else f"All {found.runs:,}"
        also = f", and so did {others:,} more" if did == "diverged" else f", nor did {others:,} more"
        yield f"{every} runs with {code(found.name)} {found.relation} {_value(found.value)} {did}{also * (others > 0)}."
    elif len(failed) <= _MOST_NAMED:
        yield f"{_listed([code(name) for name in sorted(failed)])} {did}."
    else:
        yield f"{len(failed):,} of {len(rows):,} runs {did}."


def _stuck(analysis: Analysis, rows: Rows, leading: float | None) -> set[str]:
    """Those that began as far from the leader as runs do, and made up less than a tenth of that."""
    if leading is None:
        return set()
    began = {one.name: abs(_first_score(own) - leading) for one, own in rows if own.best is not None}
    usual = median_of(np.array(list(began.values()) or [0.0]))
    return {
        one.name
        for one, own in rows
        if own.best is not None
        and own.curve
        and len(own.curve.table) > 2
        and abs(own.best - leading) > (1 - _LITTLE) * began[one.name] >= (1 - _LITTLE) * usual
        and analysis.status(one)[0] != "running"
        and _loss_stayed(one)
    }


def _first_score(standing: Standing) -> float:
    assert standing.curve
    return float(standing.curve.table.mean[standing.curve.sound.argmax()])


def _loss_stayed(experiment: Experiment) -> bool:
    """A run may learn all that it can before its first evaluation, so only its training loss can tell."""
    loss = experiment.training
    if loss is None or goal_of(loss.metric) != "min":
        return False
    values = loss.lead.trace.values
    some = max(len(values) // 10, 1)
    began, ended = float(values[: max(some // 10, 1)].mean()), float(values[-some:].mean())
    return began > 0 and ended > (1 - _LITTLE) * began


def _wider_ranges(
    analysis: Analysis, swept: Rows, sweep: Sweep | None, folded: Sequence[FoldedRow], members: Mapping[str, Rows]
) -> Iterator[str]:
    """For the settings that are shown to matter, or for the only one that varies."""
    tables = {one.name: analysis.candidate(one).settings for one, _ in swept}
    ranked = (one.name for row in folded if row.best_mean is not None for one, _ in members[row.group])
    best = next((tables[name] for name in ranked if name in tables), None)
    if best is None or sweep is None:
        return
    effects = sweep.effects.effects
    for effect in effects[:_MOST_NAMED]:
        name = effect.names[0]
        tried = [table[name] for table in tables.values() if name in table]
        is_alone = len(effects) == 1 and effect.share is None and len(set(tried)) > 2
        if (effect.is_clear or is_alone) and len(effect.names) == 1 and (way := edge_of(best.get(name), tried)):
            yield f"a {way} {code(name)}, since the best, {_value(best[name])}, lies at the edge of what was tried"
