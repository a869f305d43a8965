import contextlib
import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.export import report_data
from tests.curves.notation import write
from tests.events import Log, train

DEMO = Path(__file__).parents[2] / "demo_logs"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_epochs_prints_a_table_that_says_where_its_boundaries_came_from(run, tmp_path):
    train(tmp_path / "a", [0.5, math.nan])
    assert run("epochs", tmp_path, "--tag", "val/*") == (
        0,
        "a: val/loss (validation, per epoch)\n"
        "Epochs end where validation follows training, which assumes one validation an epoch.\n"
        "epoch  value  step\n"
        "─────  ─────  ────  ────────────\n"
        "    0    0.5     4\n"
        "    1      –     8  1 non-finite\n",
        "",
    )


def test_a_damaged_file_is_named_on_stderr_and_in_the_json_and_the_rest_loads(run, tmp_path):
    train(tmp_path / "good", [1, math.inf])
    (tmp_path / "events.out.tfevents.0").write_bytes(b"not events at all")
    status, out, err = run("epochs", tmp_path, "--format", "json")
    answer = json.loads(out, parse_constant=pytest.fail)
    assert (status, len(answer["series"]), answer["problems"][0]["path"]) == (0, 2, "events.out.tfevents.0")
    assert err.startswith("tb-ensemble: events.out.tfevents.0: holds no intact record")


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["epochs", "absent"], 1, "No such file"),
        (["epochs", "empty"], 1, "no scalars were found"),
        (["summary", "logs"], 1, "add_graph"),
        (["epochs", "logs", "--tag", "absent"], 1, "no series matches"),
        (["compare", "logs", "--metric", "absent"], 1, "there are: loss"),
        (["report", "empty", "-o", "out.html"], 1, "no scalars and no models"),
        (["epochs", "logs", "-o", "absent/out.txt"], 1, "absent/out.txt: cannot be written"),
        (["epochs", "logs", "--steps-per-epoch", "0"], 2, "whole number"),
        (["epochs", "logs", "--steps-per-epoch", "=5"], 2, "GLOB=VALUE"),
        (["epochs", "logs", "--format", "svg"], 2, "invalid choice"),
        (["report", "logs"], 2, "required"),
        (["summary", DEMO, "--format", "svg"], 2, "choose it with --run"),
    ],
)
def test_a_failure_has_its_status_and_its_reason(run, tmp_path, monkeypatch, arguments, status, reason):
    monkeypatch.chdir(tmp_path)
    train("logs", [1, 2])
    os.mkdir("empty")
    got, out, err = run(*arguments)
    assert (got, out) == (status, "")
    assert reason in err


def test_a_file_that_only_awaits_a_setting_is_no_failure(run, tmp_path):
    (tmp_path / "loss.dat").write_text("# step, loss_train, loss_test, metrics_test\n0 1 2 3 4\n1 5 6 7 8\n")
    status, out, err = run("epochs", tmp_path, "--format", "json")
    assert (status, json.loads(out)["series"]) == (0, [])
    assert "--loss-components" in err


@pytest.mark.parametrize("command", ["epochs", "compare"])
def test_names_stay_text_in_a_terminal_and_in_a_spreadsheet(run, tmp_path, command):
    train(tmp_path / "=cmd()\x1b[2J\n", [-1, 2])
    table, rows = run(command, tmp_path)[1], list(csv.reader(io.StringIO(run(command, tmp_path, "--format", "csv")[1])))
    assert "=cmd()\\x1b[2J\\n" in table
    assert "\x1b" not in table
    assert {row[0] for row in rows[1:]} == {"'=cmd()\\x1b[2J\\n"}
    assert any("-1.0" in row for row in rows), "a negative number is no formula"


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(run, tmp_path, monkeypatch):
    train(tmp_path / "logs", [1, 2])
    (tmp_path / "out.json").write_text("earlier")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    status, _, err = run("epochs", tmp_path / "logs", "-o", tmp_path / "out.json")
    assert (status, (tmp_path / "out.json").read_text(), sorted(os.listdir(tmp_path))) == (
        1,
        "earlier",
        ["logs", "out.json"],
    )
    assert "No space left" in err


def test_no_name_can_end_the_reports_script(run, tmp_path):
    Log(tmp_path / "<!--").scalar("</script><script>alert(1)", 1, 0)
    assert run("report", tmp_path, "-o", tmp_path / "out.html")[0] == 0
    page = (tmp_path / "out.html").read_text()
    assert page.count("</script") == 2
    data = json.loads(re.search(r'id="ensemble-data">(.*?)</script>', page).group(1))
    assert data["overview"]["experiments"][0]["name"] == "<!--"


def test_the_report_of_the_demo_is_under_two_megabytes_and_names_no_path(run, tmp_path):
    assert run("report", DEMO, "-o", tmp_path / "out.html")[0] == 0
    assert (tmp_path / "out.html").stat().st_size < 2_000_000
    assert str(DEMO) not in (tmp_path / "out.html").read_text()


def test_a_report_can_be_of_some_runs(run, tmp_path):
    for name in ("wanted", "private"):
        train(tmp_path / "logs" / name, [1, 2])
    run("report", tmp_path / "logs", "--run", "w*", "-o", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text()
    assert ('"wanted"' in page, '"private"' in page) == (True, False)


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        ("import tb_ensemble_plugin.plugin.loader", "numpy tensorflow torch google.protobuf rich fsspec"),
        (
            "from tb_ensemble_plugin.cli.main import main\ntry: main(['--help'])\nexcept SystemExit: pass",
            "numpy tensorboard rich",
        ),
        (f"from tb_ensemble_plugin import *\nstr(load({str(DEMO)!r}).ensembles())", "tensorflow torch keras pandas"),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(code, forbidden):
    script = f"{code}\nimport sys\nprint(sorted(set({forbidden.split()}) & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.endswith(
        "[]\n"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_told_what_goes_on_until_the_output_begins(tmp_path):
    train(tmp_path / "[red]", [0.5, 0.4])
    ours, theirs = os.openpty()
    code = "import sys, tb_ensemble_plugin.cli.main as m; sys.exit(m.main())"
    command, environment = [sys.executable, "-c", code, "epochs", "[red]"], {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=tmp_path, env=environment) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # Linux's way of saying that the other side has closed.
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0
    assert shown.index(b"Reading [red]") < shown.rindex(b"Working out the answer") < shown.index(b"train/loss")


def test_a_report_that_runs_out_of_room_keeps_the_best_runs_of_each_metric_and_says_so(run, tmp_path, monkeypatch):
    for number in range(20):
        train(tmp_path / f"run{number}", [2, 1 - number / 100])
        Log(tmp_path / f"run{number}/other").scalar("accuracy", 0.5, 0)
    monkeypatch.setitem(report_data.BYTES, "curves", 12_000)
    assert run("report", tmp_path, "-o", tmp_path / "out.html")[0] == 0
    data = json.loads(re.search(r'id="ensemble-data">(.*?)</script>', (tmp_path / "out.html").read_text()).group(1))
    losses = list(data["curves"]["loss"])
    assert 1 < len(losses) < 20 and losses == [f"run{19 - place}" for place in range(len(losses))]
    assert data["curves"]["accuracy"]
    assert f"It has the curves of loss for the best {len(losses)} of 20 runs." in data["overview"]["left_out"]


def test_a_narrow_terminal_gets_every_column_in_tables_that_fit(tmp_path):
    train(tmp_path / "first_run", [3, 2, 1])
    command = [Path(sys.executable).with_name("tb-ensemble"), "compare", tmp_path]

    def table(columns):
        printed = subprocess.run(command, env={**os.environ, "COLUMNS": columns}, capture_output=True, text=True)
        return printed.stdout.splitlines()[1:]

    def cells(lines):
        return [cell for line in lines if line.startswith("first_run") for cell in line.split()[1:]]

    wide, narrow = table("200"), table("40")
    assert max(map(len, narrow)) <= 40 < max(map(len, wide))
    assert cells(narrow) == cells(wide)


def test_the_best_epoch_is_also_given_as_a_loop_that_counts_from_one_logged_it(tmp_path, capsys):
    log = Log(tmp_path / "run")
    for epoch in range(1, 21):
        log.scalar("train/loss", 1 / epoch, epoch)
        log.scalar("val/loss", 1 + abs(epoch - 5), epoch)
    main(["compare", str(tmp_path)])
    _, header, _, row = capsys.readouterr().out.splitlines()
    cells = dict(zip(re.split(" {2,}", header), re.split(" {2,}", row), strict=True))
    assert (cells["at epoch"], cells["logged as"]) == ("4", "5")


def test_without_epochs_it_prints_values_by_step_and_gives_the_reason_once(run, tmp_path):
    for name in "ab":
        write(tmp_path / name, "loss 1-100 =1..100")
    out = run("epochs", tmp_path)[1]
    assert re.search(r"^ *96–100 +98$", out, re.M)
    assert (out.count("no epochs, so means by step"), out.count("set the steps per epoch")) == (2, 1)


def test_many_tags_without_epochs_get_a_line_each(run, tmp_path):
    write(tmp_path, "+".join(f"norm/{letter}" for letter in "abcdefghij") + " 1-600 =2")
    lines = run("epochs", tmp_path)[1].splitlines()
    assert (len(lines), lines[-1].split()) == (14, ["norm/j", *"222222"])


def test_a_problem_of_many_runs_is_said_once_with_a_count(run, tmp_path):
    train(tmp_path / "ranked", [1, 2])
    for number in range(30):
        write(tmp_path / f"unranked{number}", "loss 0-9")
    err = run("compare", tmp_path, "--metric", "val/loss")[2]
    assert err == "tb-ensemble: unranked0: is not ranked: it has no validation loss (and 29 more like it)\n"


def test_help_lists_only_the_flags_that_bear_on_the_command(run):
    assert "--steps-per-epoch" in run("epochs", "--help")[1]
    assert "--steps-per-epoch" not in run("members", "--help")[1]
