"""A file of `pickle.dump` or `joblib.dump`: one estimator, several in a list or a dict, or a PyTorch module."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints import torch_state
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.names import COPY
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.estimators import objects, pickled, scikit_learn
from tb_ensemble_plugin.architecture.limits import MAX_REFERENCES
from tb_ensemble_plugin.architecture.members import common_start
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.pickles import Thing
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

_ESTIMATOR = regex(rb"(sklearn|lightgbm|xgboost|catboost|imblearn)\.\w")
_TORCH = regex(rb"torch\.nn\.|\.(weight|bias).{0,40}torch\._utils", re.DOTALL)
_OUTERMOST = regex(rb"\x80.(?:\x95.{8})?(?:\x8c.|c)(\w+)", re.DOTALL)
_OF_DATA = regex(r"_*builtins?_*|collections|copy_?reg|argparse|numpy|pandas|scipy|joblib|sklearn|torch")
_CALLED_A_MODEL = regex(r"(?!.*(hist|config|args|param|result|token|vocab)).*model", re.IGNORECASE)
_DEEPEST = 5


def read(file: File, beginning: bytes, config: Config) -> Ensemble | Contents | None:
    """A pickle whose start names no library of models is data, and is not read on."""
    start = pickled.start_of(file, beginning)
    if _ESTIMATOR.search(start) or _TORCH.search(start):
        saved = pickled.load(file, beginning)
        if model := _estimators_in(saved) or torch_state.contents_of(saved, lambda *_: b"", config):
            return model
    library = found[1].decode() if (found := _OUTERMOST.match(start)) else "builtins"
    if not _OF_DATA.fullmatch(library) and _CALLED_A_MODEL.match(file.name.rpartition("/")[2]):
        raise Unreadable(f"is a pickled object of `{library:.60}`, in which no fitted model of a known kind was found")
    return None


def _estimators_in(saved: Any) -> Ensemble | None:
    found = dict(_Search().estimators(saved, ()))
    found = {path: one for path, one in found.items() if not COPY.search(" ".join(path))} or found
    shared = max(len(common_start(list(found))) - 1, 0)
    named = {".".join(path[shared:]): one for path, one in found.items()}
    return counted(scikit_learn.describe(named)) if named else None


class _Search:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._steps = 0

    def estimators(self, value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
        if len(path) > _DEEPEST or id(value) in self._seen or not isinstance(value, dict | list | tuple | Thing):
            return
        self._seen.add(id(value))
        if scikit_learn.is_model(value):
            yield path, value
            return
        if isinstance(value, Thing) and value.kind.startswith(("sklearn.", "pandas.")):  # Such as a feature selector.
            return
        named = objects.entries_of(value) or objects.state_of(value)
        is_numbers = (array := objects.array_of(value)) is not None and not array.dtype.hasobject
        items = list(named.values()) or (() if is_numbers else objects.items_in(value))
        self._steps += len(items) + 1
        at_most(self._steps, 4 * MAX_REFERENCES, "references to follow")
        names = list(named)
        for number, item in enumerate(items):
            has_name = names and not names[number].startswith("<")
            yield from self.estimators(item, (*path, names[number] if has_name else str(number)))
