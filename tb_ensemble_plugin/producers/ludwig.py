"""Ludwig: folders `training`, `validation` and `test`, with tags `FEATURE/epoch_METRIC` at the training's step.

`combined/` is the sum over all output features, and so the loss to rank by.
"""

from __future__ import annotations

from tb_ensemble_plugin.runs.producer import Clues, Producer


class Ludwig(Producer):
    name = "Ludwig"
    step_is = "one batch"
    own_metrics = ("^combined/loss$",)

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(("combined/step_training_loss", "combined/epoch_loss"))


PRODUCERS = (Ludwig(),)
