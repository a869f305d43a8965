"""An event file that takes each record at once, and whose failures are warnings.

Nothing waits in memory while the disk has room. A worker process skips `atexit`, and a pool kills its workers as soon
as their results are in, so no later moment is sure to come.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import io
import logging
import os
import secrets
import threading
import time
import warnings
import weakref
from collections.abc import Callable

from tb_ensemble_plugin.logs.checksum import frame
from tb_ensemble_plugin.logs.storage import cause
from tb_ensemble_plugin.writer import events

FLUSH_SECONDS = 2.0
MAX_WAITING_BYTES = 256 << 20
"""What is held in memory while the disk is full. Later records are dropped."""
_MAX_OPEN = 32
_WRITE_BYTES = 8 << 20

_files: weakref.WeakSet[EventFile] = weakref.WeakSet()
_open: set[io.FileIO] = set()


def warn(message: str) -> None:
    try:
        warnings.warn(f"tb-ensemble-plugin: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning:  # Under `-W error`, which must not turn a full disk into the end of a training run.
        logging.getLogger(__name__).warning(message)


def after_fork(action: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


class EventFile:
    """It is closed two seconds after it was opened, which is when network file systems show others what is new.

    So one that its owner never closes costs nothing. With `lazy`, no file is made until there is a record for it.
    """

    def __init__(self, folder: str, lazy: bool = False) -> None:
        self._folder = folder
        self._begin()
        _files.add(self)
        if lazy:
            return
        self._is_needed = True
        try:
            self._write(keep_open=False)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                self._is_needed = False
                raise type(error)(error.errno, f"cannot log to this folder: {cause(error)}", folder) from None
            self._fail(error)

    def __reduce__(self) -> tuple[type[EventFile], tuple[str, bool]]:
        """Two processes never write to one file, so a copy gets its own."""
        return EventFile, (self._folder, True)

    def _begin(self) -> None:
        # TensorBoard's Python loader follows only the file whose name sorts last in a folder. This name sorts before
        # `events.out.tfevents`, which leaves that place to the user's own writer.
        name = f"events.out.ensemble.tfevents.{time.time():.6f}.{secrets.token_hex(3)}"
        self.path = os.path.join(self._folder, name)
        self._waiting = bytearray(frame(events.file_version()))
        self._lock = threading.RLock()  # A signal handler may log or flush in the middle of a call.
        self._timer: threading.Timer | None = None
        self._stream: io.FileIO | None = None
        self._failing = self._dropping = self._writing = self._is_needed = False

    def append(self, *serialized: bytes) -> None:
        records = b"".join(map(frame, serialized))
        with self._lock:
            if self._failing and len(self._waiting) > MAX_WAITING_BYTES:
                if not self._dropping:
                    self._dropping = True
                    warn(f"{self.path} still cannot be written, so what is logged from now on is lost until it can")
                return
            self._waiting += records
            self._is_needed = True
            if not self._failing:
                self._try_writing(keep_open=self._stream is not None or len(_open) < _MAX_OPEN)
            if self._timer is None and self._stream is not None:
                self._schedule()

    def flush(self) -> None:
        with self._lock:
            self._try_writing(keep_open=False)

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

    def _try_writing(self, keep_open: bool) -> None:
        if self._writing or not self._is_needed:
            return
        self._writing = True
        try:
            self._write(keep_open)
            self._failing = self._dropping = False
        except OSError as error:
            self._fail(error)
        finally:
            self._writing = False

    def _write(self, keep_open: bool) -> None:
        """What a full disk did not take stays waiting, to the byte, so the file is whole again once there is room."""
        try:
            while self._waiting:
                if self._stream is None:
                    os.makedirs(self._folder, exist_ok=True)
                    self._stream = io.FileIO(self.path, "a")
                    _open.add(self._stream)
                del self._waiting[: self._stream.write(self._waiting[:_WRITE_BYTES])]
        finally:
            if self._stream is not None and (self._waiting or not keep_open):
                stream, self._stream = self._stream, None
                _open.discard(stream)
                stream.close()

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
    while _open:
        with contextlib.suppress(OSError):
            _open.pop().close()
    for file in list(_files):
        file._begin()


after_fork(_leave_the_parents_files)
