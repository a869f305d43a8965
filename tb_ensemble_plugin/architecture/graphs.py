"""Finds a folder's graphs and reads each once, as whichever kind it turns out to be."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from tb_ensemble_plugin.architecture.context import Context
from tb_ensemble_plugin.architecture.file_names import CHECKPOINT, GRAPH, SAVED_MODELS, TEXT_GRAPH
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.pytorch import modules
from tb_ensemble_plugin.architecture.pytorch.trace import is_trace
from tb_ensemble_plugin.architecture.tensorflow import adanet_graph as adanet
from tb_ensemble_plugin.architecture.tensorflow import nodes as forms
from tb_ensemble_plugin.architecture.tensorflow import plain
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

Reading = adanet.Graph | Ensemble
_FIRST_NODE = regex(rb"\n[\x80-\xff]{0,4}[^\x80-\xff]\n.[\w./-]+\x12.[A-Z]|\s*node \{", re.DOTALL)
_OTHER_NAMES_TRIED = 4


def logged(folder: Folder, context: Context) -> Iterator[Reading]:
    """The graphs in the event files that describe a model, newest first."""
    blobs = folder.blobs[::-1]
    graphs = [blob for blob in blobs if blob.kind == "graph"]
    # A MetaGraphDef repeats the GraphDef beside it.
    for blob in graphs or [blob for blob in blobs if blob.kind == "meta_graph"]:
        if reading := context.parse_blob(blob, read_graph if blob.kind == "graph" else _read_meta_graph):
            yield reading


def saved(folder: Folder, context: Context) -> Iterator[tuple[File, Reading]]:
    """The graphs in other files that describe a model, best first."""
    files = [folder.files[name] for name in SAVED_MODELS if name in folder.files]
    named = context.snapshot.named_file
    metas = [file for name, file in folder.files.items() if _is_meta_graph(name, folder) or file is named]
    metas = [file for file in metas if file.name.endswith(".meta")]
    files += sorted(metas, key=lambda file: (file.modified, len(file.name), file.name), reverse=True)
    files += [folder.files[TEXT_GRAPH]] if TEXT_GRAPH in folder.files else []
    others = [file for name, file in folder.files.items() if GRAPH.fullmatch(name) and file not in files]
    others = sorted(others, key=lambda file: file.modified, reverse=True)[:_OTHER_NAMES_TRIED]
    for file in chain(files, (file for file in others if file is named or _begins_as_a_graph(file, context))):
        parse = {"meta": _read_meta_graph, "pbtxt": _read_text, "pb": _read_binary}[file.name.rpartition(".")[2]]
        if reading := context.parse_file(file, parse):
            yield file, reading


def _is_meta_graph(name: str, folder: Folder) -> bool:
    """Unity gives each of its assets a `.meta` too."""
    return bool(CHECKPOINT.fullmatch(name)) or f"{name.removesuffix('.meta')}.index" in folder.files


def _begins_as_a_graph(file: File, context: Context) -> bool:
    """Label maps and other protobufs have these suffixes too."""
    return bool(context.remember(("a graph", file), file.name, lambda: _FIRST_NODE.match(file.read(0, 512))))


def newest(folder: Folder, context: Context) -> Reading | None:
    return next(logged(folder, context), None) or next((reading for _, reading in saved(folder, context)), None)


def read_graph(data: bytes) -> Reading | None:
    return _read(forms.from_graph(data))


def _read_meta_graph(data: bytes) -> Reading | None:
    return _read(forms.from_meta_graph(data))


def _read_text(data: bytes) -> Reading:
    return _required(_read(forms.from_text(data)))


def _read_binary(data: bytes) -> Reading:
    is_graph = data.startswith(b"\n")  # A GraphDef starts with a node, a SavedModel with its version.
    return _required(_read(forms.from_graph(data) if is_graph else forms.from_saved_model(data)))


def _required(reading: Reading | None) -> Reading:
    if reading is None:
        raise Unreadable("holds a graph in which no variable meets the data, so there are no layers to show")
    return reading


def _read(nodes: Sequence[Node]) -> Reading | None:
    names = [node.name for node in nodes]
    if is_trace(nodes):
        return modules.read(nodes, names)
    return adanet.read(nodes, names) or plain.read(nodes, names)
