"""`demo`, `demo --web` and `web`, as a visitor starts them."""

import json
import os
import signal

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.profile.web_client import URL_LINE
from dsh_subagent_templates.testing import Call
from tests.browser.conftest import ONLINE, TIMEOUT_MS, browser  # noqa: F401
from tests.support import machines, processes, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def page(browser):  # noqa: F811
    page = browser.new_page(locale="en-US", reduced_motion="reduce")
    page.set_default_timeout(TIMEOUT_MS)
    page.add_init_script(ONLINE)
    yield page
    page.close()


def address(process):
    return next(filter(None, map(URL_LINE.search, process.stdout)))[1]


def interrupt(process):
    tree = processes.descendants(process.pid)
    os.killpg(process.pid, signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert tree and process.returncode == 130 and "Traceback" not in stderr, stderr
    wait_until(lambda: not any(map(processes.alive, tree)))


@pytest.mark.sampled
def test_the_demo_needs_no_key_or_program_and_leaves_nothing(command, model):
    command.env = {name: command.env[name] for name in ("HOME", "TMPDIR", "DSH_HOME")} | {"PATH": ""}
    done = command("demo")

    assert "The model is scripted" in done.stdout
    assert "Fix: pricing.py now tests `amount >= 100`" in done.stdout and "only checkout.py" in done.stdout
    for line in ("docs started as explorer", "review asks", "code was told", "fix finished"):
        assert line in done.stderr
    assert "The part about parallel writers is left out. Isolated work needs Git" in done.stdout
    root = command.home.parent
    assert not command.home.exists() and [*root.glob("tmp/*"), *root.glob("user/*")] == []


@pytest.mark.sampled
def test_with_git_the_demo_merges_two_coders_of_which_one_failed_its_check(command):
    done = command("demo")

    assert "tax was told: Your task is not done" in done.stderr and "shipping was told" not in done.stderr
    assert "return 0 if amount >= 50 else 5" in done.stdout and "return amount * 0.20" in done.stdout
    assert "A coder's shell wrote in its checkout, and bubblewrap refused its write outside." in done.stdout
    assert "Split a bill so that no cent is lost (by expert, after coder had failed)" in done.stdout
    log = done.stdout.partition("$ git log --oneline work/todo\n")[2].partition("\n\n")[0].splitlines()
    assert len(log) == 4 and log[-1].endswith("Start the till") and "3 landed" in done.stdout
    assert list(command.home.parent.glob("tmp/*")) == []


@pytest.mark.sampled
def test_with_no_sandbox_the_demo_leaves_the_writers_out_in_one_line(command):
    done = machines.without(machines.NAMESPACES, machines.LANDLOCK, run=lambda: command("demo"))

    [line] = [line for line in done.stdout.splitlines() if "sandbox" in line]
    assert line.startswith("The part about parallel writers is left out.") and "Allow user namespaces" in line
    assert "Solved." in done.stdout and "shipping" not in done.stderr


@pytest.mark.sampled
def test_the_web_demo_plays_in_the_browser(command, page):
    with command.started("demo", "--web", "--no-open") as process:
        page.goto(address(process))
        page.get_by_role("treeitem").filter(has_text="Why is the discount wrong").click()
        expect(page.get_by_text("only checkout.py uses it").last).to_be_visible(timeout=2 * TIMEOUT_MS)
        expect(page.locator(".sat-cards").first).to_contain_text("scripted/careful")
        page.get_by_role("button", name="4 subagents").click()
        page.get_by_role("radio", name="Timeline").check()
        expect(page.locator(".sat-lane").filter(has_text="$")).to_have_count(4)
        expect(page.get_by_role("meter", name="Tree budget")).to_be_visible()
        page.get_by_role("treeitem").filter(has_text="Two changes at once").click()
        expect(page.get_by_text("Both changes are merged.").last).to_be_visible()
        page.get_by_role("article", name="Report from gift wrap").get_by_role("button", name="1 file changed").click()
        expect(page.locator(".sat-panel .sat-diff")).to_contain_text("def gift_wrap(items)")
        page.get_by_role("button", name="1 to review").click()
        wrap = page.locator(".sat-piece").filter(has_text="gift wrap")
        fees = next(command.home.parent.glob("tmp/*/shop/fees.py"))
        for button, standing in [("Merge", "Merged"), ("Undo merge", "Check passed")]:
            wrap.get_by_role("button", name=button, exact=True).click()
            expect(wrap.locator(".sat-standing")).to_have_text(standing)
            assert ("gift_wrap" in fees.read_text()) == (button == "Merge")
        interrupt(process)
    assert list(command.home.parent.glob("tmp/*")) == []


@pytest.mark.sampled
def test_the_web_demo_stops_cleanly_when_a_script_started_it(command):
    with command.started("demo", "--web", "--no-open", background=True) as process:
        address(process)
        interrupt(process)
    assert list(command.home.parent.glob("tmp/*")) == []


@pytest.mark.sampled
def test_web_boots_and_a_child_is_a_session_with_a_model_picker(command, model, page):
    call = Call("subagent", name="scout", template="explorer", prompt="Look", run_in_background=False)
    model.script = lambda request: "Seen." if request.step or request.prompt == "Look" else call
    rows = [
        {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}},
        {"id": "workspace-controller-repaired", "config": {"documentsDirectory": str(command.workspace)}},
    ]
    command.write_patch(json.dumps(rows))
    with command.started("web", "--port", "0", "--no-open") as process:
        page.goto(address(process))
        page.get_by_role("treeitem").filter(has_text="New Session").wait_for()
        page.get_by_role("button", name="Select model").wait_for()
        page.locator("[data-composer-input]").click()
        page.keyboard.insert_text("Delegate")
        page.keyboard.press("Enter")
        page.get_by_role("treeitem").filter(has_text="scout").click()
        expect(page.get_by_role("navigation", name="Session hierarchy")).to_contain_text("scout")
        expect(page.get_by_role("button", name="Select model")).to_be_visible()
        interrupt(process)


def test_web_opens_its_address_in_a_browser_that_gets_no_key(command, tmp_path):
    (opener := tmp_path / "bin/xdg-open").parent.mkdir()
    opener.write_text(f'#!/bin/sh\n(env; echo "$1") > {tmp_path}/draft && mv {tmp_path}/draft {tmp_path}/opened\n')
    opener.chmod(0o755)
    command.env["PATH"] = f"{opener.parent}:{command.env['PATH']}"

    with command.started("web", "--port", "0") as process:
        printed = address(process)
        wait_until((tmp_path / "opened").exists)
        *variables, opened = (tmp_path / "opened").read_text().splitlines()
        interrupt(process)

    assert opened == printed and f"HOME={command.env['HOME']}" in variables
    assert not [it for it in variables if it.startswith("DEEPSEEK_API_KEY")]
