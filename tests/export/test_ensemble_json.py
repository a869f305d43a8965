"""The JSON, against the types that the tab declares."""

import math
from dataclasses import replace

import pytest

from tb_ensemble_plugin.wire.models import ensemble_json
from tests.architecture.support import DEMO_LOGS, only


@pytest.fixture(scope="module")
def ensemble():
    return only(DEMO_LOGS / "adanet_search")


def test_numbers_that_are_not_finite_become_null(ensemble):
    assert ensemble_json(replace(ensemble, bias=((math.nan, 1.0), (math.inf,))))["bias"] == [[None, 1.0], [None]]
