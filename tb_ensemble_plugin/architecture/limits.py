"""Bounds on what is read, far above real use. docs/models.md lists them."""

from __future__ import annotations

from collections.abc import Iterable

from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

MAX_GRAPH_BYTES = 2**31
MAX_TEXT_BYTES = 64 * 2**20
MAX_CONFIG_BYTES = 16 * 2**20
MAX_HEADER_BYTES = 32 * 2**20
MAX_HDF5_MEMORY = 256 * 2**20
MAX_BOOSTER_BYTES = 2**30
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_UNPACKED_RATIO = 200
MAX_VALUES = 10_000_000
MAX_TREES = 200_000
MAX_REFERENCES = 500_000
MAX_TENSORS = 200_000
MAX_DEPTH = 64
MAX_LAYERS = 20_000
MAX_ITERATIONS = 10_000
MAX_RANK = 32
MAX_WEIGHT_SIZE = 2**48
MAX_MIXTURE_NUMBERS = 1_000_000


def weight_shape(dims: Iterable[object]) -> tuple[int, ...]:
    """The dimensions, if a real tensor could have them."""
    shape: list[int] = []
    size = 1
    for dim in dims:
        if not isinstance(dim, int) or dim < 0:
            raise Unreadable(f"has a weight with the impossible dimension {str(dim)[:40]}")
        shape.append(dim)
        size *= max(dim, 1)
        at_most(len(shape), MAX_RANK, "dimensions in one weight")
        at_most(size, MAX_WEIGHT_SIZE, "numbers in one weight")
    return tuple(shape)
