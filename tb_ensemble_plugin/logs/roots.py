"""Lists the files of one logdir, or of several as if they were one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.remote import RemoteStore
from tb_ensemble_plugin.logs.storage import File, Listing, Store, Wanted, cause
from tb_ensemble_plugin.logs.stores import store_at
from tb_ensemble_plugin.logs.tables.finder import TableFinder
from tb_ensemble_plugin.logs.tables.table_file import is_named_as_a_table
from tb_ensemble_plugin.logs.unread import Kind
from tb_ensemble_plugin.patterns import regex

_IN_A_WANDB_RUN = regex(r"(^|/)(offline-)?run-\d{8}_\d{6}-[^/]+/files/")

Location = str | os.PathLike[str]


class Scan(NamedTuple):
    files: dict[str, File]
    """By name, in order."""
    named_file: File | None
    problems: list[Problem]
    unread: list[tuple[str, Kind]]


class Roots:
    def __init__(self, paths: Location | Sequence[tuple[str, str]]) -> None:
        named = [("", os.fspath(paths))] if isinstance(paths, str | os.PathLike) else paths
        self._roots = [(name, path, store_at(path)) for name, path in named]
        self._listings: dict[int, Listing] = {}
        self.are_remote = any(isinstance(store, RemoteStore) for _, _, store in self._roots)
        self.parallel_reads = max((store.parallel_reads for _, _, store in self._roots), default=1)

    def scan(self, is_kept: Wanted, tables: TableFinder, insists: Wanted | None) -> Scan:
        unread: list[tuple[str, Kind]] = []
        files: dict[str, File] = {}
        named_file = None
        problems = []
        for index, (prefix, path, store) in enumerate(self._roots):
            try:
                fresh = store.scan(lambda name: is_kept(name) or tables.wants(name), tables.is_log, insists)
                fresh = _without_wandb_copies(fresh)
                self._listings[index] = _with_what_did_not_answer(fresh, self._listings.get(index), store)
            except OSError as error:
                problems.append(Problem(path, f"cannot be read: {cause(error)}"))
                if isinstance(error, FileNotFoundError):  # Otherwise what was read stands until the store is back.
                    self._listings.pop(index, None)
            listing = self._listings.get(index, Listing())
            unread += [(f"{prefix}/{name}" if prefix else name, kind) for name, kind in listing.unread]
            for file in listing.files:
                file = replace(file, name=f"{prefix}/{file.name}") if prefix else file
                if file.name in files:
                    problems.append(Problem(file.name, "two logdirs hold a file of this name; give each logdir a name"))
                files.setdefault(file.name, file)
                if listing.root_is_file and len(self._roots) == 1:
                    named_file = file
            failed = [
                (name, why)
                for name, why in listing.unreadable
                if listing.root_is_file or is_kept(name) or is_named_as_a_table(name)
            ]
            problems += [
                Problem(f"{prefix}/{name}" if prefix else name, why) for name, why in listing.unlisted + failed
            ]
        return Scan(dict(sorted(files.items())), named_file, problems, unread)


def _with_what_did_not_answer(fresh: Listing, earlier: Listing | None, store: Store) -> Listing:
    """One request that timed out must not take a run off the screen."""
    if earlier and isinstance(store, RemoteStore) and (failed := fresh.unlisted + fresh.unreadable):
        prefixes = tuple(name + "/" for name, _ in failed)
        fresh.files += [file for file in earlier.files if (file.name + "/").startswith(prefixes)]
    return fresh


def _without_wandb_copies(listing: Listing) -> Listing:
    """W&B links to each event file of a run from a folder of its own. A copy or a clone turns the links into files."""
    names = [*(file.name for file in listing.files), *(name for name, _ in listing.unreadable)]
    events = [name for name in names if "tfevents" in name]
    if linked := set(filter(_IN_A_WANDB_RUN.search, events)):
        originals = {name.rpartition("/")[2] for name in events if name not in linked}
        copies = {name for name in linked if name.rpartition("/")[2] in originals}
        listing.files = [file for file in listing.files if file.name not in copies]
        listing.unreadable = [item for item in listing.unreadable if item[0] not in copies]
    return listing
