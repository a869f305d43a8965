"""Gathers what a model_dir or a SavedModel holds about a search. Any of it may be missing."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.architecture import graphs
from tb_ensemble_plugin.architecture.context import Context
from tb_ensemble_plugin.architecture.file_names import ADANET_ARCHITECTURE, ADANET_TRAINED, SAVED_MODELS
from tb_ensemble_plugin.architecture.limits import MAX_ITERATIONS, MAX_TEXT_BYTES
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.architecture.tensorflow import checkpoint
from tb_ensemble_plugin.architecture.tensorflow.adanet_graph import Graph, Subnetwork
from tb_ensemble_plugin.architecture.tensorflow.checkpoint import Checkpoint
from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.model import Blob, Folder
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

ITERATION_TAG = "iteration/adanet/iteration"
_TEXT_TAG = "architecture/adanet/ensembles"
_EVALUATION = regex(r"eval(_[^/]*)?")
_PART = regex(r"(ensemble|subnetwork|candidate)/(t\d{1,4}_.+?)(/eval(?:_[^/]*)?)?")


@dataclass(frozen=True)
class Record:
    """An `architecture-N` file: the winner of one iteration."""

    members: tuple[Subnetwork, ...]
    candidate: str | None = None
    """Absent up to 0.5, where a candidate is named after its builder."""
    ensembler: str | None = None
    step: int | None = None


@dataclass(frozen=True)
class Evaluation:
    """The latest evaluation in one folder."""

    step: int
    builders: tuple[str, ...]
    folder: Folder

    def number(self, tag: str) -> float | None:
        steps, values = scalars(self.folder, tag)
        return float(values[steps == self.step][-1]) if self.step in steps else None


@dataclass
class Evidence:
    run: str
    exported: bool
    graphs: dict[int, Graph] = field(default_factory=dict)
    """By the last iteration that each one holds."""
    records: dict[int, Record] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    served: Evaluation | None = None
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    """Of each candidate."""
    candidates: dict[str, Folder] = field(default_factory=dict)
    subnetworks: dict[str, Folder] = field(default_factory=dict)
    trained: set[str] = field(default_factory=set)
    """The subnetworks and candidates that have had all their steps. AdaNet notes them from 0.8 on."""
    exports: list[Evidence] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)

    @property
    def step(self) -> float | None:
        return self.checkpoint.number("global_step") if self.checkpoint else None


def scalars(folder: Folder, tag: str) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    points = [log.scalars[tag] for log in folder.logs if tag in log.scalars]
    steps = np.concatenate([np.empty(0, np.int64), *(some.steps for some in points)])
    return steps, np.concatenate([np.empty(0), *(some.values for some in points)])


def gather(folder: Folder, context: Context) -> Evidence | None:
    """None if the folder is not AdaNet's."""
    own_text = _evaluation(folder, context)
    marked = any(map(ADANET_ARCHITECTURE.fullmatch, folder.files)) or any(
        ITERATION_TAG in log.scalars for log in folder.logs
    )
    if not marked and not own_text and not isinstance(graphs.newest(folder, context), Graph):
        return None
    evidence = Evidence(folder.name, any(name in folder.files for name in SAVED_MODELS), served=own_text)
    for basename, file in folder.files.items():
        named = ADANET_ARCHITECTURE.fullmatch(basename)
        if named and (record := context.parse_file(file, _record, MAX_TEXT_BYTES)):
            evidence.records[int(named[1])] = record
    evaluated = _gather_parts(evidence, folder, context)
    _add_graphs(evidence, list(graphs.logged(folder, context)))
    if _lacks_a_graph(evidence):
        _add_graphs(evidence, [next((reading for _, reading in graphs.saved(folder, context)), None)])
    for other in evaluated:
        if _lacks_a_graph(evidence):
            _add_graphs(evidence, [next(graphs.logged(other, context), None)])
    files = _exported_variables(folder, context) if evidence.exported else folder.files
    evidence.checkpoint = checkpoint.newest(files, context)
    return evidence if evidence.graphs or evidence.records or evidence.served else None


def _gather_parts(evidence: Evidence, folder: Folder, context: Context) -> list[Folder]:
    """Notes the folders of candidates, evaluations and exports. Returns those that repeat a graph, newest first."""
    copies = []
    for path, inner in context.below(folder).items():
        part = _PART.fullmatch(path)
        if _EVALUATION.fullmatch(path):
            found = _evaluation(inner, context)
            if found and (not evidence.served or found.step > evidence.served.step):
                evidence.served = found
        elif part and part[3]:
            if part[1] != "subnetwork" and (found := _evaluation(inner, context)):
                evidence.evaluations[part[2]] = found
        elif part:
            (evidence.subnetworks if part[1] == "subnetwork" else evidence.candidates)[part[2]] = inner
        elif path.startswith("train_manager/"):
            evidence.trained.update(named[1] for named in map(ADANET_TRAINED.fullmatch, inner.files) if named)
        else:
            if any(name in inner.files for name in SAVED_MODELS) and (export := gather(inner, context)):
                evidence.exports.append(export)
            continue
        evidence.parts.add(inner.name)
        copies += [(blob.wall_time, inner) for blob in inner.blobs if blob.kind == "graph"]
    return [inner for _, inner in sorted(copies, key=lambda copy: -copy[0])][:3]


def _add_graphs(evidence: Evidence, readings: list[graphs.Reading | None] | list[graphs.Reading]) -> None:
    for reading in readings:
        if isinstance(reading, Graph):
            evidence.graphs.setdefault(reading.last, reading)


def _lacks_a_graph(evidence: Evidence) -> bool:
    begun = [int(name[1:].partition("_")[0]) for name in evidence.candidates]
    return max(evidence.graphs, default=-1) < max([0, *evidence.records, *begun])


def _exported_variables(folder: Folder, context: Context) -> Mapping[str, File]:
    named = context.snapshot.named_file
    if named and isinstance(named.store, LocalStore):  # Only that file was listed, but its variables lie beside it.
        try:
            listing = LocalStore(os.path.join(os.path.dirname(named.location), "variables")).scan(is_watched)
        except OSError:
            return {}
        return {file.name: file for file in listing.files}
    variables = context.below(folder).get("variables")
    return variables.files if variables else {}


def _evaluation(folder: Folder, context: Context) -> Evaluation | None:
    texts: list[Blob] = [blob for blob in folder.blobs if blob.tag.startswith(_TEXT_TAG)]
    builders = context.parse_blob(texts[-1], _builders) if texts else None
    return Evaluation(texts[-1].step, builders, folder) if builders else None


def _builders(text: bytes) -> tuple[str, ...]:
    return tuple(_unquoted(name.strip()) for name in text.decode("utf-8", "replace").split("|") if name.strip())


def _unquoted(name: str) -> str:
    """Early versions wrote `b'name'` under Python 3."""
    return re.sub(r"^b'(.*)'$", r"\1", name)


def _record(data: bytes) -> Record:
    text = decoded(data).strip()
    if not text.startswith("{"):
        lines = [re.fullmatch(r"\s*(\d{1,4}):\s*(\S+)\s*", line) for line in text.splitlines() if line.strip()]
        if not lines or not all(lines):
            raise Unreadable("is not an AdaNet architecture: it is neither JSON nor lines of `iteration:builder`")
        return Record(tuple(Subnetwork(int(line[1]), _unquoted(line[2])) for line in lines if line))
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"is cut off or is not JSON ({error})") from None
    members = tuple(Subnetwork(int(one["iteration_number"]), str(one["builder_name"])) for one in fields["subnetworks"])
    at_most(max(abs(member.iteration) for member in members), MAX_ITERATIONS, "iterations")
    candidate, ensembler, step = (
        fields.get(key) for key in ("ensemble_candidate_name", "ensembler_name", "global_step")
    )
    return Record(members, candidate and str(candidate), ensembler and str(ensembler), step and int(step))
