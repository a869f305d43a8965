import itertools
import os

import numpy as np
import pytest

from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.reader import Reader
from tests.events import Log, records, scalar_event
from tests.logs.contents import messages, read, steps_in


def steps(*numbers):
    return records(*(scalar_event("loss", 1, step) for step in numbers))


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "events.out.tfevents.1"
    path.write_bytes(steps(1, 2, 3))
    return path


def before_each_read(monkeypatch, action):
    read_into = LocalStore.read_into

    def watched(self, location, offset, target):
        action(len(target))
        return read_into(self, location, offset, target)

    monkeypatch.setattr(LocalStore, "read_into", watched)


def test_a_refresh_reads_only_the_new_bytes(tmp_path, monkeypatch):
    logs, sizes = [Log(tmp_path / run) for run in "ab"], []
    for step in range(500):
        logs[step % 2].scalar("loss", 1, step)
    reader = Reader(tmp_path)
    first = reader.refresh()
    before_each_read(monkeypatch, sizes.append)
    assert reader.refresh() is first
    logs[0].scalar("loss", 1, 500)
    second = reader.refresh()
    assert len(sizes) == 1 and sizes[0] < 100
    assert second.folders["b"] is first.folders["b"]
    assert (len(steps_in(first)), len(steps_in(second))) == (500, 501)


@pytest.mark.parametrize(
    "replacement", [(), (7,), (7, 8, 9), (7, 8, 9, 10, 11)], ids=["emptied", "shorter", "as long", "longer"]
)
def test_a_replaced_file_is_read_afresh(path, replacement):
    reader = Reader(path.parent)
    reader.refresh()
    path.write_bytes(steps(*replacement))
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**7))
    snapshot = reader.refresh()
    assert (steps_in(snapshot), snapshot.problems) == (list(replacement), ())


def test_a_deleted_file_takes_its_points_with_it(path):
    reader = Reader(path.parent)
    reader.refresh()
    path.unlink()
    assert not reader.refresh().folders


def swap_for_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def refuse(path):
    raise PermissionError(13, "Permission denied")


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (os.unlink, "No such file"),
        (lambda path: os.truncate(path, 10), "got shorter"),
        (swap_for_a_pipe, "cannot be read"),
        (refuse, "Permission denied"),
    ],
)
def test_a_mishap_between_listing_and_reading_is_reported_and_then_forgotten(path, monkeypatch, mishap, cause):
    reader = Reader(path.parent)
    with monkeypatch.context() as patch:
        before_each_read(patch, lambda _: mishap(path))
        assert cause in messages(reader.refresh())[0]
    path.unlink(missing_ok=True)
    path.write_bytes(steps(1, 2, 3))
    snapshot = reader.refresh()
    assert (steps_in(snapshot), snapshot.problems) == ([1, 2, 3], ())


def test_temporary_copies_are_passed_over(path):
    for name in (f".{path.name}.Xy3zAb", f"{path.name}.tmp", f".~tmp~/{path.name}"):
        (path.parent / name).parent.mkdir(exist_ok=True)
        (path.parent / name).write_bytes(steps(1, 2))
    assert steps_in(read(path.parent)) == [1, 2, 3]


def test_links_are_followed_once_and_loops_end(tmp_path):
    Log(tmp_path / "logs/run").scalar("loss", 1, 1)
    Log(tmp_path / "elsewhere").scalar("loss", 1, 2)
    for name, target in {"latest": "run", "run/up": "..", "linked": "../elsewhere", "self": "self"}.items():
        (tmp_path / "logs" / name).symlink_to(target)
    assert list(read(tmp_path / "logs").folders) == ["linked", "run"]


def test_a_named_pipe_is_skipped_and_named(path):
    os.mkfifo(path.with_suffix(".2"))
    snapshot = read(path.parent)
    assert steps_in(snapshot) == [1, 2, 3]
    assert "pipe" in messages(snapshot)[0]


def test_a_name_that_is_not_utf8_is_shown_with_escapes(tmp_path):
    Log(tmp_path / os.fsdecode(b"caf\xe9")).scalar("loss", 1, 1)
    assert list(read(tmp_path).folders) == ["caf\\xe9"]


def test_a_renamed_event_file_is_known_by_its_content(path):
    assert steps_in(read(path.rename(path.with_name("run.bin")))) == [1, 2, 3]


def test_several_logdirs_go_under_their_names(tmp_path):
    for name in ("one", "two/inner"):
        Log(tmp_path / name).scalar("loss", 1, 1)
    assert list(read([("a", str(tmp_path / "one")), ("b", str(tmp_path / "two"))]).folders) == ["a", "b/inner"]


def test_a_long_read_reports_whole_runs_as_it_goes(tmp_path, monkeypatch):
    monkeypatch.setattr("tb_ensemble_plugin.logs.reader._FIRST_PARTIAL_SECONDS", -1)
    monkeypatch.setattr("tb_ensemble_plugin.logs.reader._MOST_SECONDS_BETWEEN_PARTIALS", -1)
    monkeypatch.setattr("tb_ensemble_plugin.logs.batches.BUFFER_SIZE", 100)
    for run in "abc":
        Log(tmp_path / run).scalar("loss", 1, 1)
    seen = []
    Reader(tmp_path).refresh(lambda snapshot: seen.append("".join(snapshot.folders)))
    assert seen == ["a", "ab", "abc"]


@pytest.mark.parametrize("buffer_size", [2000, 40_000, 1 << 22])
def test_tags_that_share_steps_and_then_part_ways_keep_their_own(tmp_path, monkeypatch, buffer_size):
    monkeypatch.setattr("tb_ensemble_plugin.logs.batches.BUFFER_SIZE", buffer_size)
    every = range(3000)
    own = {"a": every, "b": every, "stops": every[:700], "skips": [*every[:900], *every[1100:]], "late": every[2000:]}
    log, reader, snapshots = Log(tmp_path), Reader(tmp_path), []
    for step in every:
        for tag in (tag for tag, steps in own.items() if step in steps):
            log.scalar(tag, step, step)
        if step in (800, 2999):
            snapshots.append((step, reader.refresh().folders["."].logs[0].scalars))
    for last, scalars in snapshots:
        for tag, points in scalars.items():
            assert points.steps.tolist() == points.values.tolist() == [step for step in own[tag] if step <= last]
    assert scalars.keys() == own.keys() and np.shares_memory(scalars["a"].steps, scalars["b"].steps)


def test_a_data_set_is_listed_again_only_when_its_folder_changes(tmp_path, monkeypatch):
    images, listed, scandir = tmp_path / "images", [], os.scandir
    images.mkdir()
    for number in range(200):
        (images / f"{number}.jpg").touch()
    os.utime(images, (0, 1e9))
    reader = Reader(tmp_path)
    reader.refresh()
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    reader.refresh()
    assert listed == [str(tmp_path)]
    Log(images).scalar("loss", 1, 0)
    assert list(reader.refresh().folders) == ["images"]


def test_a_long_file_that_is_replaced_while_it_is_read_keeps_none_of_its_old_points(path, monkeypatch):
    monkeypatch.setattr("tb_ensemble_plugin.logs.batches.BUFFER_SIZE", 1000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    path.write_bytes(steps(*range(1000, 2000)))
    reads = itertools.count()
    before_each_read(monkeypatch, lambda _: next(reads) == 5 and path.write_bytes(steps(*range(3000, 4000))))
    assert steps_in(Reader(path.parent).refresh()) == list(range(3000, 4000))
