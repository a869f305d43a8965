"""The choice of cost in Compare's "Size against quality"."""

from playwright.sync_api import expect

from tests.architecture.support import write_events
from tests.browser.tab import Chart
from tests.events import scalar_event
from tests.servers import tensorboard_address

CARD = "Size against quality"


def test_leaves_and_multiply_adds_are_costs(open_tab, demo):
    tab = open_tab(demo, view="compare")
    for title, key, run, cost in (
        ("Leaves", "leaves", "tabular_competition/lightgbm", "1600"),
        ("Multiply-adds", "multiply_adds", "keras_ensemble", "104384"),
    ):
        tab.field("Cost").select_option(label=title)
        assert {row["experiment"]: row[key] for row in tab.rows(tab.card(CARD))}[run] == cost


def test_runs_without_a_model_go_by_their_time_or_by_a_metric_that_was_logged_once(open_tab, tmp_path):
    for name, loss, latency in (("quick", 0.5, 2), ("good", 0.1, 9), ("neither", 0.6, 5)):
        points = [scalar_event("val/loss", loss + 1 - step / 4, step, 1e9 + 10 * latency * step) for step in range(5)]
        write_events(tmp_path / name, *points, scalar_event("latency_ms", latency, 0, 1e9 + 500))
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address, view="compare")
        expect(tab.field("Cost")).to_have_value("seconds")
        tab.field("Cost").select_option(label="latency_ms")
        expect(tab.card(CARD)).to_contain_text("last latency_ms")
        assert Chart(tab.card(CARD)).range("x")[1] < 20
        front = {row["experiment"]: row["on_front"] for row in tab.rows(tab.card(CARD))}
        assert front == {"quick": "true", "good": "true", "neither": "false"}
