"""The JSON, against the types that the tab declares."""

import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from tb_ensemble_plugin.export.ensemble_json import ensemble_json
from tests.architecture.support import DEMO_LOGS, only

TYPES = Path(__file__).parents[2] / "frontend" / "src" / "api" / "types.ts"


@pytest.fixture(scope="module")
def ensemble():
    return only(DEMO_LOGS / "adanet_search")


def test_each_part_has_exactly_the_fields_that_the_tab_declares(ensemble):
    document = ensemble_json(ensemble)
    member = document["members"][0]
    parts = {
        "Ensemble": document,
        "Member": member,
        "Layer": member["layers"][0],
        "Iteration": document["iterations"][0],
    }
    for name, part in parts.items():
        body = re.search(rf"interface {name} \{{(.*?)^\}}", TYPES.read_text(encoding="utf-8"), re.S | re.M)[1]
        assert set(part) == set(re.findall(r"^  (\w+)\??:", body, re.M))


def test_numbers_that_are_not_finite_become_null(ensemble):
    assert ensemble_json(replace(ensemble, bias=((math.nan, 1.0), (math.inf,))))["bias"] == [[None, 1.0], [None]]
