from __future__ import annotations

import argparse
from functools import partial
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, emit, open_logdir, subcommand


def add_parser(subparsers: Any) -> None:
    parser = subcommand(subparsers, "compare", "the experiments, best first", run, ("table", "json", "csv", "markdown"))
    add_ranking_options(parser)
    parser.add_argument("--fold", action="store_true", help="one row for each group of seeds or folds")
    parser.add_argument(
        "--group-by", metavar="NAME[,NAME]", action="append", help="group by these hyperparameters, and not by repeats"
    )
    parser.add_argument(
        "--where",
        metavar="NAME=VALUE",
        action="append",
        help="only the runs with such a hyperparameter; also != < <= > >=; repeatable",
    )


def add_ranking_options(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "the one that the runs select by, or a validation metric that most have"
    add("--metric", metavar="NAME", help=f"such as accuracy or train/loss (default: {default})")
    add("--goal", choices=("min", "max"), help="which is better (default: as the runs state, or by the metric's name)")


def run(options: argparse.Namespace) -> None:
    from tb_ensemble_plugin.api.queries import compare, rehearse_ranking
    from tb_ensemble_plugin.compare.where import conditions_of

    try:
        where = conditions_of(options.where)
    except ValueError as error:
        raise UsageError(f"--where: {error}") from None
    analysis = open_logdir(options, partial(rehearse_ranking, options.metric, options.goal))._analysis
    given = {name: getattr(options, name) for name in ("metric", "run", "goal", "fold", "group_by")}
    comparison = compare(analysis, **given, where=where, with_curves=options.format == "json")
    filters = " and ".join(f"--{name}" for name in ("run", "where") if getattr(options, name))
    emit(options, comparison, f"no run matches {filters}" if filters else "no scalars were found")
