"""Which run each checkpoint belongs to, and when it was saved.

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
from tb_ensemble_plugin.architecture.checkpoints.finding import saves_by_folder
from tb_ensemble_plugin.architecture.checkpoints.spans import Span, Spans, span_of
from tb_ensemble_plugin.architecture.file_names import IN_A_FOLDER_OF_MODELS
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import Snapshot
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.patterns import regex

_STORE_WORD = r"(model|checkpoint|ckpt|chkpt|weight|snapshot|save|output|result|artifact)s?|saved|trained|dir|nn"
_STORE = regex(rf"(({_STORE_WORD})[-_ ]?)+", re.IGNORECASE)
_ONE_SAVE = regex(
    r"((checkpoint|ckpt|model)[-_])?((global_)?step|epoch|iter|checkpoint|ckpt)[-_=]?\d+|.*\.ckpt"
    r"|((checkpoint|ckpt|model)[-_])?(best|last|latest|final)([-_](model|checkpoint|ckpt|adapter))?",
    re.IGNORECASE,
)
_LOGS = regex(
    r"((tb|tf|tensorboard|tboard|lightning|train(ing)?|logs?|runs?(?<!^run)|events?|summary|summaries|fit)[-_]?)+"
    r"|val(idation)?|eval|test",
    re.IGNORECASE,
)
_EVALUATION = names.words("val|valid|validation|eval|test")
_STAMPED_BY_WRITER = regex(r"(^|/)runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d[^/]*$")
_SAME_SITTING_SECONDS = 3600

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
    home: str = "."
    """Its folder, without the last parts that only sort checkpoints."""

    @property
    def modified(self) -> float:
        """In seconds since 1970."""
        return max(file.modified for file in self.files) / 1e9


def checkpoints_by_run(snapshot: Snapshot, cache: Cache) -> Mapping[str, Sequence[Checkpoint]]:
    """By the name of the run's folder, oldest first."""
    return cache.get(("checkpoints", snapshot), lambda: _place(snapshot, cache))


def _place(snapshot: Snapshot, cache: Cache) -> dict[str, list[Checkpoint]]:
    saved = saves_by_folder(snapshot, cache)
    if not saved:
        return {}
    runs = _Runs(snapshot, set(saved))
    placed: defaultdict[str, list[Checkpoint]] = defaultdict(list)
    strays: list[tuple[str, Checkpoint]] = []
    for name, saves in saved.items():
        home = runs.home_of(name)
        tasks = {names.family_of(files[0].name) for files in saves if not names.member_of(files[0].name)}
        is_mixed = sum(bool(task) and not names.PART.search(task) and not names.COPY.search(task) for task in tasks) > 1
        for files in saves:
            checkpoint = _described(files, home)
            if run := runs.owner(home, checkpoint, is_mixed):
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


def _described(files: tuple[File, ...], home: str) -> Checkpoint:
    name = files[0].name
    folder, basename = posixpath.split(name)
    own = names.SHARD.sub("", name.removeprefix(home + "/"))
    is_folder = len(files) > 1 or re.fullmatch(r"(adapter_|pytorch_)model\.\w+|model\.safetensors", basename)
    step, epoch = names.step_of(own), names.epoch_of(own)
    number = names.bare_number_of(own) if step is None and epoch is None else None
    path = folder if is_folder and folder else name.removesuffix(".index")
    return Checkpoint(path, files, step, epoch, number, names.mark_of(own), names.member_of(own), home)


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
        self._candidates: dict[tuple[str, Key, bool], tuple[Spans, bool]] = {}
        self._trainings: dict[str, bool] = {}
        self._keys: set[Key] = set()
        self._inside: defaultdict[tuple[str, Key, bool], list[str]] = defaultdict(list)
        """Runs by a folder around them, and by their key or, under True, by a shorter one that it starts with."""
        for name in self.folders:
            if not self._is_evaluation(name):
                self._keys.add(key := _key(name))
                for around in {".", *_parents(name)}:
                    for length in range(len(key) + 1):
                        self._inside[around, key[:length], length < len(key)].append(name)

    def _is_evaluation(self, name: str) -> bool:
        """Whether it is the `val` beside a `train`, or the `wide_test` beside a `wide_train`."""
        training = _EVALUATION.sub("train", name)
        return training != name and training in self.folders

    def home_of(self, name: str) -> str:
        """The folder without the last parts that only sort its checkpoints, as `checkpoints/epoch_3` does."""
        while name != "." and name not in self.folders:
            parent, base = posixpath.dirname(name) or ".", posixpath.basename(name)
            is_member = names.member_of(base) and not self._holds_a_training(name) and _key(name) not in self._keys
            is_store = _STORE.fullmatch(base) and (
                self._holds_a_training(parent) or parent in self._with_weights or names.member_of(parent)
            )
            if not (_ONE_SAVE.fullmatch(base) or is_member or is_store):
                break
            name = parent
        return name

    def _holds_a_training(self, name: str) -> bool:
        """Whether it has logs, or a file of our own settings."""
        if name not in self._trainings:
            folder = self._snapshot.folders.get(name)
            own = folder.files.items() if folder else ()
            others = (
                base for base, file in own if not (base.endswith(".yaml") or IN_A_FOLDER_OF_MODELS.search(file.name))
            )
            self._trainings[name] = folder is not None and (bool(folder.logs) or not all(map(is_watched, others)))
        return self._trainings[name]

    def at(self, name: str) -> str | None:
        """The run in a folder. Keras logs its model one level down, in `train`."""
        train = self.folders.get(f"{name}/train".removeprefix("./"))
        if train and (name not in self.folders or any(blob.tag == "keras" for blob in train.blobs)):
            return train.name
        return name if name in self.folders else None

    def owner(self, home: str, checkpoint: Checkpoint, is_mixed: bool) -> str | None:
        """`is_mixed` says that its folder holds models of several unrelated names."""
        if run := self.at(home):
            return run
        key, stem = _key(home), names.stem(checkpoint.files[0].name)
        # `wide_best.pt` may be of the run `wide`.
        beginnings = [(*key, stem[: found.start()]) for found in re.finditer(r"[-_.]|$", stem)][::-1]
        named = next((one for one in (*beginnings, key) if one in self._keys), None)
        spans, are_stamped = self._runs_for(home, key if named is None else named, named is None)
        if len(spans.by_start) < 2:
            only = next(iter(spans.by_start), None)
            return only.run if only and (named or not self._is_foreign(checkpoint, only, is_mixed)) else None
        # A copy has lost its times. But each start of a Trainer overwrites the checkpoints of those before it.
        is_a_trainers = are_stamped and checkpoint.path == posixpath.dirname(checkpoint.files[0].name)
        last = spans.last_to_reach(checkpoint.step or 1) if is_a_trainers else None
        return spans.running_at(checkpoint.modified) or last

    def nearby(self, home: str, checkpoint: Checkpoint) -> str | None:
        """For the steps or epochs in a folder of any name: the run beside it that was under way at the time."""
        if checkpoint.step is None and checkpoint.epoch is None:
            return None
        return self._runs_for(".", _key(home)[:-1], True)[0].running_at(checkpoint.modified)

    def _runs_for(self, home: str, key: Key, are_below: bool) -> tuple[Spans, bool]:
        """Those at or below a key, and inside `home` if any are; and whether a SummaryWriter named them all."""
        home = home if (home, key, are_below) in self._inside else "."
        if (home, key, are_below) not in self._candidates:
            runs = dict.fromkeys(self._inside.get((home, key, are_below), ()))
            # `add_scalars` and `add_hparams` make folders inside a run.
            outermost = [run for run in runs if runs.keys().isdisjoint(_parents(run))]
            spans = Spans(span_of(self.folders[run]) for run in outermost)
            self._candidates[home, key, are_below] = spans, all(map(_STAMPED_BY_WRITER.search, outermost))
        return self._candidates[home, key, are_below]

    def _is_foreign(self, checkpoint: Checkpoint, span: Span, is_mixed: bool) -> bool:
        """Whether nothing ties it to the only run there is: `Pendulum.pth` is no model of `pong`, unless it was written
        while that trained. A copy of both loses those times, and then only a sole model is taken for the run's."""
        words = set(names.family_of(checkpoint.files[0].name).split())
        if not span.start or not words or not words.isdisjoint(re.findall("[a-z]+", span.run.lower())):
            return False
        if span.start <= checkpoint.modified <= span.end + _SAME_SITTING_SECONDS:
            return False
        logs = self.folders[span.run].logs
        was_copied = any(abs(log.file.modified / 1e9 - checkpoint.modified) < _SAME_SITTING_SECONDS for log in logs)
        return is_mixed or not was_copied or checkpoint.modified < span.start
