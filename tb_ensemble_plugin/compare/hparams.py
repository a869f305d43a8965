"""Which hyperparameters vary, and how their values are written."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from tb_ensemble_plugin.names.hparams import Hparams, Setting, role_of

NOT_LOGGED = "not logged"


def setting_text(value: Setting) -> str:
    """As JavaScript writes it, so that the command and the tab give a group the same name."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if not isinstance(value, float):
        return str(value)
    if value == 0 or 1e-6 <= abs(value) < 1e21:
        return f"{Decimal(repr(value)).normalize():f}"
    return re.sub(r"e([-+])0", r"e\1", repr(value))


def rounded_setting(value: float) -> float:
    """A setting that was drawn at random needs only its first digits. One that was typed, as 0.99999, keeps them."""
    if value.is_integer():
        return value
    typed = float(f"{value:.6g}")
    # A float32 is off by up to 6e-8 of itself.
    return typed if abs(typed - value) <= 6e-8 * abs(value) else float(f"{value:.4g}")


def rounded_text(value: Setting) -> str:
    """For a cell or a name. `formatRounded` in frontend/src/text/format.ts is its twin."""
    if not isinstance(value, float) or not math.isfinite(value):
        return setting_text(value)
    rounded = rounded_setting(value)
    return f"{Decimal(repr(rounded)):e}" if 0 < abs(rounded) < 1e-4 else setting_text(rounded)


def label_of(hparams: Hparams, names: Sequence[str]) -> str:
    """`lr=0.1, units=32`."""
    return ", ".join(f"{name}={setting_text(hparams[name]) if name in hparams else NOT_LOGGED}" for name in names)


def sweeps_among(tables: Sequence[Hparams]) -> list[list[int]]:
    """The places of the runs that logged mostly the same names, and so came from one script. The largest come first."""
    by_names: dict[frozenset[str], list[int]] = {}
    for place, table in enumerate(tables):
        if table:
            by_names.setdefault(frozenset(table), []).append(place)
    sweeps: dict[frozenset[str], list[int]] = {}
    for names, places in sorted(by_names.items(), key=lambda item: -len(item[1])):
        alike = next((other for other in sweeps if 2 * len(names & other) >= len(names | other)), names)
        sweeps.setdefault(alike, []).extend(places)
    return sorted(sweeps.values(), key=len, reverse=True)


def varying(tables: Sequence[Hparams], aside: Collection[str] = ()) -> list[str]:
    """The names that tell runs apart: settings first, then folds and seeds.

    Where a config's `model.lr` is logged once more as the model's `lr`, only the shorter name is given.
    """
    sweeps = [[tables[place] for place in sweep] for sweep in sweeps_among(tables)]
    names = dict.fromkeys(name for sweep in sweeps for table in sweep for name in table)
    found: dict[object, str] = {}
    for name in (name for name in names if name not in aside):
        column = tuple([table.get(name, ...) for table in tables])
        is_optional = any(0 < sum(name in table for table in sweep) < len(sweep) for sweep in sweeps if ... in column)
        if is_optional or len(set(column) - {...}) > 1:
            key = re.split(r"[./]", name)[-1], column
            twin = found.setdefault(key, name)
            if re.split(r"[./]", twin)[-1] == name:
                found[key] = name
            elif twin != name and re.search(r"[./]", twin):
                found[name] = name
    return sorted(found.values(), key=lambda name: {"fold": 1, "seed": 2}.get(role_of(name), 0))
