"""How long the settings page takes to open and to search with 5,000 template files, on the real DSH in Chromium."""

import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.files import AGENT
from dsh_subagent_templates.testing import ScriptedModel
from tests.browser.conftest import ONLINE, launch
from tests.browser.web import ROWS
from tests.support import Dsh

FILES, ROUNDS = 5000, 5

# Timed in the page, from the act to the first frame that shows its outcome.
TIMER = """async (target, [typed, selector, text]) => {
  const began = performance.now();
  if (typed === null) target.click();
  else {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(target, typed);
    target.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const shown = () => [...document.querySelectorAll(selector)].some((it) => it.textContent.includes(text));
  do await new Promise(requestAnimationFrame);
  while (!shown() && performance.now() - began < 60000);
  if (!shown()) throw new Error(`${text} never showed`);
  return performance.now() - began;
}"""


def timed(target: Locator, selector: str, text: str, typed: str | None = None) -> float:
    return float(target.evaluate(TIMER, [typed, f".sat-settings {selector}", text]))


def one_round(page: Page, number: int) -> dict[str, float]:
    page.reload()
    page.get_by_role("button", name="Plugins", exact=True).click()
    times = {"Open": timed(page.get_by_role("button", name="View Subagent Templates"), "strong", "Explorer")}
    times["Then list the files"] = timed(page.get_by_role("tab", name="Files"), "[role=status]", f"of {FILES}")
    search = page.locator(".sat-settings").get_by_role("searchbox")
    times["Search"] = timed(search, "strong", f"expert-{4000 + number}", typed=f"review part {4000 + number}")
    page.get_by_role("tab", name="Limits").click()
    page.get_by_label("Working at once").fill(str(5 + number))
    times["Save"] = timed(page.get_by_role("button", name="Save", exact=True), "footer [role=status]", "Saved")
    return times


def measure(root: Path) -> list[dict[str, float]]:
    (folder := root / "user" / ".claude" / "agents").mkdir(parents=True)
    for number in range(FILES):
        description = f"Use this agent to design, review and test part {number} of a large system. " * 4
        text = AGENT.format(number=number, description=description, persona="Work with care.\n" * 400)
        (folder / f"{number}.md").write_text(text)
    config = {"importFrom": ["claude-code"]}
    with (
        ScriptedModel() as model,
        closing(Dsh(root, model, config=config, rows=ROWS)) as host,
        sync_playwright() as tool,
    ):
        host.start()
        page = launch(tool).new_page(locale="en-US")
        page.set_default_timeout(120_000)
        page.add_init_script(ONLINE)
        page.goto(host.url)
        return [one_round(page, number) for number in range(ROUNDS)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first, *later = measure(Path(scratch))
    print(f"| With {FILES:,} files | First time after DSH starts | Later, median |\n|---|---|---|")
    for step, taken in first.items():
        print(f"| {step} | {taken:,.0f} ms | {statistics.median(times[step] for times in later):,.0f} ms |")
