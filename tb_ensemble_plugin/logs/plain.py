"""For the classes of which a sweep has tens of thousands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

_Class = TypeVar("_Class")

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    @dataclass_transform(eq_default=False, frozen_default=True)
    def plain_data(cls: type[_Class]) -> type[_Class]:
        """A dataclass that mypy keeps frozen. One that is frozen at run time takes several times as long to make."""

else:
    plain_data = dataclass(eq=False)
