"""Patterns are compiled when first used, so importing does not show a mistake in one."""

import gc
import importlib
import re

import grimp

from tb_ensemble_plugin.patterns import regex


def test_every_pattern_compiles():
    for module in grimp.build_graph("tb_ensemble_plugin", cache_dir=None).modules:
        if not module.startswith(("tb_ensemble_plugin.writer", "tb_ensemble_plugin.__main__")):
            importlib.import_module(module)
    kind = type(regex(""))
    patterns = [one for one in gc.get_objects() if type(one) is kind]
    assert len(patterns) > 200
    assert all(one.groups >= 0 for one in patterns)


def test_a_pattern_keeps_its_flags():
    assert regex("(?P<word>loss)", re.IGNORECASE).search("val/LOSS")["word"] == "LOSS"
