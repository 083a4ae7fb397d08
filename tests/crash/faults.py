"""Ways to break a running host."""

import json
import os
import signal
from pathlib import Path

from tests.audit import audit
from tests.stage import template
from tests.support import wait_until

HERE = Path(__file__).parent
CONFIG = {"templates": [template("plain", persona="Plain.", toolFilter={"allow": ["glob"]})], "noticeBatchMs": 0}
OPTIONS = {
    "config": CONFIG,
    "env": {"PYTHONPATH": str(HERE / "traps")},
    "rows": [{"insert": [{"id": "saboteur", "name": str(HERE / "saboteur.mjs")}]}],
}
FAULTS = {
    "kill-host": ("host", signal.SIGKILL),
    "term-host": ("host", signal.SIGTERM),
    "kill-python": ("python", signal.SIGKILL),
}


def set_trap(host, fault, point, session=""):
    victim, number = FAULTS[fault]
    trap = {"point": point, "session": session, "victim": victim, "signal": number}
    (host.home / "trap.tmp").write_text(json.dumps(trap))
    (host.home / "trap.tmp").rename(host.home / "trap.json")


def recover_from_trap(host, fault):
    host.wait_until(lambda: not (host.home / "trap.json").exists())
    if fault != "kill-python":
        host.wait()
        host.restart()


def strike(host, fault):
    if fault == "kill-python":
        os.kill(host.wait_until(lambda: host.sidecar_pid), signal.SIGKILL)
    else:
        host.kill() if fault == "kill-host" else host.stop()
        host.start()


def sabotage(session, *orders):
    """Returns a function that waits until the orders are used up."""
    file = session.host.home / f"sabotage-{session.id}.json"
    file.write_text(json.dumps(orders))
    return lambda: session.host.wait_until(lambda: file.read_text() == "[]")


def settle(parent):
    """Waits until no child works and the parent has taken all that was sent, then audits the logs."""
    wait_until(lambda: not {"working", "queued"} & set(parent.statuses().values()), explain=parent.statuses)
    parent.next_request()
    parent.wait_until_idle()
    return audit(parent.host.home, [parent.id])
