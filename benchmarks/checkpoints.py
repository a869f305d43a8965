"""Times `tb-ensemble summary` on large and on many checkpoints, beside the frameworks' own readers.

The large files are sparse: their headers are real, and their numbers are holes, so they take no room on the disk.
"""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import processes

REPEATS = 3
CHECKPOINTS = 500
DATA_FILES = 300_000

_SAVE_WITH_TORCH = """
import json, sys, torch
state = {name: torch.empty(shape, dtype=torch.bfloat16) for name, shape in json.loads(sys.argv[1]).items()}
with torch.serialization.skip_data():
    torch.save(state, sys.argv[2])
"""
_SAVE_WITH_H5PY = """
import json, sys, h5py
with h5py.File(sys.argv[2], "w") as file:
    file.create_group("vars")
    for number, shape in enumerate(json.loads(sys.argv[1]).values()):
        file.create_dataset(f"layers/dense_{number}/vars/0", shape, "float16", fill_time="never")[-1] = 1
"""
_COUNT = "import sys, tb_ensemble_plugin as t; [e] = t.load(sys.argv[1]).ensembles(); print(e.params)"
_PEERS = {
    "model.safetensors": "import sys, safetensors as s; f = s.safe_open(sys.argv[1], 'np'); "
    "[f.get_slice(k).get_shape() for k in f.keys()]",
    "model.pt": "import sys, torch; torch.load(sys.argv[1], mmap=True)",
    "model.weights.h5": "import sys, h5py; h5py.File(sys.argv[1]).visititems(lambda name, item: None)",
}


def transformer(blocks: int = 24, width: int = 4096) -> dict[str, list[int]]:
    """The shapes of a model like Llama. By default it has 5.2 billion parameters, so 10 GB at 16 bits."""
    inner = width * 11 // 4
    block = {f"self_attn.{name}_proj": [width, width] for name in "qkvo"}
    block |= {"mlp.gate_proj": [inner, width], "mlp.up_proj": [inner, width], "mlp.down_proj": [width, inner]}
    block |= {"input_layernorm": [width], "post_attention_layernorm": [width]}
    shapes = {f"model.layers.{n}.{name}.weight": shape for n in range(blocks) for name, shape in block.items()}
    return {"model.embed_tokens.weight": [32_000, width], **shapes, "lm_head.weight": [32_000, width]}


def write_sparse_safetensors(path: Path, shapes: dict[str, list[int]]) -> None:
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate(path, 8 + len(text) + end)


def _python(code: str, *arguments: object) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _least(name: str, run: Callable[..., processes.Cost], *arguments: str | Path) -> dict[str, float]:
    cost = min((run(*arguments) for _ in range(REPEATS)), key=lambda cost: cost.cpu_seconds)
    return {f"{name}, CPU seconds": cost.cpu_seconds, f"{name}, megabytes": cost.megabytes}


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    shapes = transformer()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_sparse_safetensors(root / "model.safetensors", shapes)
        _python(_SAVE_WITH_TORCH, json.dumps(shapes), root / "model.pt")
        _python(_SAVE_WITH_H5PY, json.dumps(shapes), root / "model.weights.h5")
        for file, peer in _PEERS.items():
            assert int(_python(_COUNT, root / file)) == sum(map(math.prod, shapes.values()))
            figures[f"{file}, gigabytes"] = (root / file).stat().st_size / 1e9
            figures |= _least(file, processes.command, "summary", root / file)
            figures |= _least(f"{file}, its own library", processes.python, "-c", peer, root / file)
        run = root / "run"
        run.mkdir()
        for epoch in range(CHECKPOINTS):
            os.link(root / "model.pt", run / f"epoch_{epoch}.pt")
        figures |= _least(f"{CHECKPOINTS} such checkpoints", processes.command, "summary", run)
        (run / "images").mkdir()
        for number in range(DATA_FILES):
            (run / f"images/{number:06}.pt").touch()
        figures |= _least(f"the same beside {DATA_FILES:,} .pt files of data", processes.command, "summary", run)
    return figures
