"""Parts a printed log into its trainings: at a new fold or notebook cell, and where a counter begins again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.tables.model import Floats, Rows
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.producers.printed.grammar import BATCH, BATCHES, EPOCH, FOLD, STEP
from tb_ensemble_plugin.producers.printed.lines import Block

_MOST_TRAININGS = 1000


class Count(NamedTuple):
    """One field, from all lines that have it."""

    lines: Rows
    values: Floats

    def at(self, lines: Rows) -> Floats:
        """What was last printed by each of these lines. NaN before the first."""
        return np.append(np.nan, self.values)[self.lines.searchsorted(lines, "right")]


class Training(NamedTuple):
    blocks: list[Block]
    fold: int | None


def count_of(field: str, blocks: Sequence[Block]) -> Count:
    having = [block for block in blocks if field in block.wording.fields]
    lines = np.concatenate([np.empty(0, np.int64), *(block.lines for block in having)])
    order = lines.argsort(kind="stable")
    return Count(lines[order], np.concatenate([np.empty(0), *(block.column(field) for block in having)])[order])


def counting_steps(blocks: Sequence[Block]) -> tuple[str, list[Block]]:
    """The field that counts a training with no epochs, and the lines that have it. A validation's batches do not."""
    for field in (STEP, BATCH):
        having = [block for block in blocks if field in block.wording.fields and block.wording.style != "keras"]
        own = [block for block in having if block.wording.split in (None, "train")]
        if field == STEP and any(block.wording.metrics for block in blocks) and having:
            return field, own or having
        if own := [block for block in own if block.wording.metrics]:
            return field, own
    # With no count of their own, the lines may stand between the states of one bar.
    bars = [block for block in blocks if block.wording.style == "tqdm" and BATCHES in block.wording.fields]
    is_one_bar = (
        bars and np.ptp(count_of(BATCHES, bars).values) == 0 and (np.diff(count_of(BATCH, bars).values) >= 0).all()
    )
    return (BATCH, bars) if is_one_bar else (STEP, [])


def trainings_in(blocks: Sequence[Block], cells: Sequence[int] = ()) -> list[Training]:
    """`cells` are the lines at which a notebook's cells begin."""
    folds = count_of(FOLD, blocks)
    changes = folds.lines[np.diff(folds.values, prepend=np.nan) != 0].tolist()
    found: list[Training] = []
    last, reached = 0, 0.0  # The latest training that has epochs, and its last.
    for section in _cut(blocks, sorted({*cells, *changes})):
        for own in _cut(section, _beginnings(section)):
            if not (scored := [block.lines[0] for block in own if block.wording.metrics]):
                continue
            epochs, fold = count_of(EPOCH, own).values, folds.at(np.array([min(scored)])).item()
            training = Training(own, None if np.isnan(fold) else int(fold))
            # A later cell may go on from the epoch that the last one reached.
            if len(epochs) and 1 < epochs[0] <= reached + 1 and found[last].fold == training.fold:
                found[last] = Training(_merged(found[last].blocks, own), training.fold)
            else:
                last = len(found) if len(epochs) else last
                found.append(training)
            reached = epochs[-1] if len(epochs) else reached
    return found


def _merged(earlier: list[Block], later: list[Block]) -> list[Block]:
    merged = {block.wording: block for block in earlier}
    for block in later:
        if known := merged.get(block.wording):
            block = known._replace(
                lines=np.append(known.lines, block.lines), values=np.hstack([known.values, block.values])
            )
        merged[block.wording] = block
    return list(merged.values())


def _cut(blocks: Sequence[Block], lines: Sequence[int]) -> Iterator[list[Block]]:
    at_most(len(lines), _MOST_TRAININGS, "trainings")
    bounds = [[0, *block.lines.searchsorted(lines).tolist(), len(block.lines)] for block in blocks]
    for index in range(len(lines) + 1):
        spans = ((block, own[index], own[index + 1]) for block, own in zip(blocks, bounds, strict=True))
        parts = [block.where(slice(begin, end)) for block, begin, end in spans if begin < end]
        yield sorted(parts, key=lambda block: block.lines[0])


def _beginnings(blocks: Sequence[Block]) -> list[int]:
    """A counter that falls, but not to its start, is of a resume. That is judged later, as in any other log."""
    field, counting = EPOCH, [block for block in blocks if EPOCH in block.wording.fields]
    if not counting:
        field, counting = counting_steps(blocks)
        if field == BATCH and not any("val" in name for block in counting for name in block.wording.metrics):
            return []  # It may count within epochs that have no number.
    falls = []
    for block in counting:
        values = block.column(field)
        is_fall = (values[1:] < values[:-1]) & (values[1:] <= max(values[0], 1))
        # What is printed once for each epoch, and twice for the first, is of an attempt that got no further.
        is_repeat, is_first = values[1:] == values[:-1], values[1:] <= 1
        has_later = values.max() > 1 or not (block.wording.metrics or block.wording.split)
        if (
            field == EPOCH
            and has_later
            and not ({BATCH, STEP} & {*block.wording.fields} or (is_repeat & ~is_first).any())
        ):
            is_fall |= is_repeat
        falls += [(block.lines[at + 1], block.lines[at]) for at in np.flatnonzero(is_fall)]
    whole = count_of(field, counting)  # The next training may be worded otherwise.
    falls += [
        (whole.lines[at + 1], whole.lines[at])
        for at in np.flatnonzero((whole.values[1:] <= 1) & (np.diff(whole.values) < -1))
    ]
    beginnings = [-1]
    for line, before in sorted(falls):
        if before >= beginnings[-1]:
            beginnings.append(int(line))
    return beginnings[1:]
