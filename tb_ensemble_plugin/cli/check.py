from __future__ import annotations

import argparse
import math
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, open_logdir, report_problems, subcommand, write
from tb_ensemble_plugin.cli.compare import add_ranking_options

_FAILED = 3


def add_parser(subparsers: Any) -> None:
    summary = f"whether a training is no worse than a baseline; if it is worse, the exit status is {_FAILED}"
    parser = subcommand(subparsers, "check", summary, run, ("table", "json", "markdown"))
    parser.add_argument("--baseline", metavar="OLD", required=True, help="the logs to hold PATH against")
    add_ranking_options(parser)
    parser.add_argument(
        "--tolerance",
        metavar="X",
        type=float,
        help="how much worse it may be, in the metric's units (default: the noise of the repeats, or else 0)",
    )


def run(options: argparse.Namespace) -> int:
    if options.tolerance is not None and not 0 <= options.tolerance < math.inf:
        raise UsageError("--tolerance must be 0 or more")
    given = {name: getattr(options, name) for name in ("tolerance", "goal", "run")}
    result = open_logdir(options).check(options.baseline, options.metric, **given)
    report_problems(options, result.problems)
    write(options, result)
    return 0 if result else _FAILED
