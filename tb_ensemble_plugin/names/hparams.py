"""What a hyperparameter's name says: whether it is a setting, a seed, a fold or a mere circumstance."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Literal

from tb_ensemble_plugin.logs.masking import MASK, is_secret_name
from tb_ensemble_plugin.names.runs import REPEAT, without_times

Setting = str | float | bool | None
Hparams = Mapping[str, Setting]
Role = Literal["setting", "seed", "fold", "circumstance"]

# These match a name's words, joined by `_`: `trainer/numWorkers` is `trainer_num_workers`.
_COUNT = re.compile(r"(^|_)(n|num|nb|number|total|max|use)_(of_)?(k_?|cv_)?(fold|seed|run|rep|repeat|trial)s?$")
_INDEX = r"(_(id|idx|index|no|nr|num|number|i))"
_FOLD = re.compile(rf"(^|_)(k?fold{_INDEX}?|(cv|split){_INDEX})$")
_SEED = re.compile(
    r"(^|_)(seeds?|random_state|rng)$|(^|_)seed_(?!(len|size|text|words?)(_|$))"
    rf"|^(rep|repeat|repetition|replicate|execution){_INDEX}?$"
)
_INPUT = re.compile(r"(^|_)(data|dataset|model|pretrained|backbone|weights|train|tokenizer|encoder)(_|$)")
_PATH = re.compile(r"(^|_)(dir|dirpath|directory|path|folder|file|filename|root|url|uri|logdir|outdir|savedir)$")
_OUTPUT = re.compile(r"(^|_)(save|saved|saving|out|output|log|logs|logging|ckpt|checkpoint|cache|results?|hub)(_|$)")
_CIRCUMSTANCE = re.compile(
    rf"^(name|id|version|project|group|tags?|notes?|comment|description|uuid|run|trial|exp|experiment|time){_INDEX}?$"
    r"|(^|_)(run|exp|experiment|job|trial|project|study|session)_?(name|id|dir|tag|number|num|idx)$"
    r"|^(loggers?|logging|wandb|mlflow|comet|neptune|hydra|paths|slurm)_|^tuner_trial_id$"
    r"|(^|_)(timestamp|date|datetime|(start|end)_time|host|hostname|port|pid|device|gpu|gpu_ids?|cuda|local_rank"
    r"|workers|verbose|resume|exist_ok|resume_from_checkpoint|transformers_version)$"
)


@functools.lru_cache(maxsize=8192)
def _words(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name)).lower()


@functools.lru_cache(maxsize=8192)
def role_of(name: str) -> Role:
    """`lr` is a setting, `data_seed` a seed, `fold_idx` a fold, and `save_dir` or `run_name` a circumstance.

    The path of a data set or of a pretrained model says what was trained, so it is a setting.
    """
    words = _words(name)
    if is_secret_name(name):
        return "circumstance"
    if _COUNT.search(words):
        return "setting"
    if _FOLD.search(words):
        return "fold"
    if _SEED.search(words):
        return "seed"
    is_incidental_path = _PATH.search(words) and (_OUTPUT.search(words) or not _INPUT.search(words))
    return "circumstance" if is_incidental_path or _CIRCUMSTANCE.search(words) else "setting"


def settings_of(hparams: Hparams) -> dict[str, Setting]:
    """What repeats have in common."""
    return {
        name: _comparable(name, value) if isinstance(value, str) else value
        for name, value in hparams.items()
        if role_of(name) == "setting" and value != MASK
    }


@functools.lru_cache(maxsize=8192)
def _comparable(name: str, text: str) -> str:
    """`/scratch/81/train_fold3.csv` is `train_fold*.csv`, and the optimizer `Adam` is `adam`."""
    if _PATH.search(_words(name)):
        text = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
    return text.lower() if "optim" in name.lower() else REPEAT.sub(r"\1*", without_times(text))
