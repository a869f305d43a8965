"""The names of the files, other than event files, that can describe a model."""

import re

ADANET_ARCHITECTURE = re.compile(r"architecture-(\d{1,4})\.(json|txt)")
ADANET_TRAINED = re.compile(r"(t\d{1,4}_.+)\.json")
CHECKPOINT = re.compile(r"(.*\.ckpt-\d+|variables)\.(index|meta|data-\d{5}-of-\d{5})")
KERAS_ARCHIVE = re.compile(r"[^.].*\.keras")
SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
TEXT_GRAPH = "graph.pbtxt"

_PATTERNS = (ADANET_ARCHITECTURE, ADANET_TRAINED, CHECKPOINT, KERAS_ARCHIVE)
_ANY = re.compile("|".join(pattern.pattern for pattern in _PATTERNS))


def is_watched(basename: str) -> bool:
    return basename in SAVED_MODELS or basename == TEXT_GRAPH or _ANY.fullmatch(basename) is not None
