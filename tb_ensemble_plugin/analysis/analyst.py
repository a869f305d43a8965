"""Owns what lasts from one snapshot to the next: the reader and the cache."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.architecture.file_names import IN_A_FOLDER_OF_MODELS
from tb_ensemble_plugin.architecture.sources import is_watched as is_model_file
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Snapshot
from tb_ensemble_plugin.logs.reader import Reader
from tb_ensemble_plugin.logs.roots import Location
from tb_ensemble_plugin.predictions.files.finding import FileFinder, PredictionFiles
from tb_ensemble_plugin.producers import all_producers
from tb_ensemble_plugin.runs.tables import AskingProducers
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.settings_file import FILE_NAME

_SETTINGS_REMEMBERED = 8

Rehearse = Callable[[Analysis], object]


class _OfAPart(Analysis):
    _saved = [], []  # Predictions are searched for in the whole logdir, and once is enough.


class Analyst:
    """Follows a logdir, and keeps what it worked out for the runs that did not change. Any thread may `analyse`."""

    def __init__(self, paths: Location | Sequence[tuple[str, str]], predictions: PredictionFiles | None = None) -> None:
        self._finder = finder = FileFinder(paths, predictions)
        settings_names = {FILE_NAME, *(name for producer in all_producers() for name in producer.settings_names)}
        self.reader = Reader(
            paths,
            lambda name: name in settings_names or any(asks(name) for asks in (is_model_file, finder.is_noticed)),
            AskingProducers(all_producers()),
            finder.is_watched,
            lambda path: IN_A_FOLDER_OF_MODELS.search(path) is not None,
        )
        path = os.path.abspath(paths) if isinstance(paths, str | os.PathLike) else ""
        self._title = os.path.basename(path) or "logdir"
        self._cache = Cache()
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._analyses: dict[Settings, Analysis] = {}

    def _stale_at(self, when: float) -> None:
        self.reader.stale_at = min(self.reader.stale_at, when)

    def read(self, settings: Settings, rehearse: Rehearse | None = None) -> Analysis:
        """`rehearse` puts the coming question to each part of a sweep, while worker processes read the next parts.

        Its answers are dropped. It only fills the cache, whose keys hold all that a result depends on.
        """
        meanwhile = partial(self._rehearse, rehearse, settings) if rehearse else None
        return self.analyse(self.reader.refresh(meanwhile=meanwhile), settings)

    def _rehearse(self, rehearse: Rehearse, settings: Settings, part: Snapshot) -> None:
        with contextlib.suppress(NotFound):
            rehearse(_OfAPart(part, settings, self._cache, self._finder, self._stale_at, self._title))

    def analyse(self, snapshot: Snapshot, settings: Settings) -> Analysis:
        with self._lock:
            is_full = settings not in self._analyses and len(self._analyses) == _SETTINGS_REMEMBERED
            if snapshot is not self._snapshot or is_full:
                self._snapshot, self._analyses = snapshot, {}
                self._cache.sweep()
            if settings not in self._analyses:
                self._analyses[settings] = Analysis(
                    snapshot, settings, self._cache, self._finder, self._stale_at, self._title
                )
            return self._analyses[settings]
