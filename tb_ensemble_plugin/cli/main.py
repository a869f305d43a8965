"""Parses the command line, runs the subcommand, and turns what happened into an exit status."""

from __future__ import annotations

import argparse
import contextvars
import gc
import os
import sys
from collections.abc import Sequence

from tb_ensemble_plugin.cli import blend, check, compare, epochs, explain, members, optimizers, report, scalars, summary
from tb_ensemble_plugin.cli.activity import Activity
from tb_ensemble_plugin.cli.common import UsageError, complain
from tb_ensemble_plugin.errors import NotFound

_SUBCOMMANDS = (summary, epochs, compare, check, members, blend, optimizers, explain, scalars, report)
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(version("tb-ensemble-plugin"))
        parser.exit()


def as_process() -> int:
    """The process is short and makes few cycles. With thousands of runs, searching for them is a waste."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main(owns_its_process=True)
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None, owns_its_process: bool = False) -> int:
    parser = argparse.ArgumentParser(
        prog="tb-ensemble", description="What did I train, how did it go, and which run is better?"
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for subcommand in _SUBCOMMANDS:
        subcommand.add_parser(subparsers)
    options = parser.parse_args(arguments)
    # No matrix is multiplied here, and starting the threads of NumPy's BLAS takes longer than most reads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = None
    try:
        options.activity, options.owns_its_process = Activity(), owns_its_process
        try:
            status = contextvars.copy_context().run(options.command, options)
        finally:
            options.activity.end()
        sys.stdout.flush()
    except UsageError as error:
        options.parser.error(str(error))
    except BrokenPipeError:  # As under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, NotFound) as error:
        complain(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0
