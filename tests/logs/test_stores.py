"""Against Python's own web server on the loopback interface, which tells no sizes in a listing and serves no ranges."""

import ntpath
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.event_pb2 import Event
from werkzeug.test import Client

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs import remote
from tb_ensemble_plugin.logs.reader import Reader
from tb_ensemble_plugin.plugin import loader
from tests.events import records, scalar_event
from tests.logs.contents import messages, steps_in


def log(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "events.out.tfevents.1").write_bytes(records(*(scalar_event("loss", n, n) for n in range(count))))


@pytest.fixture
def web(tmp_path, monkeypatch):
    """The address of `tmp_path`, and a set of paths that fail."""
    failing = set()

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(503) if self.path in failing else super().send_head()

        def log_message(self, *_):
            pass

    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", failing
        server.shutdown()


def test_a_web_server_is_read_and_followed(web, tmp_path):
    log(tmp_path / "logs/lr 0.1", 3)
    reader = Reader(f"{web[0]}/logs")
    assert (steps_in(first := reader.refresh()), list(first.folders), first.problems) == ([0, 1, 2], ["lr 0.1"], ())
    log(tmp_path / "logs/lr 0.1", 5)
    assert steps_in(reader.refresh()) == [0, 1, 2, 3, 4]


def test_a_table_on_a_web_server_is_ranked_and_reported(web, tmp_path):
    (tmp_path / "log.csv").write_text("epoch,val_loss\n0,0.5\n1,0.25\n")
    for url in (web[0], f"{web[0]}/", f"{web[0]}/log.csv"):
        assert tbe.load(url).compare().to_dict()["rows"][0]["best"] == 0.25
    tbe.load(web[0]).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size > 10_000
    with pytest.raises(OSError, match="no such"):
        tbe.load(f"{web[0]}/absent")


def test_a_folder_whose_listing_fails_is_named_and_keeps_what_was_read(web, tmp_path):
    address, failing = web
    log(tmp_path / "a", 1), log(tmp_path / "b", 2)
    reader = Reader(address)
    reader.refresh()
    failing.add("/b/")
    for snapshot, runs in ((reader.refresh(), ["a", "b"]), (Reader(address).refresh(), ["a"])):
        assert list(snapshot.folders) == runs
        assert messages(snapshot)[0].startswith("b: cannot be listed: no answer after 3 tries")
    failing.clear()
    assert not reader.refresh().problems


def test_a_file_url_follows_linked_folders(tmp_path):
    log(tmp_path / "elsewhere", 2)
    (tmp_path / "my logs").mkdir()
    (tmp_path / "my logs/run").symlink_to(tmp_path / "elsewhere")
    assert steps_in(Reader((tmp_path / "my logs").as_uri()).refresh()) == [0, 1]


def asking(logdir, interval):
    plugin = loader.EnsemblePlugin(SimpleNamespace(logdir=logdir, flags=SimpleNamespace(reload_interval=interval)))
    client = Client(plugin.get_plugin_apps()["/compare"])
    return lambda: [row["experiment"] for row in client.get("/").json["rows"]]


def test_a_relative_logdir_outlasts_a_change_of_folder(tmp_path, monkeypatch):
    log(tmp_path / "logs/run", 2)
    monkeypatch.chdir(tmp_path)
    runs = asking("logs", 3600)
    monkeypatch.chdir(tmp_path / "logs/run")
    assert runs() == ["run"]


@pytest.mark.parametrize(("interval", "later"), [(0, ["a"]), (3600, ["a", "b"])])
def test_a_reload_interval_of_zero_loads_once(tmp_path, interval, later):
    log(tmp_path / "a", 2)
    runs = asking(str(tmp_path), interval)
    assert runs() == ["a"]
    log(tmp_path / "b", 2)
    assert sorted(runs()) == later


def test_a_drive_on_windows_is_no_name(monkeypatch):
    monkeypatch.setattr(loader, "os", SimpleNamespace(path=ntpath))
    assert loader.named_logdirs("D:/logs,old:E:/logs") == [("", "D:/logs"), ("old", "E:/logs")]


@pytest.mark.parametrize(("plugin", "count"), [("scalars", 20), ("other", 0)])
def test_a_tensor_of_one_number_keeps_the_plugin_of_its_first_event(tmp_path, plugin, count):
    events = [Event(step=step, wall_time=time.time()) for step in range(20)]
    for event in events:
        tensor = event.summary.value.add(tag="loss").tensor
        tensor.dtype = types_pb2.DT_FLOAT
        tensor.tensor_shape.dim.add(size=1)
        tensor.float_val.append(0.5)
    events[0].summary.value[0].metadata.plugin_data.plugin_name = plugin
    (tmp_path / "events.out.tfevents.1").write_bytes(records(*events))
    assert steps_in(Reader(tmp_path).refresh()) == list(range(count))
