"""`tb-ensemble.toml`, at the top of a logdir: settings that the tab, the command and colleagues all share."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import Any

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.names.tags import SPLITS
from tb_ensemble_plugin.settings import COUNTS, RESTARTS, Settings, checked_glob, choice, count, steps_in_setting

FILE_NAME = "tb-ensemble.toml"
MAX_BYTES = 256 << 10


def _globs(value: object, what: str) -> tuple[str, ...]:
    return tuple(checked_glob(glob, what) for glob in (value if isinstance(value, list) else [value]))


def _join(value: object) -> Settings:
    if not isinstance(value, list) or not value:
        raise ValueError('join must be a list of lists of folders, such as [["part1", "part2"]]')
    groups = value if all(isinstance(group, list) for group in value) else [value]
    return Settings(join=tuple(_globs(group, "a folder to join") for group in groups))


def _prediction_files(key: str, value: object) -> Settings:
    key = choice(key, ("files", "labels", "ensemble_output", "folds", "apply", "like"), "a key of [predictions]")
    return Settings(predictions=((key, checked_glob(value, key)),))


_VALUES: dict[str, Callable[[object], Settings]] = {
    "steps_per_epoch": lambda value: Settings(steps_per_epoch=((None, count(value, "steps_per_epoch")),)),
    "loss_components": lambda value: Settings(loss_components=count(value, "loss_components")),
    "restarts": lambda value: Settings(restarts=choice(value, RESTARTS, "restarts")),
    "metric": lambda value: Settings(metric=checked_glob(value, "metric")),
    "apart": lambda value: Settings(apart=_globs(value, "a run to keep apart")),
    "join": _join,
}
_TABLES: dict[str, Callable[[str, object], Settings]] = {
    "steps_per_epoch": lambda glob, value: Settings(
        steps_per_epoch=((None if glob == "*" else glob, count(value, "steps per epoch")),)
    ),
    "splits": lambda glob, value: Settings(splits=((glob, choice(value, SPLITS, "a split")),)),
    "goals": lambda glob, value: Settings(goals=((glob, choice(value, ("min", "max"), "a goal")),)),
    "part_at": lambda glob, value: Settings(part_at=((None if glob == "*" else glob, steps_in_setting(value)),)),
    "hparams": lambda name, value: Settings(hparams=((name, choice(value, COUNTS, "a hyperparameter")),)),
    "predictions": _prediction_files,
}


def read_settings(file: File) -> tuple[Settings, list[Problem]]:
    """An entry that is wrong is reported with its line, and the others hold."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        if file.size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 10} kB")
        text = decoded(file.read())
        document = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        return Settings(), [Problem(file.name, f"is ignored: {cause(error)}")]
    settings, problems = Settings(), []
    for key, value in document.items():
        is_table = key in _TABLES and isinstance(value, dict)
        for inner, item in value.items() if is_table else [(None, value)]:
            try:
                settings = _entry(key, inner, item).over(settings)
            except ValueError as error:
                problems.append(Problem(file.name, f"line {_line_of(text, key, inner)} is ignored: {error}"))
    return settings, problems


def _entry(key: str, inner: str | None, value: Any) -> Settings:
    if inner is not None:
        if inner in _VALUES and key not in ("splits", "hparams"):
            raise ValueError(f"{inner} must stand above the first [table]")
        return _TABLES[key](checked_glob(inner, f"a key of [{key}]"), value)
    if key in _VALUES:
        return _VALUES[key](value)
    if key in _TABLES:
        raise ValueError(f"{key} must be a table, under a line [{key}]")
    import difflib

    known = list(_VALUES | _TABLES)
    near = difflib.get_close_matches(key, known, 1)
    hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
    raise ValueError(f"there is no setting {key!r:.60}; {hint}")


def _line_of(text: str, *keys: str | None) -> int:
    """A TOML parser keeps no positions, so each key is looked for after the one that holds it."""
    position = 0
    for key in filter(None, keys):
        spelled = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]", re.MULTILINE)
        found = spelled.search(text, position)
        position = found.start() if found else position
    return text.count("\n", 0, position) + 1
