import io
import math

import pandas
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tests.events import Log
from tests.servers import ROOT


def test_every_point_equals_tensorboards():
    run = ROOT / "demo_logs/torch_noisy_labels"
    theirs, frame = EventAccumulator(str(run), {"scalars": 0}).Reload(), tbe.load(run).scalars().to_pandas()
    assert set(frame.tag) == set(theirs.Tags()["scalars"])
    for tag, points in frame.groupby("tag", observed=True):
        assert list(zip(points.wall_time, points.step, points.value, strict=True)) == [
            (event.wall_time, event.step, event.value) for event in theirs.Scalars(tag)
        ]


def test_the_csv_holds_the_same_points_with_odd_names_and_values(tmp_path, capsys):
    log = Log(tmp_path / 'a,"b"')
    values = [0.25, math.nan, -math.inf, 1e-30, 3]
    for step, value in zip([0, 7, -1, 2**62, 7], values, strict=True):
        log.scalar("=loss", value, step)
        log.scalar("other", 0.1, step)
    assert main(["scalars", str(tmp_path), "--tag", "*loss"]) == 0
    frame = pandas.read_csv(io.StringIO(capsys.readouterr().out), dtype={"value": "float32"})
    assert (set(frame.run), set(frame.tag), list(frame.step)) == ({'a,"b"'}, {"'=loss"}, [0, 7, -1, 2**62, 7])
    assert frame.value.equals(pandas.Series(values, dtype="float32"))
    assert tbe.load(tmp_path).scalars("other").to_csv().splitlines()[1].endswith(",0.1")


def test_series_come_in_one_order_however_much_each_read_found(tmp_path):
    log, tags = Log(tmp_path), ["zebra_with_a_long_name", "b", "medium_name", "a"]
    logs = tbe.load(tmp_path)
    for step in range(300):
        for tag in tags[: step + 1]:
            log.scalar(tag, 1, step)
        if step < 4:
            logs.refresh()
    assert [one.tag for one in logs.refresh().epochs()] == [one.tag for one in tbe.load(tmp_path).epochs()] == tags
