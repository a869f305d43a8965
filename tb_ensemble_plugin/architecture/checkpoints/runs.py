"""Which run each checkpoint belongs to, and when it was saved. No file is opened.

    version_0/events…            version_0/checkpoints/last.ckpt        inside the run
    out/runs/Dec25_host/events…  out/checkpoint-500/model.safetensors   beside the run
    runs/wide/events…            models/wide/best.pt, models/wide.pt    under the run's name

A checkpoint that fits no run, or several, stands under the name of its own folder.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.checkpoints import names
from tb_ensemble_plugin.architecture.file_names import WEIGHTS
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import Folder, Snapshot
from tb_ensemble_plugin.logs.storage import File

_STORE_WORD = r"(model|checkpoint|ckpt|chkpt|weight|snapshot|save|output|result|artifact)s?|saved|trained|dir|nn"
_STORE = re.compile(rf"(({_STORE_WORD})[-_ ]?)+", re.IGNORECASE)
_ONE_SAVE = re.compile(
    r"((checkpoint|ckpt|model)[-_])?((global_)?step|epoch|iter|checkpoint|ckpt)[-_=]?\d+|.*\.ckpt"
    r"|((checkpoint|ckpt|model)[-_])?(best|last|latest|final)([-_](model|checkpoint|ckpt|adapter))?",
    re.IGNORECASE,
)
_LOGS = re.compile(
    r"((tb|tf|tensorboard|tboard|lightning|train(ing)?|logs?|runs?(?<!^run)|events?|summary|summaries|fit)[-_]?)+"
    r"|val(idation)?|eval|test",
    re.IGNORECASE,
)
_EVALUATION = names.words("val|valid|validation|eval|test")
_STAMPED_BY_WRITER = re.compile(r"(^|/)runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d[^/]*$")
# A last checkpoint is written soon after the last point of its run.
_SAVED_WITHIN_SECONDS = 120

Key = tuple[str, ...]


@dataclass(frozen=True)
class Checkpoint:
    """One saved model. The numbers are as its path has them, and None where it has none."""

    path: str
    """Relative to the logdir: the file, or the folder if that is what one loads, as `checkpoint-500` is."""
    files: tuple[File, ...]
    """Several, if it is sharded."""
    step: int | None
    epoch: int | None
    number: int | None
    """A step or an epoch; a name such as `model_7.pt` does not say which."""
    mark: names.Mark | None
    member: str | None
    """The fold, seed or snapshot, such as `fold2`."""

    @property
    def modified(self) -> float:
        """In seconds since 1970."""
        return max(file.modified for file in self.files) / 1e9


def checkpoints_by_run(snapshot: Snapshot, cache: Cache) -> Mapping[str, Sequence[Checkpoint]]:
    """By the name of the run's folder, oldest first."""
    return cache.get(("checkpoints", snapshot), lambda: _place(snapshot))


def _place(snapshot: Snapshot) -> dict[str, list[Checkpoint]]:
    saved = {name: found for name, folder in snapshot.folders.items() if (found := _saves(folder, snapshot))}
    if not saved:
        return {}
    runs = _Runs(snapshot, set(saved))
    placed: defaultdict[str, list[Checkpoint]] = defaultdict(list)
    strays: list[tuple[str, Checkpoint]] = []
    for name, saves in saved.items():
        home = runs.home_of(name)
        for files in saves:
            checkpoint = _described(files, home)
            if run := runs.owner(home, checkpoint):
                placed[run].append(checkpoint)
            else:
                strays.append((home, checkpoint))
    # A folder of any other name inside a run holds that run's model, unless the run has one already.
    taken = set(placed)
    for home, checkpoint in strays:
        around = next(filter(None, map(runs.at, _parents(home))), None)
        around = around or runs.nearby(home, checkpoint)
        placed[home if around is None or around in taken else around].append(checkpoint)
    return {run: sorted(own, key=_age) for run, own in placed.items()}


def _age(checkpoint: Checkpoint) -> tuple[float, int, int, str]:
    return checkpoint.modified, checkpoint.step or 0, checkpoint.epoch or checkpoint.number or 0, checkpoint.path


def _saves(folder: Folder, snapshot: Snapshot) -> list[tuple[File, ...]]:
    """The folder's files of weights, with the shards of one model together."""
    shards: defaultdict[str, list[File]] = defaultdict(list)
    for name, file in folder.files.items():
        if file is snapshot.named_file or (WEIGHTS.fullmatch(name) and not names.is_training_state(name)):
            shards[names.SHARD.sub(r"-of-\2", name)].append(file)
    return [tuple(files) for files in shards.values()]


def _described(files: tuple[File, ...], home: str) -> Checkpoint:
    name = files[0].name
    folder, basename = posixpath.split(name)
    own = names.SHARD.sub("", name.removeprefix(home + "/"))
    is_folder = len(files) > 1 or re.fullmatch(r"(adapter_|pytorch_)model\.\w+|model\.safetensors", basename)
    step, epoch = names.step_of(own), names.epoch_of(own)
    number = names.bare_number_of(own) if step is None and epoch is None else None
    path = folder if is_folder and folder else name
    return Checkpoint(path, files, step, epoch, number, names.mark_of(own), names.member_of(own))


def _parents(name: str) -> Iterator[str]:
    while name != ".":
        name = posixpath.dirname(name) or "."
        yield name


def _key(name: str) -> Key:
    """The parts of a path that tell one training from another: `wide` of `logs/wide/train` and of `models/wide`."""
    parts = _STAMPED_BY_WRITER.sub("", name).split("/")
    return tuple(part for part in parts if part.strip(".") and not (_STORE.fullmatch(part) or _LOGS.fullmatch(part)))


class _Runs:
    def __init__(self, snapshot: Snapshot, with_weights: set[str]) -> None:
        self._snapshot, self._with_weights = snapshot, with_weights
        self.folders = {
            name: folder
            for name, folder in snapshot.folders.items()
            if folder.logs and not re.fullmatch(r"checkpoint-\d+", posixpath.basename(name))
        }
        self._spans: dict[str, tuple[float, float, int]] = {}
        self._by_key: defaultdict[Key, list[str]] = defaultdict(list)
        self._below: defaultdict[Key, list[str]] = defaultdict(list)
        for name in self.folders:
            if not self._is_evaluation(name):
                key = _key(name)
                self._by_key[key].append(name)
                for length in range(len(key)):
                    self._below[key[:length]].append(name)

    def _is_evaluation(self, name: str) -> bool:
        """Whether it is the `val` beside a `train`, or the `wide_test` beside a `wide_train`."""
        training = _EVALUATION.sub("train", name)
        return training != name and training in self.folders

    def home_of(self, name: str) -> str:
        """The folder without the last parts that only sort its checkpoints, as `checkpoints/epoch_3` does."""
        while name != "." and name not in self.folders:
            parent, base = posixpath.dirname(name) or ".", posixpath.basename(name)
            is_member = names.member_of(base) and not self._holds_a_training(name) and _key(name) not in self._by_key
            is_store = _STORE.fullmatch(base) and (
                self._holds_a_training(parent) or parent in self._with_weights or names.member_of(parent)
            )
            if not (_ONE_SAVE.fullmatch(base) or is_member or is_store):
                break
            name = parent
        return name

    def _holds_a_training(self, name: str) -> bool:
        """Whether it has logs, or a file of our own settings."""
        folder = self._snapshot.folders.get(name)
        others = (file for file in folder.files if not file.endswith(".yaml")) if folder else ()
        return folder is not None and (bool(folder.logs) or not all(map(is_watched, others)))

    def at(self, name: str) -> str | None:
        """The run in a folder. Keras logs its model one level down, in `train`."""
        train = self.folders.get(f"{name}/train".removeprefix("./"))
        if train and (name not in self.folders or any(blob.tag == "keras" for blob in train.blobs)):
            return train.name
        return name if name in self.folders else None

    def owner(self, home: str, checkpoint: Checkpoint) -> str | None:
        if run := self.at(home):
            return run
        key, stem = _key(home), names.stem(checkpoint.files[0].name)
        # `wide_best.pt` may be of the run `wide`.
        beginnings = [stem[: found.start()] for found in re.finditer(r"[-_.]|$", stem)][::-1]
        named = next(filter(None, (self._by_key.get((*key, beginning)) for beginning in beginnings)), None)
        candidates = named or self._by_key.get(key) or self._below.get(key, [])
        if inside := [run for run in candidates if home in _parents(run)]:
            candidates = inside
        outermost = set(candidates)  # `add_scalars` and `add_hparams` make folders inside a run.
        candidates = [run for run in candidates if outermost.isdisjoint(_parents(run))]
        if len(candidates) < 2:
            # Weights that a project downloaded are older than its run, and share no name with it.
            is_older = not (key or named) and any(0 < checkpoint.modified < self._span(run)[0] for run in candidates)
            is_foreign = is_older and not names.speaks_of_a_model(posixpath.basename(checkpoint.files[0].name))
            return None if is_foreign else next(iter(candidates), None)
        return self._running_at(checkpoint, candidates) or self._last_to_reach(checkpoint, candidates)

    def nearby(self, home: str, checkpoint: Checkpoint) -> str | None:
        """For the steps or epochs in a folder of any name: the run beside it that was under way at the time."""
        counts = checkpoint.step is not None or checkpoint.epoch is not None
        return self._running_at(checkpoint, self._below.get(_key(home)[:-1], [])) if counts else None

    def _running_at(self, checkpoint: Checkpoint, runs: Sequence[str]) -> str | None:
        """The one run that was under way when the file was written, or else the one that had just ended."""
        started = [run for run in runs if self._span(run)[0] <= checkpoint.modified]
        if running := [run for run in started if checkpoint.modified <= self._span(run)[1]]:
            return running[0] if len(running) == 1 else None
        last = max(started, key=lambda run: self._span(run)[1], default=None)
        is_recent = last is not None and checkpoint.modified - self._span(last)[1] < _SAVED_WITHIN_SECONDS
        return last if is_recent else None

    def _last_to_reach(self, checkpoint: Checkpoint, runs: Sequence[str]) -> str | None:
        """A copy has lost its times. But each start of a Trainer overwrites the checkpoints of those before it."""
        if not all(_STAMPED_BY_WRITER.search(run) for run in runs) or checkpoint.path == checkpoint.files[0].name:
            return None
        reached = [run for run in runs if self._span(run)[2] >= (checkpoint.step or 1)]
        return max(reached or runs, key=lambda run: self._span(run)[0])

    def _span(self, run: str) -> tuple[float, float, int]:
        """The times of its first and last points, and its last step."""
        if run not in self._spans:
            series = [points for log in self.folders[run].logs for points in log.scalars.values() if len(points.steps)]
            self._spans[run] = (
                min((float(points.wall_times[0]) for points in series), default=0.0),
                max((float(points.wall_times[-1]) for points in series), default=0.0),
                max((int(points.steps[-1]) for points in series), default=0),
            )
        return self._spans[run]
