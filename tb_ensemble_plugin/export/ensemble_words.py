"""How the table and the diagram word an ensemble's facts."""

from __future__ import annotations

from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Numbers, Shape, flat


def count_text(part: Ensemble | Member | Layer) -> str:
    if part.params is None:
        return plural(part.leaves, "leaf", "leaves") if part.leaves else "unknown"
    return f"at least {part.params:,}" if part.at_least else f"{part.params:,}"


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def params_text(part: Ensemble | Member | Layer) -> str:
    """Its parameters, its trees, or both."""
    sizes = [] if part.params is None else [f"{'at least ' * part.at_least}{plural(part.params, 'parameter')}"]
    if part.trees is not None:
        sizes.append(f"{plural(part.trees, 'tree')} with {plural(part.leaves or 0, 'leaf', 'leaves')}")
    return ", ".join(sizes) or "parameters unknown"


def trees_text(layer: Layer) -> str:
    """Such as `100 trees, depth 6`."""
    if layer.grown is None:
        return ""
    return plural(layer.grown.count, "tree") + ("" if layer.grown.depth is None else f", depth {layer.grown.depth}")


def headline(ensemble: Ensemble) -> str:
    return f"{plural(len(ensemble.members), 'member')}, {params_text(ensemble)}"


def shape_text(shape: Shape | tuple[Shape, ...] | None) -> str:
    if shape is None:
        return ""
    if shape and isinstance(shape[0], tuple):
        return ", ".join(shape_text(item) for item in shape if isinstance(item, tuple))
    return f"({', '.join(map(str, shape))})"


def kind_text(layer: Layer) -> str:
    """Such as `Dense 16 relu`."""
    activation = None if layer.activation in ("linear", (layer.type or "").lower()) else layer.activation
    return " ".join(str(word) for word in (layer.type, layer.units or layer.filters, activation) if word)


def numbers_text(numbers: Numbers, most: int) -> str:
    """The numbers themselves if there are `most` or fewer; otherwise how many there are, and their range."""
    if not isinstance(numbers, tuple):
        return f"{numbers:.4g}"
    values = flat(numbers)
    if len(values) <= most:
        return f"[{', '.join(numbers_text(item, most) for item in numbers)}]"
    return f"{len(values):,} values, {min(values):.3g} to {max(values):.3g}"
