"""Scalars that only rise, as the horizontal axis of the tab's charts."""

import pytest

from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.wire.curves import View, curves
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.types.overview import Status
from tests.events import Clock, Log


def analysed(logdir):
    analyst = Analyst(logdir)
    return analyst.analyse(analyst.reader.refresh(), Settings())


def write(log, steps, tokens, every=1):
    for step in steps:
        log.scalar("train/loss", 1 / step, step)
        if step % every == 0:
            log.scalar("train/tokens", tokens(step), step)
        if step % 5 == 0:
            log.scalar("val/loss", 2 / step, step)
    return log


def tokens_at_evaluations(logdir, **view):
    view = View("step", counters=("tokens",), **view)
    [run] = curves(analysed(logdir), "loss", ["run"], view).runs
    [validation] = (curve for curve in run.curves if curve.split == "validation")
    return validation.counters.get("tokens")


def test_only_scalars_that_rise_and_are_no_scores_or_speeds_are_offered(tmp_path):
    log = write(Log(tmp_path / "run"), range(1, 101), lambda step: 8 * step)
    for step in range(1, 101):
        log.scalar("accuracy", step / 100, step)
        log.scalar("batch_size", 8, step)
        log.scalar("tokens_per_second", 900 + step, step)
        log.scalar("learning_rate", min(step, 180 - step), step)
    metrics = overview(analysed(tmp_path), "", Status(version=0, loading=None)).metrics
    assert [metric.name for metric in metrics if metric.rises] == ["tokens"]


def test_a_counter_is_interpolated_between_its_points_and_unknown_beyond_them(tmp_path):
    write(Log(tmp_path / "run"), range(1, 26), lambda step: step**2, every=10)
    assert tokens_at_evaluations(tmp_path) == [None, 100, 250, 400, None]


@pytest.mark.parametrize(("forgotten", "expected"), [(0, [5, 10, 15, 20, 25, 30]), (10, None)])
def test_a_resumed_run_keeps_its_counter_unless_that_begins_again(tmp_path, forgotten, expected):
    clock = Clock()
    write(Log(tmp_path / "run", clock), range(1, 18), lambda step: step)
    write(Log(tmp_path / "run", clock), range(11, 31), lambda step: step - forgotten)
    assert tokens_at_evaluations(tmp_path) == expected


def test_a_zoom_is_in_the_counter(tmp_path):
    write(Log(tmp_path / "run"), range(1, 501), lambda step: 1000 * step)
    assert tokens_at_evaluations(tmp_path, limit=16, low=99_000, high=106_000) == [95_000, 100_000, 105_000, 110_000]
