"""A `.safetensors` file: the length of a header, the header in JSON, and then the numbers."""

from __future__ import annotations

import json
import re

from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES, MAX_TENSORS, weight_shape
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

_KINDS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}


def is_safetensors(beginning: bytes) -> bool:
    return beginning[5:8] == bytes(3) and beginning[8:10] in (b'{"', b"{}", b"{ ", b"{\n")


def tensors_of(file: File, beginning: bytes) -> dict[str, Weight]:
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
    return {name: Weight(name, weight_shape(entry["shape"]), _dtype(entry["dtype"])) for name, entry in header.items()}


def _dtype(code: str) -> str:
    """`bfloat16` for `BF16`, as PyTorch has it."""
    return re.sub(r"^(BF|[FIUC])(?=\d)", lambda found: _KINDS[found[1]], code[:16]).lower()
