"""How the table and the diagram word an ensemble's facts."""

from __future__ import annotations

from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Numbers, Shape


def count_text(part: Ensemble | Member | Layer) -> str:
    if part.params is None:
        return "unknown"
    return f"at least {part.params:,}" if part.at_least else f"{part.params:,}"


def params_text(part: Ensemble | Member | Layer) -> str:
    if part.params is None:
        return "parameters unknown"
    return f"{count_text(part)} parameter{'' if part.params == 1 else 's'}"


def headline(ensemble: Ensemble) -> str:
    members = len(ensemble.members)
    return f"{members} member{'' if members == 1 else 's'}, {params_text(ensemble)}"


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


def flat(numbers: Numbers) -> list[float]:
    return [number for item in numbers for number in flat(item)] if isinstance(numbers, tuple) else [numbers]


def numbers_text(numbers: Numbers, most: int) -> str:
    """The numbers themselves if there are `most` or fewer; otherwise how many there are, and their range."""
    if not isinstance(numbers, tuple):
        return f"{numbers:.4g}"
    values = flat(numbers)
    if len(values) <= most:
        return f"[{', '.join(numbers_text(item, most) for item in numbers)}]"
    return f"{len(values):,} values, {min(values):.3g} to {max(values):.3g}"
