"""Costs, stalls, waits and stops, as the panel and the chat show them."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.service.reconciler import unloading
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.browser.web import MARKUP, ROWS, Gate, delegate, press, template

pytestmark = pytest.mark.slow

CONFIG = {
    "maxDepth": 2,
    "maxActiveSubagents": 2,
    "noticeBatchMs": 0,
    "prices": {"a/x": {"input": 2, "output": 10}},
    "templates": [template("fixed", provider="a", model="x"), template("unpriced", provider="b", model="x")],
}
JOB = Call("bash", command="sleep 613", description="Serve", run_in_background=True)


@pytest.fixture(scope="module")
def host(shared_dsh):
    holder = {"insert": [{"id": "holder", "name": str(Path(__file__).with_name("holder.mjs"))}]}
    return shared_dsh(config=CONFIG, rows=[*ROWS, holder], env={"DSH_PERMISSION_MODE": "danger-full-access"})


@pytest.fixture
def impatient(host):
    host.set_config(CONFIG | {"stallSeconds": 2})
    yield
    host.set_config(CONFIG)


def interrupt(app, name):
    return app.row(name).get_by_role("button", name="Interrupt", exact=True)


def jobs():
    def is_job(process):
        return process.info["cmdline"] == ["sleep", "613"]

    ours = psutil.Process().children(recursive=True)
    return [process for process in psutil.process_iter(["cmdline"]) if process in ours and is_job(process)]


@pytest.mark.sampled
def test_an_unknown_price_makes_every_sum_with_it_unknown(app):
    app.plans["Spend"] = [Reply("Spent.", input_tokens=100_000, output_tokens=5000)]
    app.start("Costs", [delegate("dear", "Spend"), delegate("cheap")])
    app.open_panel()
    expect(app.expand("dear")).to_contain_text(re.compile(r"\$0\.25.*105K tok"))
    expect(app.row("cheap")).to_contain_text("$0.000070")
    total = app.panel.locator(".sat-usage summary")
    expect(total).to_contain_text("105K tok$0.25")

    app.type("/subagent unpriced:mystery Say done.")
    expect(app.row("mystery")).to_contain_text("cost unknown")
    expect(total).to_have_text("Usage by template105K tokcost unknown")
    total.click()
    expect(app.panel.get_by_role("row")).to_have_text(
        ["fixed2 subagents105K tok$0.25", "unpriced1 subagent15 tokcost unknown"]
    )


def test_interrupt_ends_the_jobs_and_the_subagents_of_a_child_whose_turn_is_over(app):
    app.plans["Serve"], app.plans["Toil"] = [JOB, "It is up."], [Gate()]
    app.plans["Lead"] = [delegate("junior", "Toil"), "Handed on."]
    app.start("Leftovers", [delegate("server", "Serve"), delegate("senior", "Lead"), delegate("done")])
    app.open_panel()
    expect(app.state("server")).to_have_text("Waiting for its jobs")
    expect(app.state("senior")).to_have_text("Waiting for its subagents")
    expect(app.state("done")).to_have_text("Idle")
    expect(interrupt(app, "done")).to_have_count(0)
    app.expect_counts("4 subagents", "1 working", "2 waiting", "1 idle")
    expect(app.row("server")).to_contain_text("Still running: sleep 613")
    assert jobs()

    for name in ("server", "senior"):
        interrupt(app, name).click()
    for name in ("server", "senior", "junior"):
        expect(app.state(name)).to_have_text("Stopped")
        expect(interrupt(app, name)).to_have_count(0)
    app.host.wait_until(lambda: not jobs())

    # With its next message, the child gets a note of what the stop ended.
    press(app.expand("server"), "Open session")
    app.expect_session("server")
    app.plans["Serve"] += ["Noted."]
    app.type("What now?")
    app.host.model.wait_for(lambda request: any("These background jobs were ended" in m.text for m in request.messages))
    expect(app.page.get_by_text("Noted.", exact=True)).to_be_visible()
    expect(app.page.get_by_text("What now?", exact=True)).to_be_visible()
    expect(app.page.locator(".sat-message")).to_have_count(1)
    expect(app.page.get_by_role("alert")).to_have_count(0)


def test_after_stop_all_no_queued_child_starts(app):
    hold = app.plans["Hold"] = [Gate()]
    app.plans["Lead"] = [Reply(*(delegate(f"junior {n}", "Hold" if n < 2 else "Later") for n in range(3))), hold[0]]
    session = app.start("Stop all", [delegate("senior", "Lead"), delegate("holder", "Hold"), delegate("next", "Later")])
    app.open_panel()
    app.expect_counts("6 subagents", "4 working", "2 queued")
    app.host.wait_for_turns(session)
    app.host.wait_until(lambda: len(app.host.model.requests) == 7)

    press(app.panel, "Stop all")
    expect(app.panel.locator(".sat-state")).to_have_text(["Stopped"] * 6)
    expect(app.row("next")).to_contain_text("Stopped before it began")
    button = app.panel.get_by_role("button", name="Stop all")
    expect(button).to_be_disabled()
    expect(button).to_be_focused()

    # A new child goes through the same queue, behind any that was left in it.
    hold[0].open()
    app.type("/subagent fixed:fresh Afterwards")
    app.request_with('subagent "fresh" finished.')
    assert [request.prompt for request in app.host.model.requests[7:]] == ["Afterwards", "Stop all"]

    app.say("next", "Now go")
    assert "Later" in app.request_with("Now go").new_text
    expect(app.state("next")).to_have_text("Idle")


@pytest.mark.sampled
def test_what_a_wait_returns_shows_under_each_childs_name(app):
    answers = {"one": f"First.\n\n{MARKUP}\n", "two": 'subagent "one" failed.\n\nSecond.'}
    gates = {name: Gate(answer) for name, answer in answers.items()}
    app.plans.update({f"Task {name}": [gate] for name, gate in gates.items()})
    calls = [delegate(name, f"Task {name}") for name in answers]
    session = app.start("Waiting", calls, Call("wait_subagents"), "Both are in.")
    app.host.wait_until(lambda: "wait_subagents" in json.dumps(app.host.log(session, "tool/call")))
    for gate in gates.values():
        gate.open()

    expect(app.page.get_by_role("button", name=re.compile("^Completed in"))).to_be_visible()
    assert "subagent-settled" not in json.dumps(app.host.log(session, "user/message"))
    for _ in range(2):
        for name, said in [("one", r"First\.\s+<img.*</b>"), ("two", r'subagent "one" failed\.\s+Second\.')]:
            report = app.page.get_by_role("article", name=f"Report from {name}")
            expect(report).to_be_visible()
            expect(report.locator(".sat-markdown")).to_have_text(re.compile(rf"^\s*{said}\s*$"))
            expect(report.locator(".sat-about")).to_contain_text("a/x15 tok$0.000070")
        app.page.reload()


@pytest.mark.sampled
def test_a_wait_made_by_code_shows_its_results_too(app):
    gate = Gate("Worth the wait.")
    app.plans["Dawdle"] = [gate]
    code = Call("run_code", code="await tools.wait_subagents({});", description="Wait")
    start = f"await tools.subagent({json.dumps(delegate('dawdler', 'Dawdle').arguments)});"
    session = app.start("Scripted wait", Call("run_code", code=start, description="Start"), code, preset="ptc")
    app.host.wait_until(lambda: len(app.host.log(session, "tool/ptc-dispatch-start")) == 2)
    gate.open()
    expect(app.page.get_by_role("article", name="Report from dawdler")).to_contain_text("Worth the wait.")
    assert "subagent-settled" not in json.dumps(app.host.log(session, "user/message"))


@pytest.mark.sampled
def test_a_child_of_another_process_stops_working_when_that_dies(app, shared_dsh):
    gate = Gate()
    app.plans["Elsewhere"], app.plans["Doomed"] = [delegate("orphan", "Doomed")], [gate]
    other = shared_dsh(config=CONFIG, rows=ROWS, name="other")
    session = other.create_session()
    other.prompt(session, "Elsewhere")
    assert gate.reached.wait(60)
    other.wait_for_turns(session)
    app.page.reload()
    app.show(session)
    app.open_panel()
    expect(app.state("orphan")).to_have_text("Working")

    other.kill()
    expect(app.row("orphan")).to_contain_text(re.compile("Failed.*Stopped by a restart"))
    expect(interrupt(app, "orphan")).to_have_count(0)


@pytest.mark.sampled
def test_a_stall_shows_and_releases_a_foreground_call(app, impatient):
    gate = Gate("At last.")
    app.plans["Hang"] = [gate]
    session = app.start("Stalls", delegate("front", "Hang", background=False), delegate("back", "Hang"))
    app.open_panel()
    for name in ("front", "back"):
        expect(app.state(name)).to_have_text("Stalled")
        expect(app.card(name)).to_contain_text("Stalled")
        expect(interrupt(app, name)).to_be_enabled()
    app.expect_counts("2 subagents", "2 stalled")
    expect(app.page.get_by_role("article", name="back has stalled")).to_contain_text("no progress")
    assert "has stalled" in json.dumps(app.host.log(session, "tool/result")[0])

    gate.open()
    expect(app.page.get_by_role("article", name="Report from front")).to_contain_text("At last.")
    expect(app.card("front")).to_contain_text("Idle")
    app.panel.get_by_role("radio", name="Timeline").check()
    expect(app.row("front").get_by_role("img")).to_have_accessible_name(re.compile(r"Stalled \d"))


@pytest.mark.sampled
def test_row_card_and_tool_agree_in_every_state_of_a_child(app, host):
    first, second, hold = Gate("The first answer."), Gate(), host.home / "hold"
    app.plans["Block"], app.plans["Live"] = [Gate()], [first, JOB, "It is up.", second]
    calls = [delegate("one", "Block"), delegate("two", "Block"), delegate("subject", "Live")]
    session = app.start("States", calls)
    app.plans["States"] = lambda request: (
        Call("list_subagents") if "List them" in request.new_text else "Done." if request.step else Reply(*calls)
    )
    app.open_panel()
    visited = set()

    def recorded():
        with closing(sqlite3.connect(Store.path(host.home))) as database:
            query = "SELECT state FROM children WHERE parent = ? AND name = 'subject'"
            return database.execute(query, [session]).fetchone()

    def listed():
        host.prompt(session, asked := f"List them, {len(host.model.requests)}")
        answered = host.model.wait_for(lambda it: it.results and any(asked in said.text for said in it.messages))
        return next(iter(re.findall(r'- "subject" \((.*)\): (\w+)', answered.results[0])), ("", None))

    def check(state, shown, status, fact=""):
        host.wait_until(lambda: recorded() == (state,))
        expect(app.state("subject")).to_have_text(shown)
        expect(app.card("subject").locator(".sat-state")).to_have_text(shown)
        facts, told = listed()
        assert (told, fact in facts, recorded()) == (status, True, (state,))
        visited.add(state)

    check("queued", "Queued", "queued")
    app.expand("subject")
    interrupt(app, "one").click()
    app.row("subject").locator(".sat-name").focus()  # the row that one is at stays when it has ended
    check("working", "Working", "working")
    first.open()
    check("idle", "Idle", "idle", "last task completed")
    expect(app.row("subject").get_by_role("group", name="Answer")).to_contain_text("The first answer.")

    app.say("subject", "Start the server")
    check("awaiting-jobs", "Waiting for its jobs", "idle", "1 background job")
    host.set_config(CONFIG | {"stallSeconds": 1})
    check("jobs-left", "Waiting for its jobs", "idle", "1 background job")
    host.set_config(CONFIG)

    app.say("subject", "Now think")
    assert second.reached.wait(60)
    hold.touch()
    interrupt(app, "subject").click()
    check("stopping", "Stopping", "working")
    hold.unlink()
    check("stopped", "Stopped", "idle", "last task interrupted")
    expect(app.row("subject")).to_contain_text("Stopped before it finished")
    expect(app.row("subject")).not_to_contain_text(re.compile("The first answer|It is up"))

    archive = {"request": {"sessionId": app.child_id("subject")}}
    host.api("workspace/archiveSession", archive)
    check("ended", "Archived", "ended")
    host.api("workspace/unarchiveSession", archive)
    listed()
    check("stopped", "Stopped", "idle")

    hold.touch()
    app.delete("subject")
    check("deleting", "Deleted", None)
    hold.unlink()
    check("deleted", "Deleted", None)
    assert visited == set(SessionState) - {SessionState.PAUSED}  # the simulated host compares the views of that one
    press(app.panel, "Stop all")


@pytest.mark.sampled
def test_an_unloaded_child_stays_in_the_session_list_and_one_that_was_shown_stays_loaded(app):
    def loaded():
        return {
            it["sessionId"] for it in app.host.api("session/list", {"_request": {}})["items"] if it["agentAvailable"]
        }

    many = Gate(Reply(*(delegate(f"later {number}") for number in range(unloading.KEPT))))
    parent = app.start("Crowded", [delegate("seen", background=False), delegate("unseen", background=False)], many)
    seen, unseen = app.child_id("seen"), app.child_id("unseen")
    assert many.reached.wait(60)
    app.show(seen)
    app.expect_session("seen")
    app.show(parent)
    many.open()

    app.host.wait_until(lambda: unseen not in loaded())
    assert seen in loaded()
    # A page that lags behind the host would still have the row in any case.
    app.host.api("session/rename", {"request": {"sessionId": parent, "title": "Caught up"}})
    app.expect_session("Caught up")
    row, more = (
        app.page.locator(f'[data-row-key="session:{unseen}"]'),
        app.page.get_by_text(re.compile(r"^Show .*more")),
    )
    while not row.is_visible():
        more.first.click()
    row.click()
    app.expect_session("unseen")
    app.type("One more thing.")
    assert "ask_parent" in app.request_with("One more thing.").tools
    app.host.wait_until(lambda: str(app.host.log(parent, "user/message")).count("'senderName': 'unseen'") == 1)


@pytest.mark.sampled
def test_the_same_in_chinese(app, impatient):
    app.plans["Hang"] = [Reply(Call("list_subagents")), Gate()]
    app.start("Chinese", delegate("slow", "Hang", "unpriced"))
    app.open_panel()
    app.speak("zh")
    expect(app.row("slow")).to_contain_text(re.compile("已停滞等待模型回复.*秒费用未知"))
    expect(app.page.get_by_role("article", name="slow 已停滞")).to_be_visible()
    press(app.panel, "全部停止")
    expect(app.state("slow")).to_have_text("已停止")

    app.page.locator("[data-composer-input]").click()
    app.page.keyboard.type("/suba")
    expect(app.page.get_by_role("listbox")).to_contain_text("从模板启动子智能体")
    app.page.keyboard.press("ControlOrMeta+A")
    app.page.keyboard.press("Backspace")
    app.plans["坏"] = [Reply("Insufficient Balance", status=402)]
    app.type("/subagent fixed:穷 坏")
    expect(app.page.get_by_role("article", name="来自 穷 的报告")).to_contain_text("额度或余额已用完")
    app.type("/subagent fixed:穷 再来")
    expect(app.card("/subagent")).to_contain_text("已有名为“穷”的子智能体")
    app.expand("穷")
    shown = " ".join(app.page.locator(".sat").all_inner_texts())
    names = {"slow", "Hang", "fixed", "unpriced", "tok", "subagent"}
    assert set(re.findall("[A-Za-z]{2,}", shown)) <= names
