"""Shares work among threads, or among forked copies of this process, since threads run Python on only one core.

Only the command forks, and only on Linux. TensorBoard's server and a user's program have threads and libraries that may
not survive it. Whatever a worker does not deliver is worked out here, so a worker can cost time but never an answer.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.pool import ThreadPool

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

may_fork = ContextVar("may_fork", default=False)
FEWEST_RUNS = 256
"""With fewer, processes save less than they cost."""
_MOST_CORES = 4


def cores() -> int:
    return min((len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1, _MOST_CORES)


def threads(count: int) -> ThreadPool:
    """They are daemons, so that a long read never holds up Ctrl-C."""
    from multiprocessing.pool import ThreadPool  # Slow to import, and a small logdir needs none.

    return ThreadPool(count)


def can_fork() -> bool:
    return may_fork.get() and hasattr(os, "memfd_create") and sys.platform == "linux" and cores() > 1


def in_processes(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """As `map`. The workers go on while the caller uses a result, and end when the iterator does."""
    with contextlib.ExitStack() as stack:
        try:
            position = stack.enter_context(open(os.memfd_create("claims"), "rb", buffering=0))
            ours, theirs = map(stack.enter_context, socket.socketpair())
        except OSError:  # A sandbox may forbid either.
            yield from map(work, items)
            return
        # Forked processes share their position in an open file. Whoever moves it on by one has claimed that item.
        claims = takewhile(lambda index: index < len(items), (position.seek(1, os.SEEK_CUR) - 1 for _ in items))
        results = ((index, work(items[index])) for index in claims)
        with theirs, contextlib.suppress(OSError):  # The system may allow no more processes.
            for _ in range(cores() - 1):
                _start(partial(_deliver, results, theirs, ours), stack)
        arrivals, done = select.poll(), dict[int, _Result]()
        arrivals.register(ours, select.POLLIN)
        for wanted, item in enumerate(items):
            while wanted not in done:
                own = None if arrivals.poll(0) else next(results, None)  # Better to work than to wait.
                done.update([own or _received(ours) or (wanted, work(item))])
            yield done.pop(wanted)


def _start(run: Callable[[], None], stack: contextlib.ExitStack) -> None:
    # Ctrl-C is for this process, which then ends the workers. They keep it blocked.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        if (pid := os.fork()) == 0:
            try:
                run()
            finally:
                os._exit(0)
        stack.callback(_end, pid)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _deliver(results: Iterator[object], line: socket.socket, other_end: socket.socket) -> None:
    """Each result goes as a file in memory. A pipe would fill up and stall the worker while the parent is busy."""
    other_end.close()  # Now sending fails once the parent is gone.
    sys.stdout = sys.stderr = None  # Another thread may have held their locks.
    for result in results:
        with open(os.memfd_create("result"), "w+b") as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
            file.seek(0)
            socket.send_fds(line, [b"."], [file.fileno()])


def _received(line: socket.socket) -> Any:
    """None once all workers have ended."""
    for descriptor in socket.recv_fds(line, 1, 1)[1]:
        with open(descriptor, "rb") as file:
            return pickle.load(file)
    return None


def _end(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
