"""The tab inside `%tensorboard`, where TensorBoard itself is a frame in a page of another origin."""

import os
import signal
import sys

from playwright.sync_api import expect

from tests.browser.harness import TAB_FRAME
from tests.browser.tab import Tab
from tests.events import train
from tests.servers import free_port, serving
from tests.writer.support import python

_CELL = """
import pathlib, traitlets
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from tensorboard import manager

class Notebook(InteractiveShell):
    kernel = traitlets.Any()  # By this, TensorBoard knows that it may display HTML.

shell = Notebook.instance()
with capture_output() as printed:
    shell.run_cell("%load_ext tensorboard\\n%tensorboard --logdir logs --host 127.0.0.1 --port 0").raise_error()
[started] = manager.get_all()
pathlib.Path("pid").write_text(str(started.pid))
pathlib.Path("index.html").write_text(printed.outputs[-1].data["text/html"])
"""


def test_the_tab_works_inside_a_notebooks_cell(page, tmp_path):
    train(tmp_path / "logs/good", [3, 2, 1])
    train(tmp_path / "logs/worse", [3, 2, 2])
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    python("-c", _CELL, cwd=tmp_path, PATH=path, TMPDIR=str(tmp_path), IPYTHONDIR=str(tmp_path))
    port = free_port()
    try:
        with serving([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, port], port):
            page.goto(f"http://127.0.0.1:{port}/")
            board = page.frame_locator("iframe")
            board.get_by_role("tab", name="Ensemble").click()
            tab = Tab(page, board.frame_locator(TAB_FRAME))
            assert [row["value"] for row in tab.rows(tab.card("loss")) if row["split"] != "train"] == list("321322")
            tab.open_view("Compare")
            expect(tab.headline).to_contain_text("good")
            page.evaluate("history.back()")
            expect(tab.headline).to_contain_text("in 2 runs")
    finally:
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
