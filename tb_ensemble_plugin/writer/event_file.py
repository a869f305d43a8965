"""An event file that is appended to from a timer, and whose failures are warnings."""

from __future__ import annotations

import atexit
import contextlib
import errno
import logging
import os
import secrets
import threading
import time
import warnings
import weakref

from tb_ensemble_plugin.logs.checksum import frame
from tb_ensemble_plugin.logs.storage import cause
from tb_ensemble_plugin.writer import events

FLUSH_SECONDS = 2.0
MAX_WAITING_BYTES = 256 << 20
"""What is held in memory while the disk is full. Later records are dropped."""
_FLUSH_BYTES = 1 << 20

_files: weakref.WeakSet[EventFile] = weakref.WeakSet()


def warn(message: str) -> None:
    try:
        warnings.warn(f"tb-ensemble-plugin: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning:  # Under `-W error`, which must not turn a full disk into the end of a training run.
        logging.getLogger(__name__).warning(message)


class EventFile:
    """Holds no descriptor between flushes, so one that is never closed costs nothing."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._begin()
        _files.add(self)
        try:
            self._write()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise type(error)(error.errno, f"cannot log to this folder: {cause(error)}", folder) from None
            self._fail(error)

    def _begin(self) -> None:
        # TensorBoard's Python loader follows only the file whose name sorts last in a folder. This name sorts before
        # `events.out.tfevents`, which leaves that place to the user's own writer.
        name = f"events.out.ensemble.tfevents.{time.time():.6f}.{secrets.token_hex(3)}"
        self.path = os.path.join(self._folder, name)
        self._waiting = bytearray(frame(events.file_version()))
        self._lock = threading.RLock()  # A signal handler may log or flush in the middle of a call.
        self._timer: threading.Timer | None = None
        self._failing = self._dropping = self._flushing = False
        self._is_needed = True

    def append(self, *serialized: bytes) -> None:
        records = b"".join(map(frame, serialized))
        with self._lock:
            if self._failing and len(self._waiting) > MAX_WAITING_BYTES:
                if not self._dropping:
                    self._dropping = True
                    warn(f"{self.path} still cannot be written, so what is logged from now on is lost until it can")
            else:
                self._waiting += records
                self._is_needed = True
            if len(self._waiting) > _FLUSH_BYTES and not self._failing:
                self.flush()
            elif self._timer is None:
                self._schedule()

    def flush(self) -> None:
        with self._lock:
            if self._flushing or not self._is_needed:
                return
            self._flushing = True
            try:
                self._write()
                self._failing = self._dropping = False
            except OSError as error:
                self._fail(error)
            finally:
                self._flushing = False

    def close(self) -> None:
        with self._lock:
            self.flush()
            if self._timer is not None and not self._failing:
                self._timer.cancel()
                self._timer = None

    def _schedule(self) -> None:
        self._timer = threading.Timer(FLUSH_SECONDS, self._on_time)
        self._timer.daemon = True
        with contextlib.suppress(RuntimeError):  # No thread starts while Python exits, and then all is flushed anyway.
            self._timer.start()

    def _on_time(self) -> None:
        with self._lock:
            self._timer = None
            self.flush()

    def _write(self) -> None:
        """What a full disk did not take stays waiting, to the byte, so the file is whole again once there is room."""
        if self._waiting:
            os.makedirs(self._folder, exist_ok=True)
            with open(self.path, "ab", buffering=0) as file:
                while self._waiting:
                    del self._waiting[: file.write(bytes(self._waiting[: 8 * _FLUSH_BYTES]))]

    def _fail(self, error: OSError) -> None:
        if not self._failing:
            self._failing = True
            warn(f"{self.path} cannot be written ({cause(error)}). Training goes on, and writing is tried again")
        if self._timer is None:
            self._schedule()


@atexit.register
def _flush_all() -> None:
    for file in list(_files):
        file.flush()


def _leave_the_parents_files() -> None:
    """A forked child must not write its parent's records again. If it logs, it gets a file of its own."""
    for file in list(_files):
        file._begin()
        file._is_needed = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_the_parents_files)
