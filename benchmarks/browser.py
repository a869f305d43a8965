"""The tab in a real browser: its size, its first chart, its memory over refreshes, and clicks with 200 runs.

Usage: python -m benchmarks.browser
"""

import gzip
import random
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Frame, Locator, Page
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

from tests.browser.harness import DEMO_LOGS, TAB_FRAME, chromium, tab_link
from tests.events import Log
from tests.servers import ROOT, tensorboard_address

REPEATS = 5
REFRESHES = 500
CONFIGURATIONS, SEEDS, EPOCHS, BATCHES = 40, 5, 40, 10

# Notes when the first chart has been painted, counted from the moment that TensorBoard opens the tab's frame.
_NOTE_FIRST_CHART = """
new MutationObserver((_, observer) => {
  if (!document.querySelector(".uplot[data-lines]")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => { window.firstChart = performance.now(); }));
}).observe(document, { subtree: true, attributeFilter: ["data-lines"] });
"""

# Milliseconds from a click to the next painted frame, and to the frame after which nothing is left to draw.
TIME_CLICK = """async (element) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const busy = () => document.querySelector("[aria-busy], .skeleton, .chart-plot:empty");
  const start = performance.now();
  element.click();
  await painted();
  const answered = performance.now() - start;
  let drawn = answered;
  for (let calm = 0; calm < 4; calm++) {
    const waiting = busy();
    await painted();
    if (waiting) [calm, drawn] = [0, performance.now() - start];
  }
  return [answered, drawn];
}"""

# Has the tab poll without pause and take a status for news on demand. The server's own version moves only when logs
# grow, and then the data would grow too.
_REFRESH_ON_DEMAND = """
const [fetchOriginal, setTimeoutOriginal] = [window.fetch, window.setTimeout];
Object.assign(window, { version: 0, answers: 0 });
window.setTimeout = (callback, delay) => setTimeoutOriginal(callback, Math.min(delay ?? 0, 10));
window.fetch = async (address, options) => {
  if (address.includes("status")) return Response.json({ version: window.version, loading: null });
  const response = await fetchOriginal(address, options);
  if (address.includes("metric=loss")) window.answers++;
  return response;
};
"""

_REFRESH = """async (times) => {
  for (let done = 0; done < times; done++) {
    const before = window.answers;
    window.version++;
    while (window.answers === before) await new Promise(requestAnimationFrame);
  }
}"""


def open_tab(browser: Browser, address: str, **state: str) -> tuple[Page, Frame]:
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(120_000)
    page.add_init_script(_NOTE_FIRST_CHART)
    page.add_init_script("performance.setResourceTimingBufferSize(100000)")
    page.goto(tab_link(address, **state))
    frame = page.wait_for_selector(TAB_FRAME).content_frame()
    frame.wait_for_function("() => window.firstChart && !document.querySelector('progress, .skeleton')")
    return page, frame


def _first_chart(browser: Browser, address: str) -> dict[str, float]:
    times = []
    for _ in range(REPEATS):
        page, frame = open_tab(browser, address)
        times.append(frame.evaluate("window.firstChart"))
        page.close()
    return {"first_chart_ms": statistics.median(times), "first_chart_slowest_ms": max(times)}


def _memory(browser: Browser, address: str) -> dict[str, float]:
    """Of the tab's page on its own, so that TensorBoard's memory does not count, after collecting garbage."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.add_init_script(_REFRESH_ON_DEMAND)
    page.goto(f"{address}data/plugin_entry.html?name=ensemble")
    page.wait_for_selector(".uplot[data-lines]")
    session = page.context.new_cdp_session(page)

    def after(refreshes: int) -> tuple[float, float]:
        page.evaluate(_REFRESH, refreshes)
        page.wait_for_timeout(1000)
        for _ in range(3):
            session.send("HeapProfiler.collectGarbage")
        return session.send("Runtime.getHeapUsage")["usedSize"] / 1e6, session.send("Memory.getDOMCounters")["nodes"]

    # The first round fills the heap with compiled code.
    (heap, nodes), (later_heap, later_nodes) = after(REFRESHES), after(REFRESHES)
    page.close()
    return {"heap_mb": heap, "heap_growth_mb": later_heap - heap, "dom_node_growth": later_nodes - nodes}


def _keras_model_event() -> Event:
    events = LegacyEventFileLoader(str(next((DEMO_LOGS / "wide/seed_0/train").iterdir()))).Load()
    return next(event for event in events if any(value.tag == "keras" for value in event.summary.value))


def _write_many_runs(logdir: Path) -> None:
    noise = random.Random(0)
    model = _keras_model_event()
    for configuration in range(CONFIGURATIONS):
        for seed in range(SEEDS):
            log = Log(logdir / f"config_{configuration}/seed_{seed}")
            model.wall_time = log.clock()
            log.add(model)
            for step in range(EPOCHS * BATCHES):
                loss = 0.2 + configuration / 100 + 2 / (1 + step / 20) + noise.gauss(0, 0.02)
                for split in ("train", "val") if step % BATCHES == BATCHES - 1 else ("train",):
                    log.scalar(f"{split}/loss", loss + (0.1 if split == "val" else 0), step)
                    log.scalar(f"{split}/accuracy", 1 - loss / 3, step)


def _clicks(browser: Browser, address: str) -> dict[str, float]:
    """With every run selected. Each figure is the slowest kind of click in that view, by its median."""
    page, frame = open_tab(browser, address, runs="all")

    def button(name: str) -> Locator:
        return frame.get_by_role("button", name=name, exact=True).first

    def field(label: str) -> Locator:
        return frame.get_by_label(label, exact=True)

    clicks = {
        "compare": [button("Compare"), button("Last"), field("One row for each group"), field("Range"), field("Std")],
        "architecture": [button("Architecture"), frame.locator(".model :not(:checked)[type=radio]").first],
        "epochs": [button("Epochs"), field("All of config_0"), button("Log scale"), field("Step"), field("Epoch")],
    }
    rounds = [
        {view: [target.evaluate(TIME_CLICK) for target in targets] for view, targets in clicks.items()}
        for _ in range(REPEATS)
    ]
    page.close()
    return {
        f"{view}_{name}_ms": max(
            statistics.median(times[view][click][moment] for times in rounds) for click in range(len(targets))
        )
        for view, targets in clicks.items()
        for moment, name in enumerate(("click", "all_drawn"))
    }


def measure() -> dict[str, float]:
    bundle = (ROOT / "tb_ensemble_plugin/static/index.js").read_bytes()
    figures = {"bundle_gzip_kb": len(gzip.compress(bundle)) / 1000}
    with chromium() as browser, tempfile.TemporaryDirectory() as logdir:
        with tensorboard_address("--logdir", DEMO_LOGS) as address:
            figures |= _first_chart(browser, address) | _memory(browser, address)
        _write_many_runs(Path(logdir))
        with tensorboard_address("--logdir", logdir) as address:
            figures |= _clicks(browser, address)
    return figures


def main() -> None:
    for name, value in measure().items():
        print(f"{name:28}{value:10.2f}")


if __name__ == "__main__":
    main()
