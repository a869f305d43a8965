"""Makes a run of each job that saved predictions and logged nothing, so that it has a row in the leaderboard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import About, EventLog, Folder, Points, Problem, Snapshot
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.predictions.audit import audit
from tb_ensemble_plugin.predictions.files.assembly import Assembled, SavedFiles
from tb_ensemble_plugin.predictions.files.finding import SUFFIXES
from tb_ensemble_plugin.predictions.files.outputs import Reading
from tb_ensemble_plugin.predictions.files.pairing import paired
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.metrics import METRICS, metrics_for
from tb_ensemble_plugin.predictions.moments import Moment, load
from tb_ensemble_plugin.predictions.scores import score_of

MOST_BYTES = 100 << 20
"""Every question about the logdir waits for these files to be read."""
_SCORED = {
    "classification": ("log_loss", "accuracy", "auc"),
    "multi_label": ("log_loss", "auc"),
    "regression": ("rmse", "mse", "mae"),
}


class _Job(NamedTuple):
    identity: str
    file: File
    scores: dict[str, float]
    suspicion: str | None


def with_jobs_as_runs(
    snapshot: Snapshot, ensembles: Sequence[SavedFiles], cache: Cache
) -> tuple[Snapshot, list[Problem]]:
    """With the jobs that are left out."""
    logged = {name for name, folder in snapshot.folders.items() if any(log.scalars for log in folder.logs)}
    folders, problems = dict(snapshot.folders), []
    for saved in ensembles:
        paths = {one.file.name: one.file.name for one in saved.members}
        if sum(one.file.size for one in saved.members) > MOST_BYTES or not _homes(paths, logged):
            continue
        jobs = cache.shared(("jobs' scores", saved.to_fit), partial(_jobs, saved, cache))
        homes = _homes({member: job.identity for member, job in jobs.items()}, logged)
        loss = _logged_as_loss([job for member, job in jobs.items() if member not in homes], snapshot)
        for member, name in homes.items():
            if (job := jobs[member]).suspicion:
                problems.append(Problem(job.file.name, f"is suspect, and so is not ranked. {job.suspicion}"))
            else:
                key = ("job", name, folders.get(name), saved.to_fit, loss)
                folders[name] = cache.get(key, partial(_as_run, job, name, folders.get(name), saved, loss))
    return replace(snapshot, folders=dict(sorted(folders.items()))), problems


def _homes(members: Mapping[str, str], logged: Collection[str]) -> dict[str, str]:
    """For each member whose job logged nothing: the highest folder that is its alone, or else one of its name."""
    above = {name: [str(one) for one in PurePosixPath(path).parents] for name, path in members.items()}
    shared = Counter(folder for folders in above.values() for folder in folders)
    around_logs = {str(one) for name in logged for one in (name, *PurePosixPath(name).parents)}
    elsewhere = paired(members, list(logged)) if len(members) > 1 else {}
    homes = {}
    for name, folders in above.items():
        own = [folder for folder in folders[:-1] if shared[folder] == 1] if len(members) > 1 else []
        is_logged = own[-1] in around_logs if own else not set(folders).isdisjoint(logged)
        if not (is_logged or name in elsewhere or members[name].startswith(("/", "..", "~"))):
            # Members that share a file have its name in their paths.
            folder = next(one for one in folders if not one.lower().endswith(SUFFIXES))
            homes[name] = own[-1] if own else str(PurePosixPath(folder, name))
    return homes


def _jobs(saved: SavedFiles, cache: Cache) -> dict[str, _Job]:
    try:
        loaded = load(Moment(saved=saved), cache)
    except Damaged:  # The question about members tells why.
        return {}
    assert isinstance(loaded, Assembled)
    predictions, files = loaded.predictions, {one.file.name: one.file for one in saved.members}
    suspicions = {name: one.says for name, one in audit(predictions).items() if one.cause != "copy"}
    jobs = {}
    for member, outputs in zip(predictions.names, predictions.values, strict=True):
        file = files[loaded.files[member]]
        assert isinstance(file, File)
        names = ("auc",) if loaded.readings[member] is Reading.RANKS else _SCORED[predictions.truth.task]
        is_lopsided = metrics_for(predictions.truth)[0].name != "accuracy"
        names = tuple(name for name in names if name != "accuracy" or not is_lopsided)
        scores = {
            name: one for name in names if (one := score_of(METRICS[name], outputs, predictions.truth)) is not None
        }
        jobs[member] = _Job(loaded.identities[member], file, scores, suspicions.get(member))
    return jobs


def _logged_as_loss(jobs: Sequence[_Job], snapshot: Snapshot) -> str | None:
    """The metric that the other jobs call their loss, if each one's predictions give just the value that it logged."""
    agreed = {"log_loss", "rmse", "mse", "mae"} if jobs else set()
    for job in jobs:
        home = PurePosixPath(job.file.name).parent
        logs = (
            log
            for name, one in snapshot.folders.items()
            if PurePosixPath(name).is_relative_to(home)
            for log in one.logs
        )
        losses = [
            points.values for log in logs for tag, points in log.scalars.items() if parse_tag(tag).metric == "loss"
        ]
        ends = [end for values in losses for end in (values[-1], values.min())]
        agreed = {name for name in agreed if np.isclose(ends, job.scores.get(name, np.nan), rtol=1e-3, atol=0).any()}
        if not agreed:
            break
    return min(agreed, default=None)


def _as_run(job: _Job, name: str, folder: Folder | None, saved: SavedFiles, loss: str | None) -> Folder:
    """Its scores are the log of one evaluation."""
    scores = job.scores | ({"loss": job.scores[loss]} if loss in job.scores else {})
    scalars = {
        f"val/{metric}": Points(np.zeros(1, np.int64), np.zeros(1), np.array([score]), np.full(1, place, np.uint32))
        for place, (metric, score) in enumerate(scores.items())
    }
    about = About(notes=(f"Its scores are those of {job.file.name} against {saved.labels[0].file.name}.",))
    log = EventLog(job.file, scalars, {}, (), (), False, (), has_dates=False, about=about)
    return Folder(name, (*folder.logs, log), folder.files) if folder else Folder(name, (log,), {})
