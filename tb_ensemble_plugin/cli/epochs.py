from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import OF_CURVES, emit, open_logdir, report_problems, subcommand, write


def add_parser(subparsers: Any) -> None:
    parser = subcommand(
        subparsers, "epochs", "each run's scalars, epoch by epoch", run, ("table", "json", "csv"), OF_CURVES
    )
    parser.add_argument("--tag", metavar="GLOB", help="only the tags with such a name")


def run(options: argparse.Namespace) -> None:
    from tb_ensemble_plugin.api.sweep_json import is_worth_sharing, series_as_json
    from tb_ensemble_plugin.export.json_text import json_pieces

    is_all_as_json = options.format == "json" and not options.run
    logdir = open_logdir(options, lambda part: is_all_as_json or part.experiments)
    if is_all_as_json and is_worth_sharing(logdir._analysis):
        texts, problems = series_as_json(logdir._analysis, options.tag)
        if texts:
            report_problems(options, problems)
            return write(options, json_pieces("series", texts, problems))
    series = logdir.epochs(options.tag, run=options.run)
    empty = "no series matches --run or --tag" if options.run or options.tag else "no scalars were found"
    emit(options, series, empty)
