"""Records the installed release, for all later code to be held to:

    RELEASE=<its commit> .venv/bin/pytest tests/released/record.py

It is a test module only to borrow the fixtures. Its name keeps it out of the suite.
"""

import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.checkouts.hosting import bash
from tests.released import declared, home, observed, project
from tests.stage import Gate, template
from tests.support import Dsh
from tests.support.command import Command


@pytest.fixture
def release():
    folder = Path(__file__).with_name(os.environ["RELEASE"])
    folder.mkdir(exist_ok=True)
    return folder


def test_record_the_surface(release, dsh, stage, command, browser):
    parts = {
        "python": declared.python_facts(),
        "command": declared.command_facts(),
        "config": declared.config_facts(),
        "observed": observed.observed_facts(dsh(config=observed.CONFIG), stage, command, browser),
    }

    def one_fact_a_line(facts):
        return ",\n".join(f"    {json.dumps(name)}: {json.dumps(value)}" for name, value in facts.items())

    text = ",\n".join(f'  "{part}": {{\n{one_fact_a_line(facts)}\n  }}' for part, facts in parts.items())
    (release / "surface.json").write_text(f"{{\n{text}\n}}\n", "utf-8")


def test_record_a_home_killed_at_work(release, model, stage):
    kept = template("kept", persona="The recorded persona.", toolFilter={"allow": ["read"]}, budget={"steps": 9})
    # While siblings work, a result then waits in our database for as long as this takes.
    config = {
        "templates": [kept, template("coder", isolation="worktree")],
        "maxActiveSubagents": 2,
        "noticeBatchMs": 600_000,
    }
    with (
        # Not under /tmp, where a checkout copies the history that it otherwise borrows.
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        closing(Dsh(root := Path(folder).resolve(), model, config=config)) as host,
    ):
        command = Command(root, model)
        project.make(host.workspace)
        host.start()

        def undelivered():
            messages = json.loads(command("status", "--json", "--profile", "web").stdout)["messages"]
            return sorted(message["child"] for message in messages)

        idle = stage.session(host)
        idle.start("read", "kept", "The answer that was read.")
        idle.received(1)
        idle.wait_until_idle()
        waits = Gate("The answer that waits.")
        cut = [idle.start("cut", "kept", Gate(saying="Half an answer"))]
        idle.start("waiting", "coder", bash(project.CHILDS_WORK), waits)
        waits.wait()
        last = stage.delegate("cut too", "kept", Gate())
        idle.call(last)
        idle.call(stage.delegate("queued", "kept"))
        waits.open()
        cut.append(idle.child(last))

        # This parent is in the middle of a request, so its child's result lies unread in DSH's inbox.
        busy, unread, stuck = stage.session(host), Gate("The answer in the inbox."), Gate()
        busy.start("unread", "kept", unread, then=stuck)
        stuck.wait()
        unread.open()

        host.wait_until(lambda: undelivered() == ["queued", "unread", "waiting"])
        host.wait_until(lambda: "The answer in the inbox." in json.dumps(busy.log()))
        host.wait_until(lambda: all(child.log("user/message") for child in cut))
        host.close()
        assert len(idle.received()) == 1 and not busy.received()
        home.pack(root, release / "home.tar.xz")
