"""The row's configuration: its defaults, its mistakes, live edits, and what it costs a request."""

import json
import os
import signal
import subprocess

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

NATIVE = {"subagent_fork", "send_message", "list_agents", "interrupt_agent"}
OFF = [{"id": "subagent-templates", "disabled": True}]


def description(request, name="subagent"):
    return next((tool["description"] for tool in request.body["tools"] if tool["name"] == name), "")


@pytest.mark.sampled
def test_with_no_configuration_there_are_three_starters(dsh, stage):
    host = dsh("sdk")
    parent = stage.session(host)
    offered = description(parent.next_request())
    assert [line.split(":")[0] for line in offered.splitlines()[-3:]] == ["- explorer", "- reviewer", "- worker"]

    for kind in ("explorer", "reviewer", "worker"):
        parent.call(stage.delegate(kind, kind, Call("write", file_path=kind, content="x"), background=False))
    assert [path.name for path in host.workspace.iterdir()] == ["worker"]


@pytest.mark.sampled
def test_a_row_of_the_earlier_plugin_works_unchanged(dsh, stage):
    medium = {"id": "medium", "name": "Medium", "description": "Reads.", "provider": "a", "model": "y"}
    row = {
        "toolName": "delegate",
        "maxDepth": 1,
        "maxActiveSubagents": 4,
        "templates": [medium | {"preset": "standard"}],
    }
    parent = stage.session(dsh(config=row))
    arguments = stage.delegate("one", "medium", "read it", background=False).arguments

    assert "read it\n[a/y" in parent.call(Call("delegate", **arguments))
    assert not {"subagent", *NATIVE} & set(parent.next_request().tools)


@pytest.mark.sampled
def test_a_bad_configuration_fails_the_row_with_every_problem_and_dsh_goes_on(dsh, stage):
    bad = {"maxActiveSubagent": 2, "templates": [template("a", background=True), template("a", model="x")]}
    host = dsh("sdk", config=bad)

    assert set(stage.session(host).next_request().tools) >= NATIVE
    for problem in (
        "maxActiveSubagent: unknown key: did you mean `maxActiveSubagents`?",
        "templates[0].background: unknown key",
        "templates[1]: has several routes",
        "templates[1].id: `a` is also the id",
    ):
        assert problem in host.stderr
    host.wait_until(lambda: host.sidecar_pid is None)


@pytest.mark.sampled
def test_edits_apply_live_and_a_bad_one_keeps_the_last_good(dsh, stage):
    host = dsh(config={"templates": [template("old", persona="The old persona.")], "noticeBatchMs": 0})
    parent, pid = stage.session(host), host.sidecar_pid
    gate = Gate(Call("glob", pattern="*"))
    child = parent.start("one", "old", gate)

    good = {"templates": [template("old", persona="The new persona."), template("new")], "maxDepth": 2}
    host.set_config(good)
    host.wait_until(lambda: "- new" in description(parent.next_request()))
    gate.open()
    parent.received(1)
    later = stage.requests(child.prompt)[1]
    assert "The old persona." in later.system and "subagent" in later.tools

    host.set_config({"templates": [template("Bad Id")], "surprise": 1})
    host.wait_until(lambda: "the last good configuration stays" in host.stderr)
    assert "templates[0].id" in host.stderr and "surprise: unknown key" in host.stderr
    assert host.sidecar_pid == pid
    os.kill(pid, signal.SIGKILL)
    assert "The new persona." in parent.start("two", "old").first_request.system

    host.set_config(good | {"maxDepth": 0})
    host.wait_until(lambda: "subagent" not in parent.next_request().tools)
    assert parent.statuses().keys() == {"one", "two"}


@pytest.mark.sampled
def test_the_row_can_be_reloaded_and_switched_off_while_children_work(dsh, stage):
    config = {"templates": [template("locked", toolFilter={"allow": ["glob"]}, persona="Locked.")]}
    host = dsh(config=config)
    watcher, parent = stage.session(host), stage.session(host)
    watcher.next_request()
    steps = [Gate(Call("glob", pattern="*")) for _ in range(3)]
    background = Gate("in the background")
    watcher.start("other", "locked", background)
    call = stage.delegate("one", "locked", *steps, "survived", background=False)
    results = parent.begin(call)
    steps[0].wait()

    host.set_config(config | {"toolName": "delegate"})
    host.wait_until(lambda: "delegate" in watcher.next_request().tools)
    steps[0].open()
    steps[1].wait()

    host.set_rows(OFF)
    host.wait_until(lambda: NATIVE | {"subagent"} <= set(watcher.next_request().tools))
    assert not {"delegate", "list_subagents"} & set(watcher.next_request().tools)
    steps[1].open()
    steps[2].wait()
    background.open()
    assert "in the background" in watcher.received(1)[0]

    host.set_rows([])
    host.wait_until(lambda: {"delegate", "list_subagents"} <= set(watcher.next_request().tools))
    assert not NATIVE & set(watcher.next_request().tools)
    steps[2].open()

    assert "survived" in results()[0] and parent.received() == []
    requests = stage.requests(call.arguments["prompt"])
    assert [set(request.tools) - {"ask_parent"} for request in requests] == [{"glob"}] * 4
    assert all("Locked." in request.system for request in requests)
    assert requests[-1].tools.count("ask_parent") == requests[-1].text.count("You are the subagent") == 1

    host.set_rows(OFF)
    host.wait_until(lambda: host.sidecar_pid is None)
    host.set_rows([])
    host.wait_until(lambda: "list_subagents" in watcher.next_request().tools)
    assert watcher.statuses() == {"other": "idle"}


@pytest.mark.sampled
def test_what_a_session_that_never_delegates_pays(dsh, stage):
    def size(host):
        session = stage.session(host)
        first, second = session.next_request(), session.next_request()
        assert (first.system, first.body["tools"]) == (second.system, second.body["tools"])
        host.stop()
        return len(json.dumps([first.system, first.body["tools"]], ensure_ascii=False, separators=(",", ":")).encode())

    natives = ("tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents")
    bare = size(dsh("sdk", name="bare", plugin=False, rows=[{"id": id_, "disabled": True} for id_ in natives]))
    line = "Reads code, runs commands and reports what it found."
    for count, limit in [(3, 1500), (44, 4000), (300, 4000)]:
        templates = [template(f"t{number}", description=line) for number in range(count)]
        assert 0 < size(dsh("sdk", config={"templates": templates})) - bare <= limit


def test_a_session_that_never_delegates_carries_no_more_bytes_than_in_the_first_release(dsh, stage):
    host = dsh("sdk", start=False)
    subprocess.run(["git", "init", "--quiet"], cwd=host.workspace, env=host.env, check=True)  # for the fourth starter
    ours = [tool for tool in stage.session(host.start()).next_request().body["tools"] if "subagent" in tool["name"]]

    assert "- coder:" in str(ours) and len(json.dumps(ours, separators=(",", ":"))) <= 1004
