"""A request's query, checked."""

from __future__ import annotations

import math
from dataclasses import replace

from werkzeug.wrappers import Request

from tb_ensemble_plugin.curves.settings import MAX_GLOB, Settings

MAX_RULES = 1000


class BadRequest(Exception):
    pass


class Parameters:
    def __init__(self, request: Request) -> None:
        self._query = request.args

    def text(self, name: str) -> str | None:
        return self._query.get(name)

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(self._query.getlist(name))

    def required(self, name: str) -> str:
        if name not in self._query:
            raise BadRequest(f"the parameter {name} is missing")
        return self._query[name]

    def glob(self, name: str) -> str | None:
        if len(self._query.get(name, "")) > MAX_GLOB:
            raise BadRequest(f"{name} is longer than {MAX_GLOB} characters")
        return self.text(name)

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

    def settings(self, flags: Settings) -> Settings:
        """The request's settings on top of those that TensorBoard was started with."""
        rules = self._query.getlist("steps_per_epoch")
        if len(rules) > MAX_RULES:
            raise BadRequest(f"steps_per_epoch is given more than {MAX_RULES} times")
        try:
            asked = Settings.of(rules, self.text("loss_components"), self._query.get("restarts", "replace"))
        except ValueError as error:
            raise BadRequest(str(error)) from None
        return replace(
            asked,
            steps_per_epoch=flags.steps_per_epoch + asked.steps_per_epoch,
            loss_components=asked.loss_components or flags.loss_components,
        )
