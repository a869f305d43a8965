"""Runs the readers that rest on a C library in a process of their own.

HDF5 and ONNX trust the lengths in a file, so a damaged one can make them claim gigabytes, loop or crash. One worker
serves all files. It opens none itself, but asks for the bytes that it wants, so a remote store works as a local one.
"""

from __future__ import annotations

import atexit
import gc
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

from tb_ensemble_plugin.architecture.ranges import served
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable

MAX_SILENT_SECONDS = 120
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_GAVE_UP = "is damaged: the library that reads it crashed, stalled or asked for too much memory"


def isolated(read: str, file: File, *arguments: object, memory: int) -> Any:
    """Calls a function, named as `module:function`, with the file and the arguments. Only the worker imports it. It may
    use `memory` bytes on top of what its imports need."""
    return _WORKER.call(read, file, arguments, memory)


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = 0

    def call(self, read: str, file: File, arguments: tuple[object, ...], memory: int) -> object:
        with self._lock:
            try:
                kind, result = self._converse(file, (read, replace(file, store=cast(Any, None)), arguments, memory))
            except BaseException:
                self.stop()
                raise
            if kind == "raised" and isinstance(result, MemoryError):
                self.stop()
        if kind == "raised":
            raise Unreadable(_GAVE_UP) if isinstance(result, MemoryError) else result
        return result

    def _converse(self, file: File, message: object) -> tuple[str, Any]:
        process = self._running()
        assert process.stdin and process.stdout
        while True:
            watchdog = threading.Timer(MAX_SILENT_SECONDS, process.kill)
            watchdog.daemon = True
            watchdog.start()
            try:
                _send(process.stdin, message)
                kind, content = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise Unreadable(_GAVE_UP) from None
            finally:
                watchdog.cancel()
            if kind != "wants":
                return kind, content
            message = file.read(*content)

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._owner != os.getpid() or self._process.poll() is not None:
            self._owner = os.getpid()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops it.
            )
        return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and self._owner == os.getpid():
            with suppress(OSError), process:
                process.kill()


_WORKER = _Worker()
atexit.register(_WORKER.stop)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """The worker's side. It ends when the parent closes the pipe."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the replies.
    gc.set_threshold(50_000)  # Importing a library makes many objects and no garbage.

    def fetch(offset: int, length: int) -> bytes:
        _send(replies, ("wants", (offset, length)))
        return cast(bytes, pickle.load(requests))

    while requests.peek(1):
        _allow(None)
        try:
            name, file, arguments, memory = pickle.load(requests)
            read = pkgutil.resolve_name(name)
            _allow(memory)
            _send(replies, ("returned", read(served(file, fetch), *arguments)))
        except Exception as error:
            _send(replies, ("raised", error))


def _allow(memory: int | None) -> None:
    """Only Linux enforces such a limit. Elsewhere the memory is at least not the parent's."""
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        is_free = memory is None or 0 <= hard < used + memory
        resource.setrlimit(resource.RLIMIT_AS, (hard if is_free else used + (memory or 0), hard))
