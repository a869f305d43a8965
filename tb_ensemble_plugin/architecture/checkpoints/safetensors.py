"""A `.safetensors` file: the length of a header, the header in JSON, and then the numbers."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints import state_dicts
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Sample
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.names import speaks_of_a_model
from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES, MAX_TENSORS, weight_shape
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

_KINDS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}


def is_safetensors(file: File, beginning: bytes) -> bool:
    return beginning[5:8] == bytes(3) and beginning[8:10] in (b'{"', b"{}", b"{ ", b"{\n")


def read(file: File, beginning: bytes, config: Config) -> Contents | None:
    tensors, sample = tensors_of(file, beginning)
    if not state_dicts.is_state_dict(tensors) and not speaks_of_a_model(file.name.rpartition("/")[2]):
        return None
    contents = state_dicts.with_notes(state_dicts.contents_of(tensors, sample, config))
    return replace(contents, is_ordered=False) if contents.weights or contents.uncounted else None


def tensors_of(file: File, beginning: bytes) -> tuple[dict[str, Weight], Sample]:
    end = 8 + int.from_bytes(beginning[:8], "little")
    at_most(end, MAX_HEADER_BYTES, "bytes in its header")
    if end > file.size:
        raise Unfinished
    try:
        header = json.loads(beginning[8:end] if end <= len(beginning) else file.read(8, end - 8))
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"has a header that is not JSON ({error!s:.80})") from None
    header.pop("__metadata__", None)
    at_most(len(header), MAX_TENSORS, "tensors and modules")
    if end + max((entry["data_offsets"][1] for entry in header.values()), default=0) > file.size:
        raise Unfinished
    tensors = {name: Weight(name, weight_shape(one["shape"]), _dtype(one["dtype"])) for name, one in header.items()}

    def sample(weight: Weight, start: int, length: int) -> bytes:
        return file.read(end + abs(header[weight.key]["data_offsets"][0]) + start, length)

    return tensors, sample


def _dtype(code: str) -> str:
    """`bfloat16` for `BF16`, as PyTorch has it."""
    return re.sub(r"^(BF|[FIUC])(?=\d)", lambda found: _KINDS[found[1]], code[:16]).lower()
