"""Which framework wrote an experiment, where that changes what its steps and tags mean."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tb_ensemble_plugin.logs.model import Blob, EventLog

ESTIMATOR, HUGGING_FACE, KERAS, LIGHTNING = "estimator", "hugging_face", "keras", "lightning"
ADANET = "adanet"
KERAS_WITH_RAW_LOSS = "keras_with_raw_loss"
"""Up to TensorFlow 2.1, `batch_loss` was the batch's own loss and only the other metrics were running means."""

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
_EARLY_KERAS = re.compile(rb'"keras_version": "2\.[012]\.')


def producers_of(logs: Sequence[EventLog]) -> frozenset[str]:
    found = set()
    for log in logs:
        tags = log.scalars.keys() | {blob.tag for blob in log.blobs}
        found |= {producer for tag, producer in _TELLTALE_TAGS.items() if tag in tags}
        if log.starts and any(blob.kind == "meta_graph" for blob in log.blobs):
            found.add(ESTIMATOR)
        if "epoch" in tags and ("/version_" in "/" + log.file.name or any(_is_lightnings(tag, tags) for tag in tags)):
            found.add(LIGHTNING)
        if "batch_loss" in tags and any(blob.tag == "keras" and _is_early_keras(blob) for blob in log.blobs):
            found.add(KERAS_WITH_RAW_LOSS)
    return frozenset(found | {ESTIMATOR} if ADANET in found else found)


def _is_lightnings(tag: str, tags: set[str]) -> bool:
    return tag.startswith("lr-") or (tag.endswith("_step") and tag.removesuffix("step") + "epoch" in tags)


def _is_early_keras(model: Blob) -> bool:
    try:
        return any(_EARLY_KERAS.search(text) for text in model.value().tensor.string_val)
    except OSError:
        return False
