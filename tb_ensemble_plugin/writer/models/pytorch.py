"""A PyTorch module: its tree of modules and their parameters, with shapes from one run on an example."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.architecture.model import Cost, Ensemble, Layer, Shape
from tb_ensemble_plugin.writer.models import pytorch_costs, pytorch_wiring
from tb_ensemble_plugin.writer.models.common import NAME_THE_MEMBERS, Identities, count_or_none, one_or_many, single

_NO_SHAPES = "Output shapes, multiply-adds and the order of the calls are unknown. Give example= to see them."

Shapes = dict[int, Shape | tuple[Shape, ...] | None]


def describe(model: Any, identities: Identities, example: Any, whole: bool) -> Ensemble:
    torch = sys.modules["torch"]
    model = _unwrapped(model)
    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise ValueError(f"{type(model).__name__} has lazy parameters with no shape yet; run it on a batch first")
    shapes, costs = ({}, None) if example is None else _run(model, example)
    run = identities.of(object())
    order = {module: place for place, module in enumerate(shapes)}

    def first_call(module: Any) -> int:
        return min((order[id(one)] for one in module.modules() if id(one) in order), default=len(order))

    def costs_at(path: str) -> tuple[Cost, ...] | None:
        count = None if costs is None else costs.get(path, 0)
        return None if count is None else (Cost(f"{run} {path}", count),) if count else ()

    def layer(name: str, module: Any, above: str = "") -> Layer:
        path = "" if module is model else f"{above}.{name}".removeprefix(".")
        own = list(module.parameters(recurse=False))
        # named_children() would leave out the second use of a module in a Sequential.
        children = [(key, child) for key, child in module._modules.items() if child is not None]
        if not isinstance(module, torch.nn.Sequential):
            children.sort(key=lambda item: first_call(item[1]))
        sizes = (getattr(module, size, None) for size in ("out_features", "hidden_size", "embedding_dim"))
        return Layer(
            name,
            getattr(module, "original_name", type(module).__name__),
            units=next(filter(None, map(count_or_none, sizes)), None),
            filters=count_or_none(getattr(module, "out_channels", None)),
            output_shape=shapes.get(id(module)),
            weights=identities.weights(own),
            frozen=bool(own) and not any(parameter.requires_grad for parameter in own),
            layers=tuple(layer(key, child, path) for key, child in children),
            key=identities.of(module) if own or children else None,
            costs=costs_at(path),
        )

    root = layer(type(model).__name__, model)
    notes = [] if shapes else [_NO_SHAPES]
    if not root.layers:
        return single(root.name, [root], *notes)
    rest = Layer("own parameters" if root.weights else "own operations", root.type, weights=root.weights, inputs=())
    own = [replace(rest, costs=root.costs)] if root.weights or (costs is not None and root.costs != ()) else []
    if not whole and pytorch_wiring.may_have_members(model):
        calls = pytorch_wiring.calls_of(model, layer)
        if calls is None:
            notes.append(NAME_THE_MEMBERS)
        elif ensemble := pytorch_wiring.split_into_members(calls):
            return replace(ensemble, layers=(*ensemble.layers, *own), notes=tuple(notes))
    return single(root.name, [*root.layers, *own], *notes)


def _unwrapped(model: Any) -> Any:
    wrappers = {"DataParallel": "module", "DistributedDataParallel": "module", "OptimizedModule": "_orig_mod"}
    while inner := wrappers.get(type(model).__name__):
        model = getattr(model, inner)
    return model


def _run(model: Any, example: Any) -> tuple[Shapes, dict[str, int | None]]:
    """Each module's output shape, in the order of the calls, and its multiply-adds for one example. The model and the
    random state are left as they were."""
    torch = sys.modules["torch"]
    shapes: Shapes = {}
    arguments = example if isinstance(example, tuple) else (example,)
    arguments = tuple(torch.as_tensor(one) if type(one).__name__ == "ndarray" else one for one in arguments)
    first = next(_tensors(arguments), None)
    batch = first.shape[0] if first is not None and first.ndim else None

    def note(module: Any, _: Any, output: Any) -> None:
        found = [tuple(one.shape) for one in _tensors(output) if one.ndim]
        shapes.setdefault(id(module), one_or_many([(None, *s[1:]) if s[0] == batch else s for s in found]))

    with ExitStack() as undo, torch.no_grad(), pytorch_wiring.random_state_kept(model):
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
            module.training = False  # Or batch normalisation would learn from the example.
            if not isinstance(module, torch.jit.ScriptModule):
                undo.callback(module.register_forward_hook(note).remove)
        try:
            with pytorch_costs.counting(model) as costs:
                model(*arguments)
        except Exception as error:
            raise ValueError(f"{type(model).__name__} cannot be run on the example: {error}") from error
    examples = batch if batch and first is not None and first.ndim > 1 else 1
    return shapes, {name: count and round(count / examples) for name, count in costs.items()}


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, sys.modules["torch"].Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)
