"""Writes event files for tests, with a clock that the test controls."""

import struct
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from tb_ensemble_plugin.logs.checksum import frame


class Clock:
    def __init__(self):
        self.now = 1_700_000_000.0

    def __call__(self):
        self.now += 0.001
        return self.now


def scalar_event(tag, value, step, wall_time=1_700_000_000.5):
    event = Event(wall_time=wall_time, step=step)
    event.summary.value.add(tag=tag, simple_value=value)
    return event


def records(*events):
    return b"".join(frame(event.SerializeToString()) for event in events)


def float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


class Log:
    """One event file. Every call is on disk when it returns."""

    def __init__(self, folder, clock=None, purge_step=None, process=None):
        self.clock = clock or Clock()
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = Path(folder, f"events.out.tfevents.{self.clock():.3f}.host")
        if process:  # Its id and the count of its files, as real writers end their names.
            self.path = Path(folder, f"events.out.tfevents.{int(self.clock())}.host.{process}")
        self._file = self.path.open("ab", buffering=0)
        self.add(Event(wall_time=self.clock(), file_version="brain.Event:2"))
        if purge_step is not None:
            self.start(purge_step)

    def add(self, event):
        self._file.write(records(event))

    def start(self, step):
        self.add(Event(wall_time=self.clock(), step=step, session_log=SessionLog(status=SessionLog.START)))

    def scalar(self, tag, value, step):
        self.add(scalar_event(tag, value, step, self.clock()))

    def __del__(self):
        self._file.close()


def train(folder, val_losses, batches=4, clock=None, offset=0.0):
    """A plain loop whose training loss falls, with these validation losses."""
    log = Log(folder, clock)
    for epoch, val_loss in enumerate(val_losses):
        for batch in range(batches):
            log.scalar("train/loss", offset + 1 / (epoch + 1), epoch * batches + batch)
        log.scalar("val/loss", val_loss, (epoch + 1) * batches)
    return log


def log_hparams(log, **values):
    """As one call of Lightning's `log_hyperparams` does."""
    from tensorboard.plugins.hparams.summary_v2 import hparams_pb

    event = Event(wall_time=log.clock())
    event.summary.ParseFromString(hparams_pb(values).SerializeToString())
    log.add(event)
