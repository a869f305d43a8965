"""Files, wherever they are kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from tb_ensemble_plugin.logs.unread import Kind

Wanted = Callable[[str], bool]

ABANDONED_AFTER_SECONDS = 600
_IN_PROGRESS = ("tmp", "temp", "part", "partial", "gstmp", "crdownload", "sagemaker-uploaded", "sagemaker-uploading")
_ENDINGS_OF_A_COPY = ("~", *(f".{suffix}" for suffix in _IN_PROGRESS))


def is_copy_in_progress(basename: str) -> bool:
    return basename.startswith(".") or basename.endswith(_ENDINGS_OF_A_COPY)


def is_event_file(basename: str) -> bool:
    return "tfevents" in basename and not is_copy_in_progress(basename)


def cause(error: BaseException) -> str:
    """Why an operation failed, without the path that the caller names anyway."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class Store(Protocol):
    parallel_reads: int

    def scan(
        self, wanted: Wanted, is_log: Callable[[File], bool] | None = None, insists: Wanted | None = None
    ) -> Listing:
        """The files whose base names are wanted. Raises OSError if the root cannot be listed.

        With `is_log`, data sets are left out, but for the names that `insists` accepts.
        """

    def read_into(self, location: str, offset: int, target: memoryview) -> int:
        """Fills `target` from `offset`, as far as the file goes, and returns the number of bytes read."""


@dataclass(frozen=True)
class File:
    """A file as it was last seen. Two are equal when nothing about it has changed."""

    name: str
    """Relative to the logdir, with `/` between folders."""
    size: int
    modified: int
    """Nanoseconds since 1970."""
    identity: str
    """The inode or the object's tag."""
    location: str
    store: Store = field(compare=False, repr=False)

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        available = max(self.size - offset, 0)
        target = memoryview(bytearray(available if length is None else min(length, available)))
        return bytes(target[: self.store.read_into(self.location, offset, target)])


@dataclass
class Listing:
    files: list[File] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    """Names, each with what is wrong."""
    unlisted: list[tuple[str, str]] = field(default_factory=list)
    """The same for folders."""
    unread: list[tuple[str, Kind]] = field(default_factory=list)
    """Files that were not wanted, though their names suggest that they matter."""
    root_is_file: bool = False
