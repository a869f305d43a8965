from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, emit, open_logdir, subcommand

_METRICS = ("accuracy", "log_loss", "auc", "f1", "mse", "mae")


def add_parser(subparsers: Any) -> None:
    summary = "what each member of an ensemble is worth, and the best blend of them"
    add = subcommand(subparsers, "members", summary, run, ("table", "json", "csv")).add_argument
    files = "a .npy, .npz or CSV file for each member, relative to PATH; quote it; repeatable"
    add("--predictions", metavar="GLOB", action="append", help=files)
    add("--labels", metavar="FILE", help="the true answers, relative to PATH; FILE:COLUMN picks a column")
    add("--ensemble-output", metavar="FILE", help="the ensemble's own predictions, such as a stacking head's")
    add("--metric", choices=_METRICS, help="(default: accuracy, or mse for regression)")
    add("--member", metavar="GLOB", action="append", help="make the ensemble of these members or jobs; repeatable")


def run(options: argparse.Namespace) -> None:
    if bool(options.predictions) != bool(options.labels) or (options.ensemble_output and not options.labels):
        raise UsageError("give both --predictions and --labels")
    found = open_logdir(options).members(
        options.run,
        predictions=options.predictions,
        labels=options.labels,
        ensemble_output=options.ensemble_output,
        metric=options.metric,
        member=options.member,
        progress=options.activity.show,
    )
    where = "".join(f" that match --{flag}" for flag in ("run", "member") if getattr(options, flag))
    remedy = "; give --predictions and --labels, or log them with tb_ensemble_plugin.Writer's add_predictions"
    emit(options, found, f"there are no members' predictions to score{where}" + remedy * (not options.predictions))
