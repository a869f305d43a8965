"""A logdir on a mounted file system."""

from __future__ import annotations

import os
import stat
import time
from collections import deque
from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from tb_ensemble_plugin.logs.storage import File, Listing, Wanted, cause, is_event_file
from tb_ensemble_plugin.logs.unread import Kind, unread_among
from tb_ensemble_plugin.logs.walking import Chooser, is_skipped
from tb_ensemble_plugin.logs.workers import cores

# Not blocking, so that a file swapped for a named pipe cannot hang the reader.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
# Some mounts never change a folder's time, and others keep it only to two seconds.
_RELISTED_AFTER_SECONDS, _COARSEST_CLOCK_SECONDS = 300, 3
_LEADS_UPWARDS = "is a link to a folder above it, and is not followed; give that folder as the path to read it"
_FEWEST_IN_A_CROWD = 8


def _readable_name(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a loop of links. If its name is wanted, it is reported as a file.
        return False


def _target_of(file: File) -> tuple[int, int]:
    """Not its size or time, which change between two looks at a live file."""
    try:
        status = os.stat(file.location)
    except OSError:
        return 0, id(file)
    return status.st_dev, status.st_ino


def _under_their_real_names(files: list[File], links: set[str]) -> list[File]:
    """An event file that has several names is read once."""
    linked = {file.identity for file in files if file.name in links}
    seen = {_target_of(file) for file in files if file.name not in links and file.identity in linked}
    kept = []
    for file in files:
        if file.name not in links:
            kept.append(file)
        elif (target := _target_of(file)) not in seen:
            kept.append(file)
            seen.add(target)
    return kept


class _Contents(NamedTuple):
    folders: list[tuple[str, bool]]
    """Each with whether it is a link."""
    files: list[str]
    """The wanted ones."""
    links: list[str]
    """The event files that are links."""
    unread: list[tuple[str, Kind]]
    is_a_crowd: bool


class LocalStore:
    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        self.parallel_reads = cores()
        self._crowds: dict[tuple[str, int, int, int], tuple[float, _Contents]] = {}
        """The folders of data sets, each with when it was listed. One is not listed again while it looks the same."""

    def __reduce__(self) -> tuple[type[LocalStore], tuple[str]]:
        """A file that comes back from a worker brings a store along, which needs no listings."""
        return LocalStore, (self._root,)

    def scan(
        self, wanted: Wanted, is_log: Callable[[File], bool] | None = None, insists: Wanted | None = None
    ) -> Listing:
        listing = Listing()
        status = os.stat(self._root)
        if not stat.S_ISDIR(status.st_mode):
            listing.root_is_file = True
            self._add(listing, _readable_name(os.path.basename(self._root)), self._root, status)
            return listing
        seen: set[tuple[int, int]] = set()
        now, crowds, chooser = time.time(), {}, Chooser(wanted, is_log, insists)
        links: set[str] = set()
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
                    listed, contents = now, self._contents(path, prefix, chooser)
                if contents.is_a_crowd and listed - status.st_mtime > _COARSEST_CLOCK_SECONDS:
                    crowds[stamp] = listed, contents
                for name, is_link in contents.folders:
                    if is_link and self._leads_upwards(path, name):
                        listing.unlisted.append((prefix + _readable_name(name), _LEADS_UPWARDS))
                        continue
                    # Links wait until the end, so a folder that has two names is known by its real one.
                    add = folders.append if is_link else folders.appendleft
                    add((f"{prefix}{_readable_name(name)}/", os.path.join(path, name)))
                for basename in contents.files:
                    self._look_at(listing, path, prefix, basename)
                links.update(prefix + _readable_name(basename) for basename in contents.links)
                listing.unread += contents.unread
            except OSError as error:
                if not prefix:
                    raise
                if not isinstance(error, FileNotFoundError):
                    listing.unlisted.append((prefix[:-1], f"cannot be listed: {cause(error)}"))
        self._crowds = crowds
        if links:
            listing.files = _under_their_real_names(listing.files, links)
        return listing

    def _leads_upwards(self, path: str, name: str) -> bool:
        """Such a link would bring in the projects beside this one. One that stays within the logdir is harmless."""
        target, root = os.path.realpath(os.path.join(path, name)), PurePath(os.path.realpath(self._root))
        is_above = root.is_relative_to(target) or PurePath(os.path.realpath(path)).parent.is_relative_to(target)
        return is_above and not PurePath(target).is_relative_to(root)

    def _contents(self, path: str, prefix: str, chooser: Chooser) -> _Contents:
        inner, files, links = {}, [], []
        with os.scandir(path) as entries:
            for entry in entries:
                if _is_folder(entry):
                    inner[entry.name] = entry.is_symlink()
                else:
                    files.append(entry.name)
                    if "tfevents" in entry.name and entry.is_symlink():
                        links.append(entry.name)

        def file_of(basename: str) -> File | None:
            self._look_at(sample := Listing(), path, prefix, basename)
            return next(iter(sample.files), None)

        chosen, siblings = chooser.among(path, files, file_of), {*inner, *files} if inner else ()
        return _Contents(
            sorted(item for item in inner.items() if not is_skipped(item[0], path, siblings)),
            chosen.wanted,
            links,
            [(prefix + _readable_name(name), kind) for name, kind in unread_among(chosen.others, chosen.of_a_data_set)],
            len(files) - len(chosen.wanted) > _FEWEST_IN_A_CROWD and not any(map(is_event_file, chosen.wanted)),
        )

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
