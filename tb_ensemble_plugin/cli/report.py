from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import open_logdir, report_problems, subcommand, writing


def add_parser(subparsers: Any) -> None:
    subcommand(subparsers, "report", "the whole tab as one HTML file that needs no server", run, ())


def run(options: argparse.Namespace) -> None:
    logdir = open_logdir(options)
    report_problems(options, logdir.problems)
    with writing(options.output):
        logdir.report(options.output, run=options.run)
