"""Real servers on the loopback interface."""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request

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
def tensorboard(*flags):
    """Yields a function that asks one of our routes, and returns the status and the JSON."""
    port = free_port()

    def ask(route, **query):
        url = f"http://127.0.0.1:{port}/data/plugin/ensemble/{route}?{urllib.parse.urlencode(query, doseq=True)}"
        try:
            with _direct.open(url, timeout=120) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error) if error.headers.get_content_type() == "application/json" else None

    with serving([*TENSORBOARD, "--host", "127.0.0.1", "--port", port, *flags], port):
        yield ask
