"""The Python side of the cases that the frontend's twins are held to as well."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tb_ensemble_plugin.compare.groups import by_epoch, by_step
from tb_ensemble_plugin.compare.hparams import label_of
from tb_ensemble_plugin.compare.noise import difference_of
from tb_ensemble_plugin.compare.where import conditions_of, satisfies
from tb_ensemble_plugin.export.names import short_names


def cases(path):
    return json.loads((Path(__file__).parents[2] / "frontend/src" / f"{path}.cases.json").read_text(encoding="utf-8"))


SWEEPS = cases("compare/sweeps")


def curve(rows):
    values = np.array(rows["value"], float)
    return SimpleNamespace(
        basis="evaluation",
        epochs=rows["epoch"] and np.array(rows["epoch"]),
        steps=np.array(rows["step"], float),
        table=SimpleNamespace(mean=values),
        sound=np.isfinite(values) & ~np.isin(range(len(values)), rows["partial"]),
    )


@pytest.mark.parametrize("case", cases("compare/meanCurve"), ids=lambda case: case["what"])
def test_a_groups_mean_curve(case):
    curves = list(map(curve, case["curves"]))
    steps = by_step(curves, lambda: case["width"])
    assert bool(steps) == (case["by"] == "step")
    assert list(map(list, steps or by_epoch(curves))) == list(map(pytest.approx, case["points"]))


@pytest.mark.parametrize("case", SWEEPS["differences"], ids=lambda case: case["what"])
def test_the_difference_of_two_groups(case):
    """The intervals and p are those of SciPy's `ttest_ind` and `ttest_rel`."""
    found = difference_of(case["first"], case["second"])._asdict()
    assert {key: found[key] for key in case["expected"]} == pytest.approx(case["expected"], abs=1e-8)


@pytest.mark.parametrize("case", SWEEPS["where"], ids=lambda case: " ".join(case["conditions"]))
def test_conditions(case):
    conditions = conditions_of(case["conditions"])
    assert "".join(name for name, hparams in SWEEPS["runs"].items() if satisfies(hparams, conditions)) == case["kept"]


@pytest.mark.parametrize("text", SWEEPS["malformed"])
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(ValueError, match=text):
        conditions_of(text)


def test_the_names_of_groups():
    labels = SWEEPS["labels"]
    assert [label_of(hparams, labels["names"]) for hparams in SWEEPS["runs"].values()] == labels["expected"]


@pytest.mark.parametrize("case", cases("text/names"), ids=lambda case: case["what"])
def test_long_names(case):
    assert short_names(case["names"], 32, "logs") == case["short"]
