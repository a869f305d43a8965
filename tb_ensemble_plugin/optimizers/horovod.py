"""The options of Horovod's DistributedOptimizer."""

from __future__ import annotations

import importlib
import warnings
from dataclasses import dataclass
from typing import Any

from tb_ensemble_plugin.optimizers.checks import known_backend, whole_number

NAME = "Horovod"

MODULES = {"tensorflow": "horovod.tensorflow", "keras": "horovod.tensorflow.keras", "torch": "horovod.torch"}
_COMMON = {name: name for name in ("compression", "op", "backward_passes_per_step")}
_AVERAGED = "average_aggregated_gradients"
BACKEND_NAMES = {backend: _COMMON | ({} if backend == "torch" else {_AVERAGED: _AVERAGED}) for backend in MODULES}
REMARKS: dict[str, dict[str, str]] = {
    "tensorflow": {
        "op": "Ignored for a Keras optimizer, which is then averaged. Use horovod.tensorflow.keras for Sum."
    },
    "keras": {"op": "Only Average and Sum."},
    "torch": {_AVERAGED: "Ignored: gradients are summed over the backward passes, so divide the loss by their number."},
}

# hvd.Average, hvd.Sum and hvd.Adasum are the integers 0, 1 and 2.
_OPS = ("Average", "Sum", "Adasum")
_COMPRESSIONS = {"NoneCompressor": "none", "FP16Compressor": "fp16"}


@dataclass(frozen=True)
class HorovodOptions:
    """`compression` and `op` take Horovod's own objects, or their names: "fp16", "sum", "adasum".

    None means no compression, and Average.
    """

    compression: Any = None
    op: Any = None
    backward_passes_per_step: int = 1
    average_aggregated_gradients: bool = False

    def __post_init__(self) -> None:
        passes = whole_number("backward_passes_per_step", self.backward_passes_per_step, 1)
        object.__setattr__(self, "backward_passes_per_step", passes)
        if not isinstance(self.average_aggregated_gradients, bool):
            raise TypeError(f"{_AVERAGED} must be True or False, not {self.average_aggregated_gradients!r:.60}")
        if self.to_dict()["op"] == "Adasum" and self.average_aggregated_gradients:
            raise ValueError(f"Horovod cannot combine Adasum with {_AVERAGED}")

    def to_dict(self) -> dict[str, Any]:
        """With names in place of Horovod's objects."""
        return {
            "compression": _compression_name(self.compression),
            "op": _op_name(self.op),
            "backward_passes_per_step": self.backward_passes_per_step,
            _AVERAGED: self.average_aggregated_gradients,
        }

    def for_backend(self, backend: str) -> dict[str, Any]:
        """The keyword arguments of `hvd.DistributedOptimizer`, for `"tensorflow"`, `"keras"` or `"torch"`.

        Where Horovod is not installed, a `compression` or `op` of None is left out, which means the same.
        """
        backend = known_backend(backend, tuple(MODULES))
        named = self.to_dict()
        if backend == "keras" and named["op"] == "Adasum":
            raise ValueError("Horovod's Keras optimizer takes only Average and Sum")
        if backend == "torch" and self.average_aggregated_gradients:
            warnings.warn(f"{_AVERAGED} with PyTorch. {REMARKS['torch'][_AVERAGED]}", stacklevel=2)
        arguments = {name: getattr(self, name) for name in BACKEND_NAMES[backend]}
        pending = [
            name for name in ("compression", "op") if arguments[name] is None or isinstance(arguments[name], str)
        ]
        try:
            horovod = importlib.import_module(MODULES[backend]) if pending else None
        except ImportError as error:
            if any(arguments[name] is not None for name in pending):
                raise ImportError(f"a compression or op given by name needs {MODULES[backend]}: {error}") from error
            return {name: value for name, value in arguments.items() if name not in pending}
        for name in pending:
            arguments[name] = getattr(horovod if name == "op" else horovod.Compression, named[name])  # type: ignore[union-attr]
        return arguments

    def remarks(self, backend: str) -> dict[str, str]:
        """The options that the backend ignores or reads in a way of its own, each with a sentence."""
        return dict(REMARKS[known_backend(backend, tuple(MODULES))])

    def effective_batch_size(self, batch_size: int, ranks: int) -> int:
        """The examples behind one update of the weights."""
        examples = whole_number("batch_size", batch_size, 1) * whole_number("ranks", ranks, 1)
        return examples * self.backward_passes_per_step


def _op_name(op: object) -> str:
    if op is None:
        return _OPS[0]
    if isinstance(op, str) and op.capitalize() in _OPS:
        return op.capitalize()
    if type(op) is int and 0 <= op < len(_OPS):
        return _OPS[op]
    raise ValueError(f"op must be None, 'average', 'sum', 'adasum' or Horovod's constant for one, not {op!r:.60}")


def _compression_name(compression: object) -> str:
    if compression is None:
        return "none"
    if isinstance(compression, str) and compression.lower() in _COMPRESSIONS.values():
        return compression.lower()
    if hasattr(compression, "compress") and hasattr(compression, "decompress"):
        name = getattr(compression, "__name__", type(compression).__name__)
        return _COMPRESSIONS.get(name, name)
    raise ValueError(f"compression must be None, 'none', 'fp16' or a Horovod compressor, not {compression!r:.60}")
