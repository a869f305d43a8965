"""Writes logdirs of the shapes that real logs have: `python -m benchmarks.shapes NAME FOLDER`."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.logs.checksum import frame

_rng = random.Random(0)


def scalars_event(step: int, *tags: str) -> Any:
    event = Event(step=step)
    for tag in tags:
        event.summary.value.add(tag=tag, simple_value=_rng.random())
    return event


def _training(epochs: int, batches: int, validation_batches: int) -> Iterator[Any]:
    for epoch in range(epochs):
        for step in range(epoch * batches, (epoch + 1) * batches):
            yield from (scalars_event(step, tag) for tag in ("train/loss", "train/accuracy", "train/grad_norm"))
        for step in range(epoch * validation_batches, (epoch + 1) * validation_batches):
            yield from (scalars_event(step, tag) for tag in ("val/loss", "val/accuracy"))


def _with_validation(steps: int, row: Callable[[int], Iterator[Any]]) -> Iterator[Any]:
    for step in range(steps):
        yield from row(step)
        if step % (steps // 20) == steps // 20 - 1:
            yield scalars_event(step, "val/loss")


def _tags_apart(step: int) -> Iterator[Any]:
    return (scalars_event(step, f"grad_norm/block{index // 10}/layer{index % 10}") for index in range(2000))


def _values_together(step: int) -> Iterator[Any]:
    yield scalars_event(step, *(f"train/metric{index}" for index in range(50)))


def _between_media(step: int) -> Iterator[Any]:
    yield from (scalars_event(step, tag) for tag in ("train/loss", "train/accuracy"))
    if step % 50 == 0:
        image = Event(step=step)
        image.summary.value.add(tag="samples").image.encoded_image_string = _rng.randbytes(
            _rng.randint(200_000, 300_000)
        )
        yield image
        for layer in range(10):
            histogram = Event(step=step)
            buckets = [float(_rng.choice((0, _rng.randrange(99)))) for _ in range(_rng.randint(300, 400))]
            histogram.summary.value.add(
                tag=f"weights/{layer}", histo={"bucket": buckets, "bucket_limit": range(len(buckets))}
            )
            yield histogram


def _sweep(run: int) -> Iterator[Any]:
    """Three batch sizes, and early stopping after 13 to 23 epochs: 33 schedules."""
    return _training(13 + run % 11, (8, 16, 32)[run % 3], 1)


def _unlike(run: int) -> Iterator[Any]:
    return _training(5 + run % 20, 4 + run // 20 % 25, 1 + run // 500)


# The number of runs, and the events of a run by its index. Large runs are copies of the first, to save time.
SHAPES: dict[str, tuple[int, Callable[[int], Iterator[Any]]]] = {
    "tiny": (1, lambda _: _training(2, 5, 1)),
    "10M points": (20, lambda _: _training(100, 1500, 250)),
    "100M points": (20, lambda _: _training(1000, 1500, 250)),
    "2,000 small runs": (2000, _sweep),
    "2,000 small runs, no two alike": (2000, _unlike),
    "2,000 tags": (1, lambda _: _with_validation(1000, _tags_apart)),
    "50 values an event": (4, lambda _: _with_validation(20_000, _values_together)),
    "images and histograms": (4, lambda _: _with_validation(40_000, _between_media)),
}


def _file(events: Iterator[Any]) -> bytearray:
    data = bytearray(frame(Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString()))
    for index, event in enumerate(events):
        event.wall_time = 1.7e9 + index * 0.0137
        data += frame(event.SerializeToString())
    return data


def write(shape: str, folder: Path) -> None:
    runs, events = SHAPES[shape]
    data = bytearray()
    for run in range(runs):
        if len(data) < 1 << 20:
            data = _file(events(run))
        (folder / f"run{run}").mkdir(parents=True)
        (folder / f"run{run}" / "events.out.tfevents.1700000000.host").write_bytes(data)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
