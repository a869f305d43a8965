"""Installs the committed project in every way that the README offers, and opens the tab's routes in each.

    python scripts/check_installs.py python3.10 python3.11 python3.12 python3.13

Each install gets a new environment with neither Node nor TensorFlow, outside the checkout. It takes a minute or so.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST_TENSORBOARD = ("tensorboard==2.18.0", "setuptools<81")
_NODE = {"node", "nodejs", "npm", "npx"}


def path_without_node(scratch: Path) -> str:
    folder = scratch / "bin"
    folder.mkdir()
    for program in (path for place in ("/usr/bin", "/bin") for path in Path(place).iterdir()):
        if program.name not in _NODE and not os.path.lexists(folder / program.name):
            (folder / program.name).symlink_to(program)
    return str(folder)


def fetch(url: str) -> bytes:
    deadline = time.monotonic() + 60
    while True:
        try:
            with urllib.request.urlopen(url) as response:
                return bytes(response.read())
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.3)


def check(python: str, requirements: tuple[str, ...], scratch: Path, environment: dict[str, str]) -> None:
    venv = Path(tempfile.mkdtemp(dir=scratch))
    subprocess.run([python, "-m", "venv", venv], check=True)
    subprocess.run(
        [venv / "bin/pip", "install", "--quiet", "--no-compile", *requirements], check=True, env=environment, cwd=venv
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [venv / "bin/tensorboard", "--logdir", ROOT / "demo_logs", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, cwd=venv) as server:
        try:
            data = f"http://127.0.0.1:{port}/data"
            assert json.loads(fetch(f"{data}/plugins_listing"))["ensemble"]["enabled"]
            assert b"render" in fetch(f"{data}/plugin/ensemble/index.js")
            for route, key in (("summary", "ensembles"), ("epochs", "series"), ("compare", "rows")):
                answer = json.loads(fetch(f"{data}/plugin/ensemble/{route}"))
                assert answer[key] and not (route != "compare" and answer["problems"]), answer["problems"]
        finally:
            server.terminate()
    subprocess.run([venv / "bin/tb-ensemble", "report", ROOT / "demo_logs", "-o", "report.html"], check=True, cwd=venv)
    print("ok:", python, *requirements)


def main(pythons: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        environment = {**os.environ, "PATH": path_without_node(scratch)}
        for clone in ("built", "fresh"):
            subprocess.run(["git", "clone", "--quiet", ROOT, scratch / clone], check=True)
        build = [sys.executable, "-m", "build", "--outdir", scratch / "dist", scratch / "built"]
        subprocess.run(build, check=True, env=environment, stdout=subprocess.DEVNULL)
        [wheel], [sdist] = ((scratch / "dist").glob(pattern) for pattern in ("*.whl", "*.tar.gz"))
        for source in (scratch / "fresh", f"git+file://{ROOT}", sdist):
            check(pythons[-1], (str(source),), scratch, environment)
        for python in pythons:
            check(python, (str(wheel),), scratch, environment)
        check(pythons[0], (str(wheel), *OLDEST_TENSORBOARD), scratch, environment)


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
