"""What one `add_scalar` costs in our Writer and in PyTorch's SummaryWriter, with the closing flush counted in."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import tb_ensemble_plugin as tbe

POINTS = 20_000
REPEATS = 3


def _microseconds(make_writer: Callable[[str], Any], *more: int) -> float:
    """The best of a few runs, in the process's own CPU time, which counts a writer's threads too."""
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as logdir:
            writer = make_writer(logdir)
            began = time.process_time()
            for step in range(POINTS):
                writer.add_scalar("train/loss", 1 / (step + 1), step, *more)
            writer.close()
            times.append(time.process_time() - began)
    return min(times) / POINTS * 1e6


def measure() -> dict[str, float]:
    from torch.utils.tensorboard import SummaryWriter

    return {
        "Writer.add_scalar, µs": _microseconds(tbe.Writer),
        "Writer.add_scalar with a batch size, µs": _microseconds(tbe.Writer, 32),
        "PyTorch's SummaryWriter.add_scalar, µs": _microseconds(SummaryWriter),
    }


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{name}: {figure:.1f}")
