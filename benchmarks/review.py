"""How soon the review list is there in Chromium, with 500 pieces of work from an earlier start of DSH."""

import argparse
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from playwright.sync_api import Locator, expect, sync_playwright

from dsh_subagent_templates.testing import Call, Request, ScriptedModel
from tests.browser.conftest import ONLINE, launch
from tests.browser.web import ROWS, App, template
from tests.support import Dsh

SAMPLES = 5
CONFIG = {"templates": [template("coder", provider="a", model="x", isolation="worktree")]}
# From a click until so many elements match, and that frame is painted.
TIMED_CLICK = """async (target, [selector, count]) => {
    const began = performance.now();
    target.click();
    do await new Promise(requestAnimationFrame);
    while (document.querySelectorAll(selector).length < count);
    await scheduler.postTask(() => {}, {priority: "user-blocking"});
    return performance.now() - began;
}"""


def script(request: Request) -> Call | str:
    if request.prompt.startswith("Task ") and request.step == 0:
        return Call("write", file_path=f"{request.prompt.split()[1]}.py", content="done = True\n")
    return "Done."


def timed_click(target: Locator, selector: str, count: int = 1) -> float:
    return float(target.evaluate(TIMED_CLICK, [selector, count]))


def make_work(host: Dsh, project: Path, pieces: int) -> None:
    project.mkdir()
    (project / "README.md").write_text("A project.\n")
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
    session = host.create_session(cwd=project)
    for number in range(pieces):
        start = {"session": session, "template": "coder", "name": f"piece {number}", "prompt": f"Task {number}"}
        host.api("subagentTemplates/call", {"request": {"action": "start", **start}})
    host.wait_until(lambda: len(list(host.home.glob("subagent-checkouts/*/glance.json"))) == pieces, timeout=3600)


def sample(app: App, session: str, elsewhere: str, pieces: int) -> tuple[float, float]:
    """The page has not shown the project before, so Python reads the whole list for it."""
    page = app.page
    app.show(elsewhere)
    page.reload()
    app.expect_session("Elsewhere")
    to_count = timed_click(page.locator(f'[data-row-key="session:{session}"]'), ".sat-waiting")
    expect(chip := page.locator(".sat-waiting")).to_have_text(f"{pieces} to review")
    to_list = timed_click(chip, ".sat-piece", pieces)
    app.panel.locator("[type=radio]").first.check()
    page.locator('[aria-label="Collapse right sidebar"]').click()
    return to_count, to_list


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pieces", type=int, default=500)
    pieces = parser.parse_args().pieces
    with (
        tempfile.TemporaryDirectory() as root,
        ScriptedModel(script) as model,
        closing(Dsh(Path(root), model, config=CONFIG, rows=ROWS).start()) as host,
        sync_playwright() as playwright,
    ):
        make_work(host, project := Path(root, "project"), pieces)
        host.restart()
        page = launch(playwright).new_page(locale="en-US", viewport={"width": 1440, "height": 900})
        page.set_default_timeout(180_000)
        page.add_init_script(ONLINE)
        page.goto(host.url)
        app = App(host, page, {})
        session, elsewhere = app.start("Morning", cwd=project), app.start("Elsewhere")
        counts, lists = zip(*(sample(app, session, elsewhere, pieces) for _ in range(SAMPLES)), strict=True)
    print(f"| {pieces} pieces of waiting work; ms | Median | Slowest of {SAMPLES} |\n|---|---|---|")
    for figure, values in {
        "Opening a session to its count": counts,
        "A click on the count to every row": lists,
    }.items():
        print(f"| {figure} | {median(values):,.0f} | {max(values):,.0f} |")


if __name__ == "__main__":
    main()
