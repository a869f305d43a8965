"""Against moto's S3 server on the loopback interface."""

import sys
from concurrent.futures import ThreadPoolExecutor

import boto3
import fsspec
import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.logs.reader import Reader
from tb_ensemble_plugin.logs.remote import RemoteStore
from tests.events import records, scalar_event
from tests.logs.contents import messages, points_in, steps_in
from tests.servers import free_port, serving, tensorboard


def steps(count):
    return records(*(scalar_event("loss", step, step) for step in range(count)))


@pytest.fixture
def s3(monkeypatch):
    """A function that starts the server, and a client for it."""
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("S3_ENDPOINT", endpoint)
    # Nothing listens here. So only TensorBoard's variable leads to the server, and no fault can lead to AWS.
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda: serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port), boto3.client(
        "s3", endpoint_url=endpoint
    )


def fill(client, objects):
    client.create_bucket(Bucket="logs")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: client.put_object(Bucket="logs", Key=key, Body=objects[key]), objects))


def test_more_than_one_page_of_objects_is_read_and_then_only_new_bytes(s3, monkeypatch):
    server, client = s3
    with server():
        fill(client, {f"job/run{index}/events.out.tfevents.1": steps(50) for index in range(1050)})
        reader = Reader("s3://logs/job")
        snapshot = reader.refresh()
        assert (len(snapshot.folders), len(steps_in(snapshot)), snapshot.problems) == (1050, 1050 * 50, ())
        ranges, read_into = [], RemoteStore.read_into
        monkeypatch.setattr(RemoteStore, "read_into", lambda *given: ranges.append(len(given[3])) or read_into(*given))
        fill(client, {"job/run7/events.out.tfevents.1": steps(51)})
        assert points_in(reader.refresh())["run7/events.out.tfevents.1", "loss"][-1] == (50, 50)
        assert len(ranges) == 1 and ranges[0] < 100


def test_what_was_read_stands_while_the_server_is_down_and_reading_goes_on_after(s3):
    server, client = s3
    reader = Reader("s3://logs")
    with server():
        fill(client, {"run/events.out.tfevents.1": steps(3)})
        assert steps_in(reader.refresh()) == [0, 1, 2]
    down = reader.refresh()
    assert steps_in(down) == [0, 1, 2]
    assert "s3://logs: cannot be read: no answer after 3 tries" in messages(down)[0]
    with server():
        fill(client, {"run/events.out.tfevents.1": steps(5)})
        again = reader.refresh()
    assert (steps_in(again), again.problems) == ([0, 1, 2, 3, 4], ())


def test_the_command_and_the_tab_read_a_bucket(s3, capsys):
    server, client = s3
    with server():
        fill(client, {"job/run/events.out.tfevents.1": steps(4)})
        assert main(["epochs", "s3://logs/job/", "--steps-per-epoch", "2", "--format", "csv"]) == 0
        assert "run,loss,loss,train,per_batch,setting,1,2.5" in capsys.readouterr().out
        with tensorboard("--logdir", "s3://logs/job", "--ensemble_steps_per_epoch", "2") as ask:
            assert [epoch["mean"] for epoch in ask("epochs")[1]["series"][0]["epochs"]] == [0.5, 2.5]
        assert main(["epochs", "s3://absent/job"]) == 1
        assert "no such bucket" in capsys.readouterr().err


def test_a_report_is_made_from_a_bucket_of_tables(s3, tmp_path):
    server, client = s3
    with server():
        fill(
            client, {"job/wide_net/log.csv": b"epoch,val_loss\n0,0.5\n1,0.4375\n", "job/houses.csv": b"id,price\n1,2\n"}
        )
        [row] = tbe.load("s3://logs/job").compare().to_dict()["rows"]
        assert main(["report", "s3://logs/job", "-o", str(tmp_path / "report.html")]) == 0
    assert (row["experiment"], row["best"]) == ("wide_net", 0.4375)
    assert (tmp_path / "report.html").stat().st_size > 10_000


def test_a_refused_access_is_named(s3, monkeypatch):
    server, client = s3
    monkeypatch.setenv("INITIAL_NO_AUTH_ACTION_COUNT", "2")  # From then on moto checks keys, and ours are unknown.
    with server():
        fill(client, {"run/events.out.tfevents.1": steps(3)})
        with pytest.raises(OSError, match=r"s3://logs: cannot be read: access was refused .* check the credentials"):
            tbe.load("s3://logs")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(OSError, match=r"gs:// needs a package that is missing: .*\[gcs\] extra"):
        tbe.load("gs://logs")


def test_any_other_fsspec_url_works(tmp_path):
    fsspec.filesystem("memory").pipe("/kept/run/events.out.tfevents.1", steps(2))
    (tmp_path / "events.out.tfevents.1").write_bytes(steps(2))
    for url in ("memory://kept", tmp_path.as_uri(), "memory://kept/run/events.out.tfevents.1"):
        assert steps_in(Reader(url).refresh()) == [0, 1]
