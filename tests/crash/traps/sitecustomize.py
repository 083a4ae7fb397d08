"""On the sidecar's PYTHONPATH, this springs traps at commit points, and can break delivery on purpose."""

import json
import os
from pathlib import Path

from dsh_subagent_templates.service import commit_points

TRAP = Path(os.environ["DSH_HOME"]) / "trap.json"


def spring(point, session):
    if not TRAP.exists():
        return
    trap = json.loads(TRAP.read_text())
    if trap["point"] == point and session.startswith(trap["session"]):
        TRAP.unlink()
        os.kill(os.getppid() if trap["victim"] == "host" else os.getpid(), trap["signal"])


commit_points.reached = spring

if sabotage := os.environ.get("SABOTAGE"):
    from dsh_subagent_templates.core.messages.message import TRANSITIONS, Signal, State

    if sabotage == "resending":
        TRANSITIONS[State.CLAIMED, Signal.RESTARTED] = State.SEEN
        TRANSITIONS[State.CANCELED, Signal.RESTARTED] = State.SEEN
    elif sabotage == "deduplication":
        from dsh_subagent_templates.host.client import Host

        read, first_read = Host.read, set()

        async def forgetful(self, session, after):
            """A new process trusts its own tables, and overlooks what a parent's log says has arrived."""
            page = await read(self, session, after)
            if page and session not in first_read and not session.startswith("subagent-"):
                first_read.add(session)
                ignored = ("agent/inbox/spliced", "user/message")
                page.events[:] = [event for event in page.events if event["type"] not in ignored]
            return page

        Host.read = forgetful
