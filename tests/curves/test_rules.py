"""Each named rule fires on its own example, and the stages that have such rules name no framework."""

import importlib
import json
import pkgutil
import re
from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin import curves, reading, runs
from tb_ensemble_plugin.reasons import Rule
from tests.curves.notation import write

GENERAL = (curves, reading, runs)
MODULES = [
    importlib.import_module(one.name)
    for own in GENERAL
    for one in pkgutil.walk_packages(own.__path__, f"{own.__name__}.")
]
RULES = {rule.name: rule for module in MODULES for rule in vars(module).values() if isinstance(rule, Rule)}
PLAIN = "loss 0-9  val_loss 0  loss 10-19  val_loss 1  loss 20-29  val_loss 2"
FRAMEWORKS = re.compile(
    r"keras|lightning|hugging|\btrainer\b(?!\|)|adanet|\bestimator\b(?!\|)|deepxde|tensorflow|torch|tensorboardx|baselines"
    r"|cleanrl|ml.agents|rllib|ultralytics|yolo|detectron|catalyst|ludwig|xgboost|horovod",
    re.IGNORECASE,
)


def fired(folder):
    answer = tbe.load(folder).explain()
    assert not answer.problems
    return set(re.findall(r'"rule": "(\w+)"', json.dumps(answer.to_dict())))


@pytest.mark.parametrize("name", RULES)
def test_a_rule_fires_on_its_example(tmp_path, name):
    assert RULES[name].example.count("\n") == 2
    assert name in fired(write(tmp_path, RULES[name].example))


def test_a_plain_loop_needs_only_one_judgement(tmp_path):
    assert fired(write(tmp_path, PLAIN)) & RULES.keys() == {"evaluation_ends_its_epoch"}


def test_the_general_code_names_no_framework():
    paths = [path for own in (curves, reading) for path in Path(own.__file__).parent.rglob("*.py")]
    lines = [(path, line) for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    assert [(path.name, line) for path, line in lines if FRAMEWORKS.search(line)] == []


def test_a_test_that_ran_once_is_not_said_to_end_an_epoch(tmp_path):
    [explained] = tbe.load(write(tmp_path, "loss 0-9  val_loss 9  loss 10-19  val_loss+test_loss 19")).explain()
    [tag] = [tag for tag in explained.tags if tag.split == "test"]
    assert (tag.basis, [reason.rule for reason in tag.reasons]) == ("final", ["split_in_tag"])
