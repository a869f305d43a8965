"""What a run's checkpoints state, and where in the training each was saved."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint
from tb_ensemble_plugin.architecture.checkpoints.torch_file import is_torch, saved_object
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.pickles import items_of
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.optimizers.model import Phase
from tb_ensemble_plugin.optimizers.stated import in_checkpoint
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.runs.producer import Position, Producer

_BEGINNING = 512


def stated_in_checkpoints(saved: Sequence[Checkpoint], producer: Producer, cache: Cache) -> Statements:
    return _inside(latest_of(saved).files[0], producer, cache)[0]


def latest_of(saved: Sequence[Checkpoint]) -> Checkpoint:
    """It knows most. An exported model that is later still may say nothing, so `last` comes first."""
    return max(reversed(saved), key=lambda one: (one.path.endswith((".ckpt", ".tar")), one.mark == "last"))


def optimizers_in(file: File, producer: Producer, cache: Cache) -> list[Phase]:
    return _inside(file, producer, cache)[2]


def position_of(checkpoint: Checkpoint, producer: Producer, cache: Cache) -> Position:
    return _inside(checkpoint.files[0], producer, cache)[1]


def _inside(file: File, producer: Producer, cache: Cache) -> tuple[Statements, Position, list[Phase]]:
    def read() -> tuple[Statements, Position, list[Phase]]:
        try:
            beginning = file.read(0, _BEGINNING)
            whole = saved_object(file, beginning) if is_torch(file, beginning) else {}
        except Exception:  # The reader of models opens the same file, and says what is wrong with it.
            whole = {}
        saved = items_of(whole)
        return (
            producer.stated_in_checkpoint(saved),
            producer.position_in_checkpoint(saved),
            in_checkpoint(whole, file.name),
        )

    return cache.get(("inside a checkpoint", file, producer), read)
