"""Writes the heaviest logdirs that people have, in seconds: `python -m benchmarks.heavy_logs SHAPE SIZE FOLDER`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

import google_crc32c
import numpy as np
from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.logs.checksum import HEADER, MASK_DELTA, frame

BEGAN = 1.7e9
SECONDS_A_STEP = 0.1
_STEPS_AT_ONCE = 20_000
_noise = np.random.default_rng(0)


def _rows(matrix: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(matrix).view(f"V{matrix.shape[1]}").ravel().tolist()


def _records(tag: str, steps: np.ndarray, began: float) -> Iterator[bytes]:
    """Protobuf writes one record for each length of step, and the others are that one with other numbers."""
    widths = np.ceil(np.log2(steps + 1) / 7).astype(int)
    for width in dict.fromkeys(widths.tolist()):
        own = steps[widths == width]
        model = Event(wall_time=1, step=own[0], summary={"value": [{"tag": tag, "simple_value": 1}]})
        matrix = np.tile(np.frombuffer(frame(model.SerializeToString()), np.uint8), (len(own), 1))
        events = matrix[:, HEADER:-4]
        values = own if tag == "epoch" else 0.2 + 2 / np.sqrt(1 + own / 500) + _noise.normal(0, 0.03, len(own))
        events[:, 1:9] = (began + own * SECONDS_A_STEP).astype("<f8")[:, None].view(np.uint8)
        events[:, -4:] = values.astype("<f4")[:, None].view(np.uint8)
        for digit in range(width):
            events[:, 10 + digit] = events[:, 10 + digit] & 0x80 | (own >> 7 * digit) & 0x7F
        crcs = np.fromiter(map(google_crc32c.value, _rows(events)), np.uint32)
        matrix[:, -4:] = ((crcs >> 15 | crcs << 17) + np.uint32(MASK_DELTA)).astype("<u4")[:, None].view(np.uint8)
        yield from _rows(matrix)


def _by_step(tags: Iterable[str], steps: np.ndarray, began: float) -> list[bytes]:
    return list(map(b"".join, zip(*(_records(tag, steps, began) for tag in tags), strict=True)))


def training(steps: range, tags: int, validated_every: int, began: float = BEGAN, *more: str) -> Iterator[bytes]:
    """`tags` are logged at every step, and two more after each validation."""
    usual = ["train/loss", "train/accuracy", "lr", "grad_norm"]
    names = [*usual, *(f"block{index}/norm" for index in range(tags))][:tags]
    for _, part in groupby(steps, lambda step: step // _STEPS_AT_ONCE):
        own = np.fromiter(part, np.int64)
        logged, ends = _by_step([*names, *more], own, began), np.flatnonzero((own + 1) % validated_every == 0)
        for end, validation in zip(ends, _by_step(("val/loss", "val/accuracy"), own[ends], began), strict=True):
            logged[end] += validation
        yield b"".join(logged)


def _save(folder: Path, data: Iterable[bytes], began: float = BEGAN, process: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    version = frame(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
    with (folder / f"events.out.tfevents.{began:.0f}.host.{process}.0").open("wb") as file:
        file.writelines(chain([version], data))


def _sweep(runs: int, root: Path) -> None:
    """Five seeds each, and no two runs of one length and period of validation."""
    for run in range(runs):
        _save(root / f"config{run // 5}/seed_{run % 5}", training(range(200 + run // 20), 18, 10 + run % 20))


def _requeues(jobs: int, root: Path, length: int = 1000, tags: int = 10) -> None:
    """Each job waits in the queue, and then takes over from a checkpoint 100 steps back."""
    for job in range(jobs):
        steps, began = range(length * job, length * (job + 1) + 100), BEGAN + 3.6 * length * job
        _save(root / "run", training(steps, tags, 500, began - steps[0] * SECONDS_A_STEP), began, job)


def _ranks(ranks: int, root: Path) -> None:
    for rank in range(ranks):
        _save(root / "run", training(range(5000), 4, 500, BEGAN + rank / 10_000), process=rank)


def _folds(folds: int, root: Path) -> None:
    """One writer, and each fold's number in its tags."""
    tags = ((f"fold_{fold}/train/loss", f"fold_{fold}/val/loss") for fold in range(folds))
    each = (_by_step(own, np.arange(20), BEGAN + 10 * fold) for fold, own in enumerate(tags))
    _save(root / "run", chain.from_iterable(each))


SHAPES: dict[str, Callable[[int, Path], None]] = {
    "llm": lambda steps, root: _save(root / "run", training(range(steps), 30, 500)),
    "epochs": lambda epochs, root: _save(root / "run", training(range(epochs), 2, 1, BEGAN, "epoch")),
    "tags": lambda tags, root: _save(root / "run", training(range(200), tags, 20)),
    "folds": _folds,
    "sweep": _sweep,
    "requeues": _requeues,
    "resumed": lambda steps, root: _requeues(5, root, steps // 5, 30),
    "ranks": _ranks,
}

if __name__ == "__main__":
    SHAPES[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
