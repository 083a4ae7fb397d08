"""What the chat shows of delegation, and how the page bears a long list, a fault and a restart."""

import json
import re
from urllib.parse import urljoin, urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.testing import Call, Reply
from tests.browser.web import ROWS, Gate, delegate, press, template

pytestmark = pytest.mark.slow

# Not the default name: the cards must not depend on it.
TOOL = "delegate"
CONFIG = {
    "toolName": TOOL,
    "maxActiveSubagents": 2,
    "noticeBatchMs": 0,
    "templates": [template("fixed", provider="a", model="x")],
}


@pytest.fixture(scope="module")
def host(shared_dsh):
    # Code runs in DSH's own binary, which its sandbox hides when the checkout is under /tmp.
    env = {"DSH_PERMISSION_MODE": "danger-full-access"}
    return shared_dsh(config=CONFIG, rows=ROWS, env=env)


@pytest.mark.sampled
def test_a_card_is_live_during_the_call_and_stays_when_the_turn_folds(app):
    gate = Gate("Forty-two.")
    app.plans["Think"] = [gate]
    calls = [delegate("thinker", "Think", background=False, tool=TOOL), delegate("lost", template="fixd", tool=TOOL)]
    app.start("Cards", calls, "All done.")
    expect(app.card("thinker")).to_contain_text("thinkerfixeda/xWorking")

    gate.open()
    expect(app.page.get_by_role("button", name=re.compile("^Completed in"))).to_be_visible()
    app.page.reload()
    expect(app.card("thinker")).to_contain_text("thinkerfixeda/xIdleThink")
    expect(app.card("thinker")).to_be_visible()
    expect(app.card("lost")).to_contain_text("Not started")
    expect(app.card("lost").get_by_text("nearest ids are: fixed")).to_be_visible()
    expect(app.report("thinker").locator(".sat-markdown")).to_have_text("Forty-two.")

    press(app.card("thinker"), "thinker")
    app.expect_session("thinker")
    expect(app.page.get_by_role("article", name="Message from the parent session")).to_contain_text("Think")
    app.open_panel_from_guide()
    expect(app.panel).to_contain_text("at the depth limit")
    expect(app.panel.get_by_role("button", name="New subagent")).to_be_disabled()


@pytest.mark.sampled
def test_a_delegation_made_by_code_gets_a_card_too(app):
    arguments = json.dumps(delegate("scripted").arguments)
    code = Call("run_code", code=f"return await tools.{TOOL}({arguments});", description="Delegate")
    app.start("By code", code, preset="ptc")

    expect(app.card("scripted")).to_contain_text("scriptedfixeda/xIdle")
    press(app.card("scripted"), "scripted")
    app.expect_session("scripted")


@pytest.mark.sampled
def test_messages_that_join_a_running_turn_show_under_the_childs_name(app):
    busy, asking = Gate(Call("list_subagents")), Gate(Call("ask_parent", question="Which branch?"))
    app.plans["Investigate"] = [asking, "It was the cache."]
    session = app.start("Mid-turn", delegate("sleuth", "Investigate", tool=TOOL), busy, "Wrapped up.")
    assert busy.reached.wait(60)
    asking.open()
    app.host.wait_until(lambda: "It was the cache." in json.dumps(app.host.log(session, "agent/inbox/spliced")))
    busy.open()

    assert len(app.host.wait_for_turns(session)) == 1
    expect(app.page.get_by_role("button", name=re.compile("^Completed in"))).to_be_visible()
    for label, text in [("Message from sleuth", "Which branch?"), ("Report from sleuth", "It was the cache.")]:
        expect(app.page.get_by_role("article", name=label)).to_be_visible()
        expect(app.page.get_by_role("article", name=label)).to_contain_text(text)
    kinds = [event["data"]["source"]["kind"] for event in app.host.log(session, "user/message")]
    assert [kinds.count(kind) for kind in ("user", "agent-message", "subagent-settled")] == [1, 1, 1]


def test_answers_are_whole_markdown_and_load_no_image_unasked(app):
    address = urljoin(app.host.url, "/favicon.svg?asked")
    pictures = f"![inline]({address}1) [![linked][ref]]({address})\n\n| a |\n|---|\n| ![cell]({address}3) |"
    start = f"**Bold** [run](javascript:alert(1)) `vec![1]`\n\n{pictures}\n\n[ref]: {address}2\n\n"
    app.plans["Write up"] = [start + f"{'word ' * 200}\n\n" * 110 + "The very end."]
    fetched = []
    app.page.on("request", lambda request: fetched.append(request.url) if "?asked" in request.url else None)
    app.start("Markdown", delegate("author", "Write up", tool=TOOL))
    app.open_panel()

    for place in (app.report("author"), app.expand("author").get_by_role("group", name="Answer")):
        expect(place.locator("strong")).to_have_text("Bold")
        expect(place.locator("code")).to_have_text("vec![1]")
        expect(place.locator(".sat-image")).to_have_text(["inline", "linked", "cell"])
        press(place, "Show more")
        expect(place.get_by_text("The very end.")).to_be_visible()
        expect(place.locator("img, [href^=javascript]")).to_have_count(0)
        press(place, "Show less")
    assert "Cut for its size" in app.request_with('subagent "author" finished.').new_text and fetched == []
    with app.page.expect_request(f"{address}1"):
        press(app.report("author"), f"Load images from {urlsplit(address).netloc}")


def test_a_stop_during_a_foreground_call_leaves_the_card_true(app):
    gate = Gate()
    app.plans["Ponder"] = [gate]
    session = app.start("Stopped call", delegate("ponderer", "Ponder", background=False, tool=TOOL))
    assert gate.reached.wait(60)
    app.host.cancel(session)
    expect(app.card("ponderer")).to_contain_text(re.compile("Stopped before it finished"))

    app.plans["Ponder"] = ["Later after all."]
    press(app.card("ponderer"), "Show in the panel")
    app.say("ponderer", "Go on")
    expect(app.report("ponderer")).to_contain_text("Later after all.")
    expect(app.card("ponderer")).to_contain_text("Idle")
    expect(app.card("ponderer").get_by_role("button", name="ponderer")).to_be_enabled()


def test_a_view_that_throws_leaves_the_app_working(app):
    app.start("Fault", delegate("bystander", tool=TOOL))
    app.host.wait_for_turns(app.child_id("bystander"))
    expect(app.page.get_by_role("article", name="Report from bystander")).to_be_visible()
    # The panel formats every token count with this.
    app.page.evaluate("() => { window.kept = Number.prototype.toLocaleString; Number.prototype.toLocaleString = 0 }")
    app.page.get_by_role("button", name="1 subagent").click()
    expect(app.page.get_by_role("alert")).to_contain_text("This view failed")
    app.page.evaluate("() => { Number.prototype.toLocaleString = window.kept }")

    app.type("Still there?")
    app.request_with("Still there?")
    press(app.page, "Retry")
    expect(app.row("bystander")).to_contain_text("Idle")


@pytest.mark.sampled
def test_the_panel_outlives_a_crash_of_python(app):
    gate = Gate("Still here.")
    app.plans["Endure"] = [gate]
    app.start("Crash", delegate("steady", "Endure", tool=TOOL))
    app.open_panel()
    assert gate.reached.wait(60)
    expect(app.row("steady")).to_contain_text("Working")
    psutil.Process(app.host.sidecar_pid).kill()
    gate.open()
    expect(app.row("steady")).to_contain_text("Still here.")


@pytest.mark.sampled
def test_an_open_page_outlives_a_kill_keeps_what_was_typed_and_then_shows_the_truth(app):
    gate, again = Gate(), Gate("Picked up again.")
    app.plans["Outlast"] = [gate]
    app.start("Restart", delegate("survivor", "Outlast", background=False, tool=TOOL))
    app.open_panel()
    assert gate.reached.wait(60)
    row, composer = app.expand("survivor"), app.page.locator("[data-composer-input]")
    expect(app.state("survivor")).to_have_text("Working")
    composer.fill("Half a thought")
    app.page.evaluate("window.sameLoad = true")

    app.host.kill()
    expect(app.panel).to_contain_text("Reconnecting")
    app.say("survivor", "Go on")
    expect(row.get_by_role("alert").last).to_be_visible()
    press(row, "Close")
    expect(row.locator(".sat-say").get_by_role("alert")).to_have_count(0)
    press(row, "Send")
    expect(row.locator(".sat-say").get_by_role("alert")).to_be_visible()
    app.plans["Outlast"] = [again]
    gate.open()

    app.host.start()
    expect(app.panel).not_to_contain_text("Reconnecting")
    for place in (row, app.card("survivor"), app.report("survivor")):
        expect(place).to_contain_text("Stopped by a restart")
    expect(app.panel.get_by_role("alert")).to_have_count(0)
    expect(composer).to_have_text("Half a thought")
    expect(row.get_by_role("textbox")).to_have_value("Go on")
    assert app.page.evaluate("window.sameLoad")

    press(row, "Send")
    expect(app.state("survivor")).to_have_text("Working")
    expect(row).not_to_contain_text("restart")
    again.open()
    expect(row).to_contain_text("Picked up again.")
    expect(app.card("survivor")).to_contain_text("Idle")


@pytest.mark.sampled
def test_with_200_children_a_change_costs_one_row_and_nothing_polls(app):
    app.plans["Wait"] = [Gate()]
    requests, frames = [], []
    app.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    app.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: requests.append(frame)))
    app.page.on("request", lambda request: requests.append(request.url))
    app.page.clock.install()
    # Out of sight, because DSH's own chat takes long to draw 200 calls as they arrive.
    app.plans["Crowd"] = [Reply(*(delegate(f"child {n}", "Wait", tool=TOOL) for n in range(200)))]
    session = app.host.create_session()
    app.host.prompt(session, "Crowd")
    app.host.wait_for_turns(session)
    app.page.reload()
    app.show(session)
    app.open_panel()
    app.expect_counts("200 subagents", "2 working", "198 queued")
    expect(app.page.locator(".sat-card")).to_have_count(6)

    requests.clear()
    app.page.clock.fast_forward(150_000)
    expect(app.row("child 0")).to_contain_text(re.compile(r"[2-9]m( \d+s)?"))
    assert [request for request in requests if "subagentTemplates" in request] == []

    frames.clear()
    app.say("child 199", "One more thing")
    expect(app.row("child 199").locator("q").last).to_have_text("One more thing")
    assert {name for frame in frames for name in re.findall(r'"name":"(child \d+)"', frame)} == {"child 199"}
    assert not any('"order":[' in frame for frame in frames)
    assert any("subagentTemplates/call" in request for request in requests)
