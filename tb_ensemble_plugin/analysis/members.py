"""What an ensemble's members are worth at one moment, and their blend of other predictions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.cache import Key
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions import notes
from tb_ensemble_plugin.predictions.audit import Suspicion, audit
from tb_ensemble_plugin.predictions.files.applying import another_set, to_apply
from tb_ensemble_plugin.predictions.files.assembly import Assembled
from tb_ensemble_plugin.predictions.files.columns import ROW_NUMBERS, InMemory
from tb_ensemble_plugin.predictions.files.submission import Form, Submission, filled
from tb_ensemble_plugin.predictions.loaded import Damaged, Loaded
from tb_ensemble_plugin.predictions.methods import decided, method_for
from tb_ensemble_plugin.predictions.metrics import Metric, OwnMetric, WrongMetric, metric_for
from tb_ensemble_plugin.predictions.moments import Moment, load, matching_candidates, moments_of
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES
from tb_ensemble_plugin.predictions.progress import Progress, silent
from tb_ensemble_plugin.predictions.results import Blend, Worth
from tb_ensemble_plugin.predictions.sizes import runs_of, sizes_of
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions, job_names
from tb_ensemble_plugin.predictions.worth import Question, best_of, blend_of, worth_of

HARDEST_SHOWN, HARDEST_KEPT = 20, 1000

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Choices:
    """What the user may choose. None is the default."""

    metric: str | OwnMetric | None = None
    method: str | None = None
    members: tuple[str, ...] = ()
    """Globs or names. A suspect takes part in the blend only if it is named in full."""
    hardest: int = HARDEST_SHOWN


@dataclass(frozen=True)
class _Scored:
    worth: Worth
    metric: Metric
    files: dict[str, str]
    problems: tuple[Problem, ...]


@dataclass(frozen=True)
class Applied:
    submission: Submission
    blend: Blend
    metric: Metric
    members: tuple[str, ...]
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]


def latest_worth(
    analysis: Analysis, ensembles: Sequence[EnsemblePredictions], choices: Choices, progress: Progress = silent
) -> tuple[list[Worth], list[Problem]]:
    """Of each ensemble that can be scored."""
    found: dict[Moment, Worth] = {}
    problems: list[Problem] = []
    globs = choices.members
    for ensemble in ensembles:
        try:
            chosen = matching_candidates(ensemble, globs, analysis.cache, progress) if globs else None
            if chosen == [] or (moment := moments_of(ensemble, chosen)[-1]) in found:
                continue
            is_regrouped = chosen and ensemble.kin and set(chosen) != set(job_names(ensemble.tracks))
            name = " + ".join(globs) if is_regrouped else ensemble.name
            found[moment], left_out = worth_at(analysis, name, moment, choices, progress)
            problems += left_out
        except Damaged as damage:
            problems += damage.problems
        except WrongMetric as error:
            problems.append(Problem(ensemble.name, str(error)))
    return list(found.values()), problems


def worth_at(
    analysis: Analysis, name: str, moment: Moment, choices: Choices, progress: Progress = silent
) -> tuple[Worth, tuple[Problem, ...]]:
    """With the files that were left out. Raises Damaged, WrongMetric or NotFound."""
    asked = replace(choices, hardest=max(choices.hardest, HARDEST_KEPT))
    compute = partial(_scored, analysis, moment, asked, progress)
    scored = compute() if callable(choices.metric) else _kept(analysis, moment, ("worth", moment, asked), compute)
    worth, names = scored.worth, [member.name for member in scored.worth.members]
    runs = runs_of(moment, names, scored.files, analysis.is_run)
    sizes = sizes_of(moment, names, runs, analysis.model_of_run)
    params, pruning = sizes.of(range(len(names))), worth.pruning
    if pruning:
        order = [names.index(step.added) for step in pruning.steps]
        steps = [replace(step, params=sizes.of(order[: index + 1])) for index, step in enumerate(pruning.steps)]
        pruning = replace(pruning, steps=steps, summary=notes.pruning_summary(pruning.keep, steps, scored.metric))
    found = replace(
        worth,
        run=name,
        runs=[run for run in dict.fromkeys(runs) if run is not None],
        params=params,
        epoch=moment.epoch,
        mixture=worth.mixture and replace(worth.mixture, params=params),
        members=[
            replace(
                member,
                run=runs[index],
                file=scored.files.get(member.name),
                params=sizes.own(index),
                **sizes.work[index],
            )
            for index, member in enumerate(worth.members)
        ],
        pruning=pruning,
        hardest=worth.hardest[: choices.hardest],
        test_files=len(moment.saved.apply) if moment.saved else 0,
    )
    about = [*notes.unlike_the_model(found, moment, analysis.model_of_run(name)), *notes.notes_on(found, moment)]
    return replace(found, notes=[*worth.notes, *about]), scored.problems


def suspects_at(analysis: Analysis, moment: Moment) -> dict[str, Suspicion]:
    """Each member is judged beside all the others, whichever were chosen."""
    whole = replace(moment, only=None)
    return _kept(analysis, moment, ("audit", whole), lambda: audit(load(whole, analysis.cache).predictions))


def applied(
    analysis: Analysis, moment: Moment, choices: Choices, classes: bool, out_of_fold: bool, progress: Progress = silent
) -> Applied:
    """The blend of the test predictions, or of those that it is fitted on. Raises NotFound with the reason."""
    loaded = load(moment, analysis.cache, progress)
    if not isinstance(loaded, Assembled) or not moment.saved:
        raise NotFound("a blend is written from saved predictions; give --predictions and --labels")
    if not out_of_fold and not moment.saved.apply:
        raise NotFound("no test predictions were found; name them with --apply")
    question, predictions = _question(analysis, moment, loaded, choices), loaded.predictions
    said = [f"{name} is left out. {question.suspects[name].says}" for name in question.left_out]
    if (blending := question.blending(progress)) is None:
        few = f"a blend needs {FEWEST_EXAMPLES} examples and a member that is finite and not suspect."
        raise NotFound(" ".join([few, *said[:3]]))
    names = [predictions.names[one] for one in blending.members]
    said += [
        f"{name} is left out. It holds NaN or infinity."
        for name in predictions.names
        if name not in (*names, *question.left_out)
    ]
    if out_of_fold:
        outputs, answers = blending.out_of_fold, blending.answers
        # Row numbers are worth writing only where some rows were left out.
        key = loaded.key or next((name for name in loaded.labels.ids if name != ROW_NUMBERS), None)
        has_all_rows = np.array_equal(np.asarray(predictions.ids), np.arange(len(outputs)))
        ids = {} if key is None and has_all_rows else {key or "id": np.asarray(predictions.ids)}
        columns = loaded.columns[names[0]] if loaded.layout.by == "nothing" else ()
        form = Form.of(loaded, ids, columns, loaded.width, len(outputs), loaded.files[names[0]])
    else:
        whole = load(replace(moment, only=None), analysis.cache)
        assert isinstance(whole, Assembled)
        values, form = to_apply(whole, names, moment.saved)
        outputs = blending.applied(values)
        answers = decided(outputs, blending.formula.threshold)
    submission = filled(form, loaded, outputs, answers if classes else None)
    blend = blend_of(blending, best_of(predictions, blending.members, question.metric))
    return Applied(submission, blend, question.metric, predictions.names, (*loaded.notes, *said), loaded.problems)


def _kept(analysis: Analysis, moment: Moment, key: Key, compute: Callable[[], _Result]) -> _Result:
    """Arrays from Python are never asked about twice, and a key would keep them in memory."""
    files = (*moment.saved.members, *moment.saved.labels) if moment.saved else ()
    return compute() if any(isinstance(one.file, InMemory) for one in files) else analysis.cache.shared(key, compute)


def _question(analysis: Analysis, moment: Moment, loaded: Loaded, choices: Choices) -> Question:
    predictions, names = loaded.predictions, loaded.predictions.names
    metric = metric_for(choices.metric, predictions.truth, predictions.are_ranks)
    suspects = {
        name: one
        for name, one in suspects_at(analysis, moment).items()
        if name in names and (one.original or name) in names
    }
    runs = dict(zip(moment.names, (one.run for one in moment.records), strict=False)) if len(moment.records) > 1 else {}
    left_out = [
        name for name in suspects if not {name, runs.get(name), f"{runs.get(name)}: {name}"} & set(choices.members)
    ]
    return Question(predictions, metric, method_for(choices.method, predictions.truth, metric), suspects, left_out)


def _scored(analysis: Analysis, moment: Moment, choices: Choices, progress: Progress) -> _Scored:
    loaded = load(moment, analysis.cache, progress)
    question, sets, problems = _question(analysis, moment, loaded, choices), {}, list(loaded.problems)
    for other in moment.saved.sets if moment.saved else ():
        assert isinstance(loaded, Assembled)
        try:
            sets[other.name], unread = another_set(loaded, other.files, [other.name] if other.is_found else None)
            problems += unread
        except Damaged as damage:
            problems += damage.problems
    worth = worth_of(question, sets, choices.hardest, progress)
    worth = replace(worth, given_examples=loaded.given_examples, notes=[*loaded.notes, *worth.notes])
    return _Scored(worth, question.metric, dict(loaded.files), tuple(problems))
