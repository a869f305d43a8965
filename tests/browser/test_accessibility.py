import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protanopia": np.array([[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]),
    "deuteranopia": np.array([[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]),
    "tritanopia": np.array([[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]]),
}
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
# In CIE76 units, of which about 2.3 can just be noticed.
LEAST_DISTANCE = 12


def lab(hex_color, vision):
    rgb = np.array(list(bytes.fromhex(hex_color.removeprefix("#")))) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = RGB_TO_XYZ @ np.clip(vision @ linear, 0, 1) / RGB_TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def switch_theme(tab, name):
    tab.page.locator("app-header-dark-mode-toggle button").click()
    tab.page.get_by_role("menuitem", name=name).click()
    expect(tab.root.locator("html")).to_have_css("color-scheme", name.lower())


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_every_view_follows_the_theme_and_has_no_serious_accessibility_fault(open_tab, demo, theme):
    tab = open_tab(demo)
    switch_theme(tab, theme)
    tab.card("loss").get_by_role("button", name=re.compile("^spike at")).click()
    expect(tab.batches.locator("canvas")).to_have_count(4)
    assert tab.serious_accessibility_faults() == []
    for view, last_card in [
        ("Architecture", "Layers"),
        ("Compare", "Differences"),
        ("Members", "Over time"),
        ("Optimizers", "L-BFGS"),
    ]:
        tab.open_view(view)
        expect(tab.card(last_card)).to_be_visible()
        assert tab.serious_accessibility_faults() == []


def test_any_two_run_colours_differ_for_colour_blind_readers(open_tab, demo):
    tab = open_tab(demo)
    read = "html => [...Array(10).keys()].map(n => getComputedStyle(html).getPropertyValue(`--series-${n}`))"
    alike = []
    for theme in ("Dark", "Light"):
        switch_theme(tab, theme)
        pairs = itertools.combinations(tab.root.locator("html").evaluate(read), 2)
        for (first, second), (name, vision) in itertools.product(pairs, VISIONS.items()):
            if np.linalg.norm(lab(first, vision) - lab(second, vision)) < LEAST_DISTANCE:
                alike.append((theme, name, first, second))
    assert alike == []


def test_a_narrow_window_needs_no_sideways_scrolling_and_can_open_the_side_bar(open_tab, page, demo):
    page.set_viewport_size({"width": 420, "height": 800})
    tab = open_tab(demo)
    for view in ("Members", "Optimizers", "Compare", "Architecture", "Epochs"):
        tab.open_view(view)
        expect(tab.root.locator(".card").first).to_be_visible()
        assert tab.root.locator("main").evaluate("main => main.scrollWidth - main.clientWidth") == 0
    expect(tab.field("Filter runs")).to_be_hidden()
    tab.button("Runs and settings").click()
    expect(tab.field("Filter runs")).to_be_visible()
