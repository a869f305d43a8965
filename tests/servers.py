"""Real servers on the loopback interface."""

import contextlib
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_STARTUP_SECONDS = 90

# As on a machine without TensorFlow, which is also much quicker to start.
TENSORBOARD = (
    sys.executable,
    "-c",
    "import sys; sys.modules['tensorflow'] = None; import tensorboard.main as m; m.run_main()",
)

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, port):
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 120
            while True:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    break
                output.seek(0)
                assert process.poll() is None and time.monotonic() < deadline, output.read()
                time.sleep(0.1)
            yield
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def tensorboard_address(*flags):
    with tensorboard_process(*flags) as (address, _):
        yield address


@contextlib.contextmanager
def tensorboard_process(*flags):
    """Runs TensorBoard on a port of its own choosing. Yields its address and process id."""
    command = [*TENSORBOARD, "--host=127.0.0.1", "--port=0", *map(str, flags)]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("wb") as output:
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while not (started := re.search(r" at (http://\S+) \(Press", printed := Path(output.name).read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"TensorBoard did not start:\n{printed}")
                time.sleep(0.05)
            yield started[1], process.pid
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def tensorboard(*flags):
    """Yields a function that asks one of our routes, and returns the status and the JSON."""

    def ask(route, **query):
        url = f"{address}data/plugin/ensemble/{route}?{urllib.parse.urlencode(query, doseq=True)}"
        try:
            with _direct.open(url, timeout=120) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error) if error.headers.get_content_type() == "application/json" else None

    with tensorboard_address(*flags) as address:
        yield ask
