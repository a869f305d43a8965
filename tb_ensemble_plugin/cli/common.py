"""The options and the output that all subcommands share."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tb_ensemble_plugin.cli.activity import Activity
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.rows import terminal_width
from tb_ensemble_plugin.export.text import encodable, printable, said_once

if TYPE_CHECKING:
    from tb_ensemble_plugin.analysis.analyst import Rehearse
    from tb_ensemble_plugin.api import Logdir
    from tb_ensemble_plugin.api.comparison import Comparison
    from tb_ensemble_plugin.api.results import Result, Results, Scalars
    from tb_ensemble_plugin.logs.model import Problem


class UsageError(Exception):
    pass


_SETTINGS: dict[str, dict[str, Any]] = {
    "steps_per_epoch": {"metavar": "[GLOB=]N", "help": "for all runs, or those named; repeatable"},
    "loss_components": {"metavar": "K", "action": "store", "help": "the number of loss terms in a DeepXDE loss.dat"},
    "restarts": {
        "choices": ("replace", "append"),
        "action": "store",
        "help": "what a later attempt does to the earlier one (default: replace)",
    },
    "split": {"metavar": "[RUN::]GLOB=SPLIT", "help": "train, validation or test, for such tags; repeatable"},
    "apart": {"metavar": "GLOB", "help": "do not join such a folder to one that it seems to continue"},
    "part_at": {"metavar": "[GLOB=]STEP[,STEP]", "help": "begin a new training there; repeatable"},
    "hparam": {"metavar": "NAME=setting|ignored", "help": "whether it tells runs apart; repeatable"},
}
OF_CURVES = tuple(name for name in _SETTINGS if name != "hparam")


def subcommand(
    subparsers: Any,
    name: str,
    summary: str,
    command: Callable[[argparse.Namespace], int | None],
    formats: Sequence[str],
    settings: Collection[str] = tuple(_SETTINGS),
) -> argparse.ArgumentParser:
    """One with no `formats` writes a file, and so needs `-o`.

    Every command takes all settings, so that one line of them serves for all. Its help lists those in `settings`.
    """
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.set_defaults(command=command, parser=parser)
    add = parser.add_argument
    add("path", metavar="PATH", help="a logdir, a single file, or a URL such as s3://bucket/logs")
    if formats:
        add("--format", choices=formats, default=formats[0], help="(default: %(default)s)")
    add("-o", "--output", metavar="FILE", required=not formats, help="write the result here")
    add("--run", metavar="GLOB", action="append", help="only the runs or experiments with such a name; repeatable")
    reading = parser.add_argument_group("how the logs are read")
    for setting, given in _SETTINGS.items():
        hidden = {} if setting in settings else {"help": argparse.SUPPRESS}
        reading.add_argument(f"--{setting.replace('_', '-')}", **{"action": "append", **given, **hidden})
    return parser


def complain(message: str) -> None:
    print(f"tb-ensemble: {printable(message)}", file=sys.stderr)


def report_problems(options: argparse.Namespace, problems: Iterable[Problem]) -> None:
    from tb_ensemble_plugin.export.names import titled

    for message in said_once(f"{titled(problem.path, options.title)}: {problem.message}" for problem in problems):
        options.activity.end()
        complain(message)
    options.activity.show("Working out the answer")


def open_logdir(options: argparse.Namespace, rehearse: Rehearse | None = None) -> Logdir:
    from tb_ensemble_plugin.api.logdir import opened
    from tb_ensemble_plugin.logs.workers import may_fork
    from tb_ensemble_plugin.settings import Settings

    given = {name: getattr(options, name) for name in _SETTINGS}
    try:
        settings = Settings.of(**given)
    except ValueError as error:
        raise UsageError(str(error)) from None
    options.activity.show(f"Reading {options.path}")
    may_fork.set(options.owns_its_process and "://" not in options.path)  # A remote store's client has threads.
    logdir = opened(options.path, settings, rehearse)
    options.activity.show("Working out the answer")
    options.title = logdir._analysis.title
    options.cycle = options, logdir  # Held in a cycle, its millions of objects are not freed one by one at the exit.
    return logdir


@contextlib.contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"{path}: cannot be written: {error.strerror or error}") from None


def _rendered(result: Result, form: str) -> str | Iterator[str]:
    from tb_ensemble_plugin.api.results import Results
    from tb_ensemble_plugin.export.json_text import json_text

    if form == "csv":
        return result.to_csv()
    if form == "markdown":
        return result.to_markdown()
    if isinstance(result, Results):
        return result._json_pieces() if form == "json" else result._text_pieces()
    return json_text(result.to_dict()) if form == "json" else str(result)


def width_of_terminal(options: argparse.Namespace) -> int | None:
    """None for a file or a pipe, which get each row on one line."""
    is_terminal = not options.output and (sys.stdout.isatty() or "COLUMNS" in os.environ)
    return shutil.get_terminal_size().columns if is_terminal else None


def emit(
    options: argparse.Namespace,
    result: Results[Any] | Comparison | Scalars,
    if_empty: str,
    text: str | Iterator[str] | None = None,
) -> None:
    """Prints the result and its problems. An empty one is a failure, explained by `if_empty`."""
    report_problems(options, result.problems)
    if not len(result) and not any(problem.awaits_setting for problem in result.problems):
        raise NotFound(f"{options.path}: {if_empty}")
    write(options, result if text is None else text)


def write(options: argparse.Namespace, result: Result | str | Iterator[str]) -> None:
    terminal_width.set(width_of_terminal(options))
    text = result if isinstance(result, str | Iterator) else _rendered(result, options.format)
    pieces: Iterable[str] = [text.removesuffix("\n") + "\n"] if isinstance(text, str) else text
    if not _goes_to_a_file(options.output):
        pieces = _ending(options.activity, pieces)
    if options.output:
        from tb_ensemble_plugin.export.files import write_whole

        with writing(options.output):
            write_whole(options.output, pieces)
    else:
        sys.stdout.writelines(encodable(piece, sys.stdout.encoding or "utf-8") for piece in pieces)


def _goes_to_a_file(output: str | None) -> bool:
    """Anything else may end up on the terminal, as a pipe to a pager does."""
    return (
        (os.path.isfile(output) or not os.path.exists(output))
        if output
        else sys.stdout.seekable() and not sys.stdout.isatty()
    )


def _ending(activity: Activity, pieces: Iterable[str]) -> Iterator[str]:
    for piece in pieces:
        activity.end()
        yield piece
