"""What happened to a training, in a line or two. None of it is a problem."""

from __future__ import annotations

from tb_ensemble_plugin.curves.curves import final_curve
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import metric_rank
from tb_ensemble_plugin.reading.cut_short import FAR_SHORTER, STOPPED_IN_AN_EPOCH
from tb_ensemble_plugin.reading.resumes import Restart
from tb_ensemble_plugin.reading.trainings import LOSS_GOES_ON, UPDATES_GO_ON

_GAPS_NAMED, _SCORES_NAMED = 3, 5


def notes_on(experiment: Experiment) -> list[str]:
    notes = []
    if experiment.joined:
        later = experiment.joined[1:]
        notes.append(
            f"joined with {later[0] if len(later) == 1 else f'{len(later):,} later folders'}, where it goes on"
        )
    begun_again = [one for one in experiment.restarts if one.reason in (FAR_SHORTER, STOPPED_IN_AN_EPOCH)]
    refits = [one for one in experiment.restarts if one.reason in (UPDATES_GO_ON, LOSS_GOES_ON)]
    resumes = [
        one
        for one in experiment.restarts
        if one.reason not in (FAR_SHORTER, STOPPED_IN_AN_EPOCH, UPDATES_GO_ON, LOSS_GOES_ON)
    ]
    if refits:
        notes.append(f"fits one model {len(refits) + 1:,} times, each going on from the last")
    if begun_again:
        attempts = "an attempt that was" if len(begun_again) == 1 else f"{len(begun_again):,} attempts that were"
        notes.append(f"replaces {attempts} cut short ({_points(begun_again)})")
    if resumes:
        when = f"at step {resumes[0].step:,}" if len(resumes) == 1 else f"{len(resumes):,} times"
        notes.append(f"resumed {when}" + f", replacing {_points(resumes)}" * any(one.replaced for one in resumes))
    if gaps := [f"{one.lost_after:,} and {one.step:,}" for one in resumes if one.lost_after is not None]:
        more = f", and {len(gaps) - _GAPS_NAMED:,} more gaps" * (len(gaps) > _GAPS_NAMED)
        notes.append(f"the points between steps {'; '.join(gaps[:_GAPS_NAMED])} were lost{more}")
    return notes + _on_several_finals(experiment)


def _on_several_finals(experiment: Experiment) -> list[str]:
    """Calls of `validate()` on different data all log one tag, and nothing says which data that was."""
    results: dict[str, list[Series]] = {}
    for one in experiment.finals:
        results.setdefault(one.tag, []).append(one)
    repeated = [own for own in results.values() if len(own) > 1 and own[0].tag in experiment.final_results]
    for own in sorted(repeated, key=lambda own: (metric_rank(own[0].metric), own[0].name.pace == "batch")):
        scores = [f"{final_curve(one).table.mean[0]:.4g}" for one in own]
        if len(set(scores)) > 1:
            listed = ", ".join(["…"] * (len(scores) > _SCORES_NAMED) + scores[-_SCORES_NAMED:])
            return [f"{own[0].tag} has {len(scores):,} final results ({listed}), and the last is shown"]
    return []


def _points(restarts: list[Restart]) -> str:
    count = sum(one.replaced for one in restarts)
    return f"{count:,} point{'s' * (count != 1)}"
