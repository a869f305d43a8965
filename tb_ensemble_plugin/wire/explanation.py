"""How a training was read, and by which rules."""

from __future__ import annotations

from collections.abc import Iterator

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.curves.evaluations import pass_bounds
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.findings.best import OVERFITS, overfit_row
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import metric_rank
from tb_ensemble_plugin.reading.checks import DOUBT, SUPPORT, VETO
from tb_ensemble_plugin.reading.choice import are_alike
from tb_ensemble_plugin.reading.reading import SOURCES
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.wire.types import explanation as wire

MOST_TAGS = 200


def explanation(analysis: Analysis, experiment: Experiment) -> wire.Explanation:
    series = sorted((*experiment.series, *experiment.finals), key=lambda one: metric_rank(one.metric))
    lead = experiment.training or experiment.validation or series[0]
    return wire.Explanation(
        experiment=experiment.name,
        runs=[folder.name for folder in experiment.folders],
        producer=experiment.producer.name,
        step=experiment.producer.step_is or _step_is(lead),
        epochs=experiment.epochs,
        boundaries=lead.boundaries,
        evidence=lead.evidence,
        readings=list({tuple(one.values()): one for one in _readings(lead)}.values()),
        stated=list(_stated(analysis, experiment)),
        reasons=[_json(reason) for reason in (*_sources_of(experiment), *experiment.reasons)],
        restarts=[
            wire.ExplainedRestart(**_json(one.reason), step=one.step, replaced=one.replaced, lost_after=one.lost_after)
            for one in experiment.restarts
        ],
        tags=[_tag(analysis, experiment, one, lead) for one in series[:MOST_TAGS]],
        tags_left_out=max(len(series) - MOST_TAGS, 0),
    )


def _sources_of(experiment: Experiment) -> list[Reason]:
    notes = (note for folder in experiment.folders for log in folder.logs for note in log.about.notes)
    return [Reason("source", note) for note in dict.fromkeys(notes)]


def _readings(series: Series) -> Iterator[wire.ExplainedReading]:
    """Each that was proposed, with what became of it. That any step might be an epoch is not worth a line."""
    stage = series.lead.training.stage(series.lead.tag)
    taken = stage.reading
    for one in stage.candidates if len(stage.candidates) > 1 else ():
        reading, against = one.reading, one.said(DOUBT, VETO)
        if reading.clock is None or (
            reading.source == "plain_step" and taken.source != reading.source and taken.clock and not against
        ):
            continue
        outcome: wire.Outcome
        if taken.clock and are_alike(stage.facts, taken, reading):
            outcome, why = "chosen" if taken.source == reading.source else "agrees", one.said(SUPPORT)
        elif one.said(VETO) or one.cost > stage.candidates[0].cost or taken.clock:
            outcome, why = (
                "ruled_out",
                against or ["Your setting beats it." if taken.source == "setting" else "Other evidence is stronger."],
            )
        else:
            outcome, why = "undecided", against or ["Nothing shows it."]
        yield wire.ExplainedReading(reads=SOURCES[reading.source].reads, outcome=outcome, why=" ".join(why))


def _stated(analysis: Analysis, experiment: Experiment) -> Iterator[str]:
    stated, selected = analysis.statements(experiment), analysis.selected(experiment)
    if selected:
        way = {"min": "lowest ", "max": "highest ", None: ""}[selected.goal]
        yield f"The best model is that of the {way}{selected.split} {selected.metric} ({selected.stated_by})."
    lengths = ((stated.planned_epochs, "epochs"), (stated.planned_steps, "steps"))
    if planned := [f"{length:,.10g} {unit}" for length, unit in lengths if length]:
        yield f"It was to run for {', or '.join(planned)}."
    if stated.ended:
        yield "It ran to its end." if stated.ended == "finished" else "It did not end by itself."


def _json(reason: Reason) -> wire.Reason:
    return wire.Reason(rule=reason.name, says=reason.says)


def _step_is(series: Series) -> str:
    """A loop may count batches or examples, and nothing in its logs says which."""
    length = series.lead.epochs.usual_steps if series.lead.epochs else None
    if length is None or (length <= 0 and series.lead.trace.ascends):
        return "whatever the loop counts, which the logs do not say"
    if length <= 0:
        return "the batch's index within its epoch"
    return "one epoch" if length == 1 else f"whatever the loop counts; about {length:,} make an epoch"


def _tag(analysis: Analysis, experiment: Experiment, series: Series, lead: Series) -> wire.ExplainedTag:
    curve = analysis.curves(experiment, series.metric)[series.split]
    is_final = series.final_by or (series.metric, series.split) not in experiment.splits_with_curves
    reasons = [series.lead.tag.split_by, series.final_by] if is_final else _reasons(analysis, experiment, series, lead)
    return wire.ExplainedTag(
        run=series.run,
        tag=series.tag,
        metric=series.metric,
        split=series.split,
        goal=analysis.goal_of(series.metric),
        kind=series.kind,
        basis="final" if is_final else curve.basis,
        points=sum(len(rank.trace) for rank in series.ranks),
        reasons=[_json(reason) for reason in dict.fromkeys(reasons) if reason],
    )


def _reasons(analysis: Analysis, experiment: Experiment, series: Series, lead: Series) -> Iterator[Reason | None]:
    rank = series.lead
    yield rank.tag.split_by
    if series.evidence != lead.evidence:
        yield Reason(series.boundaries, series.evidence)
    yield rank.epochs.placed_by if rank.epochs else None
    yield rank.kind_and_reason[1]
    yield Reason("caveat", series.caveat.says) if series.caveat else None
    if series.split != "train":
        yield pass_bounds(rank)[1]
        curves, goal = analysis.curves(experiment, series.metric), analysis.goal_of(series.metric)
        if goal and "train" in curves and overfit_row(curves["train"], curves[series.split], goal) is not None:
            yield OVERFITS
