"""Gathers what a run states: through its producer, its logs, its hyperparameters, and the names of its files."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.names.hparams import Hparams
from tb_ensemble_plugin.names.runs import epoch_and_step_in, epochs_in
from tb_ensemble_plugin.reading.stated_in_hparams import stated_in
from tb_ensemble_plugin.reading.statements import NOTHING_STATED, Statements
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.stated_in_logs import stated_in_logs


def statements_of(
    name: str, folders: Sequence[Folder], producer: Producer, hparams: Hparams, checkpoints: Sequence[str] = ()
) -> Statements:
    saved_at = tuple(filter(None, map(epoch_and_step_in, checkpoints)))
    epochs = epochs_in(name)
    named = Statements(epochs_in_name=epochs, saved_at=saved_at) if epochs or saved_at else NOTHING_STATED
    general = stated_in_logs(folders).over(stated_in(hparams).over(named) if hparams else named)
    return producer.statements(folders, hparams).over(general)
