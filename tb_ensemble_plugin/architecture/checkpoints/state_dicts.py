"""Turns named tensors into a model's weights: no buffers, no averaged copies, and no prefixes of wrappers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, listed
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_TENSORS
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.unreadable import at_most

_PARAMETER = re.compile(r"(\w+_)?(weight|bias)(_\w+)?|original\d?|kernel|gamma|beta|lora_\w+")
_USUALLY_A_PARAMETER = re.compile(r"\w*(_token|pos_embed|_embeddings?|_table)|logit_scale|log_std|log_alpha|\d+")
_BUFFER = re.compile(
    r"running_\w+|num_batches_tracked|n_averaged|total_(ops|params)|\w*inv_freq|(cos|sin)_cached|freqs_cis|masked_bias"
    r"|(\w+_)?mask|tril|pe|pos(itional)?_enc(oding)?|pos_table|relative_coords_table|anchors|anchor_grid|_?(mean|std)"
    r"|final_logits_bias|_float_tensor|betas|\w*alphas_cumprod\w*|posterior_\w+|pos_weight|class_weights?|zero_point"
    r"|(weight|input)_scale(_inv)?|absmax|quant_map|nested_\w+|SCB|bitsandbytes__\w+|_[uv]"
)
_LOSS = re.compile(r"\w*(criterion|loss(_fn|_func|_function)?)", re.IGNORECASE)
_AVERAGE = re.compile(r"(\w+_)?(ema|swa)(_\w+)?|averaged_model", re.IGNORECASE)
_WRAPPERS = {"module", "_orig_mod", "_forward_module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_DOUBTS = (
    "A state_dict does not tell a parameter from a buffer. The total counts {} ({:,} numbers) as parameters; "
    "a checkpoint with the optimizer's state, or a whole saved module, would settle it."
)
_PACKED = "Some weights are quantized and packed several to a number, so the model has more parameters than this."


def is_state_dict(tensors: Mapping[str, Weight]) -> bool:
    """Whether the names are a model's, as `fc.weight` is, and not a data set's, as `x` and `sample_weight` are."""
    dotted = (name.split(".") for name in tensors if "." in name)
    return any(any(map(_PARAMETER.fullmatch, parts[1:])) for parts in dotted) or tensors.keys() == {"weight", "bias"}


def contents_of(tensors: Mapping[str, Weight]) -> Contents:
    at_most(len(tensors), MAX_TENSORS, "tensors and modules")
    at_most(max((name.count(".") for name in tensors), default=0), MAX_DEPTH, "levels of nesting")
    siblings: defaultdict[Path, set[str]] = defaultdict(set)
    paths = {tuple(name.split(".")): weight for name, weight in tensors.items()}
    for path in paths:
        siblings[path[:-1]].add(path[-1])
    weights = {path: weight for path, weight in paths.items() if not is_buffer(path, weight, siblings[path[:-1]])}
    originals = {path: weight for path, weight in weights.items() if not _AVERAGE.fullmatch(path[0])}
    # A copy is as large as its model. A small module of that name is a layer, such as an attention block.
    if 0 < len(originals) <= 3 * (len(weights) - len(originals)):
        weights = originals
    is_packed = any(path[-1] == "qweight" or "absmax" in path[-1] for path in paths)
    return unwrapped(Contents(weights, notes=(_PACKED,) * is_packed, is_part=is_packed))


def is_buffer(path: Path, weight: Weight, siblings: Container[str]) -> bool:
    name, module = path[-1], path[-2] if len(path) > 1 else ""
    if not re.search("float|complex|qu?int", weight.dtype or "float"):
        return name not in ("weight", "qweight")
    is_causal_mask = name == "bias" and len(weight.shape) == 4 and weight.shape[:2] == (1, 1) and "att" in module
    is_singular_vector = name in ("weight_u", "weight_v") and "weight_orig" in siblings
    is_class_weights = name == "weight" and len(weight.shape) == 1 and bool(_LOSS.fullmatch(module))
    is_quantization = name in ("scale", "scales") and ("zero_point" in siblings or "qweight" in siblings)
    return bool(_BUFFER.fullmatch(name)) or is_causal_mask or is_singular_vector or is_class_weights or is_quantization


def unwrapped(contents: Contents) -> Contents:
    """Without the levels that DataParallel, `torch.compile` and FSDP put around a module."""
    children: defaultdict[Path, set[str]] = defaultdict(set)
    wrapped = [path for path in contents.weights if not _WRAPPERS.isdisjoint(path[:-1])]
    for path in contents.weights if wrapped else ():
        for length, name in enumerate(path):
            children[path[:length]].add(name)

    def bare(path: Path) -> Path:
        return tuple(name for n, name in enumerate(path) if name not in _WRAPPERS or len(children[path[:n]]) != 1)

    if not wrapped:
        return contents
    modules = {bare(path): layer for path, layer in contents.modules.items()}
    weights = {(*bare(path[:-1]), path[-1]): weight for path, weight in contents.weights.items()}
    return replace(contents, weights=weights, modules=modules, name=modules[()].type if modules else contents.name)


def joined(parts: Mapping[Path, Contents]) -> Contents:
    """Several networks as one, each under its own name."""
    return Contents(
        {(*name, *path): weight for name, part in parts.items() for path, weight in part.weights.items()},
        {(*name, *path): layer for name, part in parts.items() for path, layer in part.modules.items()},
        notes=tuple(dict.fromkeys(note for part in parts.values() for note in part.notes)),
        is_part=any(part.is_part for part in parts.values()),
        is_keras=any(part.is_keras for part in parts.values()),
        is_ordered=all(part.is_ordered for part in parts.values()),
    )


def doubtful(contents: Contents) -> dict[Path, Weight]:
    """The tensors that may be buffers, for all that their names say."""
    return {
        path: weight
        for path, weight in contents.weights.items()
        if weight.trainable is None and not _PARAMETER.fullmatch(path[-1])
    }


def with_doubts(contents: Contents) -> Contents:
    unsure = {path: one for path, one in doubtful(contents).items() if not _USUALLY_A_PARAMETER.fullmatch(path[-1])}
    if not unsure:
        return contents
    size = sum({weight.key: weight.size for weight in unsure.values()}.values())
    note = _DOUBTS.format(listed([*dict.fromkeys(path[-1] for path in unsure)]), size)
    return replace(contents, notes=(*contents.notes, note))
