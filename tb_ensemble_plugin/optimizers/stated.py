"""Optimizers that nobody logged as a phase, but that a run's settings or checkpoints state."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from tb_ensemble_plugin.logs.masking import masked
from tb_ensemble_plugin.logs.pickles import Thing, items_of
from tb_ensemble_plugin.optimizers.model import MAX_SETTINGS, Phase, Setting
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.producer import attributes_of

UNNAMED = "Unnamed optimizer"
"""Adam, AdamW and RAdam save the same keys, so a `state_dict` does not say whose it is."""

_NAME_KEY = regex(
    r"(?P<scope>.*[./])?(?P<own>(\w+_)??(?P<word>opt(im(i[sz]er)?)?)(_[gd]|_?\d)?)"
    r"([./_](name|type|class|cls|_target_|target|class_path|class_name))?",
    re.IGNORECASE,
)
_KNOWN = regex(r"adam|sgd|rms_?prop|ada(grad|delta|factor)|l-?bfgs|lamb|lars|lion|muon", re.IGNORECASE)
_NAME = regex(r"(?:<class ')?(?:\w+\.)*([A-Za-z][\w-]{1,59})(?:'>| ?\(.*)?", re.DOTALL)
_NO_NAME = frozenset({"auto", "none", "null", "default", "true", "false"})
_SETTING = regex(
    r"((base|init|initial|max|min)_)?(lr[0f]?|learning_?rate)|weight_?decay|wd|momentum|nesterov|amsgrad|betas"
    r"|(adam|opt)_(beta_?[12]|betas|eps(ilon)?)|warmup_(steps|ratio|epochs)|(lr_)?scheduler(_type)?|max_grad_norm",
    re.IGNORECASE,
)
_KEY_AS_SOURCE = "{} in the hyperparameters"
_OF_GROUPS = ("params", "param_names")
_MOST_OPTIMIZERS, _MOST_GROUPS, _MOST_ENTRIES, _DEEPEST, _LONGEST = 8, 1000, 40, 2, 200


def in_hparams(hparams: Mapping[str, Setting]) -> list[Phase]:
    names = ((key, _name_in(key, hparams[key.string])) for key in _name_keys(tuple(hparams)))
    # `optimizer.name` and `optimizer._target_` are of one optimizer.
    named = {key.group("scope", "own"): (key, name) for key, name in names if name}
    return [
        Phase(name, options=_settings_of(key, name, hparams, len(named) == 1), source=_KEY_AS_SOURCE.format(key.string))
        for key, name in islice(named.values(), _MOST_OPTIMIZERS)
    ]


def is_named_in(hparams: Mapping[str, Setting]) -> bool:
    return any(_name_in(key, hparams[key.string]) for key in _name_keys(tuple(hparams)))


@lru_cache(maxsize=64)
def _name_keys(keys: tuple[str, ...]) -> list[re.Match[str]]:
    """The runs of a sweep have the same keys."""
    return [found for key in keys if len(key) < _LONGEST and (found := _NAME_KEY.fullmatch(key))]


def _name_in(key: re.Match[str], value: Setting) -> str | None:
    """`Adam` of `torch.optim.Adam`. A key such as `opt` or `hp_optimizer` may mean anything, so its value must tell."""
    found = _NAME.fullmatch(value) if isinstance(value, str) else None
    if found is None or found[1].lower() in _NO_NAME or re.fullmatch(r"ya?ml|json|pth?|py|bin|ckpt", found[1]):
        return None
    is_plain = key["own"].lower() in ("optim", "optimizer", "optimiser")
    return found[1] if is_plain or _KNOWN.search(found[1]) else None


def _settings_of(key: re.Match[str], name: str, hparams: Mapping[str, Setting], is_alone: bool) -> dict[str, Setting]:
    """Those under its key. Those beside it, such as `lr`, only if no other optimizer could be meant."""
    scope = key["scope"] or ""
    own = scope + key["own"]
    inner: dict[str, Setting] = {}
    beside: dict[str, Setting] = {}
    for other, value in hparams.items():
        if other == key.string or value is None:
            continue
        if other.startswith((f"{own}.", f"{own}/")):
            inner[other[len(own) + 1 :]] = value
        elif is_alone and other.startswith(scope) and _SETTING.fullmatch(short := other[len(scope) :]):
            # Hugging Face lists Adam's settings whichever optimizer is chosen.
            beside |= {short: value} if "adam" in name.lower() or not short.startswith("adam_") else {}
    return dict(islice((beside | inner).items(), MAX_SETTINGS))


def in_compiled(compiled: Mapping[str, str]) -> list[Phase]:
    """From what Keras's `compile` was given."""
    options = {name: value for name, value in compiled.items() if name not in ("optimizer", "loss") and value != "None"}
    name = compiled.get("optimizer")
    return [Phase(name, "keras", options=options, source="the model's compile config")] if name else []


def in_checkpoint(saved: Any, path: str) -> list[Phase]:
    """From what was given to `torch.save`."""
    return [
        Phase(name, "torch", options=_of_groups(groups), source=f"{'.'.join((*keys, 'param_groups'))} in {path}")
        for keys, name, groups in islice(_optimizers_in(saved, ()), _MOST_OPTIMIZERS)
    ]


def _optimizers_in(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str, list[Any]]]:
    items = value[:_MOST_ENTRIES] if isinstance(value, list | tuple) else ()
    entries = {str(place): item for place, item in enumerate(items)} or attributes_of(value)
    if isinstance(groups := entries.get("param_groups"), list):
        is_whole = isinstance(value, Thing) and not value.items
        yield keys, value.name if is_whole else UNNAMED, groups[:_MOST_GROUPS]
    elif len(keys) < _DEEPEST:
        for key, item in islice(entries.items(), _MOST_ENTRIES):
            yield from _optimizers_in(item, (*keys, str(key)[:_LONGEST]))


def _of_groups(groups: list[Any]) -> dict[str, Setting]:
    """A setting that differs between the groups of parameters is listed with each of its values."""
    values: dict[str, dict[Setting, None]] = {}
    for group in groups:
        for name, value in islice(items_of(group).items(), _MOST_ENTRIES):
            if name not in _OF_GROUPS and (plain := _plain(value)) is not None:
                values.setdefault(name, {})[plain] = None
    listed = {
        name: next(iter(own)) if len(own) == 1 else " | ".join(map(str, own))[:_LONGEST] for name, own in values.items()
    }
    return dict(masked(dict(islice(listed.items(), MAX_SETTINGS))))


def _plain(value: Any) -> Setting:
    if isinstance(value, list | tuple):
        parts = [_plain(item) if isinstance(item, int | float) else None for item in value[:_MOST_ENTRIES]]
        return None if None in parts else str(tuple(parts))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if abs(value) < 2**53 else None
    return value[:_LONGEST] if isinstance(value, str) else None
