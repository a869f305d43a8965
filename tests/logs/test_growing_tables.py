import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.tables import growing
from tests.logs.test_tables import points, write

FORMATS = {
    "log.csv": ("step,note,loss,val_loss\n", lambda n: f"{n},é,{1 / (n + 1)},{'' if n % 9 else n / 8}\n"),
    "log.jsonl": ("", lambda n: json.dumps({"step": n, "loss": 1 / (n + 1)}) + "\n"),
}


def text_of(name, rows):
    header, line = FORMATS[name]
    return header + "".join(map(line, rows))


def losses(logdir):
    return logdir.refresh().scalars("loss").to_dict()["series"][0]["value"]


@pytest.mark.parametrize("name", FORMATS)
def test_only_what_was_appended_is_read_unless_the_file_was_rewritten(tmp_path, monkeypatch, name):
    logdir = tbe.load(write(tmp_path, {name: text_of(name, range(30_000))}))
    assert len(losses(logdir)) == 30_000
    sizes, read_into = [], LocalStore.read_into
    monkeypatch.setattr(LocalStore, "read_into", lambda *given: sizes.append(len(given[3])) or read_into(*given))
    with open(tmp_path / name, "a", encoding="utf-8") as file:
        file.write(FORMATS[name][1](30_000))
    assert losses(logdir) == [1 / (n + 1) for n in range(30_001)]
    assert sum(sizes) < 60_000
    write(tmp_path, {name: text_of(name, range(1, 30_010))})
    assert losses(logdir) == [1 / (n + 1) for n in range(1, 30_010)]


@settings(max_examples=15)
@given(st.sampled_from(list(FORMATS)), st.sampled_from(["utf-8", "utf-16"]), st.lists(st.floats(0, 1), max_size=4))
def test_a_file_that_is_followed_through_any_cuts_reads_as_it_does_at_once(tmp_path_factory, name, encoding, cuts):
    data, folder = text_of(name, range(700)).replace("\n", "\r\n").encode(encoding), tmp_path_factory.mktemp("run")
    logdir = tbe.load(folder)
    for cut in [*sorted(cuts), 1]:
        write(folder, {name: data[: int(cut * len(data))]})
        found = logdir.refresh().scalars().to_dict()
    assert found == tbe.load(folder).scalars().to_dict() and not found["problems"]
    assert losses(logdir) == [1 / (n + 1) for n in range(700)]


def test_odd_lines_in_a_long_table_are_found_by_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(growing, "CHUNK", 100_000)
    lines = text_of("log.csv", range(9000)).splitlines()
    lines[3001], lines[5001], lines[7001] = '3000,"open,1,', "5000,x,oops,", "step,note,val_loss,loss\n" + lines[7001]
    series, messages = points(write(tmp_path, {"log.csv": "\n".join(lines) + "\n"}))
    assert [message[:9] for message in messages] == ["line 3002", "line 5002"]
    kept = [n for n in range(7000) if n not in (3000, 5000)]
    assert series["loss"] == [(n, 1 / (n + 1)) for n in kept] + [(n, n / 8) for n in range(7002, 9000, 9)]
