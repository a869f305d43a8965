"""The table, against the text files beside this one."""

from pathlib import Path

import pytest

from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Weight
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
