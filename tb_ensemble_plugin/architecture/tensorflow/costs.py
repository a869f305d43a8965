"""The multiply-adds of a graph's steps, from the shapes that were logged with it."""

from __future__ import annotations

import math

from tb_ensemble_plugin.architecture.model import Cost, Shape
from tb_ensemble_plugin.architecture.multiply_adds import Operation, multiply_adds
from tb_ensemble_plugin.architecture.tensorflow.flow import KERNEL_OPS, Flow, Step, ancestors
from tb_ensemble_plugin.architecture.tensorflow.nodes import attribute, output_shape, producer
from tb_ensemble_plugin.patterns import regex

# Products that no rule covers, and calls of functions.
_UNKNOWN = regex(r"\w*(PartitionedCall|While|If|Case|LSTM\w*|GRU\w*|RNN\w*|MatMul\w*|Conv2D\w*)")
# These change how many rows stand for one example, in a way that their shapes do not show.
_REGROUPS = regex(r"SpaceToBatch\w*|Tile|Where|Gather(V2|Nd)?|DynamicPartition|CropAndResize|ExtractImagePatches")
_TRANSPOSES = (("transpose_a", "adj_x"), ("transpose_b", "adj_y"))


class Costs:
    """A shape may leave one size open. That is the batch, unless an op has folded another axis into it: after a reshape
    from (None, 20, 8) to (None, 8), one example has 20 rows."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._shapes: dict[str, Shape | None] = {}
        self._open_sizes: dict[str, int | None] = {}
        self._batches: dict[str, int] = {}
        self._is_followed = False
        ops = {step.op for step in flow.steps.values()}
        self._products = {op for op in ops if KERNEL_OPS.fullmatch(op) or _UNKNOWN.fullmatch(op)}

    def of(self, steps: list[Step]) -> tuple[Cost, ...] | None:
        """For one example; None if any is unknown."""
        products = [step for step in steps if step.op in self._products]
        if products and not self._is_followed:
            self._follow()
        counts = [self._count(step) for step in products]
        return None if None in counts else tuple(Cost(s.name, n or 0) for s, n in zip(products, counts, strict=True))

    def _logged(self, tensor: str) -> Shape | None:
        if tensor not in self._shapes:
            name, _, port = tensor.partition(":")
            node = self._flow.node_named(name)
            self._shapes[tensor] = None if node is None else output_shape(node, int(port) if port.isdigit() else 0)
        return self._shapes[tensor]

    def _of_one_example(self, tensor: str) -> Shape | None:
        shape = self._logged(tensor)
        if shape is None or shape.count(None) != 1:
            return shape
        is_batch = shape[0] is None and producer(tensor) not in self._flow.steps
        size = 1 if is_batch else self._open_sizes.get(producer(tensor))
        return tuple(size if dim is None else dim for dim in shape)

    def _follow(self) -> None:
        self._is_followed = True
        needed: set[str] = set()
        ancestors(self._flow, (name for name, one in self._flow.steps.items() if one.op in self._products), needed)
        for step in (step for name, step in self._flow.steps.items() if name in needed):
            sources = [producer(tensor) for tensor in step.sources]
            outside = (self._logged(tensor) for tensor in step.sources if producer(tensor) not in self._flow.steps)
            batches = [self._batches.get(name, 1) for name in sources if name in self._flow.steps]
            self._batches[step.name] = max([*batches, *((one[0] or 1) if one and one[1:] else 1 for one in outside), 1])
            self._open_sizes[step.name] = self._open_size(step)

    def _open_size(self, step: Step) -> int | None:
        if not step.sources or (_REGROUPS.fullmatch(step.op) and not step.variables):
            return None
        first = step.sources[0]
        if step.op == "Reshape":
            before, after = self._of_one_example(first), self._logged(step.name)
            if before is None or after is None or None in before:
                # A feature column ends by giving each example one row, whatever it was made from.
                return 1 if "input_layer/" in step.name and after and len(after) == 2 else None
            return math.prod(filter(None, before)) // math.prod(filter(None, after))
        sizes = [self._open_sizes.get(producer(one), 1) for one in step.sources if self._has_an_open_size(one)]
        if not sizes or None in sizes:
            return None
        shapes = (shape and shape[1:] for shape in map(self._logged, (step.name, *step.sources)))
        is_along_rows = step.op.startswith("Concat") and len(set(shapes)) == 1
        return sum(size or 0 for size in sizes) if is_along_rows else max(size or 0 for size in sizes)

    def _has_an_open_size(self, tensor: str) -> bool:
        shape = self._logged(tensor)
        return shape is None or None in shape

    def _count(self, step: Step) -> int | None:
        if "/while/" in f"/{step.name}" or not KERNEL_OPS.fullmatch(step.op):  # A loop's length is not in the graph.
            return None
        inputs = [self._of_one_example(tensor) for tensor in step.node.input if not tensor.startswith("^")]
        output = self._of_one_example(step.name)
        channels = 1 if attribute(step.node, "data_format").s.startswith(b"NC") else -1
        if "MatMul" in step.op:
            flipped = [any(attribute(step.node, flag).b for flag in flags) for flags in _TRANSPOSES]
            pairs = zip(inputs, flipped, strict=False)
            sides = [(*side[:-2], *side[-2:][::-1]) if side and flip else side for side, flip in pairs]
            count = multiply_adds("product", Operation(sides, output))
        elif step.op == "Einsum":
            equation = attribute(step.node, "equation").s.decode(errors="replace")
            count = multiply_adds("einsum", Operation(inputs, output, equation=equation))
        elif "Backprop" in step.op:
            count = multiply_adds("dense", Operation(inputs[2:], output, inputs[1:2], channels))
        else:
            count = multiply_adds("convolution", Operation(inputs, output, inputs[1:2], channels))
        return count and count // self._batches[step.name]
