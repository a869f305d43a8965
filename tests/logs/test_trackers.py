"""W&B and MLflow write these logs themselves, offline, and their clients say what is in them."""

import contextlib
import json
import math
import os
import shutil
import sqlite3
import time

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs.masking import MASK
from tests.events import Log
from tests.logs import trackers
from tests.logs.test_tables import board, write

VAL = [0.91234, 0.53432, 0.65611]


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in trackers.offline(tmp_path_factory.mktemp("home")).items():
            patch.setenv(name, value)
        yield


def logged(path):
    found = tbe.load(path).scalars().to_dict()["series"]
    return {(one["run"], one["tag"]): list(zip(one["step"], one["value"], strict=True)) for one in found}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def wandb(tmp_path_factory):
    """The folder, and for each run what its client said when it ended."""
    root, said = tmp_path_factory.mktemp("project"), {}
    with trackers.wandb_service():
        config = {"lr": 0.1, "net": {"depth": 2}, "api_key": "hunter2", "epochs": 3}
        with trackers.wandb_run(root, "wide", group="sweep", config=config) as run:
            run.define_metric("val/score", summary="min")
            run.config.update({"lr": 0.2}, allow_val_change=True)
            for epoch, loss in enumerate(VAL):
                for batch in range(400):
                    run.log({"train/loss": 1 / (1 + batch), "grad": {"norm": batch}, "note": "x" * 40, "flag": True})
                run.log({"val/loss": loss, "val/score": epoch + 0.5, "epoch": epoch, "odd": math.nan})
            said["wide"] = run.id, dict(run.summary), run.step
        for name, code in (("same", 0), ("same", 1)):
            run = trackers.wandb_run(root, name)
            run.define_metric("*", step_metric="trainer/global_step")
            for epoch, loss in enumerate(VAL):
                run.log({"val/loss": loss + 1 + code, "trainer/global_step": 10 * epoch + 9, "epoch": epoch})
            said[code] = run.id
            run.finish(code)
    return root, said


def test_a_wandb_run_has_its_name_group_config_and_every_point(wandb):
    root, said = wandb
    _, summary, steps = said["wide"]
    found = {tag: own for (run, tag), own in logged(root).items() if run == "wandb/sweep/wide"}
    assert found.keys() == {"train/loss", "grad.norm", "val/loss", "val/score", "epoch", "odd"}
    assert found["train/loss"] == [(401 * epoch + n, 1 / (1 + n)) for epoch in range(3) for n in range(400)]
    assert found["val/loss"] == [(400, VAL[0]), (801, VAL[1]), (steps - 1, summary["val/loss"])]
    [row] = tbe.load(root).compare("loss", run="*wide").rows
    assert (row.best, row.best_epoch, row.epochs) == (VAL[1], 1, 3)
    assert dict(row.hparams) == {"lr": 0.2, "net.depth": 2, "api_key": MASK, "epochs": 3}


def test_wandb_runs_of_one_name_stay_apart_and_go_by_the_step_that_was_defined(wandb):
    root, said = wandb
    rows = tbe.load(root).compare("loss", run="*same").rows
    assert [(row.experiment, row.best_step) for row in rows] == [(f"wandb/{said[n]}/same", 19) for n in (0, 1)]


@pytest.fixture
def wide(wandb, tmp_path):
    """A copy of one run's file."""
    root, said = wandb
    source = next(root.glob(f"wandb/*/run-{said['wide'][0]}.wandb"))
    (tmp_path / source.relative_to(root)).parent.mkdir(parents=True)
    return shutil.copy(source, tmp_path / source.relative_to(root))


def test_a_wandb_file_is_followed_as_it_grows_and_one_cut_by_a_kill_is_named(wide, tmp_path):
    data, whole, logdir = wide.read_bytes(), logged(tmp_path), tbe.load(tmp_path)
    counts = []
    within_a_record = data.index(b"x" * 40, 100_000)  # Records vary in length, so a fixed place may lie between two.
    for end in (5, 40_000, 65_536, 65_539, within_a_record):
        wide.write_bytes(data[:end])
        assert not logdir.refresh().problems
        counts.append(sum(len(one["step"]) for one in logdir.scalars().to_dict()["series"]))
    assert 0 == counts[0] < counts[1] < counts[2] <= counts[3] < counts[4]
    os.utime(wide, (1e9, 1e9))
    assert ["middle of a record" in problem.message for problem in tbe.load(tmp_path).problems] == [True]
    wide.write_bytes(data)
    assert logdir.refresh().scalars().to_dict() == tbe.load(tmp_path).scalars().to_dict() and logged(tmp_path) == whole


def test_damage_in_a_wandb_file_costs_one_block(wide, tmp_path):
    data, whole = bytearray(wide.read_bytes()), logged(tmp_path)["wandb/sweep/wide", "train/loss"]
    data[40_000:40_010] = bytes(10)
    wide.write_bytes(data)
    left = logged(tmp_path)["wandb/sweep/wide", "train/loss"]
    assert set(left) < set(whole) and left[-1] == whole[-1] and len(left) > 1000
    assert ["is damaged" in problem.message for problem in tbe.load(tmp_path).problems] == [True]


def test_a_training_logged_in_three_ways_is_one_row_with_what_each_adds(wide, tmp_path):
    log = Log(tmp_path / "runs/a", clock=lambda: os.path.getmtime(wide) - 20)
    for epoch, loss in enumerate(VAL):
        log.scalar("Loss/val", loss, epoch)
    lines = "".join(f"Epoch {e}/3 val loss: {loss:.4f} val f1: 0.{e}5\n" for e, loss in enumerate(VAL, 1))
    logdir = tbe.load(write(tmp_path, {"slurm-1.out": lines}))
    [row] = logdir.compare("loss").rows
    assert (row.experiment, row.best, row.hparams["lr"]) == ("runs/a", pytest.approx(VAL[1], abs=1e-7), 0.2)
    assert [(row.best, row.best_step) for row in logdir.compare("f1").rows] == [(0.35, 2)]
    assert logged(tmp_path)["runs/a", "val/score"] == [(0, 0.5), (1, 1.5), (2, 2.5)]


def test_a_checkpoint_under_a_runs_id_is_that_runs(wandb, wide, tmp_path):
    write(tmp_path, {(name := f"digits/{wandb[1]['wide'][0]}/checkpoints/epoch=1-step=802.ckpt"): b""})
    assert tbe.load(tmp_path).compare("loss").rows[0].checkpoint == name


def test_of_a_wandb_folder_without_its_file_the_printed_log_and_the_config_are_read(tmp_path):
    config = "wandb_version: 1\nlr:\n  value: 0.1\n_wandb:\n  value: {cli_version: 1}\ntoken:\n  value: hunter2\n"
    lines = "".join(f"Epoch {epoch} val_loss: {loss}\n" for epoch, loss in enumerate(VAL))
    write(tmp_path / "wandb/run-20250101_120000-abc/files", {"config.yaml": config, "output.log": lines})
    assert list(board(tmp_path, "best", "hparams").values()) == [(VAL[1], {"lr": 0.1, "token": MASK})]


@pytest.fixture(scope="module", params=["mlruns", "mlflow.db"])
def mlflow(request, tmp_path_factory):
    from mlflow.entities import Metric, Param

    root = tmp_path_factory.mktemp("project")
    store = root / request.param
    client = trackers.mlflow_client(f"sqlite:///{store}" if store.suffix else store.as_uri())
    digits, scratch = (client.create_experiment(name, (root / "saved").as_uri()) for name in ("digits", "scratch"))
    parent = client.create_run(digits, run_name="search").info.run_id
    for experiment, name, status in (
        (digits, "whole", "FINISHED"),
        (digits, "crashed", "FAILED"),
        (digits, "mistake", None),
        (scratch, "probe", None),
    ):
        tags = {"mlflow.parentRunId": parent} if name == "whole" else {}
        run = client.create_run(experiment, tags=tags, run_name=name).info.run_id
        params = {"lr": "0.01", "net/depth": "2", "code": "007", "norm": "None", "db": "mysql://me:hunter2@host"}
        # All in one millisecond, as when a history is logged after the training.
        now, worse = int(time.time() * 1000), len(name) / 10
        metrics = [Metric("train/loss", 1 / (step + 1) + step * 7 % 5 / 4, now, step) for step in range(30)]
        metrics += [Metric("val.loss", loss + worse, now, 10 * epoch + 9) for epoch, loss in enumerate(VAL)]
        client.log_batch(run, [*metrics, Metric("odd", math.nan, now, 0)], [Param(*item) for item in params.items()])
        client.set_terminated(run, status) if status else client.delete_run(run) if name == "mistake" else None
    client.delete_experiment(scratch)
    return root, client, digits


def test_every_point_name_and_param_is_as_mlflows_client_gives_it(mlflow):
    root, client, digits = mlflow
    before, expected = files_in(root), {}
    store = "mlruns" if (root / "mlruns").exists() else "mlflow"
    for run in client.search_runs([digits]):
        name = f"{store}/digits/{'search/' * ('mlflow.parentRunId' in run.data.tags)}{run.info.run_name}"
        for key in run.data.metrics:
            history = client.get_metric_history(run.info.run_id, key)
            expected[name, key] = sorted((one.step, None if math.isnan(one.value) else one.value) for one in history)
    assert logged(root) == expected and len(expected) == 6
    params = {"lr": 0.01, "net/depth": 2, "code": "007", "norm": None, "db": f"mysql://me:{MASK}@host"}
    assert board(root, "best_epoch", "epochs", "hparams")[f"{store}/digits/search/whole"] == (1, 3, params)
    assert files_in(root) == before


def test_mlflow_is_followed_while_it_writes(mlflow):
    root, client, digits = mlflow
    logdir, run = tbe.load(root), client.create_run(digits, run_name="live").info.run_id
    for step, loss in enumerate(VAL):
        client.log_metric(run, "val_loss", loss, step=step)
        assert logdir.refresh().scalars(run="*live").to_dict()["series"][0]["value"] == VAL[: step + 1]
    assert logdir.compare(run="*live").rows[0].status == "running"
    client.delete_run(run)
    assert len(logdir.refresh().compare().rows) == 2


def test_a_damaged_file_of_mlflow_is_named_and_the_rest_loads(mlflow, tmp_path):
    shutil.copytree(mlflow[0], tmp_path / "bad")
    shutil.copytree(mlflow[0], tmp_path / "good")
    for path in [*tmp_path.glob("bad/*.db"), *tmp_path.glob("bad/mlruns/*/*/metrics/train/loss")]:
        path.write_bytes(path.read_bytes()[:200] + b"\n?\n")
    found = tbe.load(tmp_path).compare()
    assert sum(row.experiment.startswith("good") for row in found.rows) == 2
    assert {problem.path.partition("/")[0] for problem in tbe.load(tmp_path).problems} == {"bad"}


@pytest.mark.parametrize("mlflow", ["mlflow.db"], indirect=True)
def test_a_database_with_a_write_ahead_log_is_read_with_nothing_written_beside_it(mlflow, tmp_path):
    with contextlib.closing(
        sqlite3.connect(shutil.copy(mlflow[0] / "mlflow.db", tmp_path), isolation_level=None)
    ) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("UPDATE metrics SET value = 0.125 WHERE key = 'val.loss'")
        before = files_in(tmp_path)
        assert set(board(tmp_path, "best").values()) == {(0.125,)} and files_in(tmp_path) == before
    assert len(board(tmp_path)) == 2 and os.listdir(tmp_path) == ["mlflow.db"]


CATBOOST = {
    "meta": {
        "iteration_count": 3,
        **{f"{kind}_sets": [kind] for kind in ("learn", "test")},
        **{f"{kind}_metrics": [{"name": "Logloss", "best_value": "Min"}] for kind in ("learn", "test")},
    },
    "iterations": [{"iteration": n, "passed_time": n, "learn": [1 / (n + 3)], "test": [v]} for n, v in enumerate(VAL)],
}


@pytest.mark.parametrize("kept", ["tables", "json", "json tables events"])
def test_catboost_info_is_one_run_ranked_by_its_held_out_set(tmp_path, kept):
    files = {"catboost_training.json": json.dumps(CATBOOST)} if "json" in kept else {}
    for place in ("learn", "test"):
        values = [one[place][0] for one in CATBOOST["iterations"]]
        if "tables" in kept:
            files[f"{place}_error.tsv"] = "iter\tLogloss\n" + "".join(f"{n}\t{v}\n" for n, v in enumerate(values))
        if "events" in kept:
            log = Log(tmp_path / "catboost_info" / place)
            for step, value in enumerate(values):
                log.scalar("Logloss", value, step)
            log.path.rename(log.path.with_name("events.out.tfevents"))
    write(tmp_path / "catboost_info", files)
    assert board(tmp_path, "best", "best_step", "epochs") == {"catboost_info": (pytest.approx(VAL[1]), 1, None)}


def test_mmengines_work_dir_is_one_run_across_its_launches(tmp_path):
    def launch(name, epochs):
        rows = []
        for epoch in epochs:
            steps = (10 * epoch - 5, 10 * epoch)
            rows += [{"lr": 0.1, "loss": 1 / step, "epoch": epoch, "iter": step, "step": step} for step in steps]
            rows.append({"accuracy/top1": 100 - 10 * VAL[epoch - 1], "time": 0.2, "step": epoch})
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        config = "model = dict(depth=50, token='hunter2', hook=open('x', 'w'))\ntrain_cfg = dict(max_epochs=3)\n"
        write(tmp_path / "r50" / name / "vis_data", {"scalars.json": lines, f"{name}.json": lines, "config.py": config})

    launch("20250101_120000", [1, 2])
    launch("20250102_120000", [3])
    [row] = tbe.load(tmp_path).compare("accuracy/top1").rows
    assert (row.experiment, row.best_epoch, row.best_step, row.epochs) == ("r50", 1, 20, 3)
    assert (row.hparams["model.depth"], row.hparams["model.token"]) == (50, MASK)


def test_wandbs_exit_status_and_define_metric_are_believed(wandb):
    root, said = wandb
    status = {row.experiment: row.status for row in tbe.load(root).compare("loss").rows}
    assert [status[f"wandb/{said[code]}/same"] for code in (0, 1)] == ["finished", "stopped"]
    found = tbe.load(root).compare(run="*wide")
    assert (found.metric, found.goal, found.rows[0].best, found.rows[0].planned_epochs) == ("score", "min", 0.5, 3)


def test_mlflows_status_is_believed(mlflow):
    rows = tbe.load(mlflow[0]).compare().rows
    assert {row.experiment.rpartition("/")[2]: row.status for row in rows} == {
        "whole": "finished",
        "crashed": "stopped",
    }
