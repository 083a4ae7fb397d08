"""One busy tree with pooled, outside and isolated children: its views, their looks, and the keyboard.

With PICTURES set to a folder, it goes through every view in every look, and leaves a picture of each there.
"""

import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.testing import Call, Reply
from tests.browser.axe import violations
from tests.browser.looks import PICTURES, glance, in_each_look, look
from tests.browser.web import ROWS, Gate, delegate, press, tab_to, template, use

pytestmark = pytest.mark.slow

FLASH, SPARE = {"provider": "main", "model": "flash"}, {"provider": "spare", "model": "flash"}
PRICE = {"input": 0.3, "output": 1.2}
CONFIG = {
    "maxDepth": 2,
    "maxActiveSubagents": 3,
    "noticeBatchMs": 0,
    "treeBudget": {"cost": 0.5},
    "prices": dict.fromkeys(["main/flash", "trial/flash", "spare/flash", "oracle/wise"], PRICE),
    "templates": [
        template("explorer", **FLASH, sandbox="read-only"),
        template("worker", **FLASH),
        template("coder", **FLASH, isolation="worktree", verify=["grep", "-q", "tenant", "cache.py"], protect=[]),
        template("bulk", pool="cheap"),
        template("outside", backend="oracle", model="wise"),
    ],
    "pools": {"cheap": {"routes": [{"provider": "trial", "model": "flash"}, SPARE]}},
    # So that the pool begins with the route that has no quota.
    "balances": [
        {"provider": provider, "script": ["echo", f'{{"remaining": {left}}}'], "refreshMs": 10**7}
        for provider, left in [("trial", 1), ("spare", 1e-9)]
    ],
    "backends": {"oracle": {"type": "tests.browser.oracle:MeteredOracle"}},
}
CACHE = 'def key(tenant, report):\n    """Where a report is cached."""\n    return f"report:{report.id}"\n'
FIXED = CACHE.replace("report:{", "report:{tenant.id}:{")
FINDING = """The key in `cache.py` **leaves out the tenant**, so two tenants share one entry.

| Caller | Passes a tenant |
|---|---|
| `reports.py` | yes |
| `export.py` | no |

- Entries live for an hour.
- Nothing else reads this key.
"""


@pytest.fixture(scope="module")
def host(shared_dsh, shared_model):
    routes = shared_model.patch({provider: ["flash"] for provider in ("main", "trial", "spare")})
    rows = [*routes, {"id": "agent-default-model", "config": FLASH}, *ROWS]
    return shared_dsh(config=CONFIG, rows=rows, env={"PYTHONPATH": str(Path(__file__).parents[2])})


@pytest.fixture
def project(host, request):
    folder = host.root / request.node.name[:20] / "reports"
    folder.mkdir(parents=True)
    (folder / "cache.py").write_text(CACHE)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return folder


def costly(*parts, tokens):
    return Reply(*parts, input_tokens=tokens, output_tokens=tokens // 20)


def writes(**files):
    """A plan that puts these in place of `cache.py` and of new files."""
    calls = [Call("write", file_path=f"{name}.py", content=text) for name, text in files.items()]
    return [Call("read", file_path="cache.py"), costly(*calls, tokens=90_000), "The key now holds the tenant."]


def grow_tree(app, project):
    spent, note = Reply("Insufficient Balance", status=402), costly("Added a line under *Fixed*.", tokens=30_000)
    wider = {"sandbox_permissions": "workspace-write", "justification": "To save the findings."}
    soak = Call("bash", command="sleep 600 # ./load-test --tenants 50", description="Load")
    app.plans.update(
        {
            "Find why": [costly(FINDING, tokens=160_000)],
            "Put the tenant": writes(cache=FIXED, test_cache="def test_tenants_do_not_share():\n    ...\n"),
            "Add a changelog": lambda request: spent if request.provider == "trial" else note,
            "Check the docs": [Reply("invalid api key", status=401)],
            "Look for other": [costly(Call("write", file_path="audit.md", content="", **wider), tokens=50_000)],
            "Measure the hit": [costly(delegate("warm-up", "Fill the cache", "worker"), soak, tokens=20_000)],
            "Fill the cache": [costly("It holds 5,000 entries.", tokens=12_000)],
            "Translate": [Gate()],
            "Profile": [Gate()],
        }
    )
    calls = [
        delegate("cache hunt", "Find why tenants see each other's reports", "explorer"),
        delegate("cache fix", "Put the tenant in the cache key, with a test", "coder"),
        delegate("changelog", "Add a changelog entry", "bulk"),
        delegate("second opinion", "Is a key per tenant enough?", "outside"),
        delegate("docs check", "Check the docs on caching", "explorer"),
        delegate("security", "Look for other keys without a tenant", "explorer"),
        delegate("load test", "Measure the hit rate with 50 tenants", "worker"),
        delegate("release notes", "Translate the release notes", "worker"),
        delegate("profiler", "Profile the export", "worker"),
        delegate("cleanup", "Remove the old entries", "worker"),
    ]
    app.start("Stale reports", calls, *["The others are still at work."] * 9, cwd=project)
    app.open_panel()
    expect(app.state("release notes")).to_have_text("Working")
    assert app.plans["Translate"][0].reached.wait(60)
    press(app.row("release notes"), "Interrupt")
    counts = ["1 waiting for you", "1 failed", "2 working", "1 queued", "1 stopped", "5 idle"]
    app.expect_counts("11 subagents", *counts)
    expect(app.row("load test")).to_contain_text("bash sleep 600")


def tour(app, name):
    app.page.locator(".sat-cards").evaluate("cards => cards.scrollIntoView({block: 'start'})")
    look(app, f"{name}-list")
    app.panel.get_by_role("radio").nth(1).check()
    look(app, f"{name}-timeline")
    app.row("cache fix").click()
    expect(app.row("cache fix").locator(".sat-diff")).to_have_count(2)
    app.row("cache hunt").evaluate("row => row.scrollIntoView()")
    look(app, f"{name}-changes")
    app.row("cache fix").locator(".sat-name").click()
    if PICTURES:
        tour_further(app, name)


def tour_further(app, name):
    others = [app.row(it).locator(".sat-name") for it in ("cache hunt", "changelog", "second opinion", "docs check")]
    for row in others:
        row.click()
    app.row("cache hunt").evaluate("row => row.scrollIntoView()")
    look(app, f"{name}-details")
    app.panel.locator(".sat-new").click()
    app.row("docs check").locator(".sat-actions button").last.click()
    look(app, f"{name}-forms")
    for toggle in (app.panel.locator(".sat-new"), *others):
        toggle.click()
    app.page.get_by_role("button", name=re.compile("Collapse right sidebar|收起右侧边栏")).click()
    app.page.locator(".sat-card").last.evaluate("card => card.scrollIntoView({block: 'center'})")
    look(app, f"{name}-chat")
    app.page.locator(".sat-chip").first.click()


@pytest.mark.sampled
def test_a_busy_tree_at_a_glance_and_in_every_look(app, project):
    grow_tree(app, project)
    for name, shown in {
        "cache hunt": r"Find why tenants.*Idle.*The key in cache\.py leaves out the tenant.*\ds\$0\.058",
        "cache fix": r"\+3 −1",
        "docs check": "Failed.*did not accept the API key",
        "security": "Needs approval.*Asks to run write audit.md",
        "second opinion": "Yes, says wise",
        "cleanup": "Remove the old entries.*Waiting for a free slot",
    }.items():
        expect(app.row(name)).to_contain_text(re.compile(shown))
    assert max(row.bounding_box()["height"] for row in app.panel.locator(".sat-row").all()) <= 54
    expect(app.panel.get_by_role("meter", name="Tree budget")).to_have_attribute("aria-valuetext", "$0.13 of $0.50")

    names = app.panel.locator(".sat-name")
    for count, left in {"1 failed": ["docs check"], "1 stopped": ["release notes"]}.items():
        press(app.panel, count)
        expect(names).to_have_text(left)
    press(app.panel, "11 subagents")
    app.panel.get_by_role("searchbox").fill("TENANT KEY")
    expect(app.panel).to_contain_text("No subagent matches.")
    app.panel.get_by_role("searchbox").fill("the CACHE")
    expect(names).to_have_text(["cache fix", "load test", "warm-up"])
    app.panel.get_by_role("searchbox").fill("")

    app.panel.get_by_role("radio", name="Timeline").check()
    for name, told in {
        "changelog": r"Working [\d.]+s, failed over from trial/flash$",
        "security": r"Working [\d.]+s, Queued [\d.]+s, Waiting for you \d",
        "release notes": r"Working.*Queued.*, Stopped$",
        "docs check": "Failed$",
        "cleanup": r"^Queued [\dms. ]+$",
    }.items():
        expect(app.row(name).get_by_role("img")).to_have_accessible_name(re.compile(told))
    queued, working = (
        app.row("release notes").locator(f"[data-phase={it}]").bounding_box() for it in ("queued", "working")
    )
    assert queued["x"] + queued["width"] == pytest.approx(working["x"], abs=2) and queued["width"] > 2
    expect(app.row("cache hunt")).to_contain_text("$0.058")
    app.panel.get_by_role("radio", name="List").check()

    for form in in_each_look(app):
        tour(app, form)

    # What was spent stays spent, on the route that really ran.
    total = app.panel.locator(".sat-usage summary")
    expect(total).to_contain_text("$0.13")
    app.delete("changelog")
    press(app.page.locator(".sat-cards"), "Show all 10")
    expect(app.card("changelog")).to_contain_text(re.compile(r"spare/flashDeleted.*\$0\.011"))
    expect(total).to_contain_text("$0.13")
    press(app.panel, "Stop all")
    expect(app.state("load test")).to_have_text("Stopped")


@pytest.mark.sampled
def test_children_that_the_trees_budget_stopped_all_go_on_with_one_click(app):
    gate = Gate(Call("glob", pattern="*"))
    app.plans["Spend"] = [costly(Call("glob", pattern="*"), tokens=2_000_000), "Spent."]
    app.plans["Linger"] = [gate, "Lingered."]
    session = app.start("Budget", delegate("lingerer", "Linger", "worker"))
    assert gate.reached.wait(60)
    app.call("start", session=session, template="worker", name="spender", prompt="Spend")
    app.open_panel()
    for name in ("lingerer", "spender"):
        expect(app.row(name)).to_contain_text("The tree’s budget is used up")
    expect(app.panel.get_by_role("button", name="Continue all")).to_have_count(0)
    gate.open()

    app.type("Go on")
    for name in ("lingerer", "spender"):
        expect(app.row(name)).to_contain_text(re.compile("Stopped.*has been renewed"))
    glance(app, "renewed")
    app.row("lingerer").locator(".sat-name").focus()
    use(app.panel, "Continue all")
    expect(app.panel).to_be_focused()
    expect(app.row("spender")).to_contain_text("IdleSpent.")
    expect(app.row("lingerer")).to_contain_text("IdleLingered.")
    expect(app.panel.get_by_role("button", name="Continue all")).to_have_count(0)


@pytest.mark.sampled
def test_merging_conflicts_and_discarding_by_keyboard_alone(app, project):
    rival = CACHE.replace("report:{", "{tenant.name}/{")
    resolved = CACHE.replace("report:{", "{tenant.name}/{tenant.id}:{")
    app.plans["Mend"], app.plans["Scrap"] = writes(cache=FIXED), writes(scrap="x = 1\n")
    app.plans["Rival"] = [*writes(cache=rival), *writes(cache=resolved)]
    app.plans["Fail"], app.plans["Hold"] = writes(cache="nothing = 1\n"), [Gate()]
    calls = [delegate(name, name.title(), "coder") for name in ("mend", "rival", "scrap", "fail")]
    app.start("Keyboard", calls, cwd=project)
    for name, state in {"mend": "Idle", "rival": "Idle", "scrap": "Idle", "fail": "Failed"}.items():
        expect(app.card(name).locator(".sat-state")).to_have_text(state)
    page, keys = app.page, app.page.keyboard

    def next_row(name):
        keys.press("Escape")
        keys.press("ArrowDown")
        expect(app.row(name).locator(".sat-name")).to_be_focused()
        keys.press("ArrowRight")
        return app.row(name)

    page.locator("[data-composer-input]").focus()
    keys.type("/subagents")
    expect(page.get_by_role("option", name=re.compile("Go to the Subagents panel"))).to_be_visible()
    keys.press("Enter")
    row = app.row("mend")
    expect(row.locator(".sat-name")).to_be_focused()
    keys.press("Enter")
    expect(row.get_by_role("group", name="Changes")).to_contain_text(
        re.compile(r"Check passed.*cache\.py\+1 −1.*tenant\.id")
    )
    use(row, "Merge")
    expect(row).to_contain_text("Merged into its parent’s files")
    assert (project / "cache.py").read_text() == FIXED

    row = next_row("rival")
    use(row, "Merge")
    expect(row.get_by_role("alert")).to_contain_text("these files conflict: cache.py")
    assert (project / "cache.py").read_text() == FIXED and not violations(page)
    use(row, "Hand back to resolve")
    assert '"cache.py"' in app.request_with("Resolve the conflicts").new_text
    expect(row.locator(".sat-diff")).to_contain_text("{tenant.name}/{tenant.id}")
    expect(row.get_by_role("alert")).to_have_count(0)
    use(row, "Merge")
    expect(row).to_contain_text("Merged into its parent’s files")
    assert (project / "cache.py").read_text() == resolved

    row = next_row("scrap")
    seen = app.call("changes", child=app.child_id("scrap"))["snapshot"]
    use(row, "Discard")
    assert not violations(page)
    use(row.get_by_role("form", name="Discard"), "Discard")
    expect(row).to_contain_text("Discarded.")
    app.call("discard", child=app.child_id("scrap"), snapshot=seen)  # as after a crash, which must not make it an error
    expect(row.locator(".sat-file")).to_have_count(0)
    assert not (project / "scrap.py").exists()
    app.plans["Scrap"] += [Call("read", file_path="cache.py"), "Afresh."]
    tab_to(page, row.get_by_role("textbox"))
    keys.type("Once more")
    keys.press("Enter")
    expect(row.get_by_role("group", name="Answer")).to_contain_text("Afresh.")
    assert (
        "{tenant.name}/{tenant.id}"
        in app.host.model.wait_for(lambda it: it.prompt == "Scrap" and it.step == 4).new_text
    )

    row = next_row("fail")
    expect(row).to_contain_text(re.compile("did not pass its check.*Check failed"))
    use(row, "Delete")
    use(row.get_by_role("form", name="Delete"), "Delete")
    expect(row).to_contain_text(re.compile("Deleted.*on the Git branch subagents/fail"))
    expect(row.locator(".sat-name")).to_be_focused()

    use(app.panel, "New subagent", "Shift+Tab")
    form = app.panel.get_by_role("form", name="New subagent")
    expect(form.get_by_label("Template")).to_be_focused()
    assert not violations(page)
    tab_to(page, form.get_by_label("Task"))
    keys.type("Hold on")
    keys.press("Enter")
    expect(app.state("explorer")).to_have_text("Working")
    use(app.panel, "Stop all", "Shift+Tab")
    expect(app.state("explorer")).to_have_text("Stopped")

    tab_to(page, app.panel.get_by_role("radio", name="List"), "Shift+Tab")
    keys.press("ArrowRight")
    tab_to(page, app.panel.locator('.sat-lane .sat-name[tabindex="0"]'))
    keys.press("End")
    keys.press("Enter")
    expect(app.row("explorer").locator(".sat-name")).to_have_attribute("aria-expanded", "true")
    expect(app.row("explorer").locator(".sat-name")).to_be_focused()
    use(app.row("explorer"), "Open session")
    app.expect_session("explorer")


@pytest.mark.sampled
def test_the_bar_shows_a_projects_tree_budget_where_that_is_lower(app, project):
    (project / ".dsh").mkdir()
    (project / ".dsh/subagents.yaml").write_text("treeBudget: {cost: 0.25}")
    app.plans["Save"] = ["Saved."]
    app.start("Frugal", delegate("saver", "Save", "worker"), cwd=project)
    app.open_panel()
    meter = app.panel.get_by_role("meter", name="Tree budget")
    expect(meter).to_have_attribute("aria-valuetext", re.compile(r" of \$0\.25$"))
