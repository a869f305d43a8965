"""Rewrites the output in the manual's `console` blocks from the command itself. A test holds them to it.

Only commands on `demo_logs` are run. A block that ends in a line `...` keeps as many lines as it has.

Usage: python -m scripts.samples
"""

import contextlib
import io
import os
import re
import shlex
from pathlib import Path
from unittest import mock

from tb_ensemble_plugin.cli.main import main as command

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
_BLOCK = re.compile(r"^(```console\n\$ tb-ensemble (\w+ demo_logs.*)\n)((?:.*\n)*?)(?=```)", re.MULTILINE)


def _printed(arguments: str) -> list[str]:
    output = io.StringIO()
    words = [str(ROOT / word) if word.startswith("demo_logs") else word for word in shlex.split(arguments)]
    with contextlib.redirect_stdout(output), mock.patch.dict(os.environ, COLUMNS="130"):
        command(words)
    return output.getvalue().splitlines(keepends=True)


def _renewed(block: re.Match[str]) -> str:
    shown, lines = block.group(3).splitlines(), _printed(block.group(2))
    is_cut = shown[-1:] == ["..."]
    return block.group(1) + "".join([*lines[: len(shown) - 1], "...\n"] if is_cut else lines)


def with_real_output(page: str) -> str:
    return _BLOCK.sub(_renewed, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_real_output(path.read_text("utf-8")), "utf-8")
