import json

import pytest

from tb_ensemble_plugin.export.json_text import json_text


@pytest.mark.parametrize("value", [0.1 + 0.2, 5e-324, 1e22, -(2**63), 10**30, "é", "\x1b[2J", "\x7f", "\x9b", "\udcff"])
def test_any_value_comes_back_exactly_from_printable_ascii(value):
    text = json_text({"value": value})
    assert json.loads(text) == {"value": value}
    assert text.isascii()
    assert text.isprintable()
