import pytest
from playwright.sync_api import expect

from tests.browser import harness
from tests.browser.tab import Tab
from tests.servers import tensorboard_address

# Generous, since nothing here is about speed and the machine may be busy.
TIMEOUT_MS = 30_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: Playwright keeps an event loop running, which other tests would trip over.
    with harness.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def demo():
    with tensorboard_address("--logdir", harness.DEMO_LOGS) as address:
        yield address


@pytest.fixture(scope="module")
def address(logdir):
    """Serves the `logdir` fixture of the module that asks."""
    with tensorboard_address("--logdir", logdir) as served:
        yield served


@pytest.fixture
def page(browser):
    """Fails the test if our code throws, or if the page calls another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 1000})
    context.set_default_timeout(TIMEOUT_MS)
    faults = []
    opened = context.new_page()

    def note_error(error):
        if any(place in (error.stack or "") for place in ("/plugin/ensemble/", "file://")):
            faults.append(error.stack)

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    opened.on("pageerror", note_error)
    opened.on("request", note_request)
    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def open_tab(page):
    def open_at(address, **state):
        page.goto("about:blank")
        page.goto(harness.tab_link(address, **state))
        return Tab(page, page.frame_locator(harness.TAB_FRAME))

    return open_at
