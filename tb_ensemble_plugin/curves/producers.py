"""Which framework wrote an experiment, where that changes what its steps and tags mean."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.logs.model import EventLog

ESTIMATOR, HUGGING_FACE, KERAS, LIGHTNING = "estimator", "hugging_face", "keras", "lightning"
ADANET = "adanet"
FULL_BATCH = "full_batch"

_TELLTALE_TAGS = {
    "global_step/sec": ESTIMATOR,
    "checkpoint_path": ESTIMATOR,
    "iteration/adanet/iteration": ADANET,
    "iteration_step/adanet/iteration_step": ADANET,
    "args/text_summary": HUGGING_FACE,
    "train/total_flos": HUGGING_FACE,
    "eval/samples_per_second": HUGGING_FACE,
    "hp_metric": LIGHTNING,
    "keras": KERAS,
    "evaluation_loss_vs_iterations": KERAS,
    "epoch_learning_rate": KERAS,
}


def producers_of(logs: Sequence[EventLog]) -> frozenset[str]:
    found = set()
    for log in logs:
        tags = log.scalars.keys() | {blob.tag for blob in log.blobs}
        found |= {_TELLTALE_TAGS[tag] for tag in _TELLTALE_TAGS.keys() & tags}
        if payload.FULL_BATCH_TAG in log.plugin_numbers:
            found.add(FULL_BATCH)
        if log.starts and any(blob.kind == "meta_graph" for blob in log.blobs):
            found.add(ESTIMATOR)
        if "epoch" in tags and ("/version_" in "/" + log.file.name or any(_is_lightnings(tag, tags) for tag in tags)):
            found.add(LIGHTNING)
    return frozenset(found | {ESTIMATOR} if ADANET in found else found)


def _is_lightnings(tag: str, tags: set[str]) -> bool:
    return tag.startswith("lr-") or (tag.endswith("_step") and tag.removesuffix("step") + "epoch" in tags)
