"""A logdir on a mounted file system."""

from __future__ import annotations

import os
import stat
import time
from collections import deque
from typing import NamedTuple

from tb_ensemble_plugin.logs.data_sets import MOST_OF_A_KIND, without_data_set
from tb_ensemble_plugin.logs.storage import SKIPPED_FOLDERS, File, IsLog, Listing, Wanted, cause, is_event_file

# Not blocking, so that a file swapped for a named pipe cannot hang the reader.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
# Some mounts never change a folder's time, and others keep it only to two seconds.
_RELISTED_AFTER_SECONDS, _COARSEST_CLOCK_SECONDS = 300, 3


def _readable_name(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a loop of links. If its name is wanted, it is reported as a file.
        return False


class _Contents(NamedTuple):
    folders: list[tuple[str, bool]]
    """Each with whether it is a link."""
    files: list[str]
    """The wanted ones."""
    is_a_crowd: bool


class LocalStore:
    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.parallel_reads = min(cores or 1, 4)
        self._crowds: dict[tuple[str, int, int, int], tuple[float, _Contents]] = {}
        """The folders of data sets, each with when it was listed. One is not listed again while it looks the same."""

    def scan(self, wanted: Wanted, is_log: IsLog | None = None) -> Listing:
        listing = Listing()
        status = os.stat(self._root)
        if not stat.S_ISDIR(status.st_mode):
            listing.root_is_file = True
            self._add(listing, _readable_name(os.path.basename(self._root)), self._root, status)
            return listing
        seen: set[tuple[int, int]] = set()
        now, crowds = time.time(), {}
        folders = deque([("", self._root)])
        while folders:
            prefix, path = folders.popleft()
            try:
                status = os.stat(path)
                if (status.st_dev, status.st_ino) in seen:
                    continue
                seen.add((status.st_dev, status.st_ino))
                stamp = (path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
                listed, contents = self._crowds.get(stamp, (0.0, None))
                if contents is None or not 0 <= now - listed < _RELISTED_AFTER_SECONDS:
                    listed, contents = now, self._contents(path, prefix, wanted, is_log)
                if contents.is_a_crowd and listed - status.st_mtime > _COARSEST_CLOCK_SECONDS:
                    crowds[stamp] = listed, contents
                for name, is_link in contents.folders:
                    # Links wait until the end, so a folder that has two names is known by its real one.
                    add = folders.append if is_link else folders.appendleft
                    add((f"{prefix}{_readable_name(name)}/", os.path.join(path, name)))
                for basename in contents.files:
                    self._look_at(listing, path, prefix, basename)
            except OSError as error:
                if not prefix:
                    raise
                if not isinstance(error, FileNotFoundError):
                    listing.unlisted.append((prefix[:-1], f"cannot be listed: {cause(error)}"))
        self._crowds = crowds
        return listing

    def _contents(self, path: str, prefix: str, wanted: Wanted, is_log: IsLog | None) -> _Contents:
        inner, files, count = [], [], 0
        with os.scandir(path) as entries:
            for entry in entries:
                if not _is_folder(entry):
                    count += 1
                    if wanted(entry.name):
                        files.append(entry.name)
                elif entry.name not in SKIPPED_FOLDERS:
                    inner.append((entry.name, entry.is_symlink()))

        def holds_a_log(basename: str) -> bool:
            self._look_at(sample := Listing(), path, prefix, basename)
            return is_log is not None and any(map(is_log, sample.files))

        kept = sorted(without_data_set(os.path.basename(path), files, holds_a_log))
        return _Contents(sorted(inner), kept, count - len(kept) > MOST_OF_A_KIND and not any(map(is_event_file, kept)))

    def _look_at(self, listing: Listing, path: str, prefix: str, basename: str) -> None:
        name, location = prefix + _readable_name(basename), os.path.join(path, basename)
        try:
            self._add(listing, name, location, os.stat(location))
        except OSError as error:
            if os.path.lexists(location):
                listing.unreadable.append((name, f"cannot be read: {cause(error)}"))

    def _add(self, listing: Listing, name: str, path: str, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            listing.files.append(File(name, status.st_size, status.st_mtime_ns, str(status.st_ino), path, self))
        else:
            listing.unreadable.append((name, "is a pipe, socket or device and not a file, so it was skipped"))

    def read_into(self, location: str, offset: int, target: memoryview) -> int:
        with open(os.open(location, _OPEN_FLAGS), "rb", buffering=0) as file:
            file.seek(offset)
            done = 0
            while done < len(target) and (count := file.readinto(target[done:])):
                done += count
            return done
