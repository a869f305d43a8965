"""What the frameworks' descriptions share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Shape, Weight
from tb_ensemble_plugin.writer.phases import dtype_name

NAME_THE_MEMBERS = (
    "How this model calls its parts could not be seen, so it is shown as one member. "
    'To name its members, log them as add_ensemble({"name": part, ...}).'
)


class Identities:
    """A short id for each object, so that what several members share is seen to be one thing."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[str, object]] = {}

    def of(self, thing: object) -> str:
        # The object is kept, or its address could be given to another.
        return self._known.setdefault(id(thing), (str(len(self._known)), thing))[0]

    def weights(self, tensors: Iterable[Any]) -> tuple[Weight, ...]:
        return tuple(
            Weight(self.of(one), tuple(map(int, one.shape)), dtype_name(one.dtype), _is_trainable(one))
            for one in tensors
        )


def _is_trainable(tensor: Any) -> bool | None:
    flag = getattr(tensor, "requires_grad", getattr(tensor, "trainable", None))
    return flag if isinstance(flag, bool) else None


def single(name: str, layers: Iterable[Layer], *notes: str) -> Ensemble:
    return Ensemble(".", "writer", (Member(name, tuple(layers)),), notes=notes)


def count_or_none(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def one_or_many(shapes: list[Shape]) -> Shape | tuple[Shape, ...] | None:
    return None if not shapes else shapes[0] if len(shapes) == 1 else tuple(shapes)
