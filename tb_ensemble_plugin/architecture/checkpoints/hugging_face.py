"""What `config.json` and `adapter_config.json` add to the weights beside them."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path
from tb_ensemble_plugin.logs.text import decoded

_TIED_TO_THE_EMBEDDING = ("lm_head", "embed_tokens", "wte", "shared", "word_embeddings", "embed_in", "proj_out")
_ADAPTER = (
    "This is only an adapter{}, so the total leaves out the frozen model under it. "
    "Keep that model in the logdir to see both."
)


@dataclass(frozen=True)
class Config:
    name: str | None = None
    ties_embeddings: bool = False
    base_model: str | None = None
    """For an adapter: the name or the path of the model that it changes."""


def parse_config(data: bytes) -> Config:
    """Many programs write a `config.json`, so one that is not a model's is no problem."""
    try:
        fields = json.loads(decoded(data))
    except (ValueError, RecursionError):
        return Config()
    if not isinstance(fields, dict) or not fields.keys() & {"model_type", "peft_type", "_class_name"}:
        return Config()
    classes = fields.get("architectures")
    name = classes[0] if isinstance(classes, list) and classes else fields.get("_class_name")
    base_model = fields.get("base_model_name_or_path")
    return Config(
        name if isinstance(name, str) else None,
        fields.get("tie_word_embeddings") is True,
        base_model if isinstance(base_model, str) else None,
    )


def configured(contents: Contents, config: Config) -> Contents:
    """Shards and `.safetensors` files cannot show that two names are one tensor, but the config says so."""
    weights = dict(contents.weights)
    tied = [path for path in weights if path[-1] == "weight" and len(path) > 1 and path[-2] in _TIED_TO_THE_EMBEDDING]
    if config.ties_embeddings and len({weights[path].shape for path in tied}) == 1:
        weights.update(dict.fromkeys(tied, weights[tied[0]]))
    return replace(contents, weights=weights, name=config.name or contents.name)


def holds_only_lora(contents: Contents) -> bool:
    return all(any("lora_" in name for name in path) for path in contents.weights)


def adapted(adapter: Contents, config: Config, base: Contents | None) -> Contents:
    """The adapter inside its model, which is frozen, or else by itself."""
    own = {
        _in_the_model(path): replace(weight, key=f"adapter {weight.key}", trainable=True)
        for path, weight in adapter.weights.items()
    }
    if base is None:
        note = _ADAPTER.format(f" for {config.base_model:.200}" if config.base_model else "")
        return replace(adapter, weights=own, name="adapter", notes=(note,), is_part=True)
    weights = {path: replace(weight, trainable=False) for path, weight in base.weights.items()}
    # A model that was saved without its head lacks the name that the head's class puts before everything else.
    tops = {path[0] for path in weights}
    prefix = next((path[:1] for path in own if path[0] not in tops and path[1:2] and path[1] in tops), ())
    weights = {(*prefix, *path): weight for path, weight in weights.items()}
    # PEFT trains a copy of a module such as a new head, and keeps the frozen one too.
    weights |= {(*path[:-1], "trained_copy", path[-1]) if path in weights else path: one for path, one in own.items()}
    return replace(base, weights=weights)


def _in_the_model(path: Path) -> Path:
    return path[2:] if path[:2] == ("base_model", "model") and len(path) > 2 else path
