"""What a hyperparameter's name says: whether it is a setting, a seed, a fold or a mere circumstance."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal

from tb_ensemble_plugin.logs.masking import MASK, is_secret_name
from tb_ensemble_plugin.names.runs import FOLD_WORDS, REPEAT, SEED_WORDS, without_times
from tb_ensemble_plugin.patterns import regex

Setting = str | float | bool | None
Hparams = Mapping[str, Setting]
Use = Literal["setting", "seed", "fold", "circumstance", "label"]

# These match a name's words, joined by `_`: `trainer/numWorkers` is `trainer_num_workers`.
_COUNT = regex(r"(^|_)(n|num|nb|number|total|max|use)_(of_)?(k_?|cv_)?(fold|seed|run|rep|repeat|trial)s?$")
_INDEX = r"(_(id|idx|index|no|nr|num|number|i))"
_FOLD = regex(rf"(^|_)(k?fold|({FOLD_WORDS}){_INDEX})$")
_SEED = regex(
    r"(^|_)(seeds?|random_state|rng)$|(^|_)seed_(?!(len|size|text|words?)(_|$))"
    rf"|^({SEED_WORDS}){_INDEX}?$"
)
_INPUT = regex(r"(^|_)(data|dataset|model|pretrained|backbone|weights|train|tokenizer|encoder|config|cfg)(_|$)")
_PATH = regex(r"(^|_)(dir|dirpath|directory|path|folder|file|filename|root|url|uri|logdir|outdir|savedir)$")
_OUTPUT = regex(r"(^|_)(save|saved|saving|out|output|log|logs|logging|ckpt|checkpoint|cache|results?|hub)(_|$)")
_CIRCUMSTANCE = regex(
    rf"^(id|version|project|tags?|notes?|comment|description|uuid|run|trial|time){_INDEX}?$"
    r"|(^|_)(run|exp|experiment|job|trial|project|study|session)_?(name|id|dir|tag|number|num|idx)$"
    r"|^(loggers?|logging|wandb|mlflow|comet|neptune|hydra|paths|slurm)_|^tuner_trial_id$"
    r"|(^|_)(timestamp|date|datetime|(start|end)_time|host|hostname|port|pid|device|gpu|gpu_ids?|cuda|local_rank"
    r"|workers|verbose|resume|exist_ok|resume_from(_checkpoint)?|restore|transformers_version|devices|gpus|accelerator)$"
)
_LABEL = regex(r"^(name|group|exp|experiment)$")
_LENGTH = regex(r"(epochs?|max_steps|max_iters?|(total|num|n|train|training)_(time)?(steps|iters?|iterations))$")
_LOADS = regex(r"(^|_)(resume|ckpt|checkpoint|load|restore|weights|pretrained|init|name|version|id)(_|$)")
_NAMES_A_CHOICE = regex(r"(model|arch|net|backbone|dataset|optimizer|env)_(name|id)$")


@functools.lru_cache(maxsize=8192)
def words_in(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name)).lower()


@functools.lru_cache(maxsize=8192)
def role_of(name: str) -> Use:
    """`lr` is a setting, `data_seed` a seed, `fold_idx` a fold, and `save_dir` or `device` a circumstance.

    A `label`, such as `config_file`, `drop_path` or `name`, may be a setting or not. Only its values can tell.
    """
    words = words_in(name)
    if is_secret_name(name):
        return "circumstance"
    if _COUNT.search(words):
        return "setting"
    if _FOLD.search(words):
        return "fold"
    if _SEED.search(words):
        return "seed"
    if _CIRCUMSTANCE.search(words) or (_PATH.search(words) and _OUTPUT.search(words)):
        return "circumstance"
    return "label" if _PATH.search(words) or _LABEL.search(words) else "setting"


def set_aside(runs: Mapping[str, Hparams], chosen: Mapping[str, bool] | None = None) -> dict[str, str]:
    """The names that say nothing of how these runs were trained, with why. `chosen` are the user's: True counts."""
    columns: defaultdict[str, dict[str, Setting]] = defaultdict(dict)
    for run, hparams in runs.items():
        for name, value in hparams.items():
            columns[name][run] = value
    found = {}
    for name, values in columns.items():
        role, counts = role_of(name), (chosen or {}).get(name)
        if MASK in values.values() or is_secret_name(name):
            found[name] = "it is a secret"
        elif counts is not None:
            found |= {} if counts else {name: "your setting says so"}
        elif role == "circumstance":
            found[name] = "it is about where or when a run took place"
        elif role in ("setting", "label") and _is_each_runs_own(name, values):
            found[name] = "each run has its own, as with a folder or a name"
    return found


def _is_each_runs_own(name: str, values: Mapping[str, Setting]) -> bool:
    """A value that several runs share was chosen. One that only says where its run is was not."""
    texts = {run: value for run, value in values.items() if isinstance(value, str)}
    if len(texts) < len(values) or len(set(texts.values())) < max(len(texts), 2):
        return False
    is_label = role_of(name) == "label"
    if is_label and not _INPUT.search(words_in(name)):
        return True
    # `model=resnet` in the folder `resnet` is a choice, but `save=runs/17` in the folder `17` is a place.
    places = {run: re.split(r"[/\\]", text) for run, text in texts.items()}
    own = all(set(parts[-2:]) & set(run.partition("#")[0].split("/")) for run, parts in places.items())
    is_counted = len({re.sub(r"[0-9a-f]*\d[0-9a-f]*", "", text) for text in texts.values()}) == 1
    return (
        own
        and (is_label or all(len(parts) > 1 for parts in places.values()))
        and (is_label or is_counted or len(texts) > 3)
    )


def settings_of(hparams: Hparams, aside: Collection[str]) -> dict[str, Setting]:
    """What repeats have in common."""
    return {
        name: _comparable(name, value) if isinstance(value, str) else value
        for name, value in hparams.items()
        if name not in aside and role_of(name) not in ("seed", "fold")
    }


def may_resume(runs: Mapping[str, Hparams]) -> bool:
    """Whether the two have the same settings, as repeats do. A resume may also change its length and what it loads."""
    aside = set_aside(runs)
    seeds = [{name: value for name, value in own.items() if role_of(name) in ("seed", "fold")} for own in runs.values()]
    one, other = (settings_of(hparams, aside) | own for hparams, own in zip(runs.values(), seeds, strict=True))
    differing = (words_in(name) for name in one.keys() & other.keys() if one[name] != other[name])
    return all(
        _LENGTH.search(words) or (_LOADS.search(words) and not _NAMES_A_CHOICE.search(words)) for words in differing
    )


@functools.lru_cache(maxsize=8192)
def _comparable(name: str, text: str) -> str:
    """`/scratch/81/train_fold3.csv` is `train_fold*.csv`, and the optimizer `Adam` is `adam`."""
    if _PATH.search(words_in(name)):
        text = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
    return text.lower() if "optim" in name.lower() else REPEAT.sub(r"\1*", without_times(text))
