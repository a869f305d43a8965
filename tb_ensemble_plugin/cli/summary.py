from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, emit, open_logdir, subcommand

_NO_MODEL = (
    "no model was found. AdaNet logs one by itself, and so does Keras's TensorBoard callback unless the model is "
    "subclassed; in PyTorch, call writer.add_graph(model, example). Our Writer's add_ensemble takes any of them"
)


def add_parser(subparsers: Any) -> None:
    parser = subcommand(subparsers, "summary", "each ensemble's members and layers", run, ("table", "json", "svg"))
    parser.add_argument(
        "--iteration", metavar="N", type=int, help="the AdaNet ensemble as it stood after this iteration"
    )


def run(options: argparse.Namespace) -> None:
    ensembles = open_logdir(options).ensembles(options.run, iteration=options.iteration)
    picture = None
    if options.format == "svg" and ensembles:
        runs = [ensemble.run for ensemble in ensembles]
        if len(runs) > 1 and runs[0] != ".":  # A model_dir's own ensemble stands for its exports too.
            raise UsageError(
                f"a picture is of one ensemble; choose it with --run, from: {', '.join(map(repr, runs[:20]))}"
            )
        picture = ensembles[0].to_svg()
    filtered = options.run is not None or options.iteration is not None
    emit(options, ensembles, "no model matches --run or --iteration" if filtered else _NO_MODEL, picture)
