import json
import os

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.tables import delimited, table_file
from tests.events import records, scalar_event

CLEAN = "epoch,loss,val_loss\n0,0.875,0.912\n1,0.625,0.534\n2,0.375,0.656\n"
ROWS = [{"epoch": 0, "loss": 0.875, "val_loss": 0.912}, {"epoch": 1, "loss": 0.625, "val_loss": 0.534}]
ROWS.append({"epoch": 2, "loss": 0.375, "val_loss": 0.656})


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def points(path):
    found = tbe.load(path).scalars().to_dict()
    series = {one["tag"]: list(zip(one["step"], one["value"], strict=True)) for one in found["series"]}
    return series, [problem["message"] for problem in found["problems"]]


def board(path, *keys):
    found = tbe.load(path).compare().to_dict()
    assert not found["problems"]
    return {row["experiment"]: tuple(row[key] for key in keys) for row in found["rows"]}


def events(values):
    return records(*(scalar_event("Loss/val", value, step, 1e9 + step) for step, value in enumerate(values)))


SAVED = {
    "padded": CLEAN.replace(",", ",     "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in CLEAN.split()
    ),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "byte order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Run 7, second try\nlr,0.1\n\n" + CLEAN,
    "repeated header": CLEAN.replace("\n2,", "\nepoch,loss,val_loss\n2,"),
    "header in another order": CLEAN.replace("2,0.375,0.656", "val_loss,epoch,note,loss\n0.656,2,resumed,0.375"),
    "half-written line": CLEAN + "3,0.2",
    "no last line end": CLEAN.rstrip(),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "tensors": CLEAN.replace("0.625", "tensor(0.625)"),
    "JSON Lines": "".join(json.dumps(row) + "\n" for row in ROWS) + '{"epoch": 3, "lo',
    "a JSON list": json.dumps(ROWS, indent=2),
}


@pytest.mark.parametrize("block", [1, 1 << 18])
@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, monkeypatch, content, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    expected = {name: [(row["epoch"], row[name]) for row in ROWS] for name in ROWS[0]}
    assert points(write(tmp_path, {"training.log": content})) == (expected, [])


@pytest.mark.parametrize("empty", ["", "NA", " ", "None"])
def test_an_empty_cell_is_no_point_but_nan_is_one(tmp_path, empty):
    series, messages = points(
        write(tmp_path, {"log.csv": f"step,loss,val_loss\n0,1,{empty}\n1,nan,2\n2,-nan,{empty}\n"})
    )
    assert (series["val_loss"], [step for step, _ in series["loss"]], messages) == ([(1, 2)], [0, 1, 2], [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3,0.25,0.5,7\n", "line 5 has 4 cells where the header has 3"),
        ("3,0.25,oops\n", "line 5: `oops` under `val_loss` is no number"),
        ("3,0.25,0.1", "line 5 has no line end and looks half-written"),
        ("3,0.2", "line 5 has no line end and looks half-written"),
    ],
)
def test_what_is_left_out_is_named_with_its_line(tmp_path, line, message):
    os.utime(write(tmp_path, {"log.csv": CLEAN + line}) / "log.csv", (0, 0))
    series, [found] = points(tmp_path)
    assert len(series["val_loss"]) == 3 and found.startswith(message)


@pytest.mark.parametrize("row", ["1.500;0,25", "1 500;0,25", "1,500;0.25", '"1,500";"0.25"'])
def test_thousands_are_told_from_decimals_by_the_other_cells(tmp_path, row):
    assert points(write(tmp_path, {"log.csv": f"step;loss\n{row}\n"})) == ({"loss": [(1500, 0.25)]}, [])


def test_a_table_beyond_the_limit_is_refused_and_the_rest_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(table_file, "MAX_BYTES", len(CLEAN))
    series, [message] = points(write(tmp_path, {"a/log.csv": CLEAN, "b/log.csv": CLEAN + "3,1,1\n"}))
    assert len(series["loss"]) == 3 and "larger than the limit" in message


NO_LOGS = {
    "houses.csv": ("id,price\n" + "1,250000\n" * 9000, "no `epoch` or `step` column"),
    "payments.csv": ("step,amount,cost\n1,5.5,2\n2,7.5,3\n", "no column that is named as a metric"),
    "examples.csv": ("epoch,label,pred,loss\n0,1,0.9,0.1\n0,0,0.2,0.2\n", "its rows are examples"),
    "sweep.csv": ("model,epoch,val_loss\na,7,0.5\nb,9,0.4\nc,12,0.6\n", "a row for each training"),
    "summary.json": ('{"epoch": 1, "loss": 0.5, "val_loss": 0.4}', "a summary"),
}


def test_other_tables_are_passed_over_in_silence_after_a_few_kilobytes(tmp_path, monkeypatch):
    write(tmp_path, {"log.csv": CLEAN} | {name: content for name, (content, _) in NO_LOGS.items()})
    sizes, read_into = [], LocalStore.read_into
    monkeypatch.setattr(LocalStore, "read_into", lambda *given: sizes.append(len(given[3])) or read_into(*given))
    assert board(tmp_path, "best") == {".": (0.534,)}
    assert max(sizes) <= 8192


@pytest.mark.parametrize("name", NO_LOGS)
def test_a_named_file_that_is_no_log_is_told_what_it_lacks(tmp_path, name):
    series, [message] = points(write(tmp_path, {name: NO_LOGS[name][0]}) / name)
    assert not series and NO_LOGS[name][1] in message


def test_a_crowd_of_logs_in_one_folder_is_no_data_set(tmp_path):
    assert len(board(write(tmp_path, {f"out/{n}.csv": f"epoch,loss\n0,{n}\n" for n in range(120)}))) == 120


def test_a_table_is_followed_as_it_grows_and_is_rewritten_with_more_columns(tmp_path):
    logdir = tbe.load(write(tmp_path, {"log.csv": "epoch,loss\n"}))
    for content, expected in (("epoch,loss\n0,0.875\n", ("train", 0.875)), (CLEAN, ("validation", 0.534))):
        write(tmp_path, {"log.csv": content})
        found = logdir.refresh().compare().to_dict()
        assert (found["split"], found["rows"][0]["best"]) == expected


LAYOUTS = {
    "counted from 1": {"run/log.csv": "Epoch,Train Loss,Val Loss\n1,0.875,0.912\n2,0.625,0.534\n3,0.375,0.656\n"},
    "a file for each split": {
        "run/train.csv": "epoch,loss\n0,0.875\n1,0.625\n2,0.375\n",
        "run/val.csv": "epoch,loss\n0,0.912\n1,0.534\n2,0.656\n",
    },
    "a column for the split": {
        "run/log.csv": "epoch,phase,loss\n"
        + "".join(f"{row['epoch']},train,{row['loss']}\n{row['epoch']},val,{row['val_loss']}\n" for row in ROWS)
    },
    "a row for each batch": {
        "run/log.csv": "epoch,batch,loss,val_loss\n"
        + "".join(f"{r['epoch']},{n},{r['loss']},{r['val_loss'] if n == 3 else ''}\n" for r in ROWS for n in range(4))
    },
    "a resume from an earlier epoch": {"run/log.csv": CLEAN.replace("\n1,", "\n1,0.7,0.1\n2,0.7,0.2\n1,")},
    "two formats": {"run/log.csv": CLEAN, "run/log.json": json.dumps(ROWS)},
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_one_training_is_one_row_however_it_is_laid_out(tmp_path, files):
    found = board(write(tmp_path, files), "best", "best_epoch", "epochs", "gap", "seconds")
    assert found == {"run": (0.534, 1, 3, pytest.approx(0.534 - 0.625), None)}


def test_several_trainings_in_a_folder_or_a_table_each_get_a_row(tmp_path):
    folds = "fold,epoch,val_loss\n0,0,0.5\n0,1,0.4\n1,0,0.7\n1,1,0.6\n"
    twice = CLEAN + "0,0.9,0.8\n1,0.8,0.7\n2,0.7,0.3\n"
    files = {"a/wide.csv": CLEAN, "a/deep.csv": CLEAN.replace("534", "111"), "b/log.csv": folds, "c/log.csv": twice}
    expected = {"a/wide": 0.534, "a/deep": 0.111, "b/fold_0": 0.4, "b/fold_1": 0.6, "c#1": 0.534, "c": 0.3}
    assert board(write(tmp_path, files), "best") == {name: (best,) for name, best in expected.items()}


@pytest.mark.parametrize("folder", ["run", "run/tensorboard", "elsewhere"])
def test_a_run_that_has_events_too_counts_once(tmp_path, folder):
    files = {"run/log.csv": CLEAN, f"{folder}/events.out.tfevents.1": events([0.91234, 0.53432, 0.65611])}
    assert list(board(write(tmp_path, files | {"other/log.csv": CLEAN.replace("534", "999")}))) == [folder, "other"]


def test_two_jobs_with_one_seed_are_two_runs_and_one_job_with_two_loggers_is_one(tmp_path):
    logged = events([0.91234, 0.53432, 0.65611])
    files = {f"sweep/{job}/.hydra/config.yaml": "seed: 1" for job in (0, 1)}
    files |= {"sweep/0/tb/1/events.out.tfevents.1": logged, "sweep/0/csv/1/log.csv": CLEAN}
    assert sorted(board(write(tmp_path, files | {"sweep/1/csv/1/log.csv": CLEAN}))) == ["sweep/0/tb/1", "sweep/1/csv/1"]


def test_a_table_that_repeats_a_far_folder_is_said_to_be_left_out(tmp_path):
    files = {"tb/wide/events.out.tfevents.1": events([0.91234, 0.53432, 0.65611]), "paper/tables/log.csv": CLEAN}
    found = tbe.load(write(tmp_path, files)).compare()
    assert [row.experiment for row in found.rows] == ["tb/wide"]
    assert [(one.path, "event files in tb/wide" in one.message) for one in found.problems] == [
        ("paper/tables/log.csv", True)
    ]


@pytest.mark.parametrize(
    ("name", "times", "seconds"),
    [
        ("timestamp", (1.7e9, 1.7e9 + 5, 1.7e9 + 12), 12),
        ("time", ("2024-05-01 10:00:00", "2024-05-01 10:00:30", "2024-05-01 10:01:00"), 60),
        ("elapsed", (10, 20, 31), 31),
        ("time", (10, 11, 12), None),
    ],
)
def test_seconds_come_only_from_a_column_that_is_a_clock(tmp_path, name, times, seconds):
    lines = [f"{line},{time}\n" for line, time in zip(CLEAN.split(), (name, *times), strict=True)]
    assert board(write(tmp_path, {"log.csv": "".join(lines)}), "seconds") == {".": (seconds,)}


def test_a_table_without_dates_exports_no_wall_times(tmp_path):
    [series] = tbe.load(write(tmp_path, {"log.csv": CLEAN})).scalars("loss").to_dict()["series"]
    assert series["wall_time"] == [None] * 3


def lightning(epochs):
    rows = (
        f"{e},{4 * e + n},1.5,,\n" + f"{e},{4 * e + 3},,{1 / (e + 1)},\n" * (n == 3) for e in epochs for n in range(4)
    )
    return "epoch,step,train_loss,val_loss,test_loss\n" + "".join(rows)


def test_lightning_resumes_join_and_later_calls_are_final_results(tmp_path):
    files = {
        "version_9/metrics.csv": lightning([0, 1]),
        "version_10/metrics.csv": lightning([2, 3]) + "4,16,,0.125,\n4,16,,,0.75\n",
        "version_10/checkpoints/epoch=3-step=16.ckpt": b"",
    }
    final = {"val_loss": 0.125, "test_loss": 0.75}
    assert board(write(tmp_path, files), "best", "epochs", "final", "checkpoint") == {
        "version_9": (0.25, 4, final, "version_10/checkpoints/epoch=3-step=16.ckpt")
    }


def trainer_state(losses):
    rows = [
        {"epoch": float(epoch), name: loss, "step": 10 * epoch}
        for epoch, loss in enumerate(losses, 1)
        for name in ("loss", "eval_loss")
    ]
    return json.dumps({"global_step": 10 * len(losses), "log_history": rows}, indent=2)


def test_the_newest_trainer_state_is_the_run(tmp_path):
    losses = [3, 1, 2] + [2.5] * 7
    write(tmp_path, {f"out/checkpoint-{10 * n}/trainer_state.json": trainer_state(losses[:n]) for n in (10, 2, 9)})
    write(tmp_path, {"out/checkpoint-20/model.safetensors": b""})
    assert board(tmp_path, "best_step", "epochs", "checkpoint") == {"out": (20, 10, "out/checkpoint-20")}
    for path in tmp_path.glob("out/*/*.json"):
        os.utime(path, (1e9, 1e9))
    write(tmp_path, {"out/checkpoint-20/trainer_state.json": trainer_state([7, 6])})
    assert board(tmp_path, "best", "epochs") == {"out": (6, 2), "out/checkpoint-100": (1, 10)}


@pytest.mark.parametrize("first", [0, 1])
def test_ultralytics_has_the_steps_of_its_event_files(tmp_path, first):
    rows = "".join(f"{first + n},{60 * n + 60},1.5,{score}\n" for n, score in enumerate((0.2, 0.4, 0.3)))
    write(tmp_path, {"train/results.csv": "epoch,time,train/box_loss,metrics/mAP50-95(B)\n" + rows})
    assert board(tmp_path, "best", "best_epoch", "best_step", "seconds") == {"train": (0.4, 1, 2, 180)}


def test_reinforcement_learning_goes_by_the_steps_of_its_environment(tmp_path):
    files = {
        "sb3/progress.csv": "rollout/ep_rew_mean,time/total_timesteps\n10,2048\n30,4096\n",
        "ray/progress.csv": "episode_reward_mean,done,timesteps_total,training_iteration,time_this_iter_s,timestamp\n"
        "10,False,2048,1,0.5,1700000000\n30,True,4096,2,0.5,1700000009\n",
    }
    write(tmp_path, files)
    for name, seconds in (("sb3", None), ("ray", 9)):
        assert board(tmp_path / name, "best", "best_step", "epochs", "seconds") == {".": (30, 4096, None, seconds)}


def test_a_state_with_one_short_loss_is_known_for_a_copy_by_its_other_values(tmp_path):
    row = {"epoch": 1.0, "grad_norm": 0.14672078192, "loss": 0.657, "step": 500}
    logged = records(*(scalar_event(f"train/{name}", row[name], 500) for name in ("loss", "grad_norm", "epoch")))
    files = {"out/checkpoint-500/trainer_state.json": json.dumps({"log_history": [row]}, indent=2)}
    assert list(board(write(tmp_path, files | {"out/runs/a/events.out.tfevents.1": logged}))) == ["out/runs/a"]


def test_a_bare_loss_anywhere_below_a_folder_validation_is_of_that_split(tmp_path):
    found = tbe.load(write(tmp_path, {"validation/wide/log.csv": "epoch,loss\n0,2\n1,1\n"})).compare()
    assert (found.split, found.rows[0].experiment) == ("validation", "validation/wide")
