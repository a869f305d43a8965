"""What hyperparameters state about a training."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from tb_ensemble_plugin.names.hparams import Hparams, Setting
from tb_ensemble_plugin.names.statements import WAYS, Meaning, by_meaning
from tb_ensemble_plugin.reading.statements import Selection, Statements


def stated_in(hparams: Hparams) -> Statements:
    """By the names that people and trainers give such settings."""
    stated = by_meaning(hparams)

    def count(meaning: Meaning) -> float | None:
        value = stated.get(meaning, ("", None))[1]
        try:
            number = 0.0 if value is None or isinstance(value, bool) else float(value)
        except ValueError:
            return None
        return (int(number) if number.is_integer() else number) if 0 < number < 2**53 else None

    steps, length, examples, batch = count("steps"), count("steps_per_epoch"), count("examples"), count("batch_size")
    if not length and examples and batch:
        length = math.ceil(examples / batch)
    return Statements(
        selection=_selection(stated),
        planned_epochs=count("epochs"),
        planned_steps=int(steps) if steps else None,
        steps_per_epoch=int(length) if length else None,
    )


def _selection(stated: Mapping[Meaning, tuple[str, Setting]]) -> Selection | None:
    name, tag = stated.get("selects_by", ("", None))
    if not isinstance(tag, str) or tag.lower() in ("", "auto", "none", "null", "true", "false", "off"):
        return None
    # A `mode` belongs to a `monitor` only if the two stand side by side.
    way_name, way = stated.get("selects_way", ("", None))
    is_beside = re.split(r"[./]", way_name)[:-1] == re.split(r"[./]", name)[:-1]
    return Selection(tag, WAYS.get(str(way).lower()) if is_beside else None, name)
