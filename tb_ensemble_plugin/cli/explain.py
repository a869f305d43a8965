from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    subcommand(subparsers, "explain", "how each training was read, and by which rules", run, ("table", "json"))


def run(options: argparse.Namespace) -> None:
    explained = open_logdir(options).explain(options.run)
    emit(options, explained, "no run matches --run" if options.run else "no scalars were found")
