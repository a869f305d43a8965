"""Finds the model in what was given to `torch.save`: a module, a `state_dict`, or a dict of training state."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeGuard

from tb_ensemble_plugin.architecture.checkpoints import state_dicts, torch_file
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, Sample, joined, listed
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.names import words
from tb_ensemble_plugin.architecture.checkpoints.torch_file import as_weight, tensors_in
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_REFERENCES, MAX_TENSORS
from tb_ensemble_plugin.architecture.model import Layer, Weight
from tb_ensemble_plugin.architecture.ranges import ZIP
from tb_ensemble_plugin.logs.pickles import Thing, items_of
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

_Tensors = dict[Path, tuple[Weight, state_dicts.Role]]

_NO_MODEL = words(r"schedulers?|scaler|callbacks|loops|rng|hyper_parameters|hparams|criterion|amp")
_OPTIMIZER = words(r"opt(im(izers?)?)?")
_COPY = words(r"ema|swa|avg|averaged?|shadow|target|targ|teacher|best|old|prev(ious)?|init(ial)?")
_KEY_OF_A_STATE = regex(r"([-_]?(state|dict|weights|params|sd))+$")
_MAIN = (regex(r"(model_)?state_dict|model_state"), regex("model|net"))
_NUMBERED = regex(r"(model|net)_?(\d+|[a-cA-C])(?![a-z])")
_DEEPEST_STATE = 4
_DEEPEST_PACKING = 20
_LONGEST_LIST = 1000
_MOMENTS = ("exp_avg", "momentum_buffer", "square_avg", "sum")
_TWINS = "The total leaves out {}, which has the shapes of the model. Nothing says whether it is only a copy."


def read(file: File, beginning: bytes, config: Config) -> Contents | None:
    saved = torch_file.saved_object(file, beginning)
    return contents_of(saved, torch_file.sampler(file), config, is_old=not beginning.startswith(ZIP))


def contents_of(saved: Any, sample: Sample, config: Config, is_old: bool = False) -> Contents | None:
    search = _Search(sample, config, is_old)
    models = dict(search.models(saved, ()))
    originals = {path: one for path, one in models.items() if not _COPY.search(" ".join(path))}
    # With copies alone, as in `{"model": None, "ema": ...}`, the first is the model.
    models = originals or {path: one for path, one in models.items() if path[:1] == next(iter(models))[:1]}
    models, twins = _without_repeats(models, search.optimized.shapes)
    if not models:
        return None
    contents = state_dicts.with_notes(state_dicts.settled(_as_one(models), search.optimized))
    return replace(contents, is_part=True, notes=(_TWINS.format(listed(twins)), *contents.notes)) if twins else contents


def _without_repeats(
    models: dict[Path, Contents], optimized: Counter[tuple[int, ...]]
) -> tuple[dict[Path, Contents], list[str]]:
    """Beside the main `state_dict`, what has its shapes may be the same model again: its module, or a part of it. It
    is another if it is numbered, or has an optimizer's state of its own. Also returns those that stay in doubt."""
    main = next((path for pattern in _MAIN for path in models if len(path) == 1 and pattern.fullmatch(path[0])), None)
    if main is None:
        return models, []
    shapes, keys = _shapes(models[main]), _keys(models[main])
    spare = optimized - shapes
    kept, twins = {}, []
    for path, one in models.items():
        own = _shapes(one)
        if path == main or own - shapes:
            kept[path] = one
        elif _keys(one) <= keys or bool(one.modules) != bool(models[main].modules):
            continue
        elif not own - spare or _NUMBERED.match(path[0]):
            kept[path] = one
            spare -= own
        else:
            twins.append(".".join(path))
    return kept, twins


def _as_one(models: dict[Path, Contents]) -> Contents:
    distinct = {_keys(one): path for path, one in models.items()}
    if len(distinct) == 1:
        return next(iter(models.values()))
    parts = {tuple(_KEY_OF_A_STATE.sub("", key) or key for key in path): models[path] for path in distinct.values()}
    if len(parts) < len(distinct):
        parts = {path: models[path] for path in distinct.values()}
    shapes = {tuple(weight.shape for weight in one.weights.values()) for one in parts.values()}
    if len(shapes) == 1 and len({path[:-1] for path in parts}) == 1 and all(path[-1].isdigit() for path in parts):
        parts = {("models", path[-1]): one for path, one in parts.items()}  # A list of equal state_dicts.
    return joined(parts)


def _keys(contents: Contents) -> frozenset[str]:
    return frozenset(weight.key for weight in contents.weights.values())


def _shapes(contents: Contents) -> Counter[tuple[int, ...]]:
    return Counter({weight.key: weight.shape for weight in contents.weights.values()}.values())


def _attributes(value: Any) -> dict[str, Any]:
    return items_of(value.state) if isinstance(value, Thing) else {}


def _is_module(value: Any) -> TypeGuard[Thing]:
    return "_parameters" in _attributes(value) or _is_scripted(value)


def _is_scripted(value: Any) -> bool:
    return isinstance(value, Thing) and value.kind.startswith("__torch__.") and "training" in _attributes(value)


def _uncompiled(value: Any) -> Any:
    """`torch.compile` pickles its wrapper as a call with the module."""
    is_wrapper = isinstance(value, Thing) and value.name == "OptimizedModule" and value.arguments
    return value.arguments[0] if is_wrapper else value


class _Search:
    """Counts every step, because a small pickle can refer to one object a billion times."""

    def __init__(self, sample: Sample, config: Config, is_old: bool) -> None:
        self._sample, self._config, self._is_old = sample, config, is_old
        self._steps = 0
        self._seen: set[int] = set()
        self.optimized = state_dicts.Optimized()

    def _visit(self, count: int) -> None:
        self._steps += count + 1
        at_most(self._steps, MAX_REFERENCES, "references to follow")

    def models(self, value: Any, path: Path) -> Iterator[tuple[Path, Contents]]:
        value = _uncompiled(value)
        if len(path) > _DEEPEST_STATE or id(value) in self._seen or not isinstance(value, dict | list | tuple | Thing):
            return
        self._seen.add(id(value))
        items = items_of(value) or _attributes(value)
        if isinstance(value, list | tuple):
            items = {str(number): item for number, item in enumerate(value[:_LONGEST_LIST])}
        self._visit(len(items))
        if "param_groups" in items:
            self._note_optimizer(items)
            return
        # ML-Agents saves its critic as `Optimizer:critic`. Deeper down, an optimizer holds only copies.
        is_wanted = not _NO_MODEL.search(" ".join(path)) and not _OPTIMIZER.search(" ".join(path[:-1]))
        tensors = tensors_in(items)
        is_marked = "_metadata" in _attributes(value)
        if _is_module(value):
            contents = self._whole_module(value)
        elif tensors and (is_marked or (state_dicts.is_state_dict(tensors) and not _OPTIMIZER.search(" ".join(path)))):
            contents = self._state_dict(items, tensors)
        else:
            for name, item in items.items():
                yield from self.models(item, (*path, name))
            return
        if is_wanted and (contents.weights or contents.uncounted):
            yield path, contents

    def _state_dict(self, items: dict[str, Any], tensors: dict[str, Weight]) -> Contents:
        named: dict[str, Weight] = {}
        hidden: dict[Path, Weight] = {}
        for name, item in items.items():
            if name in tensors:
                named[name.replace("._packed_params._packed_weight", ".weight")] = tensors[name]
            elif packed := self._packed(name, item):
                named |= {f"{name.partition('._packed_params')[0]}.{own}": one for own, one in packed.items()}
            elif "." in name and any(self._tensors_inside(item, 0)):
                hidden[tuple(name.split(".")[:MAX_DEPTH])] = Weight(name, ())
        contents = state_dicts.contents_of(named, self._sample, self._config, self._is_old)
        return replace(contents, uncounted={**contents.uncounted, **hidden})

    def _packed(self, name: str, item: Any) -> dict[str, Weight]:
        """PyTorch's quantized layers keep their weights and biases inside tuples and objects."""
        inside = {weight.key: weight for weight in self._tensors_inside(item, 0)}.values()
        if not re.search("_packed_|_all_weight_values", name) and not any("qint" in (w.dtype or "") for w in inside):
            return {}
        numbers = [weight for weight in inside if re.search("float|qu?int", weight.dtype or "") and weight.shape]
        kinds = {"weight": [w for w in numbers if len(w.shape) > 1], "bias": [w for w in numbers if len(w.shape) == 1]}
        return {
            f"{kind}_{number}" if number else kind: replace(weight, trainable=None)
            for kind, weights in kinds.items()
            for number, weight in enumerate(weights)
        }

    def _tensors_inside(self, value: Any, depth: int) -> Iterator[Weight]:
        if depth > _DEEPEST_PACKING or not isinstance(value, dict | list | tuple | Thing):
            return
        if weight := as_weight(value):
            yield weight
            return
        inner = [*value.arguments, value.state] if isinstance(value, Thing) else list(items_of(value).values() or value)
        self._visit(len(inner))
        for item in inner:
            yield from self._tensors_inside(item, depth + 1)

    def _note_optimizer(self, optimizer: dict[str, Any]) -> None:
        states, groups = items_of(optimizer.get("state")), optimizer["param_groups"]
        groups = groups if isinstance(groups, list) else []
        self._visit(len(states) + len(groups))
        self.optimized.given += sum(len(items_of(group).get("params") or ()) for group in groups)
        for state in map(items_of, states.values()):
            if moment := next(filter(None, (as_weight(state.get(name)) for name in _MOMENTS)), None):
                self.optimized.shapes[moment.shape] += 1

    def _whole_module(self, module: Thing) -> Contents:
        tensors: _Tensors = {}
        modules: dict[Path, Layer] = {}
        self._module(module, (), tensors, modules)
        weights = {path: weight for path, (weight, role) in tensors.items() if role == "parameter"}
        uncounted = {path: weight for path, (weight, role) in tensors.items() if role == "uncounted"}
        return state_dicts.unwrapped(Contents(weights, modules, module.name, uncounted))

    def _module(
        self,
        module: Thing,
        path: Path,
        tensors: _Tensors,
        modules: dict[Path, Layer],
    ) -> None:
        at_most(len(path), MAX_DEPTH, "levels of nesting")
        at_most(len(tensors) + len(modules), MAX_TENSORS, "tensors and modules")
        state = _attributes(module)
        scripted = _is_scripted(module)
        own = state if scripted else items_of(state.get("_parameters"))
        inner = state if scripted else items_of(state.get("_modules"))
        self._visit(len(own) + len(inner))
        units, filters = (state.get(name) for name in ("out_features", "out_channels"))
        modules[path] = Layer("", module.name, _count(units) or _count(state.get("hidden_size")), _count(filters))
        for name, item in own.items():
            if weight := as_weight(item):
                # A scripted module does not mark its buffers, and a parameter of integers may be packed.
                is_plain = not scripted and "float" in (weight.dtype or "float")
                role = "parameter" if is_plain else state_dicts.role_of((*path, name), weight, own)
                tensors[(*path, name)] = weight, role
            elif item is not None and not scripted:
                tensors[(*path, name)] = Weight(repr(path), ()), "uncounted"
        for name, item in inner.items():
            item = _uncompiled(item)
            if _is_module(item) and name not in ("_packed_params", "_all_weight_values"):
                self._module(item, (*path, name), tensors, modules)
            elif packed := self._packed(name, item):
                home = path if name.startswith("_") else (*path, name)
                modules.setdefault(home, Layer("", getattr(item, "name", None)))
                tensors |= {(*home, own_name): (weight, "parameter") for own_name, weight in packed.items()}
            elif not scripted and any(self._tensors_inside(item, 0)):  # A module that pickles itself in its own way.
                tensors[(*path, name)] = Weight(repr(path), ()), "uncounted"


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None
