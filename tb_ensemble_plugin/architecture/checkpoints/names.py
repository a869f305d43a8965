"""What the path of a checkpoint says, without opening it."""

from __future__ import annotations

import re
from typing import Literal

from tb_ensemble_plugin.patterns import regex

Mark = Literal["best", "last"]


def words(pattern: str) -> re.Pattern[str]:
    """Matches one of the words where no letter touches it, as `best` in `model_best.pt` but not in `asbestos.pt`."""
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


SHARD = regex(r"-(\d{5,6})-of-(\d{5,6})(?=\.\w+$)")
PART = words(r"gen(erator)?|disc(riminator)?|enc(oder)?|dec(oder)?|actor|critic|(net)?[gd]")
COPY = words(r"ema|swa|avg|target|pretrained")
_SUFFIX = regex(r"(\.(weights|pth?|ckpt|pkl|joblib))?\.\w+$")
_KINDS = {
    "keras": (".keras", ".h5", ".hdf5", ".index"),
    "onnx": (".onnx",),
    "pickle": (".pkl", ".pickle", ".joblib", ".sav", ".gz", ".z", ".bz2", ".xz"),
    **{suffix: (suffix,) for suffix in (".txt", ".json", ".ubj", ".cbm")},
}
_NUMBER = r"(\d{1,12})(?!\d|\.\d)"
_EPOCH = regex(
    rf"(?:epochs?[-_= ]?|(?<![a-z\d])ep?[-_=]?){_NUMBER}(?![a-z])|(?<![\d.]){_NUMBER}[-_]?epochs?(?![-_= ]?\d)", re.I
)
_STEP = regex(
    rf"(?:steps?|iter(?:ation)?s?|(?<![a-z])it)[-_= ]?{_NUMBER}|(?<![\d.]){_NUMBER}[-_]?(?:steps|iters)(?![-_= ]?\d)",
    re.I,
)
_TRAINER_FOLDER = regex(r"(?:^|/)checkpoint-(\d{1,12})/")
_SAVE_COUNTER = regex(r"(?<!\.)ckpt-\d+\.index$")  # TensorFlow 2 counts its saves.
_BARE_NUMBER = regex(r"(?<![a-z\d])(?<!\d\.)(\d{1,9})(?![a-z\d]|\.\d)", re.IGNORECASE)
_MEMBER = regex(r"(fold|seed|snapshot|member|cycle)[-_= ]?(\d{1,10})(?!\d)", re.IGNORECASE)
_BEST, _LAST = words("best"), words("last|latest|final")
_NO_MODEL = regex(
    r"(optim(izer)?|(lr_)?scheduler|scaler|rng_state|random_states|training_args|sampler|tokenizer)([-_.]?\d+)*"
    r"|.*[-_](optim(izer)?(_states?)?|scheduler)([-_]?\d+)?",
    re.IGNORECASE,
)
_VERSION_WORDS = words(r"best|last|latest|final|epochs?|ep?|steps?|iter(ation)?s?|it|v|val|loss|acc(uracy)?")
_MODEL_WORDS = r"models?|checkpoints?|ckpts?|chkpts?|weights?|snapshots?|state|dict|nets?|params|saved?|pytorch"
_ANY_MODEL = words(_MODEL_WORDS)
_DATA = words(r"data(sets?)?|train|val(id)?|test|features?|embeddings?|cache[ds]?|buffer|replay|processed|labels?")


def snake_case(name: str) -> str:
    return re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z]+)", r"\1_\2", name)).lower()


def stem(path: str) -> str:
    """`model` for `run/model-00001-of-00004.safetensors`, `run/model.pth.tar` and `run/model.weights.h5`."""
    return _SUFFIX.sub("", SHARD.sub("", path.rpartition("/")[2]))


def epoch_of(path: str) -> int | None:
    """3 for `epoch=3-step=400.ckpt`, `epoch_03.pt` and `ep3/model.pt`."""
    return _last_number(_EPOCH, path)


def step_of(path: str) -> int | None:
    """400 for `epoch=3-step=400.ckpt`, `iter_400.pth` and the Hugging Face Trainer's `checkpoint-400/`."""
    step = _last_number(_STEP, path)
    return _last_number(_TRAINER_FOLDER, path) if step is None else step


def bare_number_of(path: str) -> int | None:
    """7 for `model_7.pt` and `weights.07-0.35.h5`, which do not say what they count."""
    found = _BARE_NUMBER.findall(_MEMBER.sub("", stem(path)))
    return int(found[0]) if len(found) == 1 and not _SAVE_COUNTER.search(path) else None


def mark_of(path: str) -> Mark | None:
    return "best" if _BEST.search(path) else "last" if _LAST.search(path) else None


def member_of(path: str) -> str | None:
    """`fold2` for `model_fold2.pt` and `fold2/best.pt`."""
    return "_".join(dict.fromkeys(found.group() for found in _MEMBER.finditer(path))) or None


def family_of(path: str) -> str:
    """What the files of one network have in common: `generator` for `generator_epoch_3.pt` and `best_generator.pt`."""
    letters = re.sub(r"[\W\d_]+", " ", _MEMBER.sub(" ", stem(path)))
    return " ".join(_ANY_MODEL.sub("", _VERSION_WORDS.sub("", letters)).lower().split())


def kind_of(path: str) -> str:
    """Equal for the suffixes that saves of one model may have, as `last.ckpt` and `best.pt` do."""
    return next((kind for kind, suffixes in _KINDS.items() if path.endswith(suffixes)), "weights")


def without_numbers(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def counted_part(path: str) -> str | None:
    """`model_2` for `model_2.pt` and `model_2/epoch_9.pt`: the part with the one number that has no stated meaning."""
    if _SAVE_COUNTER.search(path):
        return None
    parts = [*path.split("/")[:-1], stem(path)]
    bare = [_STEP.sub("", _EPOCH.sub("", re.sub(r"\d+\.\d+|-v\d+$|^checkpoint-\d+$", "", part))) for part in parts]
    counting = [part.strip("-_ ") for part in bare for _ in re.finditer(r"\d+", part)]
    return counting[0] if len(counting) == 1 else None


def is_training_state(path: str) -> bool:
    """Whether it is a file such as `optimizer.pt` or `rng_state_0.pth`, which is not worth opening."""
    return _NO_MODEL.fullmatch(stem(path)) is not None and not re.search("model|and", stem(path))


def speaks_of_a_model(path: str) -> bool:
    patterns = (_ANY_MODEL, _BEST, _LAST, _EPOCH, _STEP)
    return path.endswith((".keras", ".ckpt")) or any(pattern.search(path) for pattern in patterns)


def speaks_of_data(path: str) -> bool:
    return _DATA.search(path) is not None and not speaks_of_a_model(path)


def _last_number(pattern: re.Pattern[str], path: str) -> int | None:
    found = [next(filter(None, match.groups())) for match in pattern.finditer(path)]
    return int(found[-1]) if found else None
