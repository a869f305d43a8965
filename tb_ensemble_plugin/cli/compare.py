from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    parser = subcommand(subparsers, "compare", "the experiments, best first", run, ("table", "json", "csv"))
    parser.add_argument(
        "--metric",
        metavar="NAME",
        help="such as accuracy or train/loss (default: a validation metric that most runs have)",
    )
    parser.add_argument("--goal", choices=("min", "max"), help="which is better (default: by the metric's name)")
    parser.add_argument("--fold", action="store_true", help="one row for each group of seeds or folds")


def run(options: argparse.Namespace) -> None:
    comparison = open_logdir(options).compare(options.metric, run=options.run, goal=options.goal, fold=options.fold)
    emit(options, comparison, "no run matches --run" if options.run else "no scalars were found")
