from __future__ import annotations

import argparse
from typing import Any

from tb_ensemble_plugin.cli.common import UsageError, emit, open_logdir, subcommand, width_of_terminal

_NO_MODEL = (
    "no model was found. Save a checkpoint, a booster, a fitted estimator or an ONNX file in the logdir; one that is "
    "still being written is awaited. Or log a graph: Keras's TensorBoard callback and AdaNet do so by themselves, and "
    "in PyTorch it is writer.add_graph(model, example)"
)


def add_parser(subparsers: Any) -> None:
    parser = subcommand(
        subparsers, "summary", "each ensemble's members and layers", run, ("table", "json", "svg"), ("apart", "part_at")
    )
    parser.add_argument(
        "--iteration", metavar="N", type=int, help="the AdaNet ensemble as it stood after this iteration"
    )


def run(options: argparse.Namespace) -> None:
    ensembles = open_logdir(options).ensembles(options.run, iteration=options.iteration)
    text = None
    if options.format == "svg" and ensembles:
        runs = [ensemble.run for ensemble in ensembles]
        if len(runs) > 1 and runs[0] != ".":  # A model_dir's own ensemble stands for its exports too.
            raise UsageError(
                f"a picture is of one ensemble; choose it with --run, from: {', '.join(map(repr, runs[:20]))}"
            )
        text = ensembles[0].to_svg()
    elif options.format == "table" and (width := width_of_terminal(options)):
        from tb_ensemble_plugin.export.ensemble_table import ensemble_table

        text = "\n\n".join(ensemble_table(ensemble._ensemble, width) for ensemble in ensembles)
    filtered = options.run is not None or options.iteration is not None
    emit(options, ensembles, "no model matches --run or --iteration" if filtered else _NO_MODEL, text)
