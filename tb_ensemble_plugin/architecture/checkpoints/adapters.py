"""A PEFT adapter inside its base model, counted as `get_nb_trainable_parameters` counts it."""

from __future__ import annotations

import re
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import EMBEDDINGS, OUTPUT_EMBEDDINGS, Adapter, Config
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.patterns import regex

_ALONE = "This is only an adapter{}, so the total leaves out the frozen model under it. {}"
_LOOKED_FOR = "That was looked for in a folder called {:.100}, anywhere in the logdir. Put it there to see both."
_UNNAMED = "No adapter_config.json beside it names that model."
_UNSAVED = "The adapted model had weights that neither the adapter nor its base holds, such as a new pooler or head."

_OWN = regex(r"(lora|ia3|hada|lokr|oft|boft|vera|prompt|trainable_tokens)_\w+")
_WRAPPING = ("base_layer", "original_module", "modules_to_save", "token_adapter")
_SAVED_WHOLE = ("LORA", "IA3", "LOHA", "LOKR", "PROMPT_TUNING", "PREFIX_TUNING")
_CLASSES = {
    "SEQ_CLS": "ForSequenceClassification",
    "TOKEN_CLS": "ForTokenClassification",
    "QUESTION_ANS": "ForQuestionAnswering",
    "FEATURE_EXTRACTION": "Model",
}
"""For each task that does without a language model's head, how its class ends."""
_CLASS_ENDING = regex(r"(For[A-Z]\w+|(LMHead)?Model)$")
_TASK_HEADS = ("classifier", "score", "qa_outputs")
_HEAD = regex(r"\w*(head|classifier|predictions)|cls|score|qa_outputs|vocab_\w+|embed_out")
_CLASSIFY_BY_POOLER = ("bert", "albert", "ernie", "mobilebert", "deberta", "deberta-v2")
_NEVER_POOLED = ("distilbert", "electra", "modernbert", "t5")


def holds_only_lora(contents: Contents) -> bool:
    return bool(contents.weights) and all(any("lora_" in name for name in path) for path in contents.weights)


def alone(contents: Contents, adapter: Adapter) -> Contents:
    weights = _unwrapped(contents, adapter)
    name = adapter.base_model
    where = _LOOKED_FOR.format(re.split(r"[/\\]", name.rstrip("/\\"))[-1]) if name else _UNNAMED
    note = _ALONE.format(f" for {name:.200}" if name else "", where)
    return replace(contents, weights=weights, name="adapter", notes=(note, *contents.notes), is_part=True)


def inside(contents: Contents, adapter: Adapter, base: Contents, config: Config) -> Contents | None:
    """None if the adapter does not fit that base."""
    own = _unwrapped(contents, adapter)
    weights, name, is_whole = _as_loaded(base, config, adapter, own)
    if not _fits(own, weights):
        return None
    embedding = next((path for path in weights if path[-2:-1] and path[-2] in EMBEDDINGS), None)
    keys = {path: weight.key for path, weight in weights.items()}
    resized: dict[str, Weight] = {}
    for path, weight in own.items():
        if any(map(_OWN.fullmatch, path)):
            weights[path] = weight
            continue
        # The adapter's version of a tensor stands in for the base's, which it outgrows when tokens were added.
        is_tied = path[-1] == "weight" and path[-2:-1] and path[-2] in (*OUTPUT_EMBEDDINGS, *EMBEDDINGS)
        key = keys.get(path) or (keys[embedding] if is_tied and embedding else f"original {weight.key}")
        is_copied = _is_saved_module(path, adapter)
        weights[path] = resized[key] = replace(weight, key=key, trainable=weight.trainable and not is_copied)
        if is_copied:
            weights[(*path[:-1], "trained_copy", path[-1])] = weight
    weights = {path: resized.get(weight.key, weight) for path, weight in weights.items()}
    is_whole &= adapter.kind in _SAVED_WHOLE and not adapter.has_encoder
    return replace(
        base,
        weights=weights,
        uncounted={**base.uncounted, **contents.uncounted},
        name=name,
        notes=(*base.notes, *contents.notes, *[_UNSAVED] * (not is_whole)),
        is_part=base.is_part or not is_whole,
    )


def _unwrapped(contents: Contents, adapter: Adapter) -> dict[Path, Weight]:
    """By the paths that they have in the model itself."""
    weights = {}
    for saved, weight in contents.weights.items():
        start = 2 if saved[:2] == ("base_model", "model") else saved[0] == "base_model"
        path = tuple(name for name in saved[start:] if name not in _WRAPPING) or saved
        trains = any(map(_OWN.fullmatch, path)) or _is_saved_module(path, adapter)
        trains |= adapter.trains_biases and path[-1] == "bias"
        weights[path] = replace(weight, key=f"adapter {weight.key}", trainable=trains)
    return weights


def _is_saved_module(path: Path, adapter: Adapter) -> bool:
    names = adapter.saved_modules + (_TASK_HEADS if adapter.task in _CLASSES else ())
    return any(".".join(path[:length]).endswith(names) for length in range(1, len(path)))


def _as_loaded(
    base: Contents, config: Config, adapter: Adapter, own: dict[Path, Weight]
) -> tuple[dict[Path, Weight], str | None, bool]:
    """The base's weights in the class that it was loaded as, that class, and whether they are all that it has."""
    weights = {path: replace(weight, trainable=False) for path, weight in base.weights.items()}
    saved_as = base.name or ""
    ending = _CLASSES.get(adapter.task or "")
    if adapter.task == "CAUSAL_LM" and not re.search("LM|Generation", saved_as):
        ending = "ForCausalLM"
    name = adapter.base_class or (_CLASS_ENDING.sub("", saved_as) + ending if saved_as and ending else base.name)
    is_whole = True
    if saved_as and name and name != saved_as:
        weights = {path: weight for path, weight in weights.items() if not _HEAD.fullmatch(path[0])}
        kind = config.model_type or ""
        is_bare = name.endswith("Model") and not name.endswith("HeadModel")
        is_encoder = any("encoder" in path for path in weights) and kind not in _NEVER_POOLED
        pools = is_encoder and (is_bare or ("SequenceClassification" in name and kind in _CLASSIFY_BY_POOLER))
        pooler = [path for path in weights if "pooler" in path]
        for path in () if pools else pooler:
            del weights[path]
        has_head = any(_HEAD.fullmatch(path[0]) for path in own if not any(map(_OWN.fullmatch, path)))
        is_tied = name.endswith("ForCausalLM") and bool(config.ties_embeddings)
        is_whole = (is_bare or has_head or is_tied) and bool(pooler or not pools)
    return _under_the_same_prefix(weights, own), name, is_whole


def _under_the_same_prefix(weights: dict[Path, Weight], own: dict[Path, Weight]) -> dict[Path, Weight]:
    """A class with a head keeps the rest under a name such as `bert`, which a class without one lacks."""
    tops, seconds = {path[0] for path in weights}, {path[1:2] for path in weights}
    for path in (path for path in own if len(path) > 3 and path[0] not in tops):
        if path[1] in tops:
            return {(path[0], *old): weight for old, weight in weights.items()}
        if path[:1] in seconds and len(tops) == 1:
            return {old[1:]: weight for old, weight in weights.items()}
    return weights


def _fits(own: dict[Path, Weight], weights: dict[Path, Weight]) -> bool:
    """Each LoRA matrix must take the input of a module of the base."""
    sizes: dict[Path, set[int]] = {}
    for path, weight in weights.items():
        sizes.setdefault(path[:-1], set()).update(weight.shape)
    adapted = ((path[:-2], weight) for path, weight in own.items() if path[-2:] == ("lora_A", "weight"))
    return all(
        module in sizes and not sizes[module].isdisjoint(weight.shape[1:2])
        for module, weight in adapted
        if not _HEAD.fullmatch(module[0] if module else "") and "experts" not in module
    )
