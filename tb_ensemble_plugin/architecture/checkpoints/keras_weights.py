"""The config and the weights in Keras's HDF5 files. This runs in the isolated process."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints import hdf5
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path
from tb_ensemble_plugin.architecture.checkpoints.names import snake_case, words
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS, weight_shape
from tb_ensemble_plugin.architecture.model import Layer, Weight
from tb_ensemble_plugin.architecture.ranges import Ranges
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

_BLOCKS_KEPT = 512
"""Each layer's headers lie between the tensors, and are read once to order the layers and again to describe them."""
_LISTS = ("layers", "_layers", "_operations", "_layer_checkpoint_dependencies")
_METRIC = words("loss|acc(uracy)?|mean|r?m[as]e|error|score|auc|precision|recall|f1")
_NOT_A_LAYER = regex(r"(\w+_)?(optimizers?|metrics?|tracker)(_\w+)?|_?seed_generator|_?compiled?_\w+")


def config_in(file: File) -> bytes | None:
    with hdf5.opened(Ranges(file)) as root:
        return next((text.encode(errors="replace") for text in hdf5.texts(root, "model_config")), None)


def contents_in(file: File, spec: Any) -> Contents | None:
    reading = _Reading()
    with hdf5.opened(Ranges(file, _BLOCKS_KEPT)) as root:
        older = hdf5.child(root, "model_weights") or root
        if "layer_names" in older.attrs or "layer_names0" in older.attrs:
            reading.older_format(older)
        elif "vars" in root or "layers" in root:
            reading.layer(root, (), spec, None)
    if not reading.weights:
        return None
    name = reading.modules[()].name if reading.modules else None
    return Contents(reading.weights, reading.modules, name or None, is_keras=True)


def _specs_by_group(spec: Any) -> dict[str, Any]:
    """Keras names the groups of a model's layers by their classes: `dense`, `dense_1`, and so on."""
    config = spec.get("config") if isinstance(spec, dict) else None
    counts: Counter[str] = Counter()
    specs = {}
    for inner in config.get("layers", ()) if isinstance(config, dict) else ():
        kind = snake_case(inner["class_name"])
        specs[f"{kind}_{counts[kind]}" if counts[kind] else kind] = inner
        counts[kind] += 1
    return specs


class _Reading:
    def __init__(self) -> None:
        self.weights: dict[Path, Weight] = {}
        self.modules: dict[Path, Layer] = {}
        self._opened = 0

    def _open(self, group: Any, name: str) -> Any:
        self._opened += 1
        at_most(self._opened, 3 * MAX_LAYERS, "groups and tensors")
        return hdf5.child(group, name)

    def _add(self, path: Path, tensor: Any) -> None:
        at_most(len(path), MAX_DEPTH, "levels of nesting")
        if getattr(tensor, "shape", None) is not None:
            self.weights[path] = Weight(repr(path), weight_shape(tensor.shape), tensor.dtype.name)

    def older_format(self, root: Any) -> None:
        """A group for each layer of the outermost model, which lists its weights by names such as `dense/kernel:0`."""
        for name in [*self._listed(root, "layer_names"), "top_level_model_weights"]:
            group = self._open(root, name) if name in root else None
            for weight in self._listed(group, "weight_names") if group is not None else ():
                parts = tuple(weight.split("/"))
                tensor = group
                for part in parts[:MAX_DEPTH]:
                    tensor = tensor if tensor is None else self._open(tensor, part)
                own = len(parts) - parts[::-1].index(name) if name in parts[:-1] else 0
                inside = parts[own:] or parts[-1:]
                self._add(inside if name == "top_level_model_weights" else (name, *inside), tensor)

    @staticmethod
    def _listed(group: Any, key: str) -> list[str]:
        """A long list is cut into the attributes `key0`, `key1`, and so on."""
        pieces = [key] if key in group.attrs else [f"{key}{n}" for n in range(len(group.attrs))]
        return [name for piece in pieces for name in hdf5.texts(group, piece)]

    def layer(self, group: Any, path: Path, spec: Any, kind: str | None) -> None:
        """A layer's weights are in `vars`. Every other group is one of its attributes: a layer, or a list of them."""
        at_most(len(path), MAX_DEPTH, "levels of nesting")
        own = self._open(group, "vars")
        self.modules[path] = Layer("" if path else _given_name(group) or "", kind)
        for number in sorted(own or (), key=lambda name: (len(name), name)):
            self._add((*path, f"#{number}"), self._open(own, number))
        specs = _specs_by_group(spec)
        inside = self._inner(group, own is None and bool(path))
        for name, inner, is_listed in sorted(inside, key=lambda entry: hdf5.address(entry[1])):
            if not is_listed and self._is_metric(name, inner):
                continue
            inner_spec = specs.get(name) if is_listed else None
            kind = re.sub(r"_\d+$", "", name).title().replace("_", "") if is_listed else None
            given = _given_name(inner) or (inner_spec and inner_spec["config"].get("name"))
            chosen = str(given) if is_listed and given and (*path, given) not in self.modules else name
            self.layer(inner, (*path, chosen), inner_spec, inner_spec["class_name"] if inner_spec else kind)
        self._tie_wrapped_kernel(path)

    def _tie_wrapped_kernel(self, path: Path) -> None:
        """SpectralNormalization saves the kernel of the layer that it wraps again, beside its singular vector."""
        kernel, vector, wrapped = (self.weights.get((*path, *end)) for end in (["#0"], ["#1"], ["layer", "#0"]))
        if kernel and vector and wrapped and (kernel.shape, vector.shape) == (wrapped.shape, (1, *wrapped.shape[-1:])):
            del self.weights[(*path, "#0")]

    def _is_metric(self, name: str, group: Any) -> bool:
        """A metric that is an attribute of a model is saved like a layer, with its counters as weights."""
        own = self._open(group, "vars") if len(group) == 1 else None
        if own is None or not _METRIC.search(f"{name} {_given_name(group)}"):
            return False
        shapes = [getattr(self._open(own, number), "shape", ()) for number in own]
        return len(shapes) > 1 and len(set(shapes)) == 1 and len(shapes[0] or ()) < 2

    def _inner(self, group: Any, is_list: bool) -> list[tuple[str, Any, bool]]:
        """The groups inside, each with whether it is an item of a list."""
        found = []
        for name in group:
            inner = None if name == "vars" or _NOT_A_LAYER.fullmatch(name) else self._open(group, name)
            if not hdf5.is_group(inner):
                continue
            if name in _LISTS and not is_list:
                found += self._inner(inner, True)
            else:
                found.append((name, inner, is_list))
        return found


def _given_name(group: Any) -> str | None:
    own = hdf5.child(group, "vars")
    return None if own is None else "".join(hdf5.texts(own, "name")[:1])
