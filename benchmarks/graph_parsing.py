"""Times reading a 50 MB AdaNet graph into layers, beside protobuf merely decoding it.

The graph is the demo's real one, repeated under further iteration numbers, so nearly all of it is nodes and not data.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from pathlib import Path

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_ensemble_plugin.architecture.graphs import read_graph
from tb_ensemble_plugin.architecture.tensorflow.adanet_graph import Graph
from tb_ensemble_plugin.logs.reader import Reader

DEMO = Path(__file__).resolve().parent.parent / "demo_logs" / "adanet_search"
SIZE = 50_000_000
ITERATIONS = 4
REPEATS = 5


def large_graph() -> bytes:
    blob = next(blob for blob in Reader(DEMO).refresh().folders["."].blobs if blob.kind == "graph")
    copies: list[bytes] = []
    while sum(map(len, copies)) < SIZE:
        graph = GraphDef.FromString(blob.event().graph_def)
        for node in graph.node:
            node.name, *node.input[:] = (_renamed(name, len(copies)) for name in (node.name, *node.input))
        copies.append(graph.SerializeToString())
    return b"".join(copies)  # Joined messages are one message.


def _renamed(name: str, copy: int) -> str:
    return re.sub(r"(iteration_|_t)(\d+)", lambda found: f"{found[1]}{int(found[2]) + copy * ITERATIONS}", name)


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure() -> dict[str, float]:
    data = large_graph()
    graph = read_graph(data)
    assert isinstance(graph, Graph) and all(graph.layers.values())
    rounds = [(_seconds(lambda: GraphDef.FromString(data)), _seconds(lambda: read_graph(data))) for _ in range(REPEATS)]
    protobuf, ours = map(min, zip(*rounds, strict=True))
    return {
        "megabytes": len(data) / 1e6,
        "nodes": len(GraphDef.FromString(data).node),
        "subnetworks": len(graph.layers),
        "protobuf_seconds": protobuf,
        "our_seconds": ours,
        "ratio": ours / protobuf,
    }


def main() -> None:
    for name, value in measure().items():
        print(f"{name:18}{value:12,.2f}")


if __name__ == "__main__":
    main()
