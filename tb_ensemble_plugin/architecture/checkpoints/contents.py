"""What a reader takes from a checkpoint: the names and shapes of its weights, and never all their numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from tb_ensemble_plugin.architecture.model import Layer, Weight

Path = tuple[str, ...]
"""The names from the model down to a module or a weight, such as `("encoder", "0", "bias")`."""


Sample = Callable[[Weight, int, int], bytes]
"""Some bytes of a tensor, by their start and their number. Empty where the format does not say where they lie."""


@dataclass(frozen=True)
class Contents:
    weights: Mapping[Path, Weight]
    """Tied weights have one key."""
    modules: Mapping[Path, Layer] = field(default_factory=dict)
    """What the file says of its modules, such as their types, in the model's order. Most files say nothing."""
    name: str | None = None
    uncounted: Mapping[Path, Weight] = field(default_factory=dict)
    """Tensors that may be buffers, or may pack several weights into a number. They make the total a lower bound."""
    buffers: Mapping[Path, Weight] = field(default_factory=dict)
    """Those that are taken for buffers by their names, unless an optimizer turns out to have trained them."""
    notes: tuple[str, ...] = ()
    is_part: bool = False
    """The model has more weights than these."""
    is_keras: bool = False
    """Keras gives a kernel's inputs before its outputs, and PyTorch the other way round."""
    is_ordered: bool = True
    """Whether the weights stand in the order in which the model made them."""

    def moved(self, new_path: Callable[[Path], Path]) -> Contents:
        """With each module at another place in the tree."""

        def tensors(old: Mapping[Path, Weight]) -> dict[Path, Weight]:
            return {(*new_path(path[:-1]), path[-1]): weight for path, weight in old.items()}

        return replace(
            self,
            weights=tensors(self.weights),
            uncounted=tensors(self.uncounted),
            buffers=tensors(self.buffers),
            modules={new_path(path): layer for path, layer in self.modules.items()},
        )


def joined(parts: Mapping[Path, Contents]) -> Contents:
    """Several networks as one, each under its own name."""
    return Contents(
        {(*name, *path): weight for name, part in parts.items() for path, weight in part.weights.items()},
        {(*name, *path): layer for name, part in parts.items() for path, layer in part.modules.items()},
        uncounted={(*name, *path): one for name, part in parts.items() for path, one in part.uncounted.items()},
        buffers={(*name, *path): one for name, part in parts.items() for path, one in part.buffers.items()},
        notes=tuple(dict.fromkeys(note for part in parts.values() for note in part.notes)),
        is_part=any(part.is_part for part in parts.values()),
        is_keras=any(part.is_keras for part in parts.values()),
        is_ordered=all(part.is_ordered for part in parts.values()),
    )


def rekeyed(contents: Contents, prefix: str) -> Contents:
    """With keys of its own, because nothing is shared between two files."""
    weights = {path: replace(weight, key=f"{prefix} {weight.key}") for path, weight in contents.weights.items()}
    return replace(contents, weights=weights)


def natural(name: str) -> list[tuple[str, int]]:
    """A key that sorts `layers.2` before `layers.10`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
