"""A logdir on a mounted file system."""

from __future__ import annotations

import os
import stat
from collections import deque

from tb_ensemble_plugin.logs.data_sets import without_data_set
from tb_ensemble_plugin.logs.storage import SKIPPED_FOLDERS, File, IsLog, Listing, Wanted, cause

# Not blocking, so that a file swapped for a named pipe cannot hang the reader.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def _readable_name(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a loop of links. If its name is wanted, it is reported as a file.
        return False


class LocalStore:
    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.parallel_reads = min(cores or 1, 4)

    def scan(self, wanted: Wanted, is_log: IsLog | None = None) -> Listing:
        listing = Listing()
        status = os.stat(self._root)
        if not stat.S_ISDIR(status.st_mode):
            listing.root_is_file = True
            self._add(listing, _readable_name(os.path.basename(self._root)), self._root, status)
            return listing
        seen: set[tuple[int, int]] = set()
        folders = deque([("", self._root)])
        while folders:
            prefix, path = folders.popleft()
            try:
                status = os.stat(path)
                if (status.st_dev, status.st_ino) in seen:
                    continue
                seen.add((status.st_dev, status.st_ino))
                self._visit(path, prefix, wanted, is_log, listing, folders)
            except OSError as error:
                if not prefix:
                    raise
                if not isinstance(error, FileNotFoundError):
                    listing.unlisted.append((prefix[:-1], f"cannot be listed: {cause(error)}"))
        return listing

    def _visit(
        self,
        path: str,
        prefix: str,
        wanted: Wanted,
        is_log: IsLog | None,
        listing: Listing,
        folders: deque[tuple[str, str]],
    ) -> None:
        inner, files = [], []
        with os.scandir(path) as entries:
            for entry in entries:
                if _is_folder(entry):
                    inner.append(entry)
                elif wanted(entry.name):
                    files.append(entry.name)
        for entry in sorted(inner, key=lambda entry: entry.name):
            if entry.name not in SKIPPED_FOLDERS:
                # Links wait until the end, so a folder that has two names is known by its real one.
                add = folders.append if entry.is_symlink() else folders.appendleft
                add((f"{prefix}{_readable_name(entry.name)}/", entry.path))

        def add_file(target: Listing, basename: str) -> None:
            name, location = prefix + _readable_name(basename), os.path.join(path, basename)
            try:
                self._add(target, name, location, os.stat(location))
            except OSError as error:
                if os.path.lexists(location):
                    target.unreadable.append((name, f"cannot be read: {cause(error)}"))

        def holds_a_log(basename: str) -> bool:
            add_file(sample := Listing(), basename)
            return is_log is not None and any(map(is_log, sample.files))

        for basename in sorted(without_data_set(os.path.basename(path), files, holds_a_log)):
            add_file(listing, basename)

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
