"""What follows from a timeline's tags alone. The runs of a sweep have the same tags, and so share it."""

from __future__ import annotations

import functools
from itertools import groupby

from tb_ensemble_plugin.reading.trace import Tag


class TagSet:
    """Each list keeps the order of the tags."""

    def __init__(self, tags: tuple[Tag, ...]) -> None:
        self.measures = [tag for tag in tags if tag.name.is_measure]
        self.counters = [tag for tag in tags if tag.name.is_epoch_counter]
        self.markers = [tag for tag in tags if tag.name.is_marker]
        self.members = {tag.name.member for tag in tags} - {None}
        self.by_epoch = [tag for tag in self.measures if tag.name.pace == "epoch"]
        self.held_out = [tag for tag in self.measures if tag.split != "train"]
        training = [tag for tag in self.measures if tag.split == "train"]
        self.for_train = _in_tiers([tag for tag in training if tag.name.pace != "epoch"] or training)
        self.for_validation = _in_tiers(self.held_out)


tag_set = functools.lru_cache(maxsize=64)(TagSet)


def _in_tiers(tags: list[Tag]) -> list[list[Tag]]:
    """The fittest to stand for their split first: batches or a validation, and of those the losses."""

    def fitness(tag: Tag) -> tuple[bool, bool]:
        return tag.name.pace == "batch" if tag.split == "train" else tag.split == "validation", tag.goal == "min"

    return [list(tier) for _, tier in groupby(sorted(tags, key=fitness, reverse=True), fitness)]
