"""The Subagents panel, on the real host."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.testing import Call, Reply
from tests.browser.looks import glance
from tests.browser.web import MARKUP, ROWS, Gate, delegate, press, tab_to, template, use

pytestmark = pytest.mark.slow

CONFIG = {
    "maxDepth": 2,
    "maxActiveSubagents": 2,
    "noticeBatchMs": 0,
    "templates": [
        template("fixed", provider="a", model="x"),
        template("careful", provider="b", model="x", sandbox="read-only"),
        template("broken", provider="a", model="gone"),
        template("limited", provider="deepseek-official", model="deepseek-flash"),
        template("outside", backend="oracle", model="wise"),
    ],
    "backends": {"oracle": {"type": "tests.browser.oracle:Oracle"}},
}


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config=CONFIG, rows=ROWS, env={"PYTHONPATH": str(Path(__file__).parents[2])})


@pytest.mark.sampled
def test_rows_follow_their_children_live(app):
    gate = Gate(Reply("Found 3 faults.", input_tokens=1200, output_tokens=300))
    app.plans["Look"] = [gate]
    app.plans["Fail"] = [Reply("The disk is on fire", status=400)]
    app.plans["Lead"] = [delegate("junior", template="careful")]
    app.start("Live rows", [delegate("scout", "Look"), delegate("unlucky", "Fail"), delegate("senior", "Lead")])
    app.open_panel()

    scout = app.row("scout")
    expect(scout).to_contain_text(re.compile(r"fixedLookWorkingWaiting for the model\d"))
    expect(app.row("unlucky")).to_contain_text(re.compile("Failed.*The provider refused the request"))
    app.expand("unlucky").get_by_text("Original text").click()
    expect(app.row("unlucky").get_by_text("The disk is on fire")).to_be_visible()
    expect(app.row("junior")).to_have_attribute("aria-level", "2")
    expect(app.expand("junior")).to_contain_text(re.compile("Idle.*carefulb/x15 tok"))
    expect(app.panel.locator(".sat-name")).to_have_text(["scout", "unlucky", "senior", "junior"])
    expect(app.page.get_by_role("button", name="4 subagents · 1 failed")).to_be_visible()

    gate.open()
    expect(app.expand("scout")).to_contain_text(re.compile(r"IdleFound 3 faults\..*a/x1\.5K tok"))
    app.panel.get_by_text("Usage by template").click()
    expect(app.panel.get_by_role("row", name="careful")).to_have_text("careful1 subagent15 tokcost unknown")
    expect(app.panel.get_by_role("row", name="fixed")).to_contain_text("3 subagents1.5K tok")


@pytest.mark.sampled
def test_a_child_that_waits_for_its_provider_says_until_when_and_can_be_stopped(app):
    app.plans["Try"] = [Reply(Call("glob", pattern="*"), input_tokens=0, output_tokens=0)]
    app.plans["Try"] += [Reply("Too many requests", status=429, retry_after=100)]
    app.start("Waiting", delegate("patient", "Try", template="limited"))
    app.open_panel()

    waits = r"Waiting for providerdeepseek-official is limiting requests\. Next try at \d\d:\d\d:\d\d\..*~\$0\.0"
    expect(app.row("patient")).to_contain_text(re.compile(waits))
    expect(app.row("patient").locator(".sat-name")).to_be_focused()
    app.page.keyboard.press("Enter")
    expect(app.row("patient").locator(".sat-details")).to_contain_text("Next try at")
    glance(app, "provider")
    tab_to(app.page, app.panel.get_by_role("radio", name="List"), "Shift+Tab")
    app.page.keyboard.press("ArrowRight")
    expect(app.row("patient").get_by_role("img")).to_have_accessible_name(re.compile("Waiting for its provider"))
    glance(app, "provider-timeline")
    app.page.keyboard.press("ArrowLeft")
    use(app.row("patient"), "Interrupt")
    expect(app.row("patient")).to_contain_text("Stopped")


def test_markup_in_a_name_or_a_result_stays_text(app):
    app.plans["Echo"] = [MARKUP]
    app.start("Markup", delegate(MARKUP, "Echo"))
    app.open_panel()
    expect(app.expand(MARKUP).locator(".sat-markdown")).to_have_text(["Echo", MARKUP])
    expect(app.card(MARKUP)).to_contain_text(MARKUP)
    expect(app.page.get_by_role("article", name=f"Report from {MARKUP}")).to_be_visible()
    press(app.row(MARKUP), "Delete")
    expect(app.row(MARKUP)).to_contain_text(f"Delete “{MARKUP}”?")
    assert app.page.locator('img[src="x"], .sat b').count() == 0 and app.page.title() != "ran"


def test_a_child_links_back_and_its_own_picker_changes_its_route_alone(app):
    def default():
        route = app.host.api("session/modelCatalog")["default"]
        return route["provider"], route["model"]

    before = default()
    app.start("Picker parent", delegate("mover", "Move"))
    app.open_panel()
    expect(app.expand("mover")).to_contain_text(re.compile("Idle.*a/x"))
    press(app.row("mover"), "Open session")
    app.expect_session("mover")

    app.page.get_by_role("button", name=re.compile("^Select model")).click()
    app.page.get_by_role("menuitem", name=re.compile("^Model")).click()
    app.page.get_by_role("menuitemradio", name="y", exact=True).last.click()
    press(app.page, "Subagent of Picker parent")
    app.expect_session("Picker parent")
    expect(app.row("mover")).to_contain_text("b/y")
    expect(app.card("mover")).to_contain_text("b/y")

    press(app.row("mover"), "Open beside")
    app.type("Typed beside", within=app.page.locator(".sat-beside"))
    request = app.request_with("Typed beside")
    assert (request.provider, request.model, "Move" in request.prompt) == ("b", "y", True)
    app.expect_session("Picker parent")

    assert default() == before != ("b", "y")
    app.host.select_model(app.child_id("Picker parent"), "a", "y")  # any other session's pick is still saved
    app.host.wait_until(lambda: default() == ("a", "y"))
    app.host.select_model(app.child_id("Picker parent"), *before)
    app.host.wait_until(lambda: default() == before)


def test_interrupt_then_message_by_keyboard(app):
    gate = Gate()
    app.plans["Spin"] = [gate]
    app.start("Keyboard", [delegate("first"), delegate("spinner", "Spin")])
    app.open_panel()
    assert gate.reached.wait(60)
    expect(app.row("spinner")).to_contain_text("Working")

    expect(app.row("first").get_by_role("button", name="first")).to_be_focused()
    for key in ["ArrowDown", "Tab", "Enter"]:
        app.page.keyboard.press(key)
    expect(app.row("spinner")).to_contain_text("Stopped")

    app.plans["Spin"] = ["Back at it."]
    gate.open()
    app.page.keyboard.press("Enter")
    app.page.keyboard.press("Tab")
    app.page.keyboard.type("Carry on")
    app.page.keyboard.press("Enter")
    assert "Spin" in app.request_with("Carry on").prompt
    expect(app.row("spinner")).to_contain_text("Back at it.")
    app.page.keyboard.press("Escape")
    expect(app.row("spinner").get_by_role("button", name="spinner")).to_be_focused()


@pytest.mark.sampled
def test_queued_children_and_undelivered_messages_say_why(app):
    gates = app.plans["Hold one"], app.plans["Hold two"] = [Gate()], [Gate()]
    app.start("Queue", [delegate("one", "Hold one"), delegate("two", "Hold two"), delegate("three", "Later")])
    app.open_panel()
    expect(app.row("three")).to_contain_text("LaterQueuedWaiting for a free slot")
    app.expect_counts("3 subagents", "2 working", "1 queued")

    assert gates[0][0].reached.wait(60)
    app.say("one", "Also check the docs")
    expect(app.row("one")).to_contain_text(re.compile("Waiting to reach it · .*next step.*Also check the docs"))

    child = app.child_id("one")
    app.host.wait_until(lambda: len(app.host.log(child, "agent/inbox/spliced")) >= 3)
    message = app.host.log(child, "agent/inbox/spliced")[-1]["data"]["inserted"][0]["id"]
    removal = {"sessionId": child, "itemId": message, "action": {"kind": "remove"}}
    app.host.api("session/updateQueue", {"request": removal})
    app.host.cancel(child)
    expect(app.row("one")).to_contain_text(re.compile("Never reached it · a stop discarded it.*Also check"))
    expect(app.row("three")).to_contain_text("Idle")


@pytest.mark.sampled
def test_a_row_shows_what_its_child_asks_and_takes_the_answer(app):
    wider = {"sandbox_permissions": "workspace-write", "justification": "To save the notes."}
    risky = Call("bash", description="Run it", **wider, command="echo x > notes.txt")
    options = [{"label": "pytest", "description": "The usual one"}, {"label": "unittest"}]
    questions = [{"id": "b", "question": "Which branch?"}, {"id": "r", "question": "Which runner?", "options": options}]
    app.plans["Write"] = [Reply(risky, Call("glob", pattern="*.harmless"))]
    app.plans["Ask"] = [Call("ask_user_question", questions=it) for it in (questions, questions[1:])]
    app.start("Waits", [delegate("writer", "Write", "careful"), delegate("asker", "Ask")])
    app.open_panel()
    page, asker, beside = app.page, app.row("asker"), app.page.locator(".sat-beside")
    expect(app.row("writer")).to_contain_text("Needs approvalAsks to run bash echo x > notes.txt")
    expect(asker).to_contain_text("Needs an answerAsks: Which branch?")
    expect(page.get_by_role("button", name="2 subagents · 2 waiting for you")).to_be_visible()

    expect(app.row("writer").locator(".sat-name")).to_be_focused()
    page.keyboard.press("ArrowDown")
    use(asker, "Respond")
    expect(asker.get_by_role("textbox", name="Answer to asker")).to_be_focused()
    page.keyboard.type("release")
    page.keyboard.press("Enter")
    expect(asker.get_by_role("group", name="Its question")).to_contain_text("Which runner?")
    glance(app, "question")
    use(asker, "unittest", "Shift+Tab")
    answer = "".join(app.request_with("release").results[0].split())
    assert '"custom":"release"' in answer and '"selected":["unittest"]' in answer

    # DSH's own card has dropped the questions that were answered here, and can answer the next.
    press(asker, "Open beside")
    expect(beside.locator("[data-question-key]")).to_contain_text("Which runner?")
    beside.get_by_text("pytest", exact=True).click()
    press(beside, "Submit")
    expect(app.card("asker")).to_contain_text("Idle")

    app.open_panel()
    press(app.row("writer"), "Respond")
    expect(beside.get_by_role("button", name=re.compile("^Reject"))).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(app.card("writer")).to_contain_text("Idle")
    assert (app.host.workspace / "notes.txt").read_text() == "x\n"


def test_nothing_moves_under_the_pointer_and_a_filter_keeps_the_tree_true(app):
    later = Gate(delegate("junior", "Toil " + "and toil " * 30 + "at the needle"))
    app.plans["Lead"], app.plans["Toil"] = [later], [Gate()]
    session = app.start("Still", [delegate("gone"), delegate("boss", "Lead")])
    app.open_panel()
    expect(app.state("gone")).to_have_text("Idle")
    for name in ("one", "two"):
        app.call("start", session=session, template="fixed", name=name, prompt="Toil")
    mouse, names = app.page.mouse, app.panel.locator(".sat-name")
    expect(app.state("one")).to_have_text("Working")

    def point_at(target):
        box = target.bounding_box()
        mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        return box

    # The deleted row above is the current one, until the press on another.
    app.delete("gone")
    expect(app.state("gone")).to_have_text("Deleted")
    expect(app.row("gone")).not_to_have_attribute("data-open", "true")
    stop = app.row("one").get_by_role("button", name="Interrupt")
    box = point_at(stop)
    mouse.down()
    expect(stop).to_be_focused()
    assert stop.bounding_box() == box
    mouse.up()
    expect(app.state("one")).to_have_text("Stopped")
    expect(app.state("two")).to_have_text("Working")

    box = point_at(app.row("two"))
    later.open()
    expect(names).to_have_text(["gone", "boss", "junior", "one", "two"])
    assert app.row("two").bounding_box()["y"] == pytest.approx(box["y"], abs=1)

    expect(app.state("junior")).to_have_text("Working")
    press(app.panel, "2 working")
    expect(names).to_have_text(["boss", "junior", "two"])
    expect(app.row("boss")).to_have_attribute("data-context", "true")
    assert app.call("search", session=session, text="AT the  needle") == [app.child_id("junior")]
    press(app.panel, "Stop all")


def test_delete_asks_first_and_frees_the_name(app):
    app.plans["Linger"] = [Gate()]
    app.start("Deleting", [delegate("twice", "Linger"), delegate("elsewhere")])
    app.open_panel()
    expect(app.row("twice")).to_contain_text("Working")
    child = app.child_id("twice")

    press(app.expand("twice"), "Delete")
    app.page.keyboard.press("Escape")
    expect(app.row("twice").get_by_role("form", name="Delete")).to_have_count(0)
    press(app.expand("twice"), "Delete")
    confirm = app.row("twice").get_by_role("form", name="Delete").get_by_role("button", name="Delete", exact=True)
    other = app.row("elsewhere").locator(".sat-name")
    confirm.evaluate("(button, other) => { button.click(); other.focus(); }", other.element_handle())
    expect(app.card("twice")).to_contain_text("Deleted")
    expect(app.row("twice")).not_to_have_attribute("data-open", "true")
    expect(other).to_be_focused()
    press(app.panel, "1 subagent")
    expect(app.row("twice")).to_have_count(0)
    expect(app.page.locator(f'[data-row-key="session:{child}"]')).to_have_count(0)
    assert app.host.wait_for_turns(child)[0]["data"]["reason"]["kind"] == "aborted"

    app.type("/subagent fixed:twice Start over")
    expect(app.row("twice")).to_contain_text("Idle")
    expect(app.card("twice").locator(".sat-state")).to_have_text(["Deleted", "Idle"])

    expect(app.row("elsewhere")).to_contain_text("Idle")
    app.host.api("workspace/archiveSession", {"request": {"sessionId": app.child_id("elsewhere")}})
    expect(app.panel.locator(".sat-name")).to_have_text(["twice"])


@pytest.mark.sampled
def test_a_refusal_shows_on_the_row_and_keeps_the_text(app):
    app.start("Refusal", delegate("picky"))
    app.open_panel()
    box = app.expand("picky").get_by_role("textbox")
    box.fill("字" * 350_000)
    press(app.row("picky"), "Send")
    expect(app.row("picky").get_by_role("alert")).to_contain_text("MiB")
    assert len(box.input_value()) == 350_000
    box.fill("Shorter")
    press(app.row("picky"), "Send")
    expect(box).to_have_value("")
    expect(app.row("picky").get_by_role("alert")).to_have_count(0)


def test_typed_text_outlives_other_tabs_sessions_and_second_thoughts(app):
    session = app.start("Drafts", delegate("reader"))
    app.open_panel()
    message, task = app.expand("reader").get_by_role("textbox"), app.panel.get_by_role("textbox", name="Task")
    message.fill("Half a message")
    press(app.panel, "New subagent")
    task.fill("Half a task")

    for button in ("Delete", "Cancel", "reader", "reader"):
        press(app.row("reader"), button)
    for _ in range(2):
        press(app.panel, "New subagent")
    press(app.row("reader"), "Open beside")
    expect(app.panel).to_be_hidden()
    press(app.card("reader"), "reader")
    app.expect_session("reader")
    app.show(session)
    app.open_panel()

    expect(message).to_have_value("Half a message")
    expect(task).to_have_value("Half a task")


@pytest.mark.sampled
def test_deleting_leaves_those_below_in_sight_and_no_link_to_nowhere(app):
    app.plans["Lead"], app.plans["Toil"] = [delegate("worker", "Toil"), "Handed on."], [Gate()]
    app.start("Orphans", delegate("boss", "Lead"))
    app.open_panel()
    expect(app.state("worker")).to_have_text("Working")
    expect(app.report("boss").get_by_role("button", name="Open session")).to_be_visible()
    press(app.expand("boss"), "Open beside")
    expect(app.page.locator(".sat-beside")).to_contain_text("Handed on.")
    app.open_panel()

    press(app.row("boss"), "Delete")
    expect(app.row("boss")).to_contain_text("The subagent below it is stopped, not deleted")
    press(app.row("boss").get_by_role("form", name="Delete"), "Delete")
    app.expect_counts("1 subagent", "1 stopped", "1 ended")
    press(app.panel, "1 subagent")
    expect(app.panel.locator(".sat-state")).to_have_text(["Deleted", "Stopped"])
    expect(app.report("boss").get_by_role("button", name="Open session")).to_have_count(0)
    expect(app.card("boss").get_by_role("button", name="boss")).to_be_disabled()

    app.page.locator(".sat-tab-title:has([data-icon=message])").click()
    expect(app.page.get_by_text("This subagent was deleted or archived.")).to_be_visible()
    expect(app.page.get_by_role("alert")).to_have_count(0)
    app.open_panel()
    press(app.expand("worker"), "Open session")
    expect(app.page.get_by_role("button", name="Its parent was deleted or archived")).to_be_disabled()


@pytest.mark.sampled
def test_a_parent_stays_above_its_many_children_in_the_list_of_sessions(app):
    app.plans["Brood"] = [Reply(*(delegate(f"chick {n}") for n in range(6)))]
    (folder := app.host.root / "nest").mkdir()
    workspace = app.host.api("workspace/create", {"request": {"path": str(folder)}})["workspace"]["workspaceId"]
    session = app.host.api("session/create", {"request": {"workspaceId": workspace}})["sessionId"]
    app.host.prompt(session, "Brood")
    app.show(session)
    expect(app.card("chick 5")).to_contain_text("Idle")

    press(app.card("chick 5"), "chick 5")
    app.expect_session("chick 5")
    rows = app.page.locator(f'[data-row-key="workspace:{workspace}"], [data-row-key^="session:"]')
    keys = rows.evaluate_all("rows => rows.map(row => row.dataset.rowKey)")
    assert keys[keys.index(f"workspace:{workspace}") + 1] == f"session:{session}"


@pytest.mark.sampled
def test_an_outside_backend_is_a_row_like_any_other_and_no_provider_to_pick(app):
    app.start("Outside", delegate("seer", template="outside"))
    app.open_panel()
    expect(app.expand("seer")).to_contain_text(re.compile("IdleYes, says wise.*cost unknown.*oracle/wise0 tok"))

    app.open_settings()
    app.item("Fixed").get_by_role("button").first.click()
    expect(app.item("Fixed").get_by_label("Provider").locator("option")).to_have_text(["DeepSeek", "a", "b", "Other…"])


def test_starting_by_hand(app):
    app.start("By hand")
    app.open_panel_from_guide()
    expect(app.panel).to_contain_text("No subagents yet")
    press(app.panel, "New subagent")
    form = app.panel.get_by_role("form")
    form.get_by_label("Template").select_option("broken")
    form.get_by_label("Name").fill("my helper")
    form.get_by_label("Task").fill("Count the files")
    press(form, "Start")
    expect(form.get_by_role("alert")).to_contain_text("gone")

    form.get_by_label("Template").select_option("careful")
    press(form, "Start")
    expect(app.card("my helper")).to_contain_text("carefulb/xIdleCount the files")
    assert app.request_with("Count the files").provider == "b"
    assert "By hand" in app.request_with('subagent "my helper" finished.').prompt

    app.type("/subagent fixed Read https://example.invalid: all of it")
    assert app.request_with("Read https://example.invalid: all of it").provider == "a"
    expect(app.row("fixed")).to_contain_text("Idle")
    expect(app.card("fixed")).to_contain_text("Idle")
    app.type("/subagent fixd Anything")
    refused = app.card("/subagent").last
    expect(refused).to_contain_text("fixd AnythingThere is no such template. Try: fixed.")
    press(refused, "Edit and try again")
    expect(app.page.locator("[data-composer-input]")).to_have_text("/subagent fixd Anything")
    app.page.locator("[data-composer-input]").fill("")
    expect(app.panel.locator(".sat-name")).to_have_text(["my helper", "fixed"])


@pytest.mark.sampled
def test_a_session_that_the_slash_command_began_is_listed_under_that_command(app):
    gate = Gate()
    app.plans["Get going"] = [gate]
    new_session = app.page.get_by_role("button", name="New Session").first
    new_session.click()
    expect(app.page.locator(".sat-chip")).to_have_count(0)
    app.type("/subagent fixed:opener Get going")
    expect(app.card("opener")).to_contain_text("Working")
    assert gate.reached.wait(60) and all("Get going" in request.prompt for request in app.host.model.requests)

    new_session.click()
    expect(app.card("opener")).to_have_count(0)
    app.page.get_by_role("treeitem").filter(has_text="/subagent fixed:opener Get going").click()
    gate.open()
    expect(app.report("opener")).to_be_visible()
