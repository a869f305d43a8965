"""Keeps up with the logdir in a thread of its own, so that no request waits for a file."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tb_ensemble_plugin.analysis import Analysis, Analyst
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.predictions.files.finding import PredictionFiles
from tb_ensemble_plugin.settings import Settings

_IDLE_AFTER_SECONDS = 120
"""With no request for this long, nobody is watching, and a remote store is not listed again until somebody is."""

_SHARE_OF_A_CORE, _SHARE_WITH_NOTHING_NEW = 0.1, 0.01
_LONGEST_PAUSE_SECONDS = 30


@dataclass(frozen=True)
class State:
    version: int
    snapshot: Snapshot
    loading: bool


class Follower:
    def __init__(
        self,
        paths: Sequence[tuple[str, str]],
        settings: Settings,
        interval: float,
        predictions: PredictionFiles | None = None,
    ) -> None:
        self.settings = settings
        self._analyst = Analyst(paths, predictions)
        self._interval = interval if interval > 0 else None
        # From the clock, so that a page left open sees a restarted server as a change.
        self._state = State(int(time.time() * 1000), Snapshot({}), loading=True)
        self._asked = time.monotonic()
        self._wake = threading.Event()
        self._passes = threading.Condition()
        self._begun = self._done = 0
        self._redrawing = 0.0
        threading.Thread(target=self._follow, name="ensemble-reader", daemon=True).start()

    @property
    def state(self) -> State:
        if time.monotonic() - self._asked > _IDLE_AFTER_SECONDS:
            self._wake.set()
        self._asked = time.monotonic()
        return self._state

    def progress(self) -> tuple[int, int]:
        return self._analyst.reader.progress()

    def analysis(self, state: State, settings: Settings) -> Analysis:
        return self._analyst.analyse(state.snapshot, settings)

    def charge(self, cpu_seconds: float) -> None:
        """For an answer that a page will ask for again whenever the logs grow."""
        self._redrawing += cpu_seconds

    def catch_up(self, patience: float) -> bool:
        """Asks for a fresh look at the files, and says whether it ended within `patience` seconds."""
        with self._passes:
            wanted = self._begun + 1 if self._interval else 1
            self._wake.set()
            return self._passes.wait_for(lambda: self._done >= wanted, patience)

    def _follow(self) -> None:
        while True:
            with self._passes:
                self._wake.clear()
                self._begun += 1
            began, cpu_began, before = time.monotonic(), time.process_time(), self._state
            try:
                on_partial = (lambda snapshot: self._publish(snapshot, loading=True)) if self._state.loading else None
                with collector_paused():
                    self._publish(self._analyst.reader.refresh(on_partial), loading=False)
            except Exception as error:  # The thread must outlive any fault, and the tab must say that there was one.
                logging.getLogger(__name__).exception("The Ensemble tab could not read the logdir")
                snapshot = self._state.snapshot
                problems = tuple(dict.fromkeys([*snapshot.problems, Problem(".", f"reading failed: {error!r}")]))
                self._state = State(self._state.version + 1, replace(snapshot, problems=problems), loading=False)
            with self._passes:
                self._done = self._begun
                self._passes.notify_all()
            if self._interval is None:  # As for TensorBoard, a --reload_interval of 0 means to load once.
                return
            seconds = time.monotonic() - began
            cost = min(seconds, time.process_time() - cpu_began)
            share = _SHARE_WITH_NOTHING_NEW if self._state is before else _SHARE_OF_A_CORE
            self._redrawing = 0.0
            # However many pages ask, reading gets at most half of the time.
            time.sleep(min(seconds, 1.0))
            self._wake.wait(self._interval if time.monotonic() - self._asked < _IDLE_AFTER_SECONDS else None)
            # A logdir that is costly to follow is looked at less often, since the training may need the same cores.
            pause = 0 if before.loading else cost / share + self._redrawing / _SHARE_OF_A_CORE
            self._wake.wait(max(min(pause, _LONGEST_PAUSE_SECONDS) - self._interval, 0))

    def _publish(self, snapshot: Snapshot, loading: bool) -> None:
        if snapshot is self._state.snapshot and loading == self._state.loading:
            return
        analysis = self._analyst.analyse(snapshot, self.settings)
        _ = analysis.experiments, loading or analysis.ensembles  # Worked out here, so that requests find it done.
        self._state = State(self._state.version + 1, snapshot, loading)
