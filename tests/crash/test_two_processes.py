"""Two hosts on one home, with the parent in one and the child in the other."""

import pytest

from dsh_subagent_templates.testing import Call
from tests.crash.faults import CONFIG, settle
from tests.stage import Gate, Session

pytestmark = pytest.mark.slow


@pytest.mark.sampled
def test_messages_cross_between_processes_once(dsh, stage):
    first = dsh(config=CONFIG)
    parent = stage.session(first)
    child = parent.start("one", "plain", "answer 1")
    parent.received(1)
    first.restart()
    parent.open()
    second = dsh(config=CONFIG, name="second")
    child = Session(stage, second, child.id)

    child.say(Call("ask_parent", question="the question"), "answer 2")
    parent.received(3)
    gate = Gate()
    parent.message("one", "answer 3")
    assert [text.splitlines()[1] for text in parent.received(4)] == ["answer 1", "the question", "answer 2", "answer 3"]

    parent.message("one", gate)
    gate.wait()
    for call in (Call("interrupt_subagent", name="one"), Call("delete_subagent", names=["one"])):
        assert "open in another DSH process" in parent.call(call)
    assert parent.statuses() == {"one": "working"}

    second.kill()
    assert "stopped by a restart" in parent.received(5)[4]
    assert settle(parent).faults == {}
    assert parent.call(Call("delete_subagent", names=["one"])) == 'Deleted: "one".'


@pytest.mark.sampled
def test_a_turn_begun_in_a_process_that_dies_frees_its_slot(dsh, stage):
    first = dsh(config=CONFIG | {"maxActiveSubagents": 1})
    parent, gate = stage.session(first), Gate()
    child = parent.start("one", "plain")
    parent.received(1)
    first.restart()
    second = dsh(config=CONFIG, name="second")
    parent.open()
    Session(stage, second, child.id).say(gate)
    gate.wait()
    assert "is queued" in parent.call(stage.delegate("two", "plain", "my turn"))

    second.kill()
    assert "stopped by a restart" in parent.received(3)[1] and "my turn" in parent.received()[2]
