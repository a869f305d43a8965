"""Hugging Face's Trainer.

It logs `train/epoch` with every row, as the share of the training that is done: 1.0 is the end of epoch 0. Before
version 4.40 that was rounded to two decimals. `train/loss` is the mean of the batches since the row before.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.curves.aggregate.part import Caveat, Part
from tb_ensemble_plugin.curves.boundaries import fractional_scalar
from tb_ensemble_plugin.curves.boundaries.labels import Verdict
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.names import Split, TagName, parse_tag
from tb_ensemble_plugin.curves.producer import Clues, Producer
from tb_ensemble_plugin.curves.timeline import Timeline, numbers_in

_TELLTALES = ("args/text_summary", "train/total_flos", "eval/samples_per_second")


class HuggingFace(Producer):
    name = "Hugging Face's Trainer"
    step_is = "one update of the weights"
    settings_texts: ClassVar[Mapping[str, str]] = {"args/text_summary": "", "model_config/text_summary": "model."}
    opens_a_file_for_each_call = True
    logs_means = True

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(_TELLTALES)

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        name = parse_tag(tag)
        if tag.startswith("train/train_"):  # Figures for the whole training, logged once.
            return TagName(f"overall_{name.metric}", f"overall_{name.spelled}", name.split, None)
        # With a dict of evaluation sets, the tags of the set `wiki` are eval/wiki_loss, eval/wiki_runtime and so on.
        sets = [other.removesuffix("runtime") for other in tags if re.fullmatch(r"eval/.+_runtime", other)]
        prefix = max((prefix for prefix in sets if tag.startswith(prefix)), key=len, default=None)
        if prefix is None:
            return name
        own = parse_tag(tag.removeprefix(prefix)).metric
        metric = f"{prefix.removeprefix('eval/').lower()}{own}"
        split: Split = "test" if name.split == "test" else "validation"
        return TagName(metric, metric, split, None, pairs_with=own)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        return fractional_scalar.read(timeline, past, counts_what_is_done=True)

    def caveat_on(self, part: Part) -> Caveat | None:
        labelled, trace = part.labelled, part.trace
        counter = next((e.trace for e in part.history.entries.values() if e.trace.name.is_epoch_counter), None)
        if trace.tag != "train/loss" or labelled is None or counter is None or labelled.epochs[-1] == 0:
            return None
        # Each point covers the steps since the one before, so an epoch's first must follow the last one's end.
        firsts = labelled.bounds[:-1][labelled.epochs > labelled.epochs[0]]
        before = numbers_in(counter).take(counter.steps.searchsorted(trace.steps[firsts - 1]), mode="clip")
        if len(firsts) and np.allclose(before, labelled.at(firsts), rtol=0, atol=1e-4):
            return None
        return Caveat(
            f"Each point is the mean of {trace.stride:,} steps, and some of those spans cross the end of an epoch, so "
            'the epochs\' means are approximate. `logging_strategy="epoch"` makes them exact.'
        )


PRODUCERS = (HuggingFace(),)
