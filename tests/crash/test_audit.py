"""The audit can fail: with either half of the guarantee taken out, it says so."""

import pytest

from tests.audit import audit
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
