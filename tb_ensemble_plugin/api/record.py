"""JSON whose keys are attributes too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any


class Record:
    """What the classes in `records/` describe."""

    if TYPE_CHECKING:

        def __getitem__(self, key: Any) -> Any: ...


class _AttributeDict(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def with_attributes(value: Any) -> Any:
    if isinstance(value, dict):
        return _AttributeDict({key: with_attributes(item) for key, item in value.items()})
    return [with_attributes(item) for item in value] if isinstance(value, list) else value
