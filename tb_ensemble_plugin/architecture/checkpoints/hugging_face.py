"""What `config.json` and `adapter_config.json` add to the weights beside them."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Sample
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.text import decoded

EMBEDDINGS = ("embed_tokens", "wte", "shared", "word_embeddings", "embed_in", "tok_embeddings")
OUTPUT_EMBEDDINGS = ("lm_head", "proj_out", "decoder", "embed_out", "vocab_projector")
_MOST_COMPARED = 16
_SAMPLE_BYTES = 256


@dataclass(frozen=True)
class Adapter:
    kind: str = "LORA"
    base_model: str | None = None
    """The name or the path of the model that it changes."""
    base_class: str | None = None
    task: str | None = None
    saved_modules: tuple[str, ...] = ()
    """Those that are trained as copies, beside their frozen originals."""
    trains_biases: bool = False
    has_encoder: bool = False
    """A network makes the prompt while it trains, and only the prompt is saved."""


@dataclass(frozen=True)
class Config:
    name: str | None = None
    model_type: str | None = None
    ties_embeddings: bool | None = None
    group_sizes: tuple[tuple[str, int], ...] = ()
    """For quantized weights, by module; under "" for all others."""
    adapter: Adapter | None = None


def parse_config(data: bytes) -> Config:
    """Many programs write a `config.json`, so one that is not a model's is no problem."""
    try:
        fields = _table(json.loads(decoded(data)))
    except (ValueError, RecursionError):
        return Config()
    if not fields.keys() & {"model_type", "peft_type", "_class_name", "quantization"}:
        return Config()
    quantization, ties = _table(fields.get("quantization")), fields.get("tie_word_embeddings")
    sizes = {name: _table(own).get("group_size") for name, own in {**quantization, "": quantization}.items()}
    return Config(
        next(iter(_texts(fields.get("architectures"))), _text(fields.get("_class_name"))),
        _text(fields.get("model_type")),
        ties if isinstance(ties, bool) else None,
        tuple((name, size) for name, size in sizes.items() if type(size) is int),
        _adapter(fields) if "peft_type" in fields else None,
    )


def _adapter(fields: dict[str, Any]) -> Adapter:
    return Adapter(
        _text(fields["peft_type"]) or "",
        _text(fields.get("base_model_name_or_path")),
        _text(_table(fields.get("auto_mapping")).get("base_model_class")),
        _text(fields.get("task_type")),
        _texts(fields.get("modules_to_save")),
        fields.get("bias") not in (None, "none"),
        bool(fields.get("prefix_projection") or fields.get("encoder_reparameterization_type")),
    )


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _texts(value: object) -> tuple[str, ...]:
    return tuple(item for item in value[:100] if isinstance(item, str)) if isinstance(value, list) else ()


def configured(contents: Contents, config: Config, sample: Sample) -> Contents:
    """Shards and `.safetensors` files cannot show that two names are one tensor, and a config may say that they are
    tied when they are not. Their numbers tell."""
    if config.model_type is None:
        return replace(contents, name=config.name or contents.name)
    names = EMBEDDINGS + (OUTPUT_EMBEDDINGS if config.ties_embeddings is not False else ())
    tables = [path for path in contents.weights if path[-1] == "weight" and len(path) > 1 and path[-2] in names]
    weights = dict(contents.weights)
    firsts: dict[object, Weight] = {}
    for path in tables[:_MOST_COMPARED] if len({weights[path].key for path in tables}) > 1 else ():
        weight = weights[path]
        numbers = _fingerprint(weight, sample)
        if numbers or config.ties_embeddings:
            weights[path] = firsts.setdefault((weight.shape, numbers), weight)
    return replace(contents, weights=weights, name=config.name or contents.name)


def _fingerprint(weight: Weight, sample: Sample) -> bytes:
    """From three places, since a padding row is zero, and training may leave the rows of rare words as they were."""
    size = weight.size * (weight.bits or 0) // 8
    length = min(size, _SAMPLE_BYTES)
    return b"".join(sample(weight, start, length) for start in (0, (size - length) // 2, size - length)).strip(b"\0")
