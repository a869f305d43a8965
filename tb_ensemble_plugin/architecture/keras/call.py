"""One use of a layer, as the rules for shapes and weights see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tb_ensemble_plugin.architecture.model import Shape


class Unknown(Exception):
    """The answer depends on something that the config does not give."""


@dataclass(frozen=True)
class Call:
    kind: str
    config: Mapping[str, Any]
    inputs: Sequence[Shape | None]
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments; one that is a tensor is given by its shape."""

    def shape(self, place: int = 0) -> Shape:
        if place >= len(self.inputs) or (shape := self.inputs[place]) is None:
            raise Unknown
        return shape

    def size(self, axis: int) -> int:
        return known(self.shape()[axis])

    @property
    def rank(self) -> int:
        """The number of spatial axes, as in Conv2D."""
        return int(next(letter for letter in self.kind if letter.isdigit()))

    @property
    def channels_first(self) -> bool:
        return self.config.get("data_format") == "channels_first"

    @property
    def channels(self) -> int:
        return self.size(-self.rank - 1 if self.channels_first else -1)

    @property
    def space(self) -> Shape:
        return self.shape()[-self.rank :] if self.channels_first else self.shape()[-self.rank - 1 : -1]

    def image(self, space: Sequence[int | None], channels: int | None = None) -> Shape:
        """The input's shape with other spatial sizes and, if given, another number of channels."""
        shape = self.shape()
        channels = channels or shape[-self.rank - 1 if self.channels_first else -1]
        batch = shape[: -self.rank - 1]
        return (*batch, channels, *space) if self.channels_first else (*batch, *space, channels)

    def each(self, key: str, default: Any = 1) -> list[Any]:
        """A setting for each spatial axis."""
        value = self.config.get(key) or default
        return list(value) if isinstance(value, list) else [value] * self.rank

    def inner(self, spec: Mapping[str, Any], inputs: Sequence[Shape | None]) -> Call:
        return Call(kind_of(spec), spec["config"], inputs)

    def attended(self) -> tuple[Shape, Shape, Shape]:
        """The shapes of an attention layer's query, value and key."""
        names = ("query", "value", "key")
        positional = iter(self.inputs)
        query, value, key = (
            self.config.get(f"{name}_shape") or self.keywords.get(name) or next(positional, None) for name in names
        )
        if not query or not value:
            raise Unknown
        given_by_place = len(self.inputs) - sum(isinstance(item, tuple) for item in self.keywords.values())
        has_key = "key_shape" in self.config or self.keywords.get("key") or given_by_place > 2
        return tuple(query), tuple(value), tuple(key if has_key and key else value)


def known(size: int | None) -> int:
    if size is None:
        raise Unknown
    return size


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def kind_of(spec: Mapping[str, Any]) -> str:
    """The key into the rules. A user's class may have a built-in's name, and Keras 3's ops share names with layers."""
    module = spec.get("module", "keras") or ""
    name = str(spec["class_name"])
    if ".ops" in module and module.startswith("keras."):
        return f"ops.{name}"
    return name if module.partition(".")[0] in ("keras", "tf_keras", "tensorflow") else f"custom.{name}"
