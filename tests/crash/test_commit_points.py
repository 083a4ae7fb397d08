"""Kills either process at each commit point, then audits the session logs."""

import pytest

from dsh_subagent_templates.testing import Call
from tests.crash.faults import FAULTS, OPTIONS, recover_from_trap, sabotage, set_trap, settle, strike
from tests.stage import Gate

pytestmark = pytest.mark.slow

STEP = Call("glob", pattern="*.nothing")
every_fault = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(**OPTIONS)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


def assert_one_account(parent, *openings):
    assert settle(parent).faults == {}
    logged = [event["data"]["message"] for event in parent.log("tool/result")]
    texts = [*parent.received(), *(block["text"] for message in logged for block in message["content"])]
    accounts = [text for text in texts if text.startswith('subagent "one"')]
    assert len(accounts) == 1 and any(opening in accounts[0] for opening in openings), accounts


@every_fault
@pytest.mark.parametrize(
    ("point", "session"), [("child-recorded", ""), ("session-created", ""), ("message-sent", "subagent-")]
)
@pytest.mark.sampled(always=["child-recorded--kill-python"])
def test_while_creating_a_child(stage, host, fault, point, session):
    parent = stage.session(host)
    call = stage.delegate("one", "plain", "the answer")
    set_trap(host, fault, point, session)
    parent.say(call)
    recover_from_trap(host, fault)

    assert_one_account(parent, "the answer", "stopped by a restart")
    assert parent.statuses() == {"one": "idle"}
    for request in stage.requests(call.arguments["prompt"]):
        assert "Plain." in request.system and sorted(request.tools) == ["ask_parent", "glob"]


@every_fault
@pytest.mark.sampled(always=["kill-host", "kill-python"])
def test_while_children_work(stage, host, fault):
    idle, busy, waiting = parents = [stage.session(host) for _ in range(3)]
    gates = [Gate(f"answer {number}") for number in range(4)]
    child = idle.start("one", "plain", gates[0])
    busy.start("one", "plain", gates[1], then=gates[2])
    waiting.say(stage.delegate("one", "plain", gates[3], background=False))
    gates[3].wait()
    strike(host, fault)
    for gate in gates:
        gate.open()

    for parent in parents:
        assert_one_account(parent, "finished" if fault == "kill-python" else "stopped by a restart")
    assert len(stage.requests(child.prompt)) == 1
    idle.message("one", "continued")
    assert "continued" in idle.received(2)[1]


@every_fault
@pytest.mark.parametrize("state", ["idle", "busy"])
@pytest.mark.parametrize("point", ["result-read", "result-recorded", "message-sent", "receipt-read"])
@pytest.mark.sampled(always=["busy-kill-python", "result-recorded-busy-kill-host"])
def test_after_a_childs_last_token(stage, host, fault, point, state):
    parent, last_token, busy = stage.session(host), Gate("the answer"), Gate(STEP)
    child = parent.start("one", "plain", last_token, then=busy if state == "busy" else "ok")
    if state == "idle":
        parent.wait_until_idle()
    set_trap(host, fault, point, child.id if point.startswith("result") else parent.id)
    last_token.open()
    if point == "receipt-read":
        child.endings()
        busy.open()
    recover_from_trap(host, fault)
    busy.open()

    assert_one_account(parent, "finished.\nthe answer")


@every_fault
@pytest.mark.sampled
def test_after_the_last_token_with_a_closed_parent(stage, host, fault):
    points = ["result-read", "result-recorded"]
    parents = [stage.session(host) for _ in points]
    children = [parent.start("one", "plain", "the first answer") for parent in parents]
    for parent in parents:
        settle(parent)
    host.restart()

    for point, child in zip(points, children, strict=True):
        set_trap(host, fault, point, child.id)
        child.say("the second answer")
        recover_from_trap(host, fault)

    for parent in parents:
        assert len(parent.received()) == 1
        parent.open()
        assert "the second answer" in parent.received(2)[1]
        assert settle(parent).faults == {}


@every_fault
@pytest.mark.sampled
def test_while_notices_are_queued_and_claimed(stage, host, fault):
    queued, claimed = stage.session(host), stage.session(host)
    busy, last_token = Gate(STEP), Gate("the answer")
    queued.start("one", "plain", "the answer", then=busy)
    host.wait_until(lambda: "the answer" in str(queued.log("agent/inbox/spliced")))
    claimed.start("one", "plain", last_token)
    claimed.wait_until_idle()
    has_claimed = sabotage(claimed, "hang" if fault != "kill-python" else "fail")
    last_token.open()
    has_claimed()
    strike(host, fault)
    busy.open()

    for parent in (queued, claimed):
        parent.open()
        parent.received(1)
        assert_one_account(parent, "finished.\nthe answer")


@every_fault
@pytest.mark.parametrize("point", ["result-recorded", "result-returned"])
@pytest.mark.sampled(always=["result-returned-kill-python"])
def test_during_a_foreground_call(stage, host, fault, point):
    parent = stage.session(host)
    set_trap(host, fault, point)
    parent.say(stage.delegate("one", "plain", "the answer", background=False))
    recover_from_trap(host, fault)

    assert_one_account(parent, "finished.\nthe answer")
    assert fault != "kill-python" or parent.received() == []


@every_fault
@pytest.mark.sampled(always=["kill-python"])
def test_while_sending_a_follow_up(stage, host, fault):
    parent = stage.session(host)
    child = parent.start("one", "plain", "first")
    settle(parent)
    set_trap(host, fault, "message-recorded", child.id)
    follow_up = stage.cue("second")
    parent.say(Call("message_subagent", name="one", message=follow_up))
    recover_from_trap(host, fault)

    assert settle(parent).faults == {}
    assert child.received() == [child.prompt, follow_up] and len(parent.received()) == 2


@every_fault
@pytest.mark.parametrize("point", ["delete-recorded", "session-closed"])
@pytest.mark.sampled(always=["delete-recorded-kill-python"])
def test_during_a_delete(stage, host, fault, point):
    parent = stage.session(host)
    child = parent.start("one", "plain", Gate())
    set_trap(host, fault, point)
    parent.say(Call("delete_subagent", names=["one"]))
    recover_from_trap(host, fault)

    assert parent.statuses() == {}
    archive = host.home / "storages" / "workspace.json"
    host.wait_until(lambda: child.id in archive.read_text().split("archivedSessionIds")[1].split("]")[0])
    assert fault != "kill-python" or 'Deleted: \\"one\\".' in str(parent.log("tool/result")).replace('"', '\\"')
    parent.start("one", "plain", "the second one")
    assert [text.splitlines()[1] for text in parent.received(1)] == ["the second one"]


@every_fault
@pytest.mark.parametrize("point", ["stop-recorded", "turn-halted"])
@pytest.mark.sampled(always=["stop-recorded-kill-python"])
def test_during_an_interrupt(stage, host, fault, point):
    parent, gate = stage.session(host), Gate(STEP)
    child = parent.start("one", "plain", gate)
    set_trap(host, fault, point)
    parent.say(Call("interrupt_subagent", name="one"))
    recover_from_trap(host, fault)
    gate.open()

    parent.wait_for_statuses(one="idle")
    assert "last task interrupted" in parent.call(Call("list_subagents"))
    assert len(stage.requests(child.prompt)) == 1 and parent.received() == []
    parent.message("one", "continued")
    assert parent.received(1)[0].startswith('subagent "one" finished.\ncontinued')


@every_fault
@pytest.mark.sampled(always=["kill-python"])
def test_when_a_wait_returns(stage, host, fault):
    parent, gate = stage.session(host), Gate("the answer")
    parent.start("one", "plain", gate)
    set_trap(host, fault, "wait-returned")
    parent.say(Call("wait_subagents"))
    host.wait_until(lambda: len(parent.log("tool/call")) == 2)
    gate.open()
    recover_from_trap(host, fault)

    assert_one_account(parent, "finished.\nthe answer")
