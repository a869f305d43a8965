"""For the classes of which a sweep has tens of thousands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

_Class = TypeVar("_Class")
_Value = TypeVar("_Value")

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    @dataclass_transform(eq_default=False, frozen_default=True)
    def plain_data(cls: type[_Class]) -> type[_Class]:
        """A dataclass that mypy keeps frozen. One that is frozen at run time takes several times as long to make."""

else:
    plain_data = dataclass(eq=False)


class lazy(Generic[_Value]):
    """Like `functools.cached_property`, without the lock that all instances of a class share before Python 3.12."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        # Going through `__dict__` would slow every later access to the instance's attributes.
        object.__setattr__(instance, self._name, value := self._compute(instance))
        return value
