"""Which of a training's printed values are points of which curve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.tables.model import Floats, Rows
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.producers.printed.grammar import BATCH, BATCHES, EPOCH, PREFIXES, STEP, TIME, is_score
from tb_ensemble_plugin.producers.printed.lines import Block
from tb_ensemble_plugin.producers.printed.trainings import Count

_LINES_UNDER_A_HEADING = 12


class Printed(NamedTuple):
    """One name's values, from the lines of one wording."""

    tag: str
    block: Block
    values: Floats
    counts: Floats
    """For each, its epoch, or else its step."""

    @property
    def lines(self) -> Rows:
        return self.block.lines

    @property
    def key(self) -> tuple[str, str]:
        name = parse_tag(self.tag)
        return name.metric, name.split or "train"

    @property
    def is_by_batch(self) -> bool:
        """Whether an epoch has several."""
        return bool((self.counts[1:] == self.counts[:-1]).any())

    @property
    def is_counted(self) -> bool:
        """Whether its own lines count batches or steps."""
        return BATCH in self.block.wording.fields or STEP in self.block.wording.fields

    def where(self, chosen: NDArray[np.bool_]) -> Printed:
        return Printed(self.tag, self.block.where(chosen), self.values[chosen], self.counts[chosen])


def series_in(blocks: Sequence[Block], count: Count, by_epoch: bool) -> list[Printed]:
    """`count` says which epoch, or else which step, each line is of."""
    found: list[Printed] = []
    in_bars: defaultdict[str, list[Printed]] = defaultdict(list)
    for block, prefix in _with_splits_of_headings(blocks):
        counts = _counts_of(block, count, blocks)
        kept = ~np.isnan(counts) & ~_is_printed_again(block, counts)
        block, counts = (block, counts) if kept.all() else (block.where(kept), counts[kept])
        for name in block.wording.metrics if len(counts) else ():
            one = Printed(prefix * is_score(name) + name, block, block.column(name), counts)
            is_in_a_bar = block.wording.style == "tqdm" and BATCHES in block.wording.fields
            (in_bars[one.tag] if is_in_a_bar else found).append(one)
    found += [_as_the_bar_leaves_it(_of_one_bar(own), by_epoch) for own in in_bars.values()]
    found = (
        _one_row_of_each_keras_bar(found) if by_epoch else [one for one in found if one.block.wording.style != "keras"]
    )
    found = [_without_afterwards(one, count) for one in found if len(one.values)]
    found = [one for one in found if not _is_a_list(one, blocks)]
    # A lone score of no split is no curve. Most likely it was printed after the training, of the test set.
    is_long = any(len(one.values) > 2 for one in found)
    return [one for one in found if len(one.values) > 1 or not is_long or one.key[1] != "train"]


def _with_splits_of_headings(blocks: Sequence[Block]) -> Iterator[tuple[Block, str]]:
    """A line with no counter and no split, just below `Validation:` or `Test: [78/79] …`, is of that split."""

    def is_bare(block: Block) -> bool:
        wording = block.wording
        counters = set(wording.fields) - {TIME, *wording.metrics}
        return not (counters or wording.split or any(parse_tag(name).split for name in wording.metrics))

    anchors = [block for block in blocks if not is_bare(block)]
    stated = {
        (parse_tag(name).metric, parse_tag(name).split)
        for block in anchors
        for name in block.wording.metrics
        if BATCH not in block.wording.fields
    }
    for block in (block for block in blocks if block.wording.metrics):
        if not any(one.wording.split not in (None, "train") for one in anchors):
            yield block, ""
            continue
        if not is_bare(block):
            yield from _in_two_phases(block, anchors)
            continue
        above = np.array([Count(one.lines, one.lines.astype(float)).at(block.lines) for one in anchors])
        above = np.nan_to_num(above, nan=-np.inf)
        nearest, is_near = above.argmax(axis=0), block.lines - above.max(axis=0) <= _LINES_UNDER_A_HEADING
        is_left = np.ones(len(block.lines), bool)
        for split in ("validation", "test"):
            if all((parse_tag(name).metric, split) not in stated for name in block.wording.metrics):
                is_under = is_near & np.array([one.wording.split == split for one in anchors])[nearest]
                is_left &= ~is_under
                yield block.where(is_under), f"{PREFIXES[split]}_"
        yield block.where(is_left), ""


def _in_two_phases(block: Block, anchors: Sequence[Block]) -> list[tuple[Block, str]]:
    """One function may print `epoch 3 loss 0.4` for training, and then again right below `Evaluating`."""
    wording = block.wording
    is_unmarked = not (wording.split or any(parse_tag(name).split for name in wording.metrics))
    is_shared = any(other is not block and {*other.wording.metrics} & {*wording.metrics} for other in anchors)
    for heading in anchors if is_unmarked and wording.style == "plain" and BATCH not in wording.fields else ():
        if (split := heading.wording.split) and split != "train" and not heading.wording.metrics:
            is_under = np.isin(block.lines, heading.lines + 1)
            if len(is_under) / 3 <= np.count_nonzero(is_under) <= len(is_under) * (1 if is_shared else 2 / 3):
                return [(block.where(is_under), f"{PREFIXES[split]}_"), (block.where(~is_under), "")]
    return [(block, "")]


def _is_a_list(one: Printed, blocks: Sequence[Block]) -> bool:
    """Scores in line after line, with nothing counted between them, are of classes or examples and not of steps."""
    wording = one.block.wording
    has_a_loss = any("loss" in name.lower() for name in wording.metrics)
    if not one.is_by_batch or one.is_counted or has_a_loss or wording.style != "plain":
        return False
    counted = [block.lines.searchsorted(one.lines) for block in blocks if {BATCH, STEP} & {*block.wording.fields}]
    is_apart = np.any([np.diff(one.counts) != 0, *(np.diff(before) > 0 for before in counted)], axis=0)
    return bool(is_apart.mean() < 0.75)


def _counts_of(block: Block, count: Count, blocks: Sequence[Block]) -> Floats:
    """A line is of the epoch that was last named, unless the loop names each epoch only after such a line."""
    counts = count.at(block.lines)
    if len(counts) > 1 and np.isnan(counts[0]) and block.lines[-1] < count.lines[-1]:
        naming = (one for one in blocks if one.lines[0] == count.lines[0])
        if all(any(map(is_score, one.wording.metrics)) for one in naming):
            return count.values[count.lines.searchsorted(block.lines)]
    return counts


def _is_printed_again(block: Block, counts: Floats) -> NDArray[np.bool_]:
    """Two handlers print each line twice, and a booster ends by printing its best round once more."""
    values = block.values[[name != TIME for name in block.wording.fields]]
    again = np.append(False, (values[:, 1:] == values[:, :-1]).all(axis=0) & (counts[1:] == counts[:-1]))[: len(counts)]
    if len(counts) > 1 and counts[-1] < counts[-2]:
        again[-1] = (values[:, :-1] == values[:, -1:]).all(axis=0).any()
    return again


def _is_last_of(*keys: Floats) -> NDArray[np.bool_]:
    return np.append(np.any([key[1:] != key[:-1] for key in keys], axis=0), True)[: len(keys[0])]


def _of_one_bar(pieces: Sequence[Printed]) -> Printed:
    """A bar's wording changes whenever a name is added to it."""
    first = pieces[0].block
    shared = tuple(name for name in first.wording.fields if all(name in one.block.wording.fields for one in pieces))
    lines = np.concatenate([one.lines for one in pieces])
    rows = np.hstack([[*map(one.block.column, shared), one.values, one.counts] for one in pieces])[:, lines.argsort()]
    block = Block(replace(first.wording, fields=shared), np.sort(lines), rows[:-2], first.example)
    return Printed(pieces[0].tag, block, rows[-2], rows[-1])


def _as_the_bar_leaves_it(one: Printed, by_epoch: bool) -> Printed:
    """A bar is drawn several times for one batch, and goes on showing the last validation during the next epoch."""
    wording = one.block.wording
    if not by_epoch:
        return one.where(_is_last_of(one.counts))
    batches = one.block.column(BATCH)
    if parse_tag(one.tag).pace == "epoch":  # It is of the epoch before.
        return one.where(np.zeros(len(batches), bool))
    is_over_epochs = EPOCH in wording.fields and bool((np.abs(batches - one.counts) <= 1).all())
    if one.key[1] != "train" and wording.split in (None, "train") and not is_over_epochs:
        one = one.where(_is_last_of(one.counts))
        is_stale = (np.diff(one.values, prepend=np.nan) == 0) & (one.block.column(BATCH) < batches.max())
        return one.where(~is_stale)
    return one.where(_is_last_of(one.counts) if is_over_epochs else _is_last_of(one.counts, batches) & (batches > 0))


def _one_row_of_each_keras_bar(found: list[Printed]) -> list[Printed]:
    """Keras draws the mean so far. Only the full bar has the epoch's figures, and a later bar is `evaluate`'s."""
    bars = {
        id(one.block): one
        for one in found
        if one.block.wording.style == "keras" and BATCHES in one.block.wording.fields
    }
    states = sorted(
        state
        for one in bars.values()
        for state in zip(
            one.lines.tolist(),
            one.counts.tolist(),
            one.block.column(BATCH).tolist(),
            one.block.column(BATCHES).tolist(),
            [any(name.startswith("val_") for name in one.block.wording.metrics)] * len(one.lines),
            strict=True,
        )
    )
    chosen: set[int] = set()
    epoch, full, is_settled = None, None, False
    for line, own_epoch, batch, batches, is_validated in states:
        if own_epoch != epoch:
            epoch, full, is_settled = own_epoch, None, False
        is_settled |= full is not None and (batch, batches) != (full[1], full[1])
        # The last batch may fill the bar before the validation's scores are added to it.
        if not is_settled and batch >= batches and (full is None or is_validated or line <= full[0] + 2):
            chosen -= {full[0]} if full else set()
            chosen.add(line)
            full, is_settled = (line, batches), is_validated
    return [one.where(np.isin(one.lines, list(chosen))) if one.block.wording.style == "keras" else one for one in found]


def _without_afterwards(one: Printed, count: Count) -> Printed:
    """What is printed once for each epoch, and again after the last, is then of something else."""
    is_repeat = np.append(False, one.counts[1:] == one.counts[:-1])
    first = int(is_repeat.argmax())
    is_after_the_last = first > 1 and is_repeat[first:].all() and one.counts[-1] == count.values[-1]
    return one.where(~is_repeat) if is_after_the_last and not one.is_counted else one
