"""The names of the files, other than event files, that can describe a model."""

import re

ADANET_ARCHITECTURE = re.compile(r"architecture-(\d{1,4})\.(json|txt)")
CHECKPOINT = re.compile(r"(.*\.ckpt-\d+|variables)\.(index|meta|data-\d{5}-of-\d{5})")
KERAS_ARCHIVE = re.compile(r"[^.].*\.keras")
SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
TEXT_GRAPH = "graph.pbtxt"

_ANY = re.compile("|".join(pattern.pattern for pattern in (ADANET_ARCHITECTURE, CHECKPOINT, KERAS_ARCHIVE)))


def is_watched(basename: str) -> bool:
    return basename in SAVED_MODELS or basename == TEXT_GRAPH or _ANY.fullmatch(basename) is not None
