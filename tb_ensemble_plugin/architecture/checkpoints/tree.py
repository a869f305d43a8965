"""Builds layers from the names of weights: `encoder.0.bias` is a weight of the layer `0` inside `encoder`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, natural
from tb_ensemble_plugin.architecture.model import Layer, Weight
from tb_ensemble_plugin.patterns import regex

_UNDESCRIBED = Layer("", None)
_STAGES = {
    -2: regex(r".*embed.*|wte|wpe|shared|stem"),
    -1: regex(r"encoder|ln_1|norm1"),
    1: regex(r"post_.*|ln_2|norm2"),
    2: regex(r"mlp|ffn|feed_forward|.*moe|o_proj|out_proj|down_proj|output"),
    3: regex(r".*head|classifier|fc|score|pooler|ln_f|cls"),
}


@dataclass
class _Module:
    weights: dict[str, Weight] = field(default_factory=dict)
    inner: dict[str, _Module] = field(default_factory=dict)
    is_uncounted: bool = False

    def at(self, path: Path) -> _Module:
        module = self
        for name in path:
            module = module.inner.get(name) or module.inner.setdefault(name, _Module())
        return module


def tree_of(contents: Contents) -> Layer:
    """The whole model as one layer. Nothing says which layer feeds which."""
    root = _Module()
    for path in contents.modules:
        root.at(path)
    for path, weight in contents.weights.items():
        root.at(path[:-1]).weights[path[-1]] = weight
    for path in contents.uncounted:
        root.at(path).is_uncounted = True
    return _layer(root, (), contents.modules, contents.is_ordered)


def parts_of(layer: Layer) -> tuple[Layer, ...]:
    """What a model is made of, since a member's row shows no weights of its own."""
    return layer.layers or (replace(layer, name=layer.name or "own weights"),)


def _layer(module: _Module, path: Path, described: Mapping[Path, Layer], is_ordered: bool) -> Layer:
    names = list(module.inner) if is_ordered else sorted(module.inner, key=_usual_order)
    inner = tuple(_layer(module.inner[name], (*path, name), described, is_ordered) for name in names)
    own = sorted(module.weights, key=lambda name: name == "bias")
    weights = tuple(module.weights[name] for name in own)
    if inner and weights:  # A tensor among modules, such as `cls_token`, gets a row and so shows its name.
        alone = {name.replace("#", "weight "): _Module({name: module.weights[name]}) for name in own}
        inner, weights = (*(_layer(one, (name,), {}, is_ordered) for name, one in alone.items()), *inner), ()
    states = {weight.trainable is False for weight in weights} | {one.frozen for one in inner if _holds_weights(one)}
    return replace(
        described.get(path, _UNDESCRIBED),
        name=path[-1] if path else "",
        weights=None if module.is_uncounted and not weights else weights,
        dtype=weights[0].dtype if weights else None,
        frozen=states == {True},
        layers=inner,
        inputs=(),
        wired=False,
    )


def _holds_weights(layer: Layer) -> bool:
    return bool(layer.weights) or any(map(_holds_weights, layer.layers))


def _usual_order(name: str) -> tuple[int, list[tuple[str, int]]]:
    """Where the file has lost the order: embeddings, then attention, then what follows it in a block, then heads."""
    stage = next((stage for stage, pattern in _STAGES.items() if pattern.fullmatch(name)), 0)
    return stage, natural(name)
