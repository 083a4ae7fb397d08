"""A recipient whose turns fail, who is stopped, or who is archived."""

import json

import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.crash.faults import OPTIONS, sabotage, settle
from tests.stage import Gate

pytestmark = pytest.mark.slow

SPENT = Reply("Insufficient Balance", status=402)


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(**OPTIONS)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


@pytest.fixture
def status(command, host):
    return lambda: json.dumps(json.loads(command("status", "--json", "--home", host.home).stdout))


def finishing(parent, *replies):
    """A child that gives these replies when the gate opens, under an idle parent."""
    gate = Gate(replies[0])
    child = parent.start("one", "plain", gate, *replies[1:])
    parent.wait_until_idle()
    return child, gate


def is_queued(parent, text):
    return parent.host.wait_until(lambda: text in str(parent.log("agent/inbox/spliced")))


@pytest.mark.sampled
def test_a_message_lost_to_a_turn_is_sent_again_in_order(parent):
    _, gate = finishing(parent, Call("ask_parent", question="the question"), "the answer")
    sabotage(parent, "fail", "block", "fail")
    gate.open()

    assert [text.splitlines()[1] for text in parent.received(2)] == ["the question", "the answer"]
    assert settle(parent).faults == {}


@pytest.mark.sampled
def test_after_three_resends_it_is_dropped_with_a_visible_reason(parent, host, status):
    _, gate = finishing(parent, "never read")
    used_up = sabotage(parent, *["fail"] * 4)
    gate.open()
    used_up()

    host.wait_until(lambda: "sent 4 times" in status())
    assert "sabotaged" in status() and "never read" not in parent.next_request().text


@pytest.mark.sampled
def test_a_prompt_that_never_gets_through_is_reported_once(parent):
    child = parent.start("one", "plain")
    parent.received(1)
    sabotage(child, *["fail"] * 4)
    parent.message("one")

    assert parent.received(2)[1].startswith('subagent "one" failed.\nCause: sabotaged')
    assert len(child.endings(5)) == 5 and parent.statuses() == {"one": "idle"} and len(parent.received()) == 2


@pytest.mark.sampled
def test_notices_behind_a_request_that_fails_for_good_neither_stall_nor_loop(parent, stage):
    gates, failing = [Gate(f"answer {number}") for number in range(2)], Gate(SPENT)
    for number, gate in enumerate(gates):
        parent.start(f"n{number}", "plain", gate)
    parent.wait_until_idle()
    parent.say(failing, SPENT, SPENT, SPENT)
    failing.wait()
    before = len(stage.model.requests)
    for gate in gates:
        gate.open()
        is_queued(parent, gate.reply)
    failing.open()

    assert len(parent.received(2)) == 2
    parent.wait_until_idle()
    last = parent.next_request()
    assert [request.session_id for request in stage.model.requests[before:]] == [parent.id] * 2
    assert "answer 1" in last.text


def test_a_stopped_parent_is_not_woken_and_reads_the_notice_with_its_next_prompt(parent, host, status):
    parent.start("one", "plain", "the answer", then=Gate())
    is_queued(parent, "the answer")
    host.cancel(parent.id)
    parent.endings()

    host.wait_until(lambda: "its recipient was stopped" in status())
    assert len(parent.log("turn/start")) == 1
    assert "the answer" in parent.next_request().new_text and settle(parent).faults == {}


@pytest.mark.sampled
def test_a_notice_that_a_stop_discarded_is_not_sent_again(parent, host, status):
    _, gate = finishing(parent, "the answer")
    has_claimed = sabotage(parent, "hang")
    gate.open()
    has_claimed()
    host.cancel(parent.id)

    host.wait_until(lambda: "a stop discarded it" in status())
    host.restart()
    assert "the answer" not in parent.next_request().text


@pytest.mark.sampled
def test_an_archived_parent_gets_its_notice_when_it_is_restored(parent, host, status):
    _, gate = finishing(parent, "the answer")
    parent.archive()
    gate.open()
    host.wait_until(lambda: "its recipient is archived" in status())

    host.api("workspace/unarchiveSession", {"request": {"sessionId": parent.id}})
    assert "the answer" in parent.received(1)[0] and settle(parent).faults == {}
