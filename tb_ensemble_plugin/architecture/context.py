"""What a source is given: the snapshot, the cache, and a place to report problems."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import TypeVar, cast

from google.protobuf.message import DecodeError

from tb_ensemble_plugin.architecture.limits import MAX_GRAPH_BYTES
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.cache import Cache, Key
from tb_ensemble_plugin.logs.model import Blob, Folder, Problem, Snapshot
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

T = TypeVar("T")

# What a parser runs into when well-formed JSON or protobuf holds something that no framework would write.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Found:
    ensemble: Ensemble
    earlier: Callable[[int], Ensemble | None] = lambda _: None
    """The ensemble as it stood after an iteration."""
    parts: frozenset[str] = frozenset()
    """Other folders that only repeat this one's model."""
    is_complete: bool = True
    """False if a checkpoint of the run may know more."""
    is_saved: bool = False
    """It was made of the run's saved files, so those are accounted for."""


@dataclass
class Context:
    snapshot: Snapshot
    cache: Cache
    problems: list[Problem] = field(default_factory=list)
    setbacks: int = 0
    """How many files could not be read so far, with those that are awaited in silence."""
    misses: Counter[str] = field(default_factory=Counter)
    """For each folder, how many of the folders in it had files that turned out to hold no model."""

    def report(self, path: str, message: str) -> None:
        self.setbacks += 1
        self.problems.append(Problem(path, message))

    def attempt(self, key: Hashable, compute: Callable[[], T]) -> T | Unreadable:
        """The result or the cause of its failure, computed once for each key. An OSError is raised, and not kept."""
        return self.cache.get(("parsed", key), lambda: _attempt(compute))

    def reuse(self, key: Key, compute: Callable[[], T | None]) -> T | None:
        """A result that rests on several files. It is kept only if all of them could be read."""
        if (kept := self.cache.find(key)) is not None:
            return cast(T, kept)
        before = self.setbacks
        result = compute()
        return self.cache.keep(key, result) if self.setbacks == before else result

    def remember(self, key: Hashable, path: str, compute: Callable[[], T]) -> T | None:
        """The result, computed once for each key; None, and a problem for `path`, if it cannot be had."""
        try:
            result = self.attempt(key, compute)
        except OSError as error:  # Not kept: the file may be readable next time.
            self.report(path, f"cannot be read: {cause(error)}")
            return None
        if isinstance(result, Unreadable):
            self.report(path, str(result))
            return None
        return result

    def parse_file(self, file: File, parse: Callable[[bytes], T], limit: int = MAX_GRAPH_BYTES) -> T | None:
        return self.remember((parse, file), file.name, lambda: parse(content(file, limit)))

    def parse_blob(self, blob: Blob, parse: Callable[[bytes], T]) -> T | None:
        return self.remember((parse, blob.fingerprint), blob.file.name, lambda: parse(_payload(blob)))

    def below(self, folder: Folder) -> dict[str, Folder]:
        """The folders inside one, by their paths from it."""
        prefix = "" if folder.name == "." else folder.name + "/"
        from_here = (self._names[place] for place in range(bisect_left(self._names, prefix), len(self._names)))
        inside = takewhile(lambda name: name.startswith(prefix), from_here)
        return {name.removeprefix(prefix): self.snapshot.folders[name] for name in inside}

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self.snapshot.folders.keys() - {"."})


def content(file: File, limit: int) -> bytes:
    at_most(file.size, limit, "bytes")
    data = file.read()
    refuse_stand_ins(data)
    return data


def refuse_stand_ins(beginning: bytes) -> None:
    if not beginning:
        raise Unreadable("is empty")
    if beginning.startswith(LFS_POINTER):
        raise Unreadable(IS_LFS_POINTER)


def _payload(blob: Blob) -> bytes:
    if blob.kind == "summary":
        return blob.text()
    event = blob.event()
    return bytes(event.graph_def or event.meta_graph_def)


def _attempt(compute: Callable[[], T]) -> T | Unreadable:
    # A new exception, as the one raised would keep the whole file alive through its traceback.
    try:
        return compute()
    except Unreadable as error:
        return type(error)(str(error))
    except DecodeError:
        return Unreadable("holds a graph that is cut off, damaged or in an unknown format")
    except _MALFORMED as error:
        return Unreadable(f"describes a model in a way that cannot be read ({type(error).__name__}: {error!s:.120})")
