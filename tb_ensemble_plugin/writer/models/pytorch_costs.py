"""Counts the multiply-adds of each module while the model runs on its example."""

from __future__ import annotations

import importlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tb_ensemble_plugin.architecture.pytorch.costs import Op, cost_of, is_product


@contextmanager
def counting(model: Any) -> Iterator[dict[str, int | None]]:
    """By each module's dotted name, for the whole batch, without those of the modules inside it. None is unknown."""
    torch = sys.modules["torch"]
    counts: dict[str, int | None] = {}
    names: defaultdict[int, list[str]] = defaultdict(list)
    for name, module in model.named_modules(remove_duplicate=False):
        names[id(module)].append(name)
    running = [""]

    def enter(module: Any, _: Any) -> None:
        """A module that two members share has a name in each."""
        own = names[id(module)]
        running.append(next((name for name in own if name.startswith(f"{running[-1]}.")), own[0]))

    def leave(*_: Any) -> None:
        running.pop()

    def as_shapes(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [as_shapes(item) for item in value]
        return (None if value.is_nested else tuple(value.shape)) if isinstance(value, torch.Tensor) else value

    def dispatch(_: Any, op: Any, __: Any, arguments: Any = (), keywords: Any = None) -> Any:
        result = op(*arguments, **(keywords or {}))
        if is_product(name := op.name().partition(".")[0]):
            first = result[0] if isinstance(result, list | tuple) else result
            cost, before = cost_of(Op(name, as_shapes(arguments), as_shapes(first))), counts.get(running[-1], 0)
            counts[running[-1]] = None if cost is None or before is None else before + cost
        return result

    mode = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
    with ExitStack() as undo:
        for module in model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                undo.callback(module.register_forward_pre_hook(enter).remove)
                undo.callback(module.register_forward_hook(leave).remove)
        with type("Counting", (mode,), {"__torch_dispatch__": dispatch})():
            yield counts
