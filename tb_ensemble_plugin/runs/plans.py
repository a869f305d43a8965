"""A plan: folders that belong together, with all else that their experiments depend on. It keys the cache."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves.boundaries.history import Options
from tb_ensemble_plugin.logs.model import Folder, Snapshot
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.folders import Role, group_runs
from tb_ensemble_plugin.runs.producer import HAND_WRITTEN, Clues, Producer, SettingsFile
from tb_ensemble_plugin.runs.ranks import Rank
from tb_ensemble_plugin.runs.resumes import with_resumes_joined
from tb_ensemble_plugin.settings import Settings

_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Plan:
    name: str
    roles: tuple[Role, ...]
    producer: Producer
    options: tuple[tuple[int | None, Options], ...]
    """By the rank that a folder's name gives."""
    splits: tuple[tuple[str, Split], ...]
    parent: str | None
    settings_files: tuple[SettingsFile, ...] = ()
    joined: tuple[str, ...] = ()
    joined_by: Reason | None = None

    @property
    def folders(self) -> tuple[Folder, ...]:
        return tuple([role.folder for role in self.roles])

    def options_for(self, rank: Rank) -> Options:
        return next(options for number, options in self.options if number == rank.folder)


def plans_for(snapshot: Snapshot, settings: Settings, producers: Sequence[Producer], cache: Cache) -> list[Plan]:
    apart = group_runs(snapshot.folders, producers)
    known = tuple(producers)

    def producer_of(name: str) -> Producer:
        return cache.get(("producer", name, apart[name]), lambda: _producer_by(_clues(name, apart[name]), known))

    # A search's candidates take over each other's steps, and are no resumes.
    parents = {
        name: parent for one in producers for name in apart if (parent := one.parent_of(name)) in apart and parent
    }
    groups, joins = with_resumes_joined(apart, parents, settings, producer_of)
    savers = [producer for producer in producers if producer.settings_names]
    plans = []
    for name, roles in groups.items():
        parent = parents.get(name)
        options = _options(settings, name, roles, parent, apart[parent] if parent else ())
        # After a resume in a new folder, the latest settings are in force.
        homes = [role.folder for role in roles][:: -1 if name in joins else 1]
        files = _settings_files([*homes, *filter(None, [snapshot.folders.get(name)])], snapshot, savers)
        plans.append(
            Plan(name, roles, producer_of(name), options, settings.splits, parent, files, *joins.get(name, ()))
        )
    return plans


def _settings_files(homes: list[Folder], snapshot: Snapshot, savers: list[Producer]) -> tuple[SettingsFile, ...]:
    """A file beside the logs is the run's own, and so comes before one that is found elsewhere."""
    homes = list(dict.fromkeys(homes))
    found = [(home, one) for home in homes for saver in savers for one in saver.settings_files(home, snapshot.folders)]
    found.sort(key=lambda pair: pair[1].file not in pair[0].files.values())
    return tuple(dict.fromkeys([one for _, one in found]))


def _clues(name: str, roles: tuple[Role, ...]) -> Clues:
    logs = [log for role in roles for log in role.folder.logs]
    return Clues(
        frozenset([tag for log in logs for tag in (*log.scalars, *log.plugin_numbers, *(b.tag for b in log.blobs))]),
        frozenset([role.place for role in roles]),
        _DIGITS.sub("", name),
        any(log.starts and any(blob.kind == "meta_graph" for blob in log.blobs) for log in logs),
        next((log.written_by for log in logs if log.written_by), None),
    )


@functools.lru_cache(maxsize=64)
def _producer_by(clues: Clues, producers: tuple[Producer, ...]) -> Producer:
    named = next((producer for producer in producers if producer.name == clues.table_by), None)
    return named or next((producer for producer in producers if producer.wrote(clues)), HAND_WRITTEN)


def _options(
    settings: Settings, name: str, roles: tuple[Role, ...], parent: str | None, search: tuple[Role, ...]
) -> tuple[tuple[int | None, Options], ...]:
    # A candidate begins in the middle of its search's counter, so only the search shows what that counts from.
    logs = [log for role in search if role.split is None for log in role.folder.logs]
    firsts = [int(points.steps[0]) for log in logs for points in log.scalars.values()]
    first_step = int(min(firsts) != 0) if firsts else None
    options = []
    for rank in dict.fromkeys([role.rank for role in roles]):
        names = [name, parent or name, *(role.folder.name for role in roles if role.rank == rank)]
        steps = settings.steps_for(*names) if settings.steps_per_epoch else None
        options.append((rank, Options(steps, settings.restarts == "append", first_step)))
    return tuple(options)
