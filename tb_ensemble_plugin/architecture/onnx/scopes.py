"""The module that each node was in, as far as its exporter noted it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tb_ensemble_plugin.architecture.limits import MAX_DEPTH
from tb_ensemble_plugin.architecture.pytorch.trace import Path
from tb_ensemble_plugin.patterns import regex

_QUOTED = regex(r"'([^']*)'")


def scope_of(node: Any, weights: Sequence[str]) -> Path:
    """As a trace has it: `Type[name]` for each level, or the name alone where the type is unknown."""
    notes = {entry.key: entry.value for entry in node.metadata_props}
    if "pkg.torch.onnx.name_scopes" in notes:  # Each name is the whole dotted path. The last is the op's.
        names = _QUOTED.findall(notes["pkg.torch.onnx.name_scopes"])[1:-1]
        classes = _QUOTED.findall(notes.get("pkg.torch.onnx.class_hierarchy", ""))[1:-1]
        kinds = {name: kind.rpartition(".")[2] for name, kind in zip(names, classes, strict=False)}
        parts = names[-1].split(".")[:MAX_DEPTH] if names else []
        return tuple(f"{kinds.get('.'.join(parts[: n + 1]), 'ModuleList')}[{part}]" for n, part in enumerate(parts))
    if node.name.startswith("/"):
        return _from_torchscript(node.name.split("/")[1:-1][:MAX_DEPTH])
    if "/" in node.name:  # TensorFlow's scopes begin with the model's name.
        return tuple(part for part in node.name.split("/")[1:-1][:MAX_DEPTH] if part)
    return tuple(weights[0].split(".")[:-1][:MAX_DEPTH]) if weights else ()


def _from_torchscript(levels: list[str]) -> Path:
    """In `/models.0/models.0.1/Relu`, a number comes with the names before it, back to the last that is no number."""
    path: list[str] = []
    earlier = ""
    for level in levels:
        *lists, name = level.removeprefix(f"{earlier}.").split(".")
        path += [*(f"ModuleList[{one}]" for one in lists), name]
        earlier = level
    return tuple(path[:MAX_DEPTH])
