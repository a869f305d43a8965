"""A graph's nodes, from any of the forms in which TensorFlow saves them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from google.protobuf import text_format
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_ensemble_plugin.architecture.limits import MAX_RANK, weight_shape
from tb_ensemble_plugin.architecture.model import Shape, Weight
from tb_ensemble_plugin.architecture.tensorflow import messages
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex


class Node(NamedTuple):
    """The fields that a node has, whether it is one of these or a shallow protobuf message."""

    name: str
    op: str
    input: Sequence[str]
    attr: Sequence[bytes] | str
    """Encoded map entries, or the node's text."""


_TYPE_NAMES = {
    number: name.removeprefix("DT_").removesuffix("_REF").lower() for name, number in types_pb2.DataType.items()
}
_DTYPES = {"float": "float32", "double": "float64", "half": "float16"}
_FIRST_NODE = regex(r"^([ \t]*)node \{[ \t]*\n[ \t]*name:", re.M)
_TEXT_HEAD = regex(r'[ \t]*\s*name: "(.*)"\s+op: "(.*)"((?:\s+input: ".*")*)')
_QUOTED = regex('"(.*)"')
_CUT_OFF = "is cut off: its text ends in the middle of the graph"


def from_graph(data: bytes) -> Sequence[Node]:
    nodes: Sequence[Node] = messages.parse("Graph", data).node
    return nodes


def from_meta_graph(data: bytes) -> Sequence[Node]:
    nodes: Sequence[Node] = messages.parse("MetaGraph", data).graph_def.node
    return nodes


def from_saved_model(data: bytes) -> Sequence[Node]:
    graphs = messages.parse("SavedModel", data).meta_graphs
    if not graphs:
        raise Unreadable("is not a SavedModel: it holds no graph")
    served = next((graph for graph in graphs if "serve" in graph.meta_info_def.tags), graphs[0])
    nodes: Sequence[Node] = served.graph_def.node
    return nodes


def from_text(data: bytes) -> Sequence[Node]:
    """A GraphDef or a SavedModel in text form.

    Protobuf's own parser needs seconds for each megabyte, so text laid out as TensorFlow prints it is cut into nodes
    by its indentation.
    """
    text = decoded(data)
    graphs = text.split("\nmeta_graphs {")
    served = next((graph for graph in graphs[1:] if 'tags: "serve"' in graph), graphs[min(1, len(graphs) - 1)])
    first = _FIRST_NODE.search(served)
    if not first:
        return _from_free_text(text)
    margin = text[: len(text) - len(text.lstrip())].rpartition("\n")[2]
    last_line = text.rstrip().rpartition("\n")[2]
    if not re.fullmatch(r"(\}|#.*|\w+ \{ *\}|version: \d+)", last_line.removeprefix(margin)):
        raise Unreadable(_CUT_OFF)
    nodes = []
    for block in ("\n" + served[first.start() :]).split(f"\n{first[1]}node {{")[1:]:
        head = _TEXT_HEAD.match(block)
        if not head:
            return _from_free_text(text)
        nodes.append(Node(head[1], head[2], _QUOTED.findall(head[3]), block.partition(f"\n{first[1]}}}")[0]))
    return nodes


def _from_free_text(text: str) -> Sequence[Node]:
    try:
        return from_graph(text_format.Parse(text, GraphDef()).SerializeToString())
    except (text_format.ParseError, RecursionError) as error:
        raise Unreadable(f"is cut off, or is not a graph in text form ({error!s:.100})") from None


def attribute(node: Node, key: str) -> Any:
    """An `AttrValue`, empty if the node has none of that name."""
    if isinstance(node.attr, str):
        found = re.search(rf'key: "{key}"\s+value \{{', node.attr)
        return _text_value(node.attr[found.end() :]) if found else AttrValue()
    start = b"\n%c%s" % (len(key), key.encode())
    for entry in node.attr[:]:  # Protobuf lists them faster than it steps through them.
        if entry.startswith(start):
            return _value(entry)
    return AttrValue()


def _value(entry: bytes) -> Any:
    return AttrValue.FromString(messages.parse("Attribute", entry).value)


def _text_value(text: str) -> Any:
    depth = 1
    for token in re.finditer(r'"(?:[^"\\\n]|\\.)*"|[{}]', text):
        depth += {"{": 1, "}": -1}.get(token.group(), 0)
        if not depth:
            try:
                return text_format.Parse(text[: token.start()], AttrValue(), allow_unknown_field=True)
            except text_format.ParseError as error:
                raise Unreadable(f"has an attribute that cannot be read ({error!s:.100})") from None
    raise Unreadable(_CUT_OFF)


def output_shape(node: Node, port: int = 0) -> Shape | None:
    shapes = attribute(node, "_output_shapes").list.shape
    if port >= len(shapes) or shapes[port].unknown_rank or len(shapes[port].dim) > MAX_RANK:
        return None
    return tuple(dim.size if dim.size >= 0 else None for dim in shapes[port].dim)


def dtype_name(number: int) -> str | None:
    name = _TYPE_NAMES.get(number)
    return _DTYPES.get(name, name) if name else None


def variable_weight(node: Node) -> Weight | None:
    """None for a variable that was made without a fixed shape."""
    shape = attribute(node, "shape").shape
    if shape.unknown_rank or any(dim.size == -1 for dim in shape.dim):
        return None
    return Weight(node.name, weight_shape(dim.size for dim in shape.dim), dtype_name(attribute(node, "dtype").type))


def producer(tensor: str) -> str:
    return tensor.partition(":")[0]
