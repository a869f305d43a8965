"""People point TensorBoard at the top of their project."""

import json
import shutil

import fsspec
import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs.local import LocalStore
from tests.events import train
from tests.logs.test_tables import CLEAN, board, write

NOT_OURS = [
    ".venv/lib/python3.11/site-packages/pkg",
    "env/lib/python3.11/idlelib",
    "web/node_modules/pkg",
    ".cache/huggingface",
    ".Trash-1000/files",
    ".local/share/Trash/files",
]


def said(result):
    return [f"{problem.path}: {problem.message}" for problem in result.problems]


@pytest.mark.parametrize("folder", NOT_OURS)
def test_environments_caches_and_the_trash_are_passed_over_unless_given_as_the_path(tmp_path, folder):
    files = {f"{folder}/log.csv": CLEAN, "env/pyvenv.cfg": "", "env/runs/log.csv": CLEAN, "lib/log.csv": CLEAN}
    assert sorted(board(write(tmp_path, files))) == ["env/runs", "lib"]
    assert list(board(tmp_path / folder)) == ["."]
    for name, content in files.items():
        fsspec.filesystem("memory").pipe(f"{tmp_path}/{name}", content.encode())
    assert sorted(board(f"memory://{tmp_path}")) == ["env/runs", "lib"]


@pytest.mark.parametrize("how", ["link", "copy", "broken link"])
def test_the_event_file_that_wandb_links_to_is_one_run_under_its_own_name(tmp_path, how):
    events = train(tmp_path / "zoo/wide", [3, 2]).path
    twin = tmp_path / "wandb/run-20250101_120000-abcd1234/files" / events.name
    twin.parent.mkdir(parents=True)
    shutil.copy(events, twin) if how == "copy" else twin.symlink_to(events if how == "link" else "/gone")
    assert list(board(tmp_path)) == ["zoo/wide"]


def test_an_event_file_with_two_names_is_read_once(tmp_path):
    events = train(tmp_path / "runs/wide", [3, 2]).path
    (tmp_path / "best").mkdir()
    (tmp_path / "best" / events.name).symlink_to(events)
    assert (list(board(tmp_path)), list(board(tmp_path / "best"))) == (["runs/wide"], ["."])


def test_a_link_is_followed_to_another_disk_but_not_upwards(tmp_path):
    write(tmp_path, {f"{name}/log.csv": CLEAN for name in ("home/mine/a", "home/theirs", "disk/mine/b", "disk/theirs")})
    for link, target in {"home/mine/up": "..", "home/mine/far": "../../disk/mine", "disk/mine/up": ".."}.items():
        (tmp_path / link).symlink_to(target)
    (tmp_path / "home/mine/a/top").symlink_to("..")
    found = tbe.load(tmp_path / "home/mine").compare()
    assert sorted(row.experiment for row in found.rows) == ["a", "far/b"]
    assert [line.partition(",")[0] for line in said(found)] == [
        f"{link}: is a link to a folder above it" for link in ("up", "far/up")
    ]


def test_a_column_epoch_of_unix_times_makes_no_run(tmp_path):
    rows = "".join(f"{1_700_000_000 + n},52.{n},4.{n},{n % 7 + 3.5}\n" for n in range(500))
    assert not board(write(tmp_path, {"gps.csv": "epoch,lat,lon,accuracy\n" + rows}))


@pytest.mark.parametrize("odd", [{"all_runs.csv": "name,best\nx,1\n"}, {"r0.csv": ""}, {"r0.csv": "a,b\n1,2\n"}])
@pytest.mark.parametrize("name", ["r{}".format, lambda n: "r" + "".join(chr(97 + int(digit)) for digit in str(n))])
def test_one_odd_file_does_not_decide_for_a_crowd_of_logs(tmp_path, odd, name):
    logs = {f"{name(n)}.csv": f"epoch,loss\n0,{n}\n" for n in range(1, 102)}
    assert len(board(write(tmp_path, logs | odd))) == 101


def test_a_log_among_the_files_of_a_data_set_is_found(tmp_path):
    files = {f"{n:04}.csv": "x,y\n1,2\n" for n in range(150)}
    assert list(board(write(tmp_path, files | {"wide.csv": CLEAN}))) == ["."]


def test_a_glob_takes_every_file_of_a_crowd(tmp_path):
    (tmp_path / "members").mkdir()
    np.save(tmp_path / "y.npy", labels := np.arange(40) / 7)
    for n in range(101):
        np.save(tmp_path / f"members/{'seed' * (n < 10)}{n}.npy", labels + np.random.default_rng(n).normal(size=40))
    [found] = tbe.load(tmp_path).members(predictions="members/*.npy", labels="y.npy")
    assert len(found.members) == 101


def test_a_data_set_in_many_small_folders_is_only_sampled(tmp_path, monkeypatch):
    files = {f"data/{n // 50}/{n:06}.json": json.dumps({"boxes": [n]}) for n in range(6000)}
    write(
        tmp_path, files | {f"{side}/{n}.json": f'{{"step": 0, "loss": {n}}}\n' * 2 for n in range(20) for side in "az"}
    )
    opened, read_into = set(), LocalStore.read_into
    monkeypatch.setattr(LocalStore, "read_into", lambda *given: opened.add(given[1]) or read_into(*given))
    assert len(board(tmp_path)) == 40
    assert len(opened) < 2500


def test_what_looks_like_a_log_a_model_or_predictions_and_is_not_read_is_named_once_for_each_kind(tmp_path):
    wide = "epoch,loss," + ",".join(f"m{n}" for n in range(9999)) + "\n" + "0," * 10000 + "0\n"
    files = {"run/log.csv": CLEAN, "w.csv": wide, "a/history.xlsx": "", "b/history.xlsx": "", "old/train.log.gz": ""}
    files |= {
        "run/net.gguf": "",
        "run/preds_a.csv": "id,p\n1,0.5\n",
        "run/preds_b.csv": "id,p\n1,0.5\n",
        "holiday.xlsx": "",
    }
    logdir = tbe.load(write(tmp_path, files | {f"nets/{n}.pt": "" for n in range(101)}))
    logs = sorted(said(logdir))
    assert logs == [
        "a/history.xlsx: looks like a log, but logs in .xlsx files are not read; save it as CSV. "
        "The same goes for 1 more",
        "old/train.log.gz: looks like a log, but is compressed; unpack it first",
        "w.csv: looks like a log, but has more than the limit of 10,000 columns",
    ]
    assert sorted(line.partition(":")[0] for line in said(logdir.ensembles())[3:]) == ["nets/0.pt", "run/net.gguf"]
    assert [line.partition(":")[0] for line in said(logdir.members())[3:]] == ["run/preds_a.csv"]
