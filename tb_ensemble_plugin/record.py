"""The base of every result. One dataclass is its JSON, the API's object and the source of the frontend's type."""

from __future__ import annotations

import json
from collections.abc import Iterator, KeysView, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson
from typing_extensions import dataclass_transform

_Value = TypeVar("_Value")


@dataclass_transform()
class Record(Mapping[str, Any]):
    """A subclass is a dataclass, and reads as the JSON object that it is written as: `row.best` is `row["best"]`.

    Its fields hold only what JSON can. One that is declared with `init=False` is left out until it is set.
    """

    def __init_subclass__(cls) -> None:
        dataclass(eq=False)(cls)

    def __getitem__(self, key: str) -> Any:
        return self.__dict__[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def keys(self) -> KeysView[str]:
        return self.__dict__.keys()

    def to_dict(self) -> dict[str, Any]:
        """A copy, made of plain dicts and lists."""
        try:
            copied: dict[str, Any] = orjson.loads(orjson.dumps(self))
        except orjson.JSONEncodeError:  # A number beyond 64 bits, or a file's name that is not Unicode.
            copied = json.loads(json.dumps(self, default=vars))
        return copied


class Named(dict[str, _Value]):
    """Values under names that the user chose, which are attributes too: `row.hparams.lr`."""

    def __getattr__(self, name: str) -> _Value:
        if name not in self:
            raise AttributeError(name)
        return self[name]
