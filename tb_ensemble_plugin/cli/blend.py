from __future__ import annotations

import argparse
import sys
from typing import Any

from tb_ensemble_plugin.cli.common import open_logdir, report_problems, subcommand, writing
from tb_ensemble_plugin.cli.members import add_fitting_options, fitting_options


def add_parser(subparsers: Any) -> None:
    parser = subcommand(subparsers, "blend", "the blend of the members' test predictions, as a submission", run, (), ())
    add_fitting_options(parser)
    add, either = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    either("--apply", metavar="GLOB", action="append", help="the test predictions, named like the members; repeatable")
    either("--out-of-fold", action="store_true", help="write the cross-fitted blend of --predictions instead")
    add("--like", metavar="FILE", help="a sample submission, whose ids and columns the output gets")
    add("--classes", action="store_true", help="write the predicted class, and not probabilities")


def run(options: argparse.Namespace) -> None:
    given = fitting_options(options) | {
        name: getattr(options, name) for name in ("apply", "like", "classes", "out_of_fold")
    }
    blend = open_logdir(options).blend(options.run, **given)
    report_problems(options, blend.problems)
    with writing(options.output):
        blend.write(options.output)
    options.activity.end()
    print(blend, file=sys.stderr)
