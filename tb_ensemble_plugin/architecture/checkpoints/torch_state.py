"""Finds the model in what was given to `torch.save`: a module, a `state_dict`, or a dict of training state."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeGuard

from tb_ensemble_plugin.architecture.checkpoints import state_dicts
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path
from tb_ensemble_plugin.architecture.checkpoints.names import words
from tb_ensemble_plugin.architecture.checkpoints.torch_file import as_weight, tensors_in
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_REFERENCES, MAX_TENSORS
from tb_ensemble_plugin.architecture.model import Layer, Weight
from tb_ensemble_plugin.logs.pickles import Thing, items_of
from tb_ensemble_plugin.logs.unreadable import at_most

_NO_MODEL = words(r"opt(im(izers?)?)?|schedulers?|scaler|callbacks|loops|rng|hyper_parameters|hparams|criterion|amp")
_COPY = words(r"ema|swa|avg|averaged?|shadow|target|targ|best|old|prev(ious)?|init(ial)?")
_KEY_OF_A_STATE = re.compile(r"([-_]?(state|dict|weights|params|sd))+$")
_MAIN = (re.compile(r"(model_)?state_dict|model_state"), re.compile("model|net"))
_DEEPEST_STATE = 4
_LONGEST_LIST = 1000
_MOMENTS = ("exp_avg", "momentum_buffer", "square_avg", "sum")


def contents_of(saved: Any) -> Contents | None:
    search = _Search()
    models = dict(search.models(saved, ()))
    originals = {path: one for path, one in models.items() if not _COPY.search(" ".join(path))}
    # With copies alone, as in `{"model": None, "ema": ...}`, the first is the model.
    models = originals or {path: one for path, one in models.items() if path[:1] == next(iter(models))[:1]}
    # Beside a `state_dict`, what has the same shapes is the same model again: its module, a part of it, or a teacher.
    main = next((path for pattern in _MAIN for path in models if len(path) == 1 and pattern.fullmatch(path[0])), None)
    if main is not None:
        whole = _shapes(models[main])
        models = {path: one for path, one in models.items() if path == main or _shapes(one) - whole}
    distinct = {frozenset(weight.key for weight in one.weights.values()): path for path, one in models.items()}
    if len(distinct) < 2:
        return next((_settled(only, search.optimized) for only in models.values()), None)
    parts = {tuple(_KEY_OF_A_STATE.sub("", key) or key for key in path): models[path] for path in distinct.values()}
    if len(parts) < len(distinct):
        parts = {path: models[path] for path in distinct.values()}
    shapes = {tuple(weight.shape for weight in one.weights.values()) for one in parts.values()}
    if len(shapes) == 1 and len({path[:-1] for path in parts}) == 1 and all(path[-1].isdigit() for path in parts):
        parts = {("models", path[-1]): one for path, one in parts.items()}  # A list of equal state_dicts.
    return _settled(state_dicts.joined(parts), search.optimized)


def _shapes(contents: Contents) -> Counter[tuple[int, ...]]:
    return Counter(weight.shape for weight in contents.weights.values())


def _settled(contents: Contents, optimized: Counter[tuple[int, ...]]) -> Contents:
    """An optimizer keeps a tensor for each parameter. If it has one for each `weight` and `bias`, then nothing is
    frozen, and a tensor that it does not know is a buffer."""
    doubtful = state_dicts.doubtful(contents)
    certain = {weight.key: weight.shape for path, weight in contents.weights.items() if path not in doubtful}
    needed = Counter(certain.values())
    if not optimized or needed - optimized or any(one.trainable is not None for one in contents.weights.values()):
        return state_dicts.with_doubts(contents)
    spare = optimized - needed
    weights = {
        path: replace(weight, trainable=True)
        for path, weight in contents.weights.items()
        if path not in doubtful or spare[weight.shape]
    }
    return replace(contents, weights=weights)


def _attributes(value: Any) -> dict[str, Any]:
    return items_of(value.state) if isinstance(value, Thing) else {}


def _is_module(value: Any) -> TypeGuard[Thing]:
    return "_parameters" in _attributes(value) or _is_scripted(value)


def _is_scripted(value: Any) -> bool:
    return isinstance(value, Thing) and value.kind.startswith("__torch__.") and "training" in _attributes(value)


class _Search:
    """Counts every step, because a small pickle can refer to one object a billion times."""

    def __init__(self) -> None:
        self._steps = 0
        self._seen: set[int] = set()
        self.optimized: Counter[tuple[int, ...]] = Counter()
        """The shapes of the parameters that the saved optimizers have updated."""

    def _visit(self, count: int) -> None:
        self._steps += count + 1
        at_most(self._steps, MAX_REFERENCES, "references to follow")

    def models(self, value: Any, path: Path) -> Iterator[tuple[Path, Contents]]:
        if len(path) > _DEEPEST_STATE or id(value) in self._seen or not isinstance(value, dict | list | tuple | Thing):
            return
        self._seen.add(id(value))
        if _is_module(value):
            weights: dict[Path, Weight] = {}
            modules: dict[Path, Layer] = {}
            self._module(value, (), weights, modules)
            if weights:
                yield path, state_dicts.unwrapped(Contents(weights, modules, value.name))
            return
        items = items_of(value) or _attributes(value)
        if isinstance(value, list | tuple):
            items = {str(number): item for number, item in enumerate(value[:_LONGEST_LIST])}
        self._visit(len(items))
        if "param_groups" in items:
            self._note_optimizer(items_of(items.get("state")))
            return
        tensors = tensors_in(items)
        is_state = "_metadata" in _attributes(value) or state_dicts.is_state_dict(tensors)
        if tensors and is_state and not _NO_MODEL.search(" ".join(path)):
            contents = state_dicts.contents_of(tensors | self._packed(items))
            if contents.weights:
                yield path, contents
            return
        for name, item in items.items():
            for found in self.models(item, (*path, name)):
                if not _NO_MODEL.search(name):
                    yield found

    @staticmethod
    def _packed(items: dict[str, Any]) -> dict[str, Weight]:
        """A quantized linear layer keeps its weight and bias in a tuple."""
        return {
            f"{name.partition('._packed_params')[0]}.{own}": weight
            for name, item in items.items()
            if name.endswith("._packed_params") and isinstance(item, tuple)
            for own, tensor in zip(("weight", "bias"), item, strict=False)
            if (weight := as_weight(tensor))
        }

    def _note_optimizer(self, states: dict[str, Any]) -> None:
        self._visit(len(states))
        for state in map(items_of, states.values()):
            if moment := next(filter(None, (as_weight(state.get(name)) for name in _MOMENTS)), None):
                self.optimized[moment.shape] += 1

    def _module(self, module: Thing, path: Path, weights: dict[Path, Weight], modules: dict[Path, Layer]) -> None:
        at_most(len(path), MAX_DEPTH, "levels of nesting")
        at_most(len(weights) + len(modules), MAX_TENSORS, "tensors and modules")
        state = _attributes(module)
        scripted = _is_scripted(module)
        own = state if scripted else items_of(state.get("_parameters"))
        inner = state if scripted else items_of(state.get("_modules"))
        self._visit(len(own) + len(inner))
        units, filters = (state.get(name) for name in ("out_features", "out_channels"))
        modules[path] = Layer("", module.name, _count(units) or _count(state.get("hidden_size")), _count(filters))
        for name, item in own.items():
            if (weight := as_weight(item)) and not (scripted and state_dicts.is_buffer((*path, name), weight, own)):
                weights[(*path, name)] = weight
        for name, item in inner.items():
            if _is_module(item):
                self._module(item, (*path, name), weights, modules)


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None
