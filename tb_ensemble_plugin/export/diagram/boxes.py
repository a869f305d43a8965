"""Turns a tree of layers into a flat list of boxes, short enough to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from tb_ensemble_plugin.architecture.counting import total
from tb_ensemble_plugin.architecture.members import inputs_of
from tb_ensemble_plugin.architecture.model import OUTSIDE, Layer
from tb_ensemble_plugin.architecture.repeats import runs_of
from tb_ensemble_plugin.export.ensemble_words import kind_text, shape_text, trees_text

_MOST_ABREAST = 3
_LONGEST_PERIOD = 8


@dataclass(frozen=True)
class Box:
    title: str
    name: str
    shape: str
    inputs: tuple[int, ...]
    """How many places back each box that feeds it stands. Before the first box stands the input.
    Empty if that is unknown."""
    layers: tuple[Layer, ...] = ()
    echo: bool = False
    """It stands for a shared part that is drawn elsewhere."""
    repeats: tuple[int, int] | None = None
    """On the first box of a block that stands for several in a row: its number of boxes, and how many there are."""


Block = list[Box]


def boxes_of(layers: Sequence[Layer], most: int, drawn_in: Mapping[str, str]) -> list[Box]:
    """About `most` boxes or fewer. `drawn_in` says, by key, where shared layers have been drawn already."""
    boxes: list[Box] = []
    _flatten(layers, (OUTSIDE,), drawn_in, boxes)
    blocks = [[_summary(block)] if _abreast(block) > _MOST_ABREAST else block for block in _blocks(boxes)]
    if sum(map(len, blocks)) <= min(most, 8):
        return [box for block in blocks for box in block]
    boxes = _folded(blocks, lambda box: (box.title, box.shape, box.inputs, box.echo))
    if len(boxes) > most:
        blocks = [[_summary(block)] if len(block) > 1 else block for block in _with_their_activations(blocks)]
        boxes = _folded(blocks, lambda box: (box.title, box.shape))
    if len(boxes) > most:
        single, kept = [block[0] for block in blocks], (most - 1) // 2
        middle = _summary(single[kept:-kept])
        boxes = [*single[:kept], replace(middle, title=f"⋯ {len(middle.layers)} more layers"), *single[-kept:]]
    return boxes


def ranks_of(boxes: Sequence[Box]) -> list[int]:
    """Each box's row: one below the lowest that feeds it. One whose inputs are unknown gets a new row."""
    ranks: list[int] = []
    for place, box in enumerate(boxes):
        above = [ranks[place - back] for back in box.inputs if back <= place] if box.inputs else ranks
        ranks.append(max(above, default=-1) + 1)
    return ranks


def _flatten(
    layers: Sequence[Layer], given: tuple[int, ...], drawn_in: Mapping[str, str], boxes: list[Box]
) -> tuple[int, ...]:
    """Appends a box for each innermost layer. Returns the places of those whose output leaves the list."""
    ends: list[tuple[int, ...]] = []
    read: set[int] = set()
    for place, layer in enumerate(layers):
        sources = inputs_of(layers, place) or (OUTSIDE,)
        read.update(sources)
        feeders = tuple(dict.fromkeys(one for source in sources for one in (given if source < 0 else ends[source])))
        elsewhere = drawn_in.get(layer.key or "") if layer.shared and layer.params != 0 else None
        if layer.type == "InputLayer":
            ends.append(given)
        elif layer.layers and not elsewhere and layer.weights == ():
            ends.append(_flatten(layer.layers, feeders, drawn_in, boxes))
        else:
            inputs = tuple(len(boxes) - feeder for feeder in feeders)
            name = f"shared with {elsewhere}" if elsewhere else layer.name
            title = layer.name if elsewhere else kind_text(layer) or layer.name
            ends.append((len(boxes),))
            boxes.append(
                Box(title, name, trees_text(layer) or shape_text(layer.output_shape), inputs, (layer,), bool(elsewhere))
            )
    return tuple(dict.fromkeys(one for place, end in enumerate(ends) if place not in read for one in end)) or given


def _blocks(boxes: Sequence[Box]) -> list[Block]:
    """Cuts after each box through which all the data passes."""
    blocks: list[Block] = []
    earliest = len(boxes)  # The first place that any later box reads.
    for place in reversed(range(len(boxes))):
        if earliest >= place:
            blocks.append([])
        blocks[-1].append(boxes[place])
        earliest = min(earliest, place - max(boxes[place].inputs))
    return [block[::-1] for block in reversed(blocks)]


def _abreast(block: Block) -> int:
    ranks = ranks_of(block)
    return max(Counter(ranks).values())


def _with_their_activations(blocks: Sequence[Block]) -> list[Block]:
    joined: list[Block] = []
    for block in blocks:
        is_activation = len(block) == 1 and block[0].title.lower().startswith(("activation", "relu"))
        if is_activation and joined and len(joined[-1]) > 1:
            joined[-1] = joined[-1] + block
        else:
            joined.append(block)
    return joined


def _summary(block: Block) -> Box:
    layers = tuple(layer for box in block for layer in box.layers)
    is_residual = any(len(box.inputs) > 1 and box.title.lower() == "add" for box in block)
    title = "Residual block" if is_residual else "Branching block"
    return Box(title, f"{len(layers)} layers", block[-1].shape, (1,), layers)


def _folded(blocks: Sequence[Block], likeness: Callable[[Box], Hashable]) -> list[Box]:
    """Blocks that repeat, alike in their counts too, are drawn once."""
    looks = [[(likeness(box), total(box.layers)) for box in block] for block in blocks]
    boxes: list[Box] = []
    for start, period, times in runs_of(list(map(tuple, looks)), _LONGEST_PERIOD):
        once = [box for block in blocks[start : start + period] for box in block]
        boxes += [replace(once[0], repeats=(len(once), times)), *once[1:]] if times > 1 else once
    return boxes
