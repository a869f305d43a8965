"""Quantized weights: the shape that each had before several of its numbers were packed into one."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Path, Sample
from tb_ensemble_plugin.architecture.limits import MAX_RANK, weight_shape
from tb_ensemble_plugin.architecture.model import Weight

_LONGEST_RECORD = 2000


@dataclass(frozen=True)
class _Module:
    tensors: Mapping[str, Weight]
    sample: Sample
    group_size: int | None
    """How many weights share a scale, if a config says so."""


Unpacked = tuple[str, tuple[int, ...], tuple[str, ...]]
"""The name of a packed tensor, the shape of the weights in it, and the tensors that only serve to unpack it."""


def unpacked(tensors: Mapping[Path, Weight], sample: Sample, group_sizes: Mapping[str, int]) -> dict[Path, Weight]:
    """A tensor that no rule explains stays as it is. `group_sizes` is by module, and under "" for all others."""
    modules: dict[Path, dict[str, Weight]] = {}
    for path, weight in tensors.items():
        own = path.index("weight") if "weight" in path else len(path) - 1  # bitsandbytes has `weight.absmax`.
        modules.setdefault(path[:own], {})[".".join(path[own:])] = weight
    result = dict(tensors)
    for home, own_tensors in modules.items():
        if not any("int" in (weight.dtype or "") for weight in own_tensors.values()):
            continue
        module = _Module(own_tensors, sample, group_sizes.get(".".join(home), group_sizes.get("")))
        for name, shape, helpers in _explained(module):
            stored = own_tensors[name]
            weight = replace(stored, shape=weight_shape(shape))
            bits = (stored.bits or 0) * stored.size // max(weight.size, 1)
            result[(*home, name)] = replace(weight, dtype=f"qint{bits}")
            for helper in helpers:
                result.pop((*home, *helper.split(".")), None)
    return result


def _explained(module: _Module) -> list[Unpacked]:
    for rule in _RULES:
        try:
            if found := rule(module):
                return found
        except (LookupError, ValueError, TypeError, ZeroDivisionError, struct.error):  # It is another scheme.
            continue
    return []


def _stated_shape(module: _Module) -> list[Unpacked]:
    """compressed-tensors and HQQ save the shape as a tensor."""
    name, key = ("W_q", "shape") if "W_q" in module.tensors else ("weight_packed", "weight_shape")
    stated = module.tensors[key]
    layout = f"<{min(stated.size, MAX_RANK)}{'q' if stated.bits == 64 else 'i'}"
    shape = struct.unpack(layout, module.sample(stated, 0, struct.calcsize(layout)))
    helpers = tuple(other for other in module.tensors if other not in (name, "bias"))
    return [(name, shape, helpers)] if name in module.tensors else []


def _four_bit_floats(module: _Module) -> list[Unpacked]:
    """NVFP4 and MXFP4 keep two in each byte."""
    scales = {name: name.replace("_blocks", "_scales").replace("_packed", "_scale") for name in module.tensors}
    return [
        (name, (*weight.shape[:-1], 2 * weight.shape[-1]), (scales[name], "weight_global_scale", "input_global_scale"))
        for name, weight in module.tensors.items()
        if weight.dtype == "uint8" and name != scales[name] and scales[name] in module.tensors
    ]


def _gptq_or_awq(module: _Module) -> list[Unpacked]:
    """GPTQ packs along the inputs, and AWQ along the outputs. Both pack their zeros along the outputs."""
    (rows, columns), (groups, outputs), zeros = (module.tensors[name].shape for name in ("qweight", "scales", "qzeros"))
    if zeros[0] != groups or columns not in (outputs, zeros[1]):
        return []
    inputs = rows * outputs // zeros[1] if columns == outputs else rows
    return [("qweight", (outputs, inputs), ("scales", "qzeros", "g_idx"))]


def _bitsandbytes(module: _Module) -> list[Unpacked]:
    """Its state is JSON, saved as a tensor of bytes."""
    [state] = (weight for name, weight in module.tensors.items() if name.startswith("weight.quant_state."))
    shape = json.loads(module.sample(state, 0, min(state.size, _LONGEST_RECORD)))["shape"]
    helpers = tuple(name for name in module.tensors if name.startswith("weight."))
    return [("weight", tuple(shape), helpers)] if "weight" in module.tensors else []


def _mlx(module: _Module) -> list[Unpacked]:
    *outputs, groups = module.tensors["scales"].shape
    if module.tensors["weight"].dtype != "uint32" or not module.group_size:
        return []
    return [("weight", (*outputs, groups * module.group_size), ("scales", "biases"))]


_RULES: tuple[Callable[[_Module], list[Unpacked]], ...] = (
    _stated_shape,
    _four_bit_floats,
    _gptq_or_awq,
    _bitsandbytes,
    _mlx,
)
