"""Makes runs of the logs that are no event files. From here on, nothing needs to know what a log was.

A folder's only log is the folder's run. Of several, each is a run named after its file, so that `train.csv` and
`val.csv` then join as the folders `train` and `val` would. A tracker's runs have the names that their user gave them.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import EventLog, Folder, Snapshot
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.runs.completing import completed
from tb_ensemble_plugin.runs.producer import Exactness, Producer
from tb_ensemble_plugin.runs.same_training import Sorting, has_curves, ids_in
from tb_ensemble_plugin.runs.sources import Source, claims_on, reader_of, sources_in
from tb_ensemble_plugin.settings import Settings

_COPIED_WITHIN_NANOSECONDS = 10 * 10**9


class AskingProducers:
    """Tells the reader which files are logs."""

    def __init__(self, producers: Sequence[Producer]) -> None:
        self._producers = producers

    def is_log(self, file: TableFile) -> bool:
        return reader_of(file, self._producers) is not None

    def complaint(self, file: TableFile) -> str | None:
        why = next(filter(None, (producer.expected_of(file) for producer in self._producers)), None)
        return why and f"looks like a log, but {why}"


def with_tables_as_runs(
    snapshot: Snapshot, settings: Settings, producers: Sequence[Producer], cache: Cache
) -> Snapshot:
    if not snapshot.tables:
        return snapshot
    claims, problems = claims_on(snapshot.tables, producers, cache)
    # A framework writes the same to its table as to its event files, so there the table need not even be read.
    claims = {
        (home, producer): tables
        for (home, producer), tables in claims.items()
        if producer.exactness != Exactness.FRAMEWORK or not has_curves(snapshot.folders.get(home), producers)
    }
    sources = sources_in(claims, settings, cache)
    sorting = Sorting(snapshot, sources, producers)
    shown = [*sorting.kept, *(source for source in sources if not source.points)]
    problems += [problem for source in shown for log in source.logs for problem in log.problems]

    def complete(log: EventLog) -> EventLog:
        if log not in sorting.additions:
            return log
        copies, additions = zip(*sorting.additions[log], strict=True)
        return cache.get(("completed", log, copies), partial(completed, log, additions))

    folders, names = dict(snapshot.folders), _names_of(sorting.kept)
    added: defaultdict[str, list[EventLog]] = defaultdict(list)
    for source, name in names.items():
        if name in added or has_curves(folders.get(name), producers):
            names[source] = name = posixpath.join(source.table.file.name, source.part).rstrip("/")
        added[name] += source.logs
    changed = [name for name, own in folders.items() if any(log in sorting.additions for log in own.logs)]
    for name in {*added, *changed}:
        folder = folders.get(name)
        logs = tuple(map(complete, (*(folder.logs if folder else ()), *added.get(name, ()))))
        folders[name] = cache.get(("table's folder", name, folder, logs), partial(_with_logs, name, folder, logs))
    moved = _move_saved_files(folders, {one.identity: name for one, name in names.items() if one.identity}, cache)
    problems = list(dict.fromkeys([*snapshot.problems, *problems, *sorting.problems]))
    # A file that is given as the path may be a model's printout too, but only if it is text.
    named = None if any("\0" in source.table.beginning for source in sources) else snapshot.named_file
    return replace(
        snapshot,
        named_file=named,
        moved=moved,
        folders=dict(sorted(folders.items())),
        problems=tuple(problems),
        tables=(),
    )


def _with_logs(name: str, folder: Folder | None, logs: tuple[EventLog, ...]) -> Folder:
    return Folder(name, logs, folder.files if folder else {})


def _names_of(sources: Sequence[Source]) -> dict[Source, str]:
    """`sources` begin with the most exact."""
    files: defaultdict[str, dict[str, Exactness]] = defaultdict(dict)
    for source in sources:
        if not (source.producer.names_its_runs or source.producer.is_named_for_its_file(source.table)):
            files[source.home][source.table.basename] = source.producer.exactness
    # Of a folder's logs, one that is more exact than all others is the folder's own.
    owners = {
        (home, next(iter(own))) for home, own in files.items() if list(own.values()).count(min(own.values())) == 1
    }
    names, latest = {}, {(one.home, one.table.basename): one.table for one in sorted(sources, key=_age)}
    for source in sources:
        if (
            source.producer.saves_its_table_again
            and latest[source.home, source.table.basename] is not source.table
            and not source.identity
        ):
            names[source] = posixpath.dirname(source.table.file.name) or "."  # An earlier training used the folder.
            continue
        has_a_stem = not (source.producer.names_its_runs or (source.home, source.table.basename) in owners)
        stem = posixpath.splitext(source.table.basename)[0] * has_a_stem
        names[source] = "/".join(filter(None, (source.home * (source.home != "."), stem, source.part))) or "."
    uses = Counter(names.values())
    return {
        source: posixpath.join(posixpath.dirname(name), source.identity[:8], posixpath.basename(name))
        if uses[name] > 1 and source.identity
        else name
        for source, name in names.items()
    }


def _age(source: Source) -> tuple[int, int]:
    """Copies that were made together have times a moment apart, in any order."""
    return source.table.file.modified // _COPIED_WITHIN_NANOSECONDS, source.points


def _move_saved_files(folders: dict[str, Folder], runs: Mapping[str, str], cache: Cache) -> dict[str, Folder]:
    """Checkpoints in a folder that is named for a tracker's id of a run go under that run's name."""
    moved = {}
    for name, folder in list(folders.items()) if runs else ():
        ids = ids_in(name)
        at = next((at for at, one in enumerate(ids) if one in runs), None)
        if at is not None and not folder.logs:
            inner = [part for part in name.split("/")[at + 1 :] if part not in ("files", "artifacts")]
            if (home := "/".join([runs[ids[at]], *(inner or ["checkpoints"])])) not in folders:
                moved[name] = folders.pop(name)
                folders[home] = cache.get(("moved", folder, home), partial(replace, folder, name=home))
    return moved
