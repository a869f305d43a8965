"""Adapters that PEFT saved, against PEFT's own counts."""

import shutil

import pytest

from tests.architecture.support import find, only, unpack


@pytest.fixture(scope="module")
def adapters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters")
    return folder, unpack("adapters", folder)


def test_totals_and_classes_are_pefts_for_each_task(adapters):
    folder, truth = adapters
    ensembles, problems = find(folder)
    found = {one.run: one for one in ensembles}
    assert problems == []
    exact = {name: one for name, one in found.items() if name in truth and not one.at_least}
    assert {name: [one.members[0].name, one.trainable_params, one.params] for name, one in exact.items()} == {
        name: truth[name] for name in exact
    }
    bounded = truth.keys() - exact.keys()
    assert bounded == {"new_pooler", "p_tuning"}
    assert all(found[name].params < truth[name][2] for name in bounded)


@pytest.mark.parametrize("place", ["elsewhere/Llama", "hub/models--acme--llama/snapshots/0a1b"])
def test_the_base_is_found_anywhere_by_its_name(place, adapters, tmp_path):
    folder, truth = adapters
    shutil.copytree(folder / "causal", tmp_path / "runs/causal")
    assert "a folder called llama, anywhere in the logdir" in only(tmp_path).notes[0]
    shutil.copytree(folder / "bases/llama", tmp_path / place)
    assert find(tmp_path)[0][-1].params == truth["causal"][2]


def test_a_base_of_that_name_that_does_not_fit_is_not_used(adapters, tmp_path):
    folder, _ = adapters
    shutil.copytree(folder / "causal", tmp_path / "tuned")
    shutil.copytree(folder / "bases/bert", tmp_path / "llama")
    assert find(tmp_path)[0][-1].at_least
