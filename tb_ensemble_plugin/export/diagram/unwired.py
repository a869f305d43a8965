"""Boxes for layers whose wiring is unknown: as deep into the tree as fits, with repeats folded, and no inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Layer
from tb_ensemble_plugin.architecture.repeats import Repeat, folded
from tb_ensemble_plugin.export.diagram.boxes import Box
from tb_ensemble_plugin.export.ensemble_words import kind_text, shape_text, trees_text

_DEEPEST = 8
_WRAPPERS = ("model", "net", "module", "transformer")


def unwired_boxes(layers: Sequence[Layer], most: int) -> list[Box]:
    boxes = list(_boxes(layers, (), 0))
    for depth in range(1, _DEEPEST):
        deeper = list(islice(_boxes(layers, (), depth), most + 1))
        if len(deeper) > most:
            break
        boxes = deeper
    if len(boxes) <= most:
        return boxes
    single, kept = [_box(layer, ()) for layer in layers], (most - 1) // 2
    middle = tuple(layers[kept:-kept])
    return [*single[:kept], Box(f"⋯ {len(middle)} more layers", "", "", (), middle), *single[-kept:]]


def _boxes(layers: Sequence[Layer], above: tuple[str, ...], depth: int, is_repeated: bool = False) -> Iterator[Box]:
    for part in folded(layers):
        if isinstance(part, Repeat) and is_repeated:  # There is room for only one bracket.
            yield Box(
                f"{part.times} × {'.'.join(above[-1:])}".strip(),
                f"{_place(above[:-1])} {part.name}".strip(),
                "",
                (),
                tuple(part.layers),
            )
        elif isinstance(part, Repeat):
            first, *rest = _boxes(part.first, above, depth, True)
            yield from (replace(first, repeats=(1 + len(rest), part.times)), *rest)
        elif depth and part.layers and has_weights(part):
            if part.weights:
                yield _box(replace(part, layers=()), above)
            yield from _boxes(part.layers, (*above, part.name), depth - 1, is_repeated)
        else:
            yield _box(part, above)


def _box(layer: Layer, above: tuple[str, ...]) -> Box:
    kernel = max(layer.weights or (), key=lambda weight: weight.size, default=None)
    shape = trees_text(layer) or shape_text(layer.output_shape) or ("×".join(map(str, kernel.shape)) if kernel else "")
    path = (*above, layer.name)
    if layer.type:
        return Box(kind_text(layer), _place(path), shape, (), (layer,))
    if len(path) == 1 and layer.name.isdigit():
        return Box(f"Layer {layer.name}", "", shape, (), (layer,))
    own = 2 if layer.name.isdigit() else 1
    return Box(".".join(path[-own:]), _place(path[:-own]), shape, (), (layer,))


def _place(path: tuple[str, ...]) -> str:
    """`decoder…layer.1`: the start tells an encoder's block from a decoder's, and the end tells its parts apart."""
    while len(path) > 3 and path[0] in _WRAPPERS:
        path = path[1:]
    return ".".join(path) if len(path) <= 3 else f"{path[0]}…{'.'.join(path[-2:])}"
