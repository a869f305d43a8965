"""Every source of models, registered once. To add one, write its `find` function and give it a line here."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from tb_ensemble_plugin.architecture import file_names
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.patterns import regex


@dataclass(frozen=True)
class Source:
    name: str
    """The `source` of its ensembles in JSON."""
    title: str
    """What the tab calls it."""
    module: str | None
    """The module with its `find(folder, context)`. It is imported on first use, because curves need none of them."""
    files: tuple[re.Pattern[str], ...] = ()
    """The base names that it reads, besides event files."""
    may_be_in: Callable[[Folder], bool] = lambda _: True
    """A first look, which may spare importing the module."""


def _has_logs(folder: Folder) -> bool:
    return bool(folder.logs)


def _has_logs_or_graphs(folder: Folder) -> bool:
    return _has_logs(folder) or any(
        name.endswith((".pb", ".pbtxt", ".meta")) or file_names.ADANET_ARCHITECTURE.fullmatch(name)
        for name in folder.files
    )


# Best first: a run's model comes from the first source that finds one.
SOURCES = (
    Source("writer", "Writer", "writer", (), _has_logs),
    Source("keras", "Keras", "keras.source", (), _has_logs),
    Source(
        "adanet",
        "AdaNet",
        "adanet.source",
        (file_names.ADANET_ARCHITECTURE, file_names.ADANET_TRAINED),
        _has_logs_or_graphs,
    ),
    Source("graph", "TensorFlow", "graph_source", (file_names.GRAPH, file_names.CHECKPOINT), _has_logs_or_graphs),
    Source("pytorch", "PyTorch", None),  # A trace is logged as a graph, so the source above finds it.
    Source(
        "checkpoint",
        "Checkpoint",
        "checkpoints.source",
        (file_names.WEIGHTS, file_names.WEIGHTS_CONFIG, file_names.MAYBE_A_MODEL),
    ),
    Source("trees", "Booster", None),  # These three are saved files too, so the source above finds them.
    Source("scikit_learn", "scikit-learn", None),
    Source("onnx", "ONNX", None),
    Source("printout", "Printout", "printout"),
)

_WATCHED = regex("|".join(pattern.pattern for source in SOURCES for pattern in source.files))


def is_watched(basename: str) -> bool:
    return _WATCHED.fullmatch(basename) is not None


def title_of(name: str) -> str:
    return next(source.title for source in SOURCES if source.name == name)
