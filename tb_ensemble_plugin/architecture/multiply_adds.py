"""Multiply-adds in matrix products and convolutions, attention and recurrence: half of what PyTorch's counter gives.

One table serves every source. Each says which rule an op or a layer follows, and gives the shapes that it knows.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.model import Shape


@dataclass(frozen=True)
class Operation:
    inputs: Sequence[Shape | None]
    output: Shape | None
    kernels: Sequence[Shape | None] = ()
    """Its weights. Biases may be among them."""
    axis: int = -1
    """Of the channels, or the one that a product sums over in its first input."""
    equation: str = ""


def multiply_adds(rule: str, operation: Operation) -> int | None:
    """None if a size that it depends on is unknown."""
    try:
        return RULES[rule](operation)
    except (LookupError, ValueError, TypeError):
        return None


def _size(dims: Iterable[int | None] | None) -> int:
    if dims is None or None in (known := tuple(dims)):
        raise LookupError
    return math.prod(size or 0 for size in known)


def _shape(shape: Shape | None) -> Shape:
    if shape is None:
        raise LookupError
    return shape


def _positions(shape: Shape | None, axis: int) -> int:
    """How many vectors along that axis it holds."""
    dims = list(_shape(shape))
    del dims[axis]
    return _size(dims)


def _kernels(op: Operation) -> int:
    matrices = [shape for shape in op.kernels if len(_shape(shape)) > 1] or op.kernels[:1]
    return sum(map(_size, matrices)) if matrices else _size(None)


def _product(op: Operation) -> int:
    """Each number of the result is a sum over one axis, whose length either side can give."""
    first, second = (*op.inputs, None)[:2]
    length = first[op.axis] if first else None
    return _size(op.output) * _size([length or _shape(second)[-min(len(_shape(second)), 2)]])


def _attention(op: Operation) -> int:
    """Each query meets each key, and the scores then meet the values."""
    query, key, value = map(_shape, op.inputs[:3])
    return _positions(query, -1) * _size(key[-2:-1]) * (_size(query[-1:]) + _size(value[-1:]))


def _einsum(op: Operation) -> int:
    """For two operands: one for each combination of all their indices. With nothing summed it is no matrix product."""
    given, arrow, result = op.equation.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != 2:
        return 0 if len(terms) == 1 else _size(None)
    sizes: dict[object, int] = {}
    for term, shape in zip(terms, op.inputs, strict=True):
        dims = _shape(shape)
        before, _, after = term.partition("...")
        indices = [*before, *range(len(dims) - len(before) - len(after), 0, -1), *after]
        for index, size in zip(indices, dims, strict=True):
            sizes[index] = max(sizes.get(index, 0), _size([size]))
    first, second = (set(re.findall("[a-zA-Z]", term)) for term in terms)
    summed = first & second - set(result if arrow else "")
    alone = (first ^ second) - set(result) if arrow else set()  # These are summed before the product.
    return _size(size for index, size in sizes.items() if index not in alone) if summed else 0


RULES: dict[str, Callable[[Operation], int]] = {
    # Its kernels are applied to each vector of the input: dense and recurrent layers, and transposed convolutions.
    "dense": lambda op: _positions(op.inputs[0], op.axis) * _kernels(op),
    # Its kernels are applied at each place of the output.
    "convolution": lambda op: _positions(op.output, op.axis) * _kernels(op),
    "product": _product,
    "attention": _attention,
    "einsum": _einsum,
}
