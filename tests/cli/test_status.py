import json
import re
import sys
import threading

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply


def test_an_unused_home_has_nothing_to_show_and_stays_unused(command):
    assert command("status").stdout == "No session has subagents.\n"
    assert not command.home.exists()


def test_a_damaged_database_is_named_and_left_alone(command):
    path = Store.path(command.home)
    path.parent.mkdir(parents=True)
    path.write_text("not a database" * 100)
    assert f"{path} is damaged" in command("status", status=1).stderr
    assert path.read_text() == "not a database" * 100


@pytest.mark.slow
@pytest.mark.sampled
def test_children_messages_usage_and_pools_show_while_dsh_runs_and_after(command, dsh, model):
    def script(request):
        if request.provider == "a":
            return Reply("Insufficient Balance", status=402)
        if request.prompt != "top":
            return "Fine.\x1b[2J" if request.prompt == "quick" else gate.wait() and "Late."
        return steps[request.step] if request.step < len(steps) else "Waiting."

    def delegate(name, prompt, background=True):
        return Call("subagent", name=name, template="pooled", prompt=prompt, run_in_background=background)

    gate, model.script = threading.Event(), script
    steps = [
        delegate("kept", "quick", background=False),
        delegate("gone", "quick", background=False),
        Reply(delegate("busy", "hang"), delegate("waits", "later"), delegate("never", "unsent")),
        Call("delete_subagent", names=["gone", "never"]),
    ]
    balance = [sys.executable, "-c", 'print(\'{"remaining": %s, "capacity": 100}\')']
    config = {
        "maxActiveSubagents": 1,
        "templates": [{"id": "pooled", "name": "P", "description": "P.", "pool": "cheap"}],
        "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}, {"provider": "b", "model": "y"}]}},
        # So that the first draw is `a`, all but certainly.
        "balances": [
            {"provider": provider, "script": [*balance[:2], balance[2] % left]}
            for provider, left in [("a", 100), ("b", 1e-9)]
        ],
    }
    host = dsh("sdk", config=config)
    parent = host.create_session()
    host.prompt(parent, "top")
    model.wait_for(lambda request: request.prompt == "top" and request.step == len(steps))
    model.wait_for(lambda request: request.prompt == "hang")

    def status():
        state = json.loads(command("status", "--json", "--profile", "sdk").stdout)
        state["messages"] = [message for message in state["messages"] if message["child"] != "busy"]
        return state

    live = status()
    at_work = command("status", "--profile", "sdk").stdout
    short = json.loads(command("status", "--json", "--short", "--profile", "sdk").stdout)
    host.kill()
    host.wait_until(lambda: not status()["totals"]["atWork"])
    gate.set()
    for state, busy in ((live, "working"), (status(), "idle")):
        (family,) = state["parents"]
        assert family["sessionId"] == parent
        statuses = [(child["name"], child["status"]) for child in family["children"]]
        assert statuses == [("kept", "idle"), ("busy", busy), ("waits", "queued")]
        assert family["children"][0]["route"] == "b/y"
        assert [(m["child"], m["state"], m["reason"]) for m in state["messages"]] == [
            ("waits", "waiting", "its recipient waits for a free slot"),
            ("never", "dropped", "its recipient was deleted"),
        ]
        assert state["templates"] == [
            {"id": "pooled", "children": 5, "usage": {"input": 20, "output": 10}, "cost": None}
        ]
        spent, usable = state["pools"][0]["routes"]
        assert spent["exhaustedUntil"] and spent["remaining"] == 100 and usable["skippedBecause"] is None

    assert [child["name"] for child in short["parents"][0]["children"]] == ["busy", "waits"]
    assert short.keys() == live.keys() and short["totals"]["atWork"] == 2
    assert re.search(r"At work\n.*\n.* busy .* working .*\n.* waits .* queued ", at_work) and "kept" not in at_work
    after = command("status", "--profile", "sdk").stdout
    assert re.match(r"No subagent is at work.\n\nRecent trouble\n.*\n.* busy .* died ", after)
    text = command("status", "--all", "--profile", "sdk").stdout
    for part in ("Fine.\\x1b[2J", "cost unknown", "its recipient was deleted", "100 of 100", "its quota is spent"):
        assert part in text
