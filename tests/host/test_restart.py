"""What a child keeps when the host restarts, and the model that a person picks for it."""

import json
import shutil

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

STRICT = template(
    "strict",
    provider="deepseek-official",
    model="deepseek-flash",
    persona="You are {{strict}}.",
    toolFilter={"allow": ["read", "write"]},
    maxTokens=777,
    sandbox="read-only",
)
CONFIG = {"templates": [STRICT, template("other", provider="a", model="x")], "noticeBatchMs": 0}


@pytest.mark.parametrize("profile", ["web", "sdk"])
def test_persona_filter_limits_and_tools_survive_a_restart(dsh, stage, profile):
    host = dsh(profile, config=CONFIG)
    parent = stage.session(host)
    child = parent.start("one", "strict")
    parent.start("two", "other")
    parent.received(2)
    host.set_config({"templates": [template("unrelated")]})
    host.restart()
    if profile == "sdk":
        host.api("session/resume", {"sessionId": parent.id})

    parent.message("one", Call("write", file_path="no.txt", content="x"), "refused")
    assert "refused" in parent.received(3)[2] and not (host.workspace / "no.txt").exists()
    request = stage.requests(child.prompt)[-1]
    assert "You are {{strict}}." in request.system and request.body["max_tokens"] == 777
    assert sorted(request.tools) == ["ask_parent", "read", "write"]
    assert request.text.count("You are the subagent") == 1
    parent.message("two")
    assert "[a/x;" in parent.received(4)[3]


@pytest.mark.sampled
def test_the_users_pick_wins_from_then_on(dsh, stage):
    host = dsh(config=CONFIG)
    parent = stage.session(host)
    child = parent.start("one", "other", gate := Gate())
    host.select_model(child.id, "b", "y")
    gate.open()

    assert "[a/x;" in parent.received(1)[0]
    parent.message("one")
    assert "[b/y;" in parent.received(2)[1] and "moved" not in parent.received()[1]
    host.restart()
    parent.message("one")
    assert "[b/y;" in parent.received(3)[2]
    assert [request.provider for request in stage.requests(child.prompt)] == ["a", "b", "b"]


@pytest.mark.sampled
def test_a_child_whose_session_is_gone_has_ended(dsh, stage, command):
    host = dsh(config=CONFIG)
    parent = stage.session(host)
    idle, working = parent.start("idle", "other"), parent.start("working", "other", Gate())
    parent.received(1)
    # Until its first prompt is known to be logged, a child with no session would simply be created.
    host.wait_until(lambda: not json.loads(command("status", "--json").stdout)["messages"])
    host.stop()
    for child in (idle, working):
        shutil.rmtree(next(host.home.glob(f"sessions/*/{child.id}")))
    host.start()

    assert "has ended" in parent.message("idle")
    assert parent.received(2)[1].startswith('subagent "working" failed.\nCause: its session is gone')
    assert parent.statuses() == {"idle": "ended", "working": "ended"}
    assert parent.call(Call("delete_subagent", names=["*"])) == 'Deleted: "idle", "working".'


@pytest.mark.sampled
def test_the_earlier_plugins_children_are_imported_once(dsh, stage):
    host = dsh(plugin=False)
    parent, counted, labelled = (stage.session(host) for _ in range(3))
    parent.say("hello")
    for turn in (1, 2):
        for child in (counted, labelled):
            child.say(f"answer {turn}")
            child.endings(turn)
    host.stop()
    common = {"parentSessionId": parent.id, "templateId": "strict", "cwd": str(host.workspace)}
    children = {
        counted.id: {**common, "name": "counted", "createdAt": 1_700_000_002_000, "reportedTurns": 1},
        labelled.id: {**common, "label": "labelled", "createdAt": 1_700_000_001_000, "templateId": "gone"},
    }
    unit = {"name": "subagent_templates", "version": 1}
    stored = json.dumps({"unit": unit, "global": None, "tables": {"children": children}})
    (file := host.home / "storages" / "subagent_templates.json").write_text(stored)

    parent.host = counted.host = host = dsh(config=CONFIG)
    parent.open()
    assert parent.received(1)[0].startswith('subagent "counted" finished.\nanswer 2\n')
    assert parent.call(Call("list_subagents")).splitlines() == [
        '- "labelled" (gone): idle',
        '- "counted" (strict; last task completed): idle',
    ]
    parent.message("labelled", "answer 3")
    assert parent.received(2)[1].startswith('subagent "labelled" finished.\nanswer 3\n')
    assert "You are {{strict}}." in counted.next_request().system

    parent.call(Call("delete_subagent", names=["labelled"]))
    host.restart()
    assert parent.statuses() == {"counted": "idle"} and file.read_text() == stored
    assert len(parent.received(3)) == 3
