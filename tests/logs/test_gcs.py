"""The real gcsfs client, against a stand-in for Cloud Storage's JSON API on the loopback interface."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.events import records, scalar_event

OBJECTS = {"job/run/events.out.tfevents.1": records(*(scalar_event("loss", step, step) for step in range(4)))}


def described(name):
    return {"name": name, "size": str(len(OBJECTS[name])), "updated": "2026-01-01T00:00:00.000Z", "etag": "1"}


class Storage(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        bucket, name = re.search(r"/b/([^/]+)(?:/o/?)?(.*)", url.path).groups()
        name, query = unquote(name), parse_qs(url.query)
        if bucket != "logs" or (name and name not in OBJECTS):
            status = {"forbidden": 403, "private": 401}.get(bucket, 404)
            self.reply(status, json.dumps({"error": {"code": status, "message": "no"}}).encode())
        elif query.get("alt") == ["media"]:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            self.reply(206, OBJECTS[name][first : last + 1])
        else:
            items = [described(each) for each in OBJECTS if each.startswith(query.get("prefix", [""])[0])]
            self.reply(200, json.dumps(described(name) if name else {"items": items}).encode())

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def epochs_of():
    with ThreadingHTTPServer(("127.0.0.1", 0), Storage) as server:
        threading.Thread(target=server.serve_forever).start()
        # With no token and no zonal buckets, gcsfs talks to this server and no other.
        environment = os.environ | {
            "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{server.server_port}",
            "FSSPEC_GS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            "NO_GCE_CHECK": "true",
        }
        command = [sys.executable, "-c", "from tb_ensemble_plugin.cli.main import main; exit(main())", "epochs"]
        options = ["--steps-per-epoch", "2", "--format", "csv"]
        yield lambda url: subprocess.run([*command, url, *options], env=environment, capture_output=True, text=True)
        server.shutdown()


def test_a_bucket_is_read_by_range(epochs_of):
    done = epochs_of("gs://logs/job")
    assert "run,loss,loss,train,per_batch,setting,1,2.5" in done.stdout, done.stderr


@pytest.mark.parametrize("bucket", ["forbidden", "private"])
def test_a_refused_access_is_named(epochs_of, bucket):
    done = epochs_of(f"gs://{bucket}/job")
    assert (done.returncode, "access was refused" in done.stderr, "Traceback" in done.stderr) == (1, True, False), (
        done.stderr
    )
