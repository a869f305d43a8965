from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    subcommand(subparsers, "members", "what each member of an ensemble is worth", run, ("table", "json", "csv"))


def run(options: argparse.Namespace) -> None:
    where = " in the runs that match --run" if options.run else ""
    remedy = "log them with tb_ensemble_plugin.Writer's add_predictions"
    emit(options, open_logdir(options).members(options.run), f"no members' predictions were found{where}; {remedy}")
