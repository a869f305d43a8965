"""Fuzzes one parser with Atheris: `python -m tests.fuzz TARGET -max_total_time=600`. Findings are left in the cwd."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tb_ensemble_plugin"]):
    import tb_ensemble_plugin.architecture.adanet.source
    import tb_ensemble_plugin.architecture.find
    import tb_ensemble_plugin.architecture.graph_source
    import tb_ensemble_plugin.architecture.printout
    import tb_ensemble_plugin.architecture.writer  # noqa: F401
    from tests.fuzz.targets import TARGETS, ask_everything

build, seeds = TARGETS[sys.argv[1]]


def try_input(data):
    with tempfile.TemporaryDirectory() as folder:
        ask_everything(build(Path(folder), data))


with tempfile.TemporaryDirectory() as corpus:
    for index, seed in enumerate(seeds):
        Path(corpus, str(index)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, "-timeout=20", "-len_control=0", "-max_len=1024", *sys.argv[2:]], try_input)
    atheris.Fuzz()
