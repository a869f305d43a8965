"""Accounts for named tensors. Each is a parameter, a known buffer or a copy; any other is left uncounted, and named."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, Sample, listed
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config, configured
from tb_ensemble_plugin.architecture.checkpoints.packed import unpacked
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_TENSORS
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

Role = Literal["parameter", "buffer", "uncounted"]

_PARAMETER = regex(r"(\w+_)?(weight|bias)(_\w+)?|original\d?|kernel|gamma|beta|lora_\w+")
_USUALLY_A_PARAMETER = regex(
    r"\w*(_tokens?|_emb(ed)?|_embeddings?|_table|_projection|layer_scale\w*)|logit_scale|log_std|log_alpha|\d+"
    r"|(gamma|beta|lambda)_?\d|[ab]_2|A_log|D|token|sinks|ia3_l|(hada|lokr)_\w+|trainable_tokens_delta"
)
_BUFFER = regex(
    r"running_\w+|num_batches_tracked|n_averaged|total_(ops|params)|\w*inv_freq|(cos|sin)_cached|freqs_cis|masked_bias"
    r"|(\w+_)?mask|tril|relative_coords_table|anchors|anchor_grid|_?(mean|std)|final_logits_bias|_float_tensor|betas"
    r"|\w*alphas_cumprod\w*|posterior_\w+|pos_weight|class_weights?|\w*zero_point|SCB|weight_(format|shape|g_idx)"
    r"|(weight|input|output|[kv])(_global)?_scale(_inv|_2)?|_?amax|_[uv]"
)
_POSITIONS = regex(r"pe|pos(ition(al)?)?_?(enc(odings?)?|table)")
_QUANTIZER = regex(r"activation_post_process\w*|\w*fake_quant\w*|\w*observer\w*")
_LOSS = regex(r"\w*(criterion|loss(_fn|_func|_function)?)", re.IGNORECASE)
_AVERAGE = regex(r"(\w+_)?(ema|swa)(_\w+)?|averaged_model", re.IGNORECASE)
_WRAPPERS = {"module", "_orig_mod", "_forward_module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_MOST_TABLES_SAMPLED = 64
_UNDECIDED = (
    "A state_dict does not tell a parameter from a buffer, so the total leaves out {} ({:,} numbers). "
    "A checkpoint with the optimizer's state, or a whole saved module, would settle it."
)
_PACKED = "The file does not say how many quantized weights are packed into {}, so the total leaves them out."


@dataclass
class Optimized:
    """What the optimizers in a file say of its parameters."""

    shapes: Counter[tuple[int, ...]] = field(default_factory=Counter)
    """Of those that they have updated."""
    given: int = 0
    """How many they were given, frozen ones included."""


def is_state_dict(tensors: Collection[str]) -> bool:
    """Whether the names are a model's, as `fc.weight` is, and not a data set's, as `x` and `sample_weight` are."""
    dotted = (name.split(".") for name in tensors if "." in name)
    return any(any(map(_PARAMETER.fullmatch, parts[1:])) for parts in dotted) or set(tensors) == {"weight", "bias"}


def contents_of(named: Mapping[str, Weight], sample: Sample, config: Config, is_old: bool = False) -> Contents:
    """`is_old` is for a file that may be from before batch normalization counted its batches."""
    at_most(len(named), MAX_TENSORS, "tensors and modules")
    at_most(max((name.count(".") for name in named), default=0), MAX_DEPTH, "levels of nesting")
    tensors = _without_averages({tuple(name.split(".")): weight for name, weight in named.items()})
    tensors = unpacked(tensors, sample, dict(config.group_sizes))
    siblings: defaultdict[Path, set[str]] = defaultdict(set)
    for path in tensors:
        siblings[path[:-1]].add(path[-1])
    roles = {path: role_of(path, weight, siblings[path[:-1]]) for path, weight in tensors.items()}
    tables = [path for path in tensors if _POSITIONS.fullmatch(path[-1])][:_MOST_TABLES_SAMPLED]
    roles |= {path: "buffer" for path in tables if _is_a_fixed_table(tensors[path], sample)}
    # A detector freezes batch normalization by making buffers of its weight and bias. It then counts no batches.
    norms = {home: "num_batches_tracked" in names for home, names in siblings.items() if "running_var" in names}
    if not is_old:
        frozen = (path for path in tensors if norms.get(path[:-1]) is False and path[-1] in ("weight", "bias"))
        verdict: Role = "buffer" if any(norms.values()) else "uncounted"
        roles |= {path: verdict for path in frozen if tensors[path].trainable is None}

    def having(role: Role) -> dict[Path, Weight]:
        return {path: weight for path, weight in tensors.items() if roles[path] == role}

    contents = Contents(having("parameter"), uncounted=having("uncounted"), buffers=having("buffer"))
    return configured(unwrapped(contents), config, sample)


def _without_averages(tensors: dict[Path, Weight]) -> dict[Path, Weight]:
    originals = {path: weight for path, weight in tensors.items() if not _AVERAGE.fullmatch(path[0])}
    # A copy is as large as its model. A small module of that name is a layer, such as an attention block.
    return originals if 0 < len(originals) <= 3 * (len(tensors) - len(originals)) else tensors


def role_of(path: Path, weight: Weight, siblings: Collection[str]) -> Role:
    name, module = path[-1], path[-2] if len(path) > 1 else ""
    if (weight.dtype or "").startswith(("qint", "quint")):
        return "parameter"
    is_causal_mask = name == "bias" and len(weight.shape) == 4 and weight.shape[:2] == (1, 1) and "att" in module
    is_singular_vector = name in ("weight_u", "weight_v") and "weight_orig" in siblings
    is_class_weights = name == "weight" and len(weight.shape) == 1 and bool(_LOSS.fullmatch(module))
    is_quantization = (name == "scale" and "zero_point" in siblings) or any(map(_QUANTIZER.fullmatch, path[:-1]))
    is_known = _BUFFER.fullmatch(name) or is_causal_mask or is_singular_vector or is_class_weights or is_quantization
    if is_known and not weight.trainable:
        return "buffer"
    if not _is_float(weight):
        if weight.dtype == "int8" and name == "weight" and weight.shape[-1:] != (1,):
            return "parameter"
        # No gradient trains an integer, so it is an index or a counter, unless weights are packed into it.
        may_be_packed = weight.dtype not in ("int64", "bool") and (len(weight.shape) > 1 or "weight" in ".".join(path))
        return "uncounted" if may_be_packed and not re.search("_(ids|idx|index|indices)$", name) else "buffer"
    is_named = _PARAMETER.fullmatch(name) or (_USUALLY_A_PARAMETER.fullmatch(name) and not _POSITIONS.fullmatch(name))
    return "parameter" if is_named or weight.trainable is not None else "uncounted"


def _is_float(weight: Weight) -> bool:
    return bool(re.search("float|complex", weight.dtype or "float"))


def _is_a_fixed_table(weight: Weight, sample: Sample) -> bool:
    """The first row of a table of sines and cosines holds only zeros and ones, which no learned row does."""
    layouts = {"float64": "<f8", "float32": "<f4", "float16": "<f2", "bfloat16": "<u2"}
    if not weight.shape or (layout := layouts.get(weight.dtype or "")) is None:
        return False
    width = np.dtype(layout).itemsize
    data = sample(weight, 0, min(weight.shape[-1], 2**14) * width)
    values = set(np.frombuffer(data, layout, len(data) // width).tolist())
    return values - {0} == {0x3F80 if weight.dtype == "bfloat16" else 1}


def unwrapped(contents: Contents) -> Contents:
    """Without the levels that DataParallel, `torch.compile` and FSDP put around a module."""
    if all(_WRAPPERS.isdisjoint(path[:-1]) for path in contents.weights):
        return contents
    children: defaultdict[Path, set[str]] = defaultdict(set)
    for path in contents.weights:
        for length, name in enumerate(path):
            children[path[:length]].add(name)

    def bare(path: Path) -> Path:
        return tuple(name for n, name in enumerate(path) if name not in _WRAPPERS or len(children[path[:n]]) != 1)

    moved = contents.moved(bare)
    return replace(moved, name=moved.modules[()].type if moved.modules else contents.name)


def settled(contents: Contents, optimized: Optimized) -> Contents:
    """An optimizer keeps a tensor for each parameter that it trains, whatever that is called. If it has one for each
    `weight` and `bias`, and for all that it was given, then a tensor that it does not know is a buffer."""
    if not optimized.shapes or contents.modules:
        return contents
    certain = {path: one for path, one in contents.weights.items() if _PARAMETER.fullmatch(path[-1])}
    needed = Counter({weight.key: weight.shape for weight in certain.values()}.values())
    spare, keys = optimized.shapes - needed, {weight.key for weight in certain.values()}
    others = {**contents.weights, **contents.uncounted, **contents.buffers}
    for path, weight in others.items():
        if weight.key not in keys and spare[weight.shape] and _is_float(weight) and not path[-1].startswith("running_"):
            spare[weight.shape] -= 1
            keys.add(weight.key)
    trained = {path: weight for path, weight in others.items() if weight.key in keys}
    if needed - optimized.shapes or optimized.given > optimized.shapes.total():
        uncounted = {path: weight for path, weight in contents.uncounted.items() if path not in trained}
        return replace(contents, weights={**contents.weights, **trained}, uncounted=uncounted)
    packed = {path: weight for path, weight in contents.uncounted.items() if not _is_float(weight)}
    return replace(contents, weights={p: replace(one, trainable=True) for p, one in trained.items()}, uncounted=packed)


def with_notes(contents: Contents) -> Contents:
    """Names what was left uncounted."""
    undecided = {path: weight for path, weight in contents.uncounted.items() if _is_float(weight) and weight.dtype}
    packed = [".".join(path) for path in contents.uncounted if path not in undecided]
    size = sum({weight.key: weight.size for weight in undecided.values()}.values())
    notes = [_PACKED.format(listed(packed))] if packed else []
    notes += [_UNDECIDED.format(listed([".".join(path) for path in undecided]), size)] if undecided else []
    return replace(contents, notes=(*contents.notes, *notes), buffers={})
