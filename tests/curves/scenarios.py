"""What people do with a loop: folds, ranks, a last test, running it again, and saving its settings beside it."""

import json
import random
import statistics
from dataclasses import dataclass, field, replace

import pytest

import tb_ensemble_plugin as tbe
from tests.curves.simulation import Job, Loop
from tests.events import float32


@dataclass
class Truth:
    trainings: dict
    """By what each adds to the folder's name: its values, by (run, tag) and epoch."""
    finals: dict = field(default_factory=dict)
    """Likewise: the final result of each tag."""


def one_training(loop, job):
    return Truth({"": loop.run_in(job)})


def with_ranks(loop, job):
    job.ranks = job.rng.randint(2, 3)
    job.new_process()
    return one_training(replace(loop, counts_afresh=False), job)


def with_a_final_result(loop, job):
    loop, rng = _whole(loop), job.rng
    truth, score = one_training(loop, job), float32(rng.random())
    rng.choice((job.new_files, job.new_process, lambda: None))()
    job.open(loop.runs[0]).scalar("test/loss", score, rng.choice((0, sum(loop.lengths))))
    return replace(truth, finals={"": {"test/loss": score}})


def _whole(loop):
    return replace(loop, crashes=[], counts_afresh=False, stop_short=0)


def _learning(loop, end=1.0):
    """Of enough epochs and points that a person could see its loss fall."""
    lengths = loop.lengths if len(loop.lengths) > 3 else loop.lengths * 2
    return replace(
        _whole(loop), lengths=lengths, learning=(0, end), log_every=min(loop.log_every, min(lengths) // 3 or 1)
    )


def _by_epoch(rng, **more):
    """A loop that logs one training point for each epoch."""
    more = {"first_step": rng.randint(0, 1), "validation": "last_step", "learning": (0, 1), **more}
    return Loop([1] * rng.randint(6, 30), **more)


def _suffixes(count):
    return [*(f"#{number}" for number in range(1, count)), ""]


def folds_on_their_own_counters(loop, job):
    loop = _by_epoch(job.rng) if job.rng.random() < 0.3 else _learning(loop)
    between, trainings = job.rng.choice((job.new_files, job.new_process, lambda: None)), {}
    for suffix in _suffixes(job.rng.randint(2, 5)):
        trainings[suffix] = loop.run_in(job)
        between()
    return Truth(trainings)


def folds_on_one_counter(loop, job):
    loop = replace(_learning(loop), counter="global", validation=loop.validation or "index")
    suffixes, steps = _suffixes(job.rng.randint(3, 5)), sum(loop.lengths)
    return Truth({name: replace(loop, steps_before=fold * steps).run_in(job) for fold, name in enumerate(suffixes)})


def folds_in_tags(loop, job):
    loop, folds = replace(_learning(loop), marker=None, validations_per_epoch=1), range(job.rng.randint(2, 5))
    return Truth({f"#fold_{fold}": replace(loop, prefix=f"fold_{fold}/").run_in(job) for fold in folds})


def folds_with_one_score(loop, job):
    loop, truth = _by_epoch(job.rng, validation=None), Truth({})
    for fold, suffix in enumerate(_suffixes(job.rng.randint(2, 6))):
        truth.trainings[suffix] = loop.run_in(job)
        truth.finals[suffix] = {"val/accuracy": float32(job.rng.random())}
        job.open(".").scalar("val/accuracy", truth.finals[suffix]["val/accuracy"], fold)
    return truth


def run_again(loop, job):
    """As a notebook's cell is: the counters begin again, and the model goes on learning."""
    loop = _by_epoch(job.rng) if job.rng.random() < 0.5 else _learning(loop)
    loop = replace(loop, validation=loop.validation or "index", learning=(0, 0.6))
    truth = loop.run_in(job)
    if job.rng.random() < 0.5:
        job.new_files()
    for key, later in replace(loop, learning=(0.6, 1.2)).run_in(job).items():
        truth[key] |= {epoch + len(loop.lengths): values for epoch, values in later.items()}
    return Truth({"": truth})


def with_its_length_stated(loop, job):
    """Loops that only the stated number of epochs explains."""
    rng = job.rng
    loop = rng.choice(
        (
            _by_epoch(rng, validation=None),
            replace(_by_epoch(rng), lengths=[1] * 5 * rng.randint(3, 8), validate_every=5),
            Loop([500] * rng.randint(2, 5), log_every=50, first_step=1, validation="last_step"),
            Loop(
                [1000] * rng.randint(2, 3), log_every=50, first_step=1, validation="last_step", validations_per_epoch=2
            ),
            replace(_whole(loop), validations_per_epoch=rng.choice((1, 2)) if loop.validation == "own_counter" else 1),
        )
    )
    truth = one_training(loop, job)
    (job.folder / "config.json").write_text(json.dumps({"lr": 0.1, "epochs": len(loop.lengths)}))
    return truth


SCENARIOS = (
    with_ranks,
    with_a_final_result,
    folds_on_their_own_counters,
    folds_on_one_counter,
    folds_in_tags,
    folds_with_one_score,
    run_again,
    with_its_length_stated,
)


def unknown_tags(folder, truth, **settings):
    """Fails on any training, epoch or final result that is not exactly right."""
    logs = tbe.load(folder, **settings)
    found, unknown = {(series.run, series.tag): series for series in logs.epochs()}, []
    assert sorted(one.experiment for one in logs.explain()) == sorted("." + suffix for suffix in truth.trainings)
    for suffix, training in truth.trainings.items():
        for (run, tag), epochs in training.items():
            series = found[run + suffix, tag]
            true = {epoch: (len(v), pytest.approx(statistics.fmean(v)), min(v), max(v)) for epoch, v in epochs.items()}
            if series.boundaries == "unknown":
                unknown.append((run + suffix, tag))
            else:
                assert {e.epoch: (e["count"], e.mean, e.min, e.max) for e in series.epochs} == true, (run + suffix, tag)
    for suffix, scores in truth.finals.items():
        for tag, score in scores.items():
            assert [row.best for row in logs.compare(tag).rows if row.experiment == "." + suffix] == [score]
    return unknown


def is_answered(folder, seed, scenario):
    """Logs the seed's loop and reads it. False if some epochs are unknown; fails if anything is wrong."""
    loop = Loop.drawn(random.Random(seed))
    truth = scenario(loop, Job(folder, seed))
    if not all(any("train/loss" in tag for _, tag in training) for training in truth.trainings.values()):
        return False
    is_even = len(set(loop.lengths)) == 1 and loop.counter == "global" and not loop.counts_afresh
    if scenario is one_training and is_even:
        unknown_tags(folder, truth, steps_per_epoch=loop.lengths[0])
    return not unknown_tags(folder, truth)
