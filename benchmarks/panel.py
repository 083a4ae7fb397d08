"""How the panel feels in Chromium with 500 children, of which 50 work."""

import random
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Locator, Page, expect, sync_playwright

from dsh_subagent_templates.testing import Call, Request, ScriptedModel
from tests.browser.conftest import ONLINE, launch
from tests.browser.web import ROWS, App, template
from tests.support import Dsh

from .sampling import Rows

CHILDREN, WORKING, FINISHED = 500, 50, 30
STEP_SECONDS = 5
SAMPLES = 10
CONFIG = {"maxActiveSubagents": WORKING, "templates": [template("plain", provider="a", model="x")]}
TYPED = "Look at the cache key again, and say what you find there."

# A task that is posted from an animation frame runs once that frame is painted. A timer would wait behind typing.
WATCH_KEYS = """() => {
    window.delays = [];
    window.onKey ??= ({timeStamp}) => requestAnimationFrame(() =>
        scheduler.postTask(() => delays.push(performance.now() - timeStamp), {priority: "user-blocking"}));
    addEventListener("keydown", onKey, true);
}"""
SCROLL = """async box => {
    const frames = [];
    let last = await new Promise(requestAnimationFrame);
    for (box.scrollTop = 0; frames.length < 150; ) {
        box.scrollTop += 60;
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    box.scrollTop = 0;
    return frames;
}"""
WATCH_STATE = """(row, state) => {
    window.shown = new Promise(resolve => new MutationObserver(() => {
        if (row.dataset.state === state) requestAnimationFrame(() => resolve(Date.now()));
    }).observe(row, {attributes: true}));
}"""


class Workers:
    """Each calls a tool every few seconds, until it is told to finish."""

    def __init__(self) -> None:
        self.finish = {f"Task {number}": threading.Event() for number in range(CHILDREN)}
        self.thinking: set[str] = set()

    def __call__(self, request: Request) -> Call | str:
        if not (finish := self.finish.get(request.prompt)):
            return "Noted."
        self.thinking.add(request.prompt)
        done = finish.wait(STEP_SECONDS * random.uniform(0.5, 1.5))
        self.thinking.discard(request.prompt)
        return "It is **done**." if done else Call("glob", pattern=f"*.{request.step}")


def line(figure: str, values: list[float]) -> str:
    high = quantiles(values, n=20, method="inclusive")[-1]
    return f"| {figure} | {median(values):,.0f} | {high:,.0f} |"


def typing(page: Page, box: Locator) -> list[float]:
    box.focus()
    page.evaluate(WATCH_KEYS)
    page.keyboard.type(TYPED, delay=50)
    page.wait_for_function("count => delays.length >= count", arg=len(TYPED))
    return list(page.evaluate("delays"))


def until_shown(app: App, workers: Workers, number: int, *, interrupt: bool) -> float:
    # Not by its role, which Playwright takes long to find among so many.
    row, task = app.panel.locator(f'.sat-row[aria-label="child {number}"]'), f"Task {number}"
    row.evaluate(WATCH_STATE, "stopped" if interrupt else "idle")
    app.host.wait_until(lambda: task in workers.thinking)
    began = time.time()
    if interrupt:
        row.locator(".sat-icon-button").dispatch_event("click")
    else:
        workers.finish[task].set()
    return float(app.page.evaluate("shown")) - began * 1000


def measure(app: App, workers: Workers) -> Rows:
    page, composer = app.page, app.page.locator("[data-composer-input]")
    yield line("Key to paint in DSH's composer, panel closed", typing(page, composer))
    app.open_panel()
    expect(app.panel.locator(".sat-filters")).to_contain_text(f"{CHILDREN} subagents{WORKING} working")
    yield line("The same, panel open", typing(page, composer))
    yield line("Key to paint in a row's message", typing(page, app.expand("child 0").get_by_role("textbox")))
    scroller = app.panel.locator(".sat-scroll")
    yield line("Frame while scrolling the list", scroller.evaluate(SCROLL))
    app.panel.locator("[type=radio]").nth(1).check()
    yield line("Frame while scrolling the timeline", scroller.evaluate(SCROLL))
    app.panel.locator("[type=radio]").first.check()
    for figure, first in [("Model's last word to Idle", FINISHED), ("Interrupt to Stopped", FINISHED + SAMPLES)]:
        numbers = range(first, first + SAMPLES)
        yield line(figure, [until_shown(app, workers, it, interrupt=first != FINISHED) for it in numbers])


def main() -> None:
    workers = Workers()
    for number in range(FINISHED):
        workers.finish[f"Task {number}"].set()
    with (
        tempfile.TemporaryDirectory() as root,
        ScriptedModel(workers) as model,
        closing(Dsh(Path(root), model, config=CONFIG, rows=ROWS).start()) as host,
        sync_playwright() as playwright,
    ):
        page = launch(playwright).new_page(locale="en-US", viewport={"width": 1440, "height": 900})
        page.set_default_timeout(180_000)
        page.add_init_script(ONLINE)
        page.goto(host.url)
        app = App(host, page, {})
        session = app.start("Crowd")
        for number in range(CHILDREN):
            start = {"session": session, "template": "plain", "name": f"child {number}", "prompt": f"Task {number}"}
            host.api("subagentTemplates/call", {"request": {"action": "start", **start}})
        print(f"| {CHILDREN} children, {WORKING} working; ms | Median | 95th percentile |\n|---|---|---|")
        for row in measure(app, workers):
            print(row, flush=True)
        host.close()
        for finish in workers.finish.values():
            finish.set()


if __name__ == "__main__":
    main()
