"""Presets, limits and result values, on one host whose last test switches the row off."""

import json
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.transaction import atomically
from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template, text_of

pytestmark = pytest.mark.slow

NATIVE = {"subagent_fork", "send_message", "list_agents", "interrupt_agent"}
PRESETS = ["standard", "minimal", "cordis", "ptc"]
COUNTING = "print(file=open('readings', 'a')); print('{\"remaining\": 1}')"
CONFIG = {
    "templates": [template("plain"), template("pooled", pool="cheap", preset="minimal", backend="fork")],
    "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}]}},
    "balances": [{"provider": "a", "script": [sys.executable, "-c", COUNTING], "refreshMs": 0}],
    "maxActiveSubagents": 1,
    "maxDepth": "provider-managed",
    "noticeBatchMs": 0,
}


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config=CONFIG)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


def offered(session):
    """The delegation tools of its next request. `ptc` declares its tools in the system prompt."""
    request = session.next_request()
    # A changed system prompt is appended to the history.
    updates = [message for message in request.body["messages"] if message["role"] == "system"]
    system = text_of(updates[-1]) if updates else request.system
    names = NATIVE | {"list_subagent_templates"}
    return {name for name in names if name in request.tools or name in system}


@pytest.mark.sampled
def test_a_blank_session_can_switch_its_preset(stage, host):
    parent = stage.session(host, preset="minimal")
    for preset in ("ptc", "standard"):
        host.api("agentPresets/select", {"agentId": parent.id, "agentPreset": preset})

    tools = parent.next_request().tools
    assert not NATIVE & set(tools) and tools.count("subagent") == 1 and "workflow" in tools
    assert host.header(parent.start("one", "plain").id)["agentPreset"] == "standard"


@pytest.mark.sampled
def test_code_gets_each_result_as_a_value(stage, host):
    parent = stage.session(host, preset="ptc")
    parent.command("/permission danger-full-access")

    def values(*calls):
        awaited = ", ".join(f"await tools.{call.name}({json.dumps(call.arguments)})" for call in calls)
        return json.loads(parent.call(Call("run_code", code=f"return JSON.stringify([{awaited}]);", description="Go")))

    [pooled], *started = values(
        Call("list_subagent_templates", query="pooled"),
        stage.delegate("b", "plain", Gate()),
        stage.delegate("a", "plain"),
    )
    assert (pooled["pool"], pooled["preset"], pooled["backend"]) == ("cheap", "minimal", "fork")
    assert started == [
        {"kind": "background", "name": "b"},
        {"kind": "background", "name": "a", "siblings": [{"name": "b", "status": "working"}]},
    ]
    assert values(
        Call("list_subagents"),
        Call("message_subagent", name="a", message="More."),
        Call("message_subagent", name="c", message="More."),
        Call("interrupt_subagent", name="a"),
        Call("delete_subagent", names=["*", "c"]),
    ) == [
        [
            {"name": "b", "template": "plain", "status": "working"},
            {"name": "a", "template": "plain", "status": "queued"},
        ],
        {"name": "a", "status": "delivered"},
        {"name": "c", "status": "unknown"},
        {"name": "a", "status": "interrupted"},
        {"deleted": ["b", "a"], "notFound": ["c"], "interrupted": [], "refused": []},
    ]


def test_deleting_a_child_ends_a_foreground_wait(parent, stage, host):
    call = stage.delegate("one", "plain", Gate(), background=False)
    results = parent.begin(call)
    host.api("subagentTemplates/call", {"request": {"action": "delete", "child": parent.child(call).id}})

    assert "was deleted before it finished" in results()[0] and parent.received() == []


@pytest.mark.sampled
def test_with_no_bound_a_grandchild_can_delegate(parent, stage):
    inner = stage.delegate("inner", "plain")
    assert "subagent" in parent.start("outer", "plain", inner).child(inner).first_request.tools


def test_a_child_inherits_the_route_that_its_parent_has_at_the_call(parent, stage, host):
    gate, call = Gate(), stage.delegate("queued", "plain")
    host.select_model(parent.id, "deepseek-official", "deepseek-flash")
    parent.start("busy", "plain", gate)
    parent.call(call)
    host.select_model(parent.id, "b", "y")
    gate.open()

    assert parent.child(call).first_request.provider == "deepseek-official"
    parent.received(2)
    host.select_model(stage.session(host).id, "deepseek-official", "deepseek-flash")  # the default again
    assert parent.start("later", "plain").first_request.provider == "b"


@pytest.mark.sampled
def test_a_stale_balance_is_read_again(parent, stage, host):
    counts = []
    for name in ("one", "two"):
        parent.call(stage.delegate(name, "pooled", background=False))
        counts.append(len((host.home / "readings").read_text()))
    assert 0 < counts[0] < counts[1]


def test_a_message_or_question_over_the_limit_is_refused(parent, host):
    name, text = "名" * 256, "é" * (2**19 + 1)
    child = parent.start(name, "plain", Call("ask_parent", question=text))
    assert parent.received(1)[0].startswith(f'subagent "{name}" finished.')
    parent.say(Call("message_subagent", name=name, message=text))

    # From the logs, since DSH compacts a history this long before the model sees the result.
    host.wait_until(lambda: len(parent.log("tool/result")) == 2 and child.log("tool/result"))
    for session in (parent, child):
        assert "limit of 1 MiB" in str(session.log("tool/result")[-1])


async def test_the_queue_and_a_mailbox_hold_a_thousand(parent, stage, host):
    parent.start("busy", "plain", Gate())
    parent.call(stage.delegate("first", "plain"))
    # Copies take both to 999, far sooner than calls would.
    with closing(await Store.open(host.home)) as store:
        child = store.children.named(parent.id, "first")
        [prompt] = store.outbox.undelivered(child.id)
        copies = [f"copy-{number}" for number in range(998)]
        async with atomically(store.sql):
            for copy in copies:
                store.children.add(replace(child, id=copy, name=copy), None)
                store.outbox.add(replace(prompt, id=copy))

        last, refused = parent.call(stage.delegate("last", "plain"), stage.delegate("extra", "plain"))
        assert "is queued" in last and "1,000 subagents are queued" in refused
        last, refused = parent.call(*[Call("message_subagent", name="first", message="More.")] * 2)
        assert last.startswith("Delivered") and "1,000 messages already wait" in refused

        async with atomically(store.sql):
            store.runs.remove(copies)
    assert parent.call(Call("delete_subagent", names=["*"])) == 'Deleted: "busy", "first", "last".'


def test_an_edit_that_leaves_no_template_is_reported(parent, host):
    host.set_config(CONFIG | {"templates": []})
    host.wait_until(lambda: "templates: there is no template" in host.stderr)
    assert "- plain" not in parent.call(Call("list_subagent_templates"))
    host.set_config(CONFIG)
    host.wait_until(lambda: "- plain" in parent.call(Call("list_subagent_templates")))


@pytest.mark.sampled
def test_every_preset_gets_its_native_tools_back(stage, host):
    sessions = {preset: stage.session(host, preset=preset) for preset in PRESETS}
    assert [offered(session) for session in sessions.values()] == [{"list_subagent_templates"}] * 4

    host.set_rows([{"id": "subagent-templates", "disabled": True}])
    host.wait_until(lambda: offered(sessions["standard"]) == NATIVE)
    for preset, earlier in sessions.items():
        for session in (earlier, stage.session(host, preset=preset)):
            assert offered(session) == (set() if preset == "minimal" else NATIVE), preset
    for preset in ("standard", "cordis"):
        assert "subagent" in sessions[preset].next_request().tools
