"""What a reader takes from a checkpoint: the names and shapes of its weights, and never their numbers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tb_ensemble_plugin.architecture.model import Layer, Weight

Path = tuple[str, ...]
"""The names from the model down to a module or a weight, such as `("encoder", "0", "bias")`."""


@dataclass(frozen=True)
class Contents:
    weights: Mapping[Path, Weight]
    """Tied weights have one key."""
    modules: Mapping[Path, Layer] = field(default_factory=dict)
    """What the file says of its modules, such as their types, in the model's order. Most files say nothing."""
    name: str | None = None
    notes: tuple[str, ...] = ()
    is_part: bool = False
    """The model has more weights than these."""
    is_keras: bool = False
    """Keras gives a kernel's inputs before its outputs, and PyTorch the other way round."""
    is_ordered: bool = True
    """Whether the weights stand in the order in which the model made them."""


def natural(name: str) -> list[tuple[str, int]]:
    """A key that sorts `layers.2` before `layers.10`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
