"""Conditions on hyperparameters, such as `lr<=0.01`. frontend/src/compare/where.ts is its twin, for reports."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tb_ensemble_plugin.compare.hparams import rounded_setting, setting_text
from tb_ensemble_plugin.names.hparams import Hparams, Setting
from tb_ensemble_plugin.patterns import regex

Where: TypeAlias = str | Iterable[str] | Mapping[str, Setting] | None

_CONDITION = regex(r"([^<>!=]+)(<=|>=|!=|==?|<|>)(.*)", re.DOTALL)
_NUMBER = regex(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# PyTorch logs True as 1, and None as a word.
_SPELLINGS = {"true": "1", "false": "0", "none": "null"}


class Condition(NamedTuple):
    name: str
    sign: str
    value: str


def conditions_of(where: Where) -> list[Condition]:
    """Raises ValueError for one that is malformed."""
    if isinstance(where, Mapping):
        return [Condition(name, "=", setting_text(value)) for name, value in where.items()]
    return [_parsed(text) for text in ([where] if isinstance(where, str) else where or ())]


def _parsed(text: str) -> Condition:
    found = _CONDITION.fullmatch(text)
    if found is None or not found[1].strip():
        raise ValueError(f"{text!r} is no condition; write NAME=VALUE, or use one of != < <= > >=")
    condition = Condition(found[1].strip(), found[2].replace("==", "="), found[3].strip())
    if condition.sign in _ORDERS and not _NUMBER.fullmatch(condition.value):
        raise ValueError(f"{text!r} needs a number after {condition.sign}")
    return condition


def satisfies(hparams: Hparams, conditions: Sequence[Condition]) -> bool:
    """All must hold, but of several `=` for one name, one is enough. A run that lacks the name fails."""
    met = {one.name for one in conditions if one.sign == "=" and _holds(one, hparams)}
    return all(one.name in met if one.sign == "=" else _holds(one, hparams) for one in conditions)


def _holds(condition: Condition, hparams: Hparams) -> bool:
    if condition.name not in hparams:
        return False
    own, wanted = _comparable(setting_text(hparams[condition.name])), _comparable(condition.value)
    if isinstance(own, float) and rounded_setting(own) == wanted:  # People type what a cell shows.
        own = wanted
    if condition.sign in _ORDERS:
        return isinstance(own, float) and _ORDERS[condition.sign](own, float(wanted))
    return (own == wanted) == (condition.sign == "=")


def _comparable(text: str) -> str | float:
    plain = _SPELLINGS.get(text.lower(), text.lower())
    return float(plain) if _NUMBER.fullmatch(plain) else plain
