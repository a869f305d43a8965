from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    parser = subcommand(subparsers, "scalars", "every point, as it was logged", run, ("csv", "json"), ())
    parser.add_argument("--tag", metavar="GLOB", help="only the tags with such a name")


def run(options: argparse.Namespace) -> None:
    points = open_logdir(options).scalars(options.tag, run=options.run)
    empty = "no series matches --run or --tag" if options.run or options.tag else "no scalars were found"
    emit(options, points, empty, points._csv_pieces() if options.format == "csv" else None)
