"""Printed lines, W&B and MLflow, each beside what its users would otherwise run. In CPU seconds, imports apart."""

from __future__ import annotations

import json
import os
import random
import re
import struct
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tb_ensemble_plugin as tbe
from benchmarks.tables import cpu_seconds
from tests.logs import trackers

_PAIR = re.compile(r"(\w+)[:=] ?(-?\d+\.?\d*(?:e-?\d+)?)")
_BATCHES, _STEPS, _RUNS = 1000, 20_000, 20
_METRICS = ("loss", "accuracy", "lr", "grad_norm", "tokens")


def _printed_lines() -> Iterator[str]:
    draw = random.Random(0).random
    for step in range(10**9):
        epoch, batch = divmod(step, _BATCHES)
        stamp = f"2025-06-{1 + step // 86400:02} {step // 3600 % 24:02}:{step // 60 % 60:02}:{step % 60:02},120 INFO"
        yield f"{stamp} epoch: {epoch} batch: {batch} loss: {draw():.4f} acc: {draw():.4f} lr: {draw() / 100:.2e}\n"
        if batch == _BATCHES - 1:
            yield f"{stamp} epoch: {epoch} val_loss: {draw():.4f} val_acc: {draw():.4f}\n"


def _plain_loop(path: Path) -> None:
    values = defaultdict(list)
    with path.open() as file:
        for line in file:
            for name, value in _PAIR.findall(line):
                values[name].append(float(value))


def _ours(path: Path, runs: int) -> None:
    assert len(tbe.load(path).compare().rows) == runs


def _with_wandbs_messages(path: Path) -> None:
    """Its client no longer reads a run back. This is the least that one must do with the classes that it ships."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, record, rows = next(path.rglob("*.wandb")).read_bytes(), 7, b"", []
    while at < len(data):
        at += room if (room := -at % 32768) < 7 else 0
        checksum, length, kind = struct.unpack_from("<IHB", data, at)
        piece, at = data[at + 7 : at + 7 + length], at + 7 + length
        assert zlib.crc32(bytes([kind]) + piece) == checksum
        record = piece if kind <= 2 else record + piece
        if kind in (1, 4) and (items := Record.FromString(record).history.item):
            rows.append({item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items})
    assert len(rows) == _STEPS


def _with_mlflows_client(address: str) -> None:
    client = trackers.mlflow_client(address)
    runs = client.search_runs([one.experiment_id for one in client.search_experiments()])
    histories = [client.get_metric_history(run.info.run_id, key) for run in runs for key in run.data.metrics]
    assert sum(map(len, histories)) == _STEPS * len(_METRICS)


def _fill_mlflow(address: str, artifacts: Path) -> None:
    from mlflow.entities import Metric, Param

    client = trackers.mlflow_client(address)
    experiment = client.create_experiment("sweep", artifacts.as_uri())
    for number in range(_RUNS):
        run = client.create_run(experiment, run_name=f"run_{number}").info.run_id
        client.log_batch(run, params=[Param(f"setting_{n}", str(number * n)) for n in range(20)])
        for key in _METRICS:
            client.log_batch(run, [Metric(key, random.random(), 10**12 + n, n) for n in range(_STEPS // _RUNS)])


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ.update(trackers.offline(root / "home"))
        with (log := root / "train.log").open("w") as file:
            lines = _printed_lines()
            while file.tell() < 100e6:
                file.writelines(next(lines) for _ in range(10_000))
        figures = {
            "100 MB of printed lines, read and ranked": cpu_seconds(partial(_ours, log, 1), 1),
            "the same pairs, by a loop with one regular expression": cpu_seconds(partial(_plain_loop, log), 1),
        }
        with trackers.wandb_service(), trackers.wandb_run(root, "long") as run:
            for _ in range(_STEPS):
                run.log({key: random.random() for key in _METRICS})
        figures["W&B, 100,000 points, read and ranked"] = cpu_seconds(partial(_ours, root / "wandb", 1))
        figures["the same, parsed with W&B's classes"] = cpu_seconds(partial(_with_wandbs_messages, root / "wandb"))
        for name, address in (("mlruns", (root / "mlruns").as_uri()), ("mlflow.db", f"sqlite:///{root}/mlflow.db")):
            _fill_mlflow(address, root / "artifacts")
            figures[f"{name}, 100,000 points, read and ranked"] = cpu_seconds(partial(_ours, root / name, _RUNS))
            figures[f"{name}, fetched by MLflow's client"] = cpu_seconds(partial(_with_mlflows_client, address))
        return figures
