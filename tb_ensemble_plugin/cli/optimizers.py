from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    subcommand(
        subparsers,
        "optimizers",
        "each optimizer's settings, and why L-BFGS stopped",
        run,
        ("table", "json"),
        ("loss_components",),
    )


def run(options: argparse.Namespace) -> None:
    where = " in the runs that match --run" if options.run else ""
    remedy = "log one with tb_ensemble_plugin's DeepXDECallback, KerasCallback or Writer.add_optimizer"
    emit(options, open_logdir(options).optimizers(options.run), f"no optimizer was found{where}; {remedy}")
