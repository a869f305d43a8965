"""Notices that a trace lacks some items of a list, as when a router sent the example to two experts of eight."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from tb_ensemble_plugin.architecture.pytorch.calls import LISTS, dotted, module_parts
from tb_ensemble_plugin.architecture.pytorch.trace import Path, Value
from tb_ensemble_plugin.patterns import regex

_ROUTING = regex(r"aten::(topk|nonzero\w*|argmax|argsort|multinomial)")


def lists_with_skipped_items(traced: Sequence[Value]) -> list[str]:
    """Those with a gap, such as `experts.2` and `experts.4`, and those whose items get the rows that a router picks."""
    items: defaultdict[Path, set[str]] = defaultdict(set)
    routed: set[Path] = set()
    picked: set[Value] = set()
    for value in traced:
        is_picked = not picked.isdisjoint(value.sources)
        if _ROUTING.fullmatch(value.op) or (is_picked and not value.parameters):
            picked.add(value)
        for path in value.parameters if value.is_data else ():
            for length in range(1, len(path) - 1):
                if module_parts(path[length - 1])[0] in LISTS:
                    items[path[:length]].add(module_parts(path[length])[1])
                    routed.update([path[:length]] * is_picked)
    ran = {(value.scope[:-1], module_parts(value.scope[-1])[1]) for value in traced if value.scope and value.is_data}

    def has_a_gap(path: Path) -> bool:
        """An item without weights, such as an activation, is no gap if it ran. The scope of an op leaves lists out."""
        scope = tuple(part for part in path if module_parts(part)[0] not in LISTS)
        before = (str(int(name) - 1) for name in items[path] if re.fullmatch("[1-9][0-9]{0,8}", name))
        return any(name not in items[path] and (scope, name) not in ran for name in before)

    return [dotted(path) for path in items if path in routed or has_a_gap(path)]
