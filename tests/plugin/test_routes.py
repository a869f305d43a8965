"""Through a real TensorBoard."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.plugin.loader import named_logdirs
from tests.events import Log, records, scalar_event, train
from tests.servers import TENSORBOARD, tensorboard


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "logs"
    train(folder / "good", [3, 1, 2])
    train(folder.parent / "outside", [9])
    log = Log(folder / "unmarked")
    for step in range(5000):
        log.scalar("loss", 50 if step == 3333 else 1, step)
    return folder


@pytest.fixture(scope="module")
def ask(logdir):
    with tensorboard("--logdir", logdir, "--ensemble_steps_per_epoch", "unm*=1000") as ask:
        assert ask("epochs")[0] == 200
        yield ask


def test_the_public_routes_serve_the_commands_json(ask, logdir):
    logs = tbe.load(logdir, {"unm*": 1000})
    assert ask("summary") == (200, logs.ensembles().to_dict())
    assert ask("epochs", tag="*loss", run="unm*") == (200, logs.epochs("*loss", run="unm*").to_dict())
    assert ask("explain", split="loss=test") == (
        200,
        tbe.load(logdir, {"unm*": 1000}, split="loss=test").explain().to_dict(),
    )
    assert ask("compare", metric="train/loss") == (200, logs.compare("train/loss").to_dict())


def test_curves_are_sent_only_for_the_runs_asked_for_and_only_if_the_page_lacks_them(ask):
    [good] = ask("internal/curves", metric="loss", run="good")[1]["runs"]
    again = ask("internal/curves", metric="loss", run=["good", "unmarked"], had=good["stamp"])[1]["runs"]
    assert [run["experiment"] for run in (good, *again)] == ["good", "unmarked"]


def test_a_long_curve_is_thinned_until_it_is_zoomed_and_is_smoothed_whole(ask):
    def drawn(**view):
        query = {"metric": "loss", "run": "unmarked", "steps_per_epoch": "unmarked=2", "limit": 100, **view}
        return ask("internal/curves", **query)[1]["runs"][0]["curves"][0]

    thinned, zoomed = drawn(smoothing=0.5), drawn(**{"from": 1660, "to": 1670})
    assert (thinned["total"], max(thinned["value"]), len(thinned["value"]) <= 100) == (2500, 25.5, True)
    assert max(thinned["smoothed"]) == pytest.approx((25.5 + 1) / 2)
    assert zoomed["epoch"] == list(range(1659, 1672))


def test_a_setting_in_the_request_beats_the_flag(ask):
    assert len(ask("epochs", run="unmarked", steps_per_epoch="unmarked=500")[1]["series"][0]["epochs"]) == 10


def test_batches_are_thinned_without_losing_the_spike_and_zooming_ends_at_the_raw_points(ask):
    [curve] = ask("internal/curves", metric="loss", run="unmarked")[1]["runs"][0]["curves"]
    [spike] = curve["spikes"]
    thinned = ask("internal/batches", id=curve["batches"], limit=40)[1]
    assert (thinned["total"], max(thinned["value"]), spike["step"], int(spike["x"])) == (5000, 50, 3333, 3)
    assert len(thinned["x"]) <= 40
    near = ask("internal/batches", id=curve["batches"], **{"from": spike["x"] - 0.0015, "to": spike["x"] + 0.0015})[1]
    assert (near["step"], near["value"]) == ([3332, 3333, 3334], [1, 50, 1])


@pytest.mark.parametrize(
    ("route", "query", "reason"),
    [
        ("epochs", {"steps_per_epoch": "0"}, "whole number"),
        ("epochs", {"steps_per_epoch": "9" * 5000}, "whole number"),
        ("epochs", {"restarts": "both"}, "restarts must be"),
        ("epochs", {"tag": "*a" * 1000}, "longer than"),
        ("summary", {"iteration": "x"}, "must be a number"),
        ("compare", {"metric": "absent"}, "no run has the metric"),
        ("compare", {"goal": "up"}, "'min' or 'max'"),
        ("internal/curves", {}, "metric is missing"),
        ("internal/batches", {"id": "[[]]"}, "no series"),
        ("internal/batches", {"id": "x", "from": "nan"}, "must be a number"),
        ("internal/batches", {"id": "x", "limit": "1e99"}, "whole number"),
        ("internal/ensemble", {"run": "../outside"}, "no ensemble"),
    ],
)
def test_a_bad_parameter_gets_a_400_with_the_reason(ask, route, query, reason):
    status, answer = ask(route, **query)
    assert status == 400
    assert reason in answer["error"]


def test_nothing_outside_the_logdir_is_served(ask, logdir):
    for run in ("../outside", str(logdir.parent / "outside"), "../*"):
        assert ask("epochs", run=run)[1]["series"] == []


def test_a_glob_that_would_stall_a_regular_expression_is_answered(ask, logdir):
    train(logdir / ("a" * 200), [1, 2])
    assert ask("epochs", run="*a" * 100 + "b")[1]["series"] == []


def test_twenty_pages_and_eight_writers_end_at_the_answer_of_a_cold_read(tmp_path):
    finished = threading.Event()

    def write(run):
        (tmp_path / str(run)).mkdir()
        with (tmp_path / str(run) / "events.out.tfevents.1").open("ab", buffering=0) as file:
            for epoch in range(40):
                events = [
                    scalar_event("train/loss", (step * 7 + run) % 13, step, 1e9 + step)
                    for step in range(50 * epoch, 50 * epoch + 50)
                ]
                data = records(*events, scalar_event("val/loss", epoch + run, epoch, 1e9 + 50 * epoch + 49.5))
                for part in (data[:1001], data[1001:]):  # Cut inside a record.
                    file.write(part)
                    finished.wait(0.04)

    def browse(page):
        statuses = []
        while not finished.is_set() and len(statuses) < 3000:
            statuses += [
                ask("internal/status", refresh=1)[0],
                ask("internal/overview", steps_per_epoch=[50] * (page % 2))[0],
            ]
            status, answer = ask("internal/curves", metric="loss", run=str(page % 8))
            drawn = [curve for run in answer["runs"] for curve in run["curves"]]
            statuses += [
                status,
                *(ask("internal/batches", id=each["batches"])[0] for each in drawn[:1] if each["batches"]),
            ]
        return statuses

    with tensorboard("--logdir", tmp_path) as ask, ThreadPoolExecutor(28) as pool:
        pages = [pool.submit(browse, page) for page in range(20)]
        try:
            list(pool.map(write, range(8)))
        finally:
            finished.set()
        assert {status for page in pages for status in page.result()} == {200}
        final = ask("epochs")[1]
    assert final == json.loads(json.dumps(tbe.load(tmp_path).epochs().to_dict()))
    assert [len(series["epochs"]) for series in final["series"]] == [40] * 16


def test_a_bad_flag_stops_tensorboard_with_the_reason(tmp_path):
    flags = ["--logdir", tmp_path, "--ensemble_steps_per_epoch", "many"]
    done = subprocess.run([*TENSORBOARD, *flags], capture_output=True, text=True, timeout=120)
    assert done.returncode
    assert "steps per epoch must be a whole number" in done.stderr


def test_a_logdir_spec_is_read_as_tensorboard_reads_it():
    assert named_logdirs("a:/x,b:s3://y/z,/bare:colon,gs://w") == [
        ("a", "/x"),
        ("b", "s3://y/z"),
        ("", "/bare:colon"),
        ("", "gs://w"),
    ]
