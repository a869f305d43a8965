"""A request's query, checked."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import TypeVar

from werkzeug.wrappers import Request

from tb_ensemble_plugin.settings import MAX_GLOB, Settings, choice

MAX_REPEATS = 1000

_Choice = TypeVar("_Choice", bound=str)


class BadRequest(Exception):
    pass


@contextlib.contextmanager
def as_bad_request() -> Iterator[None]:
    """Around the parsing of what the user sent, where a ValueError is their mistake and not ours."""
    try:
        yield
    except ValueError as error:
        raise BadRequest(str(error)) from None


class Parameters:
    def __init__(self, request: Request) -> None:
        self._query = request.args

    def text(self, name: str) -> str | None:
        return self._query.get(name)

    def required(self, name: str) -> str:
        if name not in self._query:
            raise BadRequest(f"the parameter {name} is missing")
        return self._query[name]

    def glob(self, name: str) -> str | None:
        return given[0] if (given := self.globs(name)) else None

    def globs(self, name: str) -> list[str] | None:
        if any(len(glob) > MAX_GLOB for glob in self.each(name)):
            raise BadRequest(f"{name} is longer than {MAX_GLOB} characters")
        return self.each(name) or None

    def number(self, name: str, default: float) -> float:
        try:
            number = float(self._query.get(name, default))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise BadRequest(f"{name} must be a number")
        return number

    def integer(self, name: str, low: int, high: int) -> int | None:
        if name not in self._query:
            return None
        number = self.number(name, 0)
        if not (low <= number <= high and number.is_integer()):
            raise BadRequest(f"{name} must be a whole number from {low:,} to {high:,}")
        return int(number)

    def each(self, name: str) -> list[str]:
        if len(given := self._query.getlist(name)) > MAX_REPEATS:
            raise BadRequest(f"{name} is given more than {MAX_REPEATS} times")
        return given

    def choice(self, name: str, choices: tuple[_Choice, ...]) -> _Choice | None:
        with as_bad_request():
            return choice(self._query[name], choices, name) if name in self._query else None

    def settings(self, flags: Settings) -> Settings:
        """The request's settings on top of those that TensorBoard was started with."""
        given = (self.each("steps_per_epoch"), self.text("loss_components"), self.text("restarts"))
        with as_bad_request():
            return Settings.of(*given, *map(self.each, ("split", "apart", "part_at", "hparam"))).over(flags)
