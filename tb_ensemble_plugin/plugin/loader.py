"""The entry point. An error here would stop TensorBoard for everybody, so it imports and does as little as it can."""

from __future__ import annotations

import argparse
import os
import re
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tensorboard.plugins import base_plugin

from tb_ensemble_plugin.payload import PLUGIN_NAME
from tb_ensemble_plugin.predictions.files.finding import PredictionFiles
from tb_ensemble_plugin.settings import Settings

if TYPE_CHECKING:
    from tb_ensemble_plugin.plugin.routes import Routes

Application = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

_ROUTES = (
    "index.js",
    "summary",
    "epochs",
    "compare",
    "explain",
    "internal/status",
    "internal/overview",
    "internal/curves",
    "internal/standings",
    "internal/sweeps",
    "internal/highlights",
    "internal/optimizers",
    "internal/explanation",
    "internal/batches",
    "internal/ensemble",
    "internal/member_history",
    "internal/member_progress",
    "internal/member_worth",
    "internal/member_blend",
)
_URL = re.compile(r"[a-zA-Z][\w.+-]*://")


class EnsembleLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("ensemble plugin")
        group.add_argument(
            "--ensemble_steps_per_epoch",
            metavar="[GLOB=]N",
            action="append",
            help="Steps in an epoch, for logs that do not show them: for all runs, or those named. Repeatable.",
        )
        group.add_argument(
            "--ensemble_loss_components", metavar="K", help="The number of loss terms in a DeepXDE loss.dat."
        )
        group.add_argument(
            "--ensemble_predictions",
            metavar="GLOB",
            action="append",
            help="A .npy, .npz, CSV or Parquet file for each member, relative to the logdir. Repeatable.",
        )
        group.add_argument("--ensemble_labels", metavar="FILE", help="The true answers to those predictions.")
        group.add_argument(
            "--ensemble_output", metavar="FILE", help="The ensemble's own predictions, such as a stacking head's."
        )
        group.add_argument(
            "--ensemble_split",
            metavar="GLOB=SPLIT",
            action="append",
            help="train, validation or test, for the tags with such a name. Repeatable.",
        )

    def fix_flags(self, flags: Any) -> None:
        try:
            _settings(flags)
            _prediction_files(flags)
        except ValueError as error:
            raise base_plugin.FlagsError(f"ensemble plugin: {error}") from None

    def load(self, context: Any) -> EnsemblePlugin:
        return EnsemblePlugin(context)


def _settings(flags: Any) -> Settings:
    return Settings.of(
        getattr(flags, "ensemble_steps_per_epoch", None),
        getattr(flags, "ensemble_loss_components", None),
        split=getattr(flags, "ensemble_split", None),
    )


def _prediction_files(flags: Any) -> PredictionFiles | None:
    return PredictionFiles.of(
        *(getattr(flags, f"ensemble_{name}", None) for name in ("predictions", "labels", "output"))
    )


def named_logdirs(spec: str) -> list[tuple[str, str]]:
    """Reads --logdir_spec as TensorBoard does: `name:path` or a bare path, separated by commas."""
    found = []
    for item in filter(None, spec.split(",")):
        name, colon, path = item.partition(":")
        # On Windows `D:/logs` is on a drive. Elsewhere it is the folder /logs under the name `D`.
        is_drive = os.path.splitdrive(item)[0] or re.match(r"[a-zA-Z]:\\", item)
        bare = not colon or _URL.match(item) or item.startswith("/") or is_drive
        found.append(("", item) if bare else (name, path))
    return found


def _anchored(path: str) -> str:
    try:
        return path if "://" in path else os.path.abspath(os.path.expanduser(path))
    except OSError:  # The working folder is gone. Reading will say so.
        return path


class EnsemblePlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = PLUGIN_NAME

    def __init__(self, context: Any) -> None:
        self._flags = context.flags
        self._logdir = context.logdir or ""
        self._spec = getattr(context.flags, "logdir_spec", "") or ""
        # Reading begins later, when the program that launched TensorBoard may have changed its folder.
        named = [("", self._logdir)] if self._logdir else named_logdirs(self._spec)
        self._paths = [(name, _anchored(path)) for name, path in named]
        self._routes: Routes | None = None
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        """With any logdir: an empty one is where the tab explains what to log."""
        return bool(self._logdir or self._spec)

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Ensemble")

    def get_plugin_apps(self) -> dict[str, Application]:
        return {f"/{route}": self._application(route) for route in _ROUTES}

    def _application(self, route: str) -> Application:
        return lambda environ, start_response: self._started().answer(route, environ)(environ, start_response)

    def _started(self) -> Routes:
        """Reading begins with the first request, so whoever never opens the tab pays nothing for it."""
        with self._lock:
            if self._routes is None:
                from tb_ensemble_plugin.plugin.follower import Follower
                from tb_ensemble_plugin.plugin.routes import Routes

                interval = getattr(self._flags, "reload_interval", 5.0)
                follower = Follower(self._paths, _settings(self._flags), interval, _prediction_files(self._flags))
                self._routes = Routes(follower, self._logdir or self._spec)
            return self._routes
