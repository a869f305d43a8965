"""A long tag is left in the pieces of its files, and must answer as if they had been joined."""

import random
from dataclasses import replace

import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.curves import joining
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.timeline import Trace
from tb_ensemble_plugin.runs.tags import BY_DEFAULT
from tests.curves.simulation import Loop
from tests.events import Clock, Log


def columns(trace):
    return len(trace), trace.steps.tolist(), trace.order.tolist(), list(trace.rows), trace.numbers.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_pieces_answer_as_the_whole_does(monkeypatch, seed):
    monkeypatch.setattr(joining, "_FEWEST_POINTS_LEFT_APART", 0)
    rng = np.random.default_rng(seed)
    order, steps = np.cumsum(rng.integers(1, 4, 30), dtype=np.uint32), rng.integers(0, 99, 30)
    whole = Trace("", "epoch", parse_tag("epoch"), "train", BY_DEFAULT, steps, order, range(30), rng.random(30))
    edges = [0, *sorted(rng.integers(0, 31, 4).tolist()), 30]

    def apart():
        return joining.concatenated([whole.take(slice(*edges[at : at + 2])) for at in range(5)])

    assert len(apart().pieces) > 1
    for _ in range(200):
        part, (begin, end) = slice(*rng.integers(-35, 35, 2).tolist()), rng.integers(0, 70, 2).tolist()
        indices = rng.integers(-30, 30, 3)
        assert columns(apart().take(part)) == columns(whole.take(part))
        assert columns(apart().between(begin, end)) == columns(whole.between(begin, end))
        assert apart().before([begin, end]).tolist() == whole.before([begin, end]).tolist()
        assert apart().before(begin) == whole.before(begin)
        assert apart().at("steps", indices).tolist() == steps[indices].tolist()
    assert (apart().first_order, apart().last_order, apart().stride) == (order[0], order[-1], whole.stride)
    assert columns(replace(apart(), split="test")) == columns(whole)


def test_resumed_loops_read_the_same_in_pieces(tmp_path, monkeypatch):
    loops = (Loop.drawn(random.Random(seed)) for seed in range(400))
    for number, loop in enumerate(loop for loop in loops if loop.crashes):
        loop.run(tmp_path / str(number), number)
    joined = tbe.load(tmp_path).epochs().to_dict()
    monkeypatch.setattr(joining, "_FEWEST_POINTS_LEFT_APART", 0)
    assert tbe.load(tmp_path).epochs().to_dict() == joined
    assert len(joined["series"]) > 200


def test_the_tags_that_nobody_looks_at_are_never_copied(tmp_path, monkeypatch):
    clock = Clock()
    for steps in (range(1500), range(1240, 3100)):
        log = Log(tmp_path, clock)
        for step in steps:
            for tag in ("train/loss", "lr", "grad_norm"):
                log.scalar(tag, 1 + step % 7, step)
            if step % 310 == 309:
                log.scalar("val/loss", 1, step)
    copied, column = set(), joining._column
    monkeypatch.setattr(joining, "_column", lambda pieces, name: copied.add(pieces[0].tag) or column(pieces, name))
    assert tbe.load(tmp_path).compare().rows[0].epochs == 10
    assert copied == {"train/loss", "val/loss"}
