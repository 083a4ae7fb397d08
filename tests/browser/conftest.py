import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.looks import PICTURES
from tests.browser.web import App, Plans

TIMEOUT_MS = 45_000
# Chromium is to reach the host on loopback and nothing else.
ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# On a machine with only loopback the browser says that it is offline, and DSH then never connects.
ONLINE = "Object.defineProperty(Navigator.prototype, 'onLine', {get: () => true})"


def launch(playwright):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "The browser tests need `chromium` on PATH"
    expect.set_options(timeout=TIMEOUT_MS)
    return playwright.chromium.launch(executable_path=path, args=ARGUMENTS)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would be in the way of asyncio tests."""
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="module")
def page(browser, host):
    """One page for a module's `host`, since loading the app costs more than most tests."""
    size = {"viewport": {"width": 1440, "height": 900}, "device_scale_factor": 1.5 if PICTURES else 1}
    page = browser.new_page(locale="en-US", reduced_motion="reduce", **size)
    page.set_default_timeout(TIMEOUT_MS)
    page.add_init_script(ONLINE)
    page.goto(host.url)
    return page


@pytest.fixture
def app(host, page, request, tmp_path):
    plans = host.model.script = Plans()
    host.model.requests.clear()
    app, failed_before = App(host, page, plans), request.session.testsfailed

    def record(error):
        app.errors.append(error.stack)

    page.on("pageerror", record)
    yield app
    page.remove_listener("pageerror", record)
    if request.session.testsfailed > failed_before:
        page.screenshot(path=tmp_path / "failure.png")
        print(f"The page: {tmp_path / 'failure.png'}")
    plans.open_gates()
    assert not app.errors
