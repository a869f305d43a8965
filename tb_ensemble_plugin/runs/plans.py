"""A plan: folders that belong together, with all else that their experiments depend on. It keys the cache."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import Folder, Snapshot
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.hparams import Setting
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.setting import StepsSetting
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reading.trainings import Options
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.folders import group_runs
from tb_ensemble_plugin.runs.hparams import hparams_in
from tb_ensemble_plugin.runs.processes import launches
from tb_ensemble_plugin.runs.producer import HAND_WRITTEN, Clues, Producer, Role, SettingsFile
from tb_ensemble_plugin.runs.ranks import Rank
from tb_ensemble_plugin.runs.resumes import with_resumes_joined
from tb_ensemble_plugin.runs.stated import statements_of
from tb_ensemble_plugin.settings import Settings

_DIGITS = regex(r"\d+")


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
    launches: tuple[tuple[str, tuple[str, bool]], ...] = ()
    """What `processes.launches` says of its files, if any folder of the logdir has several."""
    checkpoints: tuple[str, ...] = ()
    """The names of the files beside its logs and in `checkpoints/`."""
    is_live: bool = False

    @lazy
    def hparams(self) -> tuple[dict[str, Setting], list[str]]:
        return hparams_in(self.folders, self.producer, self.settings_files)

    def statements(self) -> Statements:
        return statements_of(self.name, self.folders, self.producer, self.hparams[0], self.checkpoints)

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
    has_files = any(folder.files for folder in snapshot.folders.values())
    settings_files = partial(_settings_files, snapshot, [one for one in producers if one.settings_names and has_files])
    groups, joins = with_resumes_joined(apart, parents, settings, producer_of, settings_files)
    has_reruns = any(len(folder.logs) > 1 for folder in snapshot.folders.values())
    launched = launches(snapshot.folders.values()) if has_reruns else {}
    plans = []
    for name, roles in groups.items():
        parent, folders = parents.get(name), [role.folder for role in roles]
        # After a resume in a new folder, the latest settings are in force.
        homes = [*folders[:: -1 if name in joins else 1], *filter(None, [snapshot.folders.get(name)])]
        stores = [*homes, *filter(None, [snapshot.folders.get(f"{name}/checkpoints".removeprefix("./"))])]
        logs = [log.file.name for folder in folders for log in folder.logs] if launched else ()
        joined, joined_by = joins.get(name, ((), None))
        plan = Plan(
            name,
            roles,
            producer_of(name),
            _options(settings, name, roles, parent, apart[parent] if parent else ()),
            settings.splits_for(name, *[folder.name for folder in folders]) if settings.splits else (),
            parent,
            settings_files(homes),
            joined,
            joined_by,
            tuple([(file, launched[file]) for file in logs if file in launched]),
            tuple([file for store in stores for file in store.files]),
            bool(snapshot.live) and not snapshot.live.isdisjoint(folder.name for folder in folders),
        )
        plans.append(plan)
    return plans


def _settings_files(snapshot: Snapshot, savers: list[Producer], homes: Sequence[Folder]) -> tuple[SettingsFile, ...]:
    """A file beside the logs is the run's own, and so comes before one that is found elsewhere."""
    homes = list(dict.fromkeys(homes))
    found = [(home, one) for home in homes for saver in savers for one in saver.settings_files(home, snapshot.folders)]
    if not found:
        return ()
    found.sort(key=lambda pair: pair[1].file not in pair[0].files.values())
    return tuple({one.file: one for _, one in reversed(found)}.values())[::-1]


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
        parts = settings.parts_for(*names) if settings.part_at else ()
        options.append(
            (rank, Options(steps and StepsSetting(*steps), settings.restarts == "append", parts, first_step))
        )
    return tuple(options)
