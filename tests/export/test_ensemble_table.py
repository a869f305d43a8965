"""The table, against the text files beside this one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.checkpoints import transformer, write_sparse_safetensors
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Weight
from tb_ensemble_plugin.export.diagram import ensemble_svg
from tb_ensemble_plugin.export.ensemble_table import ensemble_table
from tests.architecture.support import DEMO_LOGS, only

TABLES = Path(__file__).with_name("tables")


def stacked():
    """A trunk, a shared and frozen module, a custom layer, a name with an escape code, and a head."""
    conv = Layer("卷积", "Conv1D", None, 4, "relu", (None, 6, 4), (Weight("k", (3, 1, 4), "float16"),), key="conv")
    backbone = Layer("backbone", "Sequential", layers=(conv,), frozen=True, key="backbone")
    members = (
        Member("plain", (backbone,), mixture_weight=(0.25, 0.5)),
        Member("\x1b[2Jodd", (backbone, Layer("mine", "Custom", weights=None)), mixture_weight=((0.1,) * 6,) * 2),
    )
    head = Layer("head", "Dense", 1, weights=(Weight("h", (1000, 1), "float32"),))
    own = (Layer("x", "InputLayer", output_shape=(None, 8, 1)), Layer("join", "Concatenate"), head)
    return counted(Ensemble("run", "keras", members, combiner="Concatenate", layers=own, trunk_end=1, head_start=2))


@pytest.mark.parametrize(
    ("name", "ensemble"), [("adanet", lambda: only(DEMO_LOGS / "adanet_search")), ("stacked", stacked)]
)
def test_the_table_reads_as_expected(name, ensemble):
    assert ensemble_table(ensemble()) + "\n" == (TABLES / f"{name}.txt").read_text(encoding="utf-8")


@pytest.fixture
def language_model(tmp_path):
    write_sparse_safetensors(tmp_path / "model.safetensors", transformer(80, 16))
    return tmp_path


def test_equal_blocks_fold_into_one_and_a_checkpoints_diagram_has_no_wires(language_model):
    ensemble = only(language_model)
    table, picture = ensemble_table(ensemble), ensemble_svg(ensemble)
    assert ("0 to 79 [×80]" in table, table.count("q_proj")) == (True, 1)
    assert ">×80<" in picture
    assert picture.count("<path") == 1  # The bracket around the repeated block.


def test_a_narrow_or_ascii_terminal_gets_a_table_that_it_can_show(language_model):
    def printed(columns):
        environment = {**os.environ, "COLUMNS": str(columns), "PYTHONIOENCODING": "ascii"}
        command = [Path(sys.executable).with_name("tb-ensemble"), "summary", language_model]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    wide, narrow = printed(100), printed(40)
    assert ("44x16" in wide, "?" in wide) == (True, False)
    assert max(map(len, narrow.splitlines())) <= 40
    assert re.search(r"lm_head +512,000", narrow)
    assert "narrow" in narrow
