"""A trace from a later file keeps its places, and adds the file's offset only where its orders are asked for."""

import numpy as np
import pytest

from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Tag, Trace, concatenated
from tb_ensemble_plugin.runs.tags import BY_DEFAULT

LOSS = Tag("", "loss", parse_tag("loss"), "train", BY_DEFAULT)


def trace_at(offset):
    return Trace(LOSS, np.arange(3), np.array([0, 4, 8], np.uint32), np.ones(3), np.zeros(3), offset=offset)


@pytest.mark.parametrize(("order", "count"), [(0, 0), (100, 0), (101, 1), (108, 2), (109, 3), (LAST_ORDER, 3)])
def test_one_order_is_looked_up_as_several_are(order, count):
    assert [trace_at(100).before(order)] == trace_at(100).before([order]).tolist() == [count]


def test_cutting_a_trace_does_not_copy_its_orders():
    whole = trace_at(100)
    part = whole.between(101, LAST_ORDER)
    assert (part.first_order, part.last_order) == (104, 108)
    assert np.shares_memory(part.places, whole.places)


def test_joined_traces_keep_their_orders():
    assert concatenated([trace_at(0), trace_at(100)]).order.tolist() == [0, 4, 8, 100, 104, 108]
