"""A report is passed around. Whoever looks through its pages first must have seen all that it gives away."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.wire.types.report import ReportData

_ANY_HOME = (
    r"(?:(?:/[\w.-]+){0,4}/(?:home\d*|homes|[Uu]sers)|[A-Za-z]:[\\/]+Users)[\\/]+[^\\/\"',:;]*[^\\/\s\"',:;)\]}]"
)


def for_sharing(data: ReportData) -> Any:
    """Without home folders, and without the values of settings that no page shows."""
    own = os.path.expanduser("~").rstrip("/\\")
    homes = [_ANY_HOME, r"/root(?![\w.-])", *([re.escape(own) + r"(?![\w.-])"] if len(own) > 1 else [])]
    shared = _without(re.compile(rf"(?<![\w.~*-])(?:{'|'.join(homes)})"), data)
    _blank_the_equal([one["hparams"] for one in shared["overview"]["experiments"]], None)
    models = [detail for by_iteration in shared["ensembles"].values() for detail in by_iteration.values()]
    _blank_the_equal([model["compiled"] for model in models], "")
    by_type: dict[str, list[dict[str, Any]]] = {}
    # A booster's or a forest's settings have a card of their own.
    for layer in (layer for layer in _layers_in(models) if not layer.get("trees")):
        by_type.setdefault(layer["type"], []).append(layer["settings"])
    for settings in by_type.values():
        _blank_the_equal(settings, "")
    return shared


def _without(home: re.Pattern[str], data: Any) -> Any:
    if isinstance(data, str):
        return home.sub("~", data) if "/" in data or "\\" in data else data
    if isinstance(data, Mapping):
        return {_without(home, key): _without(home, item) for key, item in data.items()}
    is_of_numbers = isinstance(data, list) and data and isinstance(data[0], float) and isinstance(data[-1], float)
    return [_without(home, item) for item in data] if isinstance(data, list | tuple) and not is_of_numbers else data


def _blank_the_equal(tables: Sequence[dict[str, Any]], blank: str | None) -> None:
    """The pages show a setting only where it differs, and count the others."""
    first, *others = [table for table in tables if table] or [{}]
    for name in [name for name, value in first.items() if all(other.get(name, ...) == value for other in others)]:
        for table in (first, *others):
            table[name] = blank


def _layers_in(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict) and "type" in data and isinstance(data.get("settings"), dict):
        yield data
    for item in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _layers_in(item)
