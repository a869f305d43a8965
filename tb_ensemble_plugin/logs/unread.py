"""Names the files that look like logs, models or predictions and are not read, in one line for each kind of file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tb_ensemble_plugin.patterns import regex

Topic = Literal["logs", "models", "predictions"]


class Kind(NamedTuple):
    topic: Topic
    why: str
    """Reads on from a file's name."""
    files: int = 1
    """How many this one stands for. A data set has too many to keep each name."""


_LOG = r".*(histor|metrics|progress|losses|(?<![a-z])logs?(?![a-z])).*"
_BY_NAME = {
    rf"{_LOG}\.(?P<suffix>xlsx?|ods|parquet|feather|arrow|mat|npz)": Kind(
        "logs", "looks like a log, but logs in .{} files are not read; save it as CSV"
    ),
    rf"({_LOG}\.(csv|tsv|jsonl?|txt)|.*\.(log|out))\.(gz|bz2|xz|zst|zip)": Kind(
        "logs", "looks like a log, but is compressed; unpack it first"
    ),
    r".*\.(?P<suffix>gguf|tflite|msgpack|pdparams|caffemodel|mlmodel|nemo|skops|mojo|pmml)": Kind(
        "models", "looks like a model, but .{} files are not read"
    ),
    r".*(pred|oof|probs|proba|logits).*\.(npy|npz|csv|tsv|csv\.gz|parquet)": Kind(
        "predictions", "looks like predictions, which are scored only if --predictions and --labels name them"
    ),
}
_PATTERNS = {regex(pattern): kind for pattern, kind in _BY_NAME.items()}
_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".h5", ".keras")
_IN_A_DATA_SET = Kind(
    "models",
    "is taken for part of a data set, as one of over 100 such files; if they are models, call their folder `models`",
)


def kind_by_name(basename: str) -> Kind | None:
    lower = basename.lower()
    for pattern, kind in _PATTERNS.items() if not lower.startswith(".") else ():
        if found := pattern.fullmatch(lower):
            return Kind(kind.topic, kind.why.format(found.groupdict().get("suffix")))
    return None


def unread_among(others: Iterable[str], of_a_data_set: Iterable[str]) -> list[tuple[str, Kind]]:
    found = [(name, kind) for name in others if (kind := kind_by_name(name))]
    weights = [name for name in of_a_data_set if name.endswith(_WEIGHTS)]
    return [*found, (min(weights), _IN_A_DATA_SET._replace(files=len(weights)))] if weights else found


def lines_for(unread: Iterable[tuple[str, Kind]]) -> Iterator[tuple[Topic, str, str]]:
    """For each kind, its first file and a message. What follows a semicolon is of that file alone."""
    kinds: dict[tuple[Topic, str], list[tuple[str, Kind]]] = {}
    for name, kind in unread:
        kinds.setdefault((kind.topic, kind.why.partition(";")[0]), []).append((name, kind))
    for own in kinds.values():
        (name, kind), more = min(own), sum(kind.files for _, kind in own) - 1
        yield kind.topic, name, kind.why + f". The same goes for {more:,} more" * bool(more)
