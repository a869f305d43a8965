from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, emit, open_logdir, subcommand

_METRICS = "accuracy log_loss auc f1 average_precision balanced_accuracy mcc qwk mse rmse mae rmsle r2"


def add_parser(subparsers: Any) -> None:
    summary = "what each member of an ensemble is worth, and the best blend of them"
    parser = subcommand(subparsers, "members", summary, run, ("table", "json", "csv"), ())
    add_fitting_options(parser)
    add = parser.add_argument
    add("--ensemble-output", metavar="FILE", help="the ensemble's own predictions, such as a stacking head's")
    add(
        "--score-on",
        nargs=3,
        metavar=("NAME", "GLOB", "LABELS"),
        action="append",
        help="score the members and the blend on other labelled examples too; repeatable",
    )
    add("--hardest", metavar="N", type=int, help="list the N hardest examples; as CSV, only those")


def add_fitting_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    files = "a .npy, .npz, CSV or Parquet file for each member, relative to PATH; quote it; repeatable"
    add("--predictions", metavar="GLOB", action="append", help=files)
    add("--labels", metavar="FILE", help="the true answers, relative to PATH; FILE:COLUMN picks a column")
    add("--folds", metavar="FILE:COLUMN", help="each example's fold or group, to cross-fit by")
    add(
        "--metric",
        choices=_METRICS.split(),
        metavar="NAME",
        help=f"{_METRICS.replace(' ', ', ')} (default: accuracy; auc where one class is over 80%%; mse for numbers)",
    )
    add("--method", choices=("stack", "weights", "logits", "ranks"), help="how to blend (default: stack)")
    add("--member", metavar="GLOB", action="append", help="only these members or jobs; repeatable")


def fitting_options(options: argparse.Namespace) -> dict[str, Any]:
    if bool(options.predictions) != bool(options.labels):
        raise UsageError("give both --predictions and --labels")
    names = ("predictions", "labels", "folds", "metric", "method", "member")
    return {name: getattr(options, name) for name in names} | {"progress": options.activity.show}


def run(options: argparse.Namespace) -> None:
    given = fitting_options(options)
    if options.ensemble_output and not options.labels:
        raise UsageError("give both --predictions and --labels")
    if options.hardest is not None and options.hardest < 1:
        raise UsageError("--hardest must be at least 1")
    score_on = {name: (glob, labels) for name, glob, labels in options.score_on or ()}
    found = open_logdir(options).members(
        options.run, ensemble_output=options.ensemble_output, score_on=score_on, hardest=options.hardest, **given
    )
    where = "".join(f" that match --{flag}" for flag in ("run", "member") if getattr(options, flag))
    remedy = "; give --predictions and --labels, or log them with tb_ensemble_plugin.Writer's add_predictions"
    emit(options, found, f"there are no members' predictions to score{where}" + remedy * (not options.predictions))
