"""The audit can fail: with either half of the guarantee taken out, it says so."""

import pytest

from dsh_subagent_templates.testing import Call
from tests.audit import audit, audit_tree, grow, read_logs
from tests.audit.delivery import NOTICED_WITHIN_MS, RESTART
from tests.crash.faults import OPTIONS, recover_from_trap, set_trap, settle
from tests.stage import Gate

pytestmark = pytest.mark.slow


def sabotaged(dsh, what):
    return dsh(**OPTIONS | {"env": OPTIONS["env"] | {"SABOTAGE": what}})


def test_without_resending_a_result_is_lost(dsh, stage):
    host = sabotaged(dsh, "resending")
    parent = stage.session(host)
    parent.start("one", "plain", "the answer", then=Gate())
    host.wait_until(lambda: "the answer" in str(parent.log("agent/inbox/spliced")))
    host.restart()

    assert settle(parent).faults == {"lost": [("from one", "the answer")]}


def test_without_deduplication_a_result_is_repeated(dsh, stage):
    host = sabotaged(dsh, "deduplication")
    parent, gate = stage.session(host), Gate("the answer")
    parent.start("one", "plain", gate)
    parent.wait_until_idle()
    set_trap(host, "kill-python", "message-sent", parent.id)
    gate.open()
    recover_from_trap(host, "kill-python")
    parent.received(2)

    assert audit(host.home, [parent.id]).faults == {"repeated": [("from one", "the answer")]}


def test_only_a_stop_that_comes_as_the_child_is_reopened_takes_the_place_of_a_restart_notice(dsh, stage):
    host = dsh(**OPTIONS)
    parent, gate = stage.session(host), Gate()
    child = parent.start("one", "plain", gate)
    gate.wait()
    parent.wait_until_idle()
    host.restart()
    host.open(parent.id)
    parent.received(1)
    parent.call(Call("interrupt_subagent", name="one"))
    assert settle(parent).faults == {}

    logs = read_logs(host.home)
    logs[parent.id] = [event for event in logs[parent.id] if "stopped by a restart" not in str(event)]
    [reopened] = [event["time"] for event in logs[child.id] if event["type"] == "session/end-seed"]
    [stop] = [event for event in logs[parent.id] if event["type"] == "tool/call" and "interrupt" in str(event)]

    stop["time"] = reopened + NOTICED_WITHIN_MS
    assert audit_tree(grow(logs, [parent.id])).faults == {}
    stop["time"] += 1
    assert audit_tree(grow(logs, [parent.id])).faults == {"lost": [("from one", RESTART)]}
