"""Lays a training's printed values out as a table, with a row for each line and a step for each row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.tables.model import Column, Floats, Rows, Table
from tb_ensemble_plugin.names.metrics import is_total_loss
from tb_ensemble_plugin.producers.printed.grammar import BATCH, BATCHES, EPOCH, EPOCHS, STEP, STEPS, TIME, is_score
from tb_ensemble_plugin.producers.printed.lines import Block
from tb_ensemble_plugin.producers.printed.series import Printed, series_in
from tb_ensemble_plugin.producers.printed.trainings import Count, count_of, counting_steps

_FEWEST_UNCOUNTED = 3
_LARGEST_EPOCH = 2_000_000


class Laid(NamedTuple):
    table: Table
    """It has the metrics, and `EPOCH`, `STEP` and `TIME` where they are known."""
    series: list[Printed]
    planned_epochs: float | None
    planned_steps: int | None
    has_real_steps: bool


def laid_out(blocks: Sequence[Block]) -> Laid | None:
    """None if nothing counts these lines."""
    epochs = _epochs(blocks)
    by_epoch, is_trainers = bool(len(epochs.lines)), any(block.wording.style == "trainer" for block in blocks)
    field, counting = counting_steps(blocks)
    count = epochs if by_epoch else count_of(field, counting) if counting else _by_turns(blocks)
    if not len(count.lines):
        return None
    series, messages = _named(series_in(blocks, count, by_epoch), by_epoch)
    if not series:
        return None
    lines = _lines_of(series)
    counts, pieces = np.empty(len(lines)), defaultdict[str, list[Column]](list)
    for one in series:
        rows = lines.searchsorted(one.lines)
        counts[rows] = one.counts
        pieces[one.tag].append(Column(rows, one.values))
    numbers, every = {tag: _in_order(own) for tag, own in pieces.items()}, np.arange(len(lines))
    if is_trainers:
        steps, planned = _steps_of_the_trainer(blocks, lines, counts)
    elif by_epoch:
        steps, planned = _steps_within_epochs(series, lines, counts), None
    else:
        totals = count_of(STEPS if field == STEP else BATCHES, counting).values
        is_one_pass = len(totals) and (np.diff(count.values) >= 0).all()
        steps, planned = counts, int(totals[-1]) if is_one_pass else None
    numbers |= {STEP: Column(every, steps)} | ({EPOCH: Column(every, counts)} if by_epoch else {})
    if np.isfinite(times := count_of(TIME, blocks).at(lines)).all():
        numbers[TIME] = Column(every, times)
    table = Table(len(lines), tuple(numbers), numbers, messages=messages)
    return Laid(table, series, _planned_epochs(blocks, epochs), planned, not is_trainers or planned is not None)


def _lines_of(series: Sequence[Printed]) -> Rows:
    is_one = np.zeros(max(one.lines[-1] for one in series) + 1, bool)
    for one in series:
        is_one[one.lines] = True
    return np.flatnonzero(is_one)


def _epochs(blocks: Sequence[Block]) -> Count:
    """Where one `print` counts from 0 and another from 1, the first one's count holds."""
    naming = [block for block in blocks if EPOCH in block.wording.fields and block.column(EPOCH).max() < _LARGEST_EPOCH]
    # A lone `epoch: 100` is a setting.
    naming = [
        block for block in naming if block.wording.metrics or len(block.lines) > 1 or EPOCHS in block.wording.fields
    ]
    whole = count_of(EPOCH, naming)
    each_rises = all((np.diff(block.column(EPOCH)) >= 0).all() for block in naming)
    is_at_odds = each_rises and np.count_nonzero(np.diff(whole.values) == -1) > 1
    return count_of(EPOCH, naming[:1]) if is_at_odds else whole


def _planned_epochs(blocks: Sequence[Block], epochs: Count) -> float | None:
    """`Epoch 0/24` may be the first of 24 or of 25, which only the end of the training shows."""
    totals = count_of(EPOCHS, blocks).values
    if not len(totals) or not len(epochs.values) or epochs.values[-1] > totals[-1]:
        return None
    if epochs.values.min() > 0:
        return int(totals[-1])
    is_the_last_index = epochs.values[-1] == totals[-1] or totals[-1] % 5 == 4
    return int(totals[-1]) + int(is_the_last_index)


def _by_turns(blocks: Sequence[Block]) -> Count:
    """Lines with no counter at all are a training if a loss and a held-out score take turns."""
    scored = [
        block for block in blocks if len(block.lines) >= _FEWEST_UNCOUNTED and any(map(is_score, block.wording.metrics))
    ]
    keys = [Printed(name, block, np.empty(0), np.empty(0)).key for block in scored for name in block.wording.metrics]
    lengths = [len(block.lines) for block in scored]
    has_both = any(is_total_loss(metric) for metric, _ in keys) and {"train"} < {split for _, split in keys}
    if not has_both or max(lengths) - min(lengths) > 1:
        return count_of(EPOCH, [])
    return Count(scored[0].lines, np.arange(len(scored[0].lines), dtype=np.float64))


def _named(found: Sequence[Printed], by_epoch: bool) -> tuple[list[Printed], tuple[str, ...]]:
    """Two `print`s may use one name. Also returns what had to be left out."""
    alike: defaultdict[tuple[str, str], list[Printed]] = defaultdict(list)
    for one in found:
        alike[one.key].append(one)
    kept, messages = [], []
    for (_, split), own in alike.items():
        # A line for batches may be worded otherwise just once, such as the first.
        has_batches = by_epoch and any(one.is_by_batch and one.is_counted for one in own)
        are_batches = [
            by_epoch and (one.is_by_batch or (has_batches and one.is_counted and len(one.values) == 1)) for one in own
        ]
        batches = list(compress(own, are_batches))
        figures = [one for one, is_batch in zip(own, are_batches, strict=True) if not is_batch]
        chosen: list[Printed] = []
        for one in sorted(figures, key=lambda one: -len(one.values)):
            if (
                chosen
                and len(one.values) == 1
                and one.block.wording.style == "plain"
                and not ({EPOCH, STEP} & {*one.block.wording.fields})
            ):
                continue
            shared = np.isin(one.counts, np.concatenate([np.empty(0), *(other.counts for other in chosen)]))
            if np.count_nonzero(shared) <= 1:
                chosen.append(one.where(~shared))
            elif is_score(one.tag) and not np.allclose(one.values[:2], chosen[0].values[:2], 0.01, 0.01):
                messages.append(f"prints two different `{one.tag}`; lines like `{one.block.example}` are left out")
        if split != "train" and chosen and batches:
            has_passes = any(BATCH in one.block.wording.fields for one in batches)
            batches, chosen = ([], chosen) if has_passes else (batches, [])
        tag = own[0].tag
        kept += [one._replace(tag=f"{tag}_step" if chosen else tag) for one in batches]
        kept += [one._replace(tag=f"{tag}_epoch" if batches else tag) for one in chosen if len(one.values)]
    return kept, tuple(messages)


def _in_order(pieces: Sequence[Column]) -> Column:
    if len(pieces) == 1:
        return pieces[0]
    rows, first = np.unique(np.concatenate([piece.rows for piece in pieces]), return_index=True)
    return Column(rows, np.concatenate([piece.values for piece in pieces])[first])


def _steps_within_epochs(series: Sequence[Printed], lines: Rows, epochs: Floats) -> Floats:
    """The epoch, unless there are lines for batches. Any other line then has the step of the batch before it."""
    by_batch = [
        one for one in series if one.is_by_batch and (one.key[1] == "train" or STEP in one.block.wording.fields)
    ]
    if not by_batch:
        return epochs if not (epochs % 1).any() else np.arange(len(lines), dtype=np.float64)
    lead = max(by_batch, key=lambda one: (one.is_counted, one.key[1] == "train", len(one.values)))
    own = [one for one in by_batch if one.tag == lead.tag]
    field = next((name for name in (STEP, BATCH) if all(name in one.block.wording.fields for one in own)), None)
    at = _lines_of(own)
    steps = count_of(field, [one.block for one in own]).at(at) if field else np.arange(len(at), dtype=np.float64)
    own_epochs = epochs[lines.searchsorted(at)] // 1
    if ((np.diff(own_epochs) > 0) & (np.diff(steps) <= 0)).any():  # It begins again with each epoch.
        totals = count_of(STEPS if field == STEP else BATCHES, [one.block for one in own]).values
        length = max(totals.max(initial=0), steps.max() + (steps.min() == 0))
        steps = (own_epochs - min(own_epochs.min(), 1)) * length + steps
    return np.nan_to_num(Count(at, steps).at(lines), nan=max(steps[0] - 1, 0))


def _steps_of_the_trainer(blocks: Sequence[Block], lines: Rows, epochs: Floats) -> tuple[Floats, int | None]:
    """Its dicts have no step, but its bar is drawn again after each. Also returns that bar's length."""
    bars = [block for block in blocks if BATCHES in block.wording.fields]
    batches, totals = count_of(BATCH, bars), count_of(BATCHES, bars)
    for total in np.unique(totals.values)[::-1][:8]:
        is_own = totals.values == total
        steps = batches.values[is_own].take(totals.lines[is_own].searchsorted(lines), mode="clip")
        if steps[-1] and np.allclose(steps * epochs[-1] / steps[-1], epochs, rtol=0.01, atol=0.011):
            return steps, int(total)
    is_training = np.zeros(len(lines), bool)
    for block in (block for block in blocks if "loss" in block.wording.fields):
        is_training |= np.isin(lines, block.lines)
    return np.cumsum(is_training | (np.diff(epochs, prepend=-1) != 0)).astype(np.float64), None
