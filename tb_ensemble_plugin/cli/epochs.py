from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import OF_CURVES, emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    parser = subcommand(
        subparsers, "epochs", "each run's scalars, epoch by epoch", run, ("table", "json", "csv"), OF_CURVES
    )
    parser.add_argument("--tag", metavar="GLOB", help="only the tags with such a name")


def run(options: argparse.Namespace) -> None:
    series = open_logdir(options, lambda part: part.experiments).epochs(options.tag, run=options.run)
    empty = "no series matches --run or --tag" if options.run or options.tag else "no scalars were found"
    emit(options, series, empty)
