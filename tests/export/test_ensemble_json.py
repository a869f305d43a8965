"""The JSON, against the types that the tab declares."""

import math
from dataclasses import replace

import pytest

from tb_ensemble_plugin.wire.models import ensemble_json
from tb_ensemble_plugin.wire.types import models
from tests.architecture.support import DEMO_LOGS, only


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
        assert set(part) == set(getattr(models, name).__annotations__) - {"repeats"}


def test_numbers_that_are_not_finite_become_null(ensemble):
    assert ensemble_json(replace(ensemble, bias=((math.nan, 1.0), (math.inf,))))["bias"] == [[None, 1.0], [None]]
