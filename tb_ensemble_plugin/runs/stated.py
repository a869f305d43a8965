"""Gathers what a run states: through its producer, its logs, its hyperparameters, and the names of its files."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.names.hparams import Hparams, Setting
from tb_ensemble_plugin.names.runs import epoch_and_step_in, epochs_in
from tb_ensemble_plugin.names.statements import WAYS, Meaning, by_meaning
from tb_ensemble_plugin.reading.statements import Selection, Statements
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.stated_in_logs import stated_in_logs


def statements_of(
    name: str, folders: Sequence[Folder], producer: Producer, hparams: Hparams, checkpoints: Sequence[str] = ()
) -> Statements:
    saved_at = tuple(filter(None, map(epoch_and_step_in, checkpoints)))
    named = Statements(epochs_in_name=epochs_in(name), saved_at=saved_at)
    general = stated_in_logs(folders).over(stated_in(hparams).over(named) if hparams else named)
    return producer.statements(folders, hparams).over(general)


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
