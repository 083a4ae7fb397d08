"""Templates on providers that another plugin registered with DSH."""

import json
import os
import re
import signal
import uuid
from pathlib import Path

import pytest
from deepseek_harness_runtime import bundled_runtime_path
from ruamel.yaml import YAML

from dsh_subagent_templates.backends import BackendError, Registry, Request
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.testing import Call
from tests.backends.hosting import outside

# The executable holds this plugin, but does not offer it under its package name.
DSH_ACP_PLUGIN = "/snapshot/node/node_modules/@deepseek-ai/dsh-subagent-acp/lib/index.js"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def entry(provider, sandbox="read-only", **keys):
    return {"type": "dsh-provider", "provider": provider, "sandbox": sandbox, **keys}


CONFIG = {
    "noticeBatchMs": 0,
    "backends": {
        **{name: entry(name) for name in ("plain", "able", "fickle", "heir", "late")},
        "unbound": {"type": "dsh-provider", "provider": "plain"},
        "writer": entry("plain", "workspace-write"),
        "follower": entry("plain", "inherited"),
        "heir-follower": entry("heir", "inherited"),
        "misspelt": entry("plane"),
    },
    "templates": [
        *map(outside, ("plain", "fickle", "heir", "late", "unbound", "writer", "heir-follower", "misspelt")),
        outside("able", model="large", reasoningEffort="low", outputSchema=SCHEMA),
        outside("timed", "plain", budget={"seconds": 3}),
        outside("reader", "follower", sandbox="read-only"),
    ],
}


def start(dsh, record, config=CONFIG, **options):
    row = {"id": "other", "name": str(Path(__file__).with_name("other_plugin.mjs")), "config": {"record": str(record)}}
    host = dsh(config=config, rows=[{"insert": [row]}], **options)
    host.record = record
    return host


def order(template, name="one", *, background=False, **what):
    prompt = json.dumps({**what, "nonce": uuid.uuid4().hex})
    return Call("subagent", name=name, template=template, prompt=prompt, run_in_background=background)


def noted(host, call, event):
    lines = host.record.read_text().splitlines() if host.record.exists() else []
    return [it for it in map(json.loads, lines) if (it["event"], it["prompt"]) == (event, call.arguments["prompt"])]


def wait_for(host, call, event):
    return host.wait_until(lambda: noted(host, call, event))[0]


@pytest.fixture(scope="module")
def host(shared_dsh, tmp_path_factory):
    return start(shared_dsh, tmp_path_factory.mktemp("other") / "record.jsonl")


@pytest.fixture
def parent(host, shared_stage):
    return shared_stage.session(host)


@pytest.mark.slow
@pytest.mark.sampled
def test_a_provider_answers_once_in_the_foreground_or_the_background(host, parent):
    first, second = order("plain", say="forty-two"), order("plain", "two", background=True, say="later")
    assert parent.call(first).startswith('subagent "one" finished.\nforty-two\n')
    parent.call(second)
    assert parent.received(1)[0].startswith('subagent "two" finished.\nlater\n')

    (asked,) = noted(host, first, "start")
    assert (asked["label"], asked["cwd"]) == ("one", str(host.workspace))
    assert not {"agentOptions", "outputSchema", "maxDepth"} & asked.keys()
    assert len(noted(host, first, "dispose")) == 1

    assert "takes no follow-up" in parent.call(Call("message_subagent", name="one", message="And now?"))


@pytest.mark.slow
def test_a_provider_gets_the_route_and_the_schema_and_may_not_delegate(host, parent):
    call = order("able", result={"output": [], "structured": {"n": 7}, "stopReason": "completed"})
    assert re.match(r'subagent "one" finished.\n\{"n": ?7\}', parent.call(call))
    (asked,) = noted(host, call, "start")
    assert asked["agentOptions"] == {"model": "large", "reasoningEffort": "low"}
    assert (asked["outputSchema"], asked["maxDepth"]) == (SCHEMA, 1)

    wrong = order("able", "two", result={"output": [], "structured": {"n": "x"}, "stopReason": "completed"})
    assert "does not match the output schema" in parent.call(wrong)


@pytest.mark.slow
def test_each_way_to_end_is_reported_as_it_was(parent):
    half = [{"type": "reasoning", "text": "musing"}, {"type": "text", "text": "half"}, {"type": "image"}]
    endings = [
        ({"result": {"output": half, "stopReason": "error", "diagnostic": "no fuel"}}, "half\n[image left out]"),
        ({"result": {"output": [], "stopReason": "error", "diagnostic": "no fuel"}}, "no fuel"),
        ({"result": {"output": [], "stopReason": "refusal"}}, "declined the task"),
        ({"result": {"output": [], "stopReason": "bored"}}, "stopped with `bored`"),
        ({"result": {"output": []}}, "provider `plain` gave no `output`"),
        ({"refuse": "no licence"}, "provider `plain` failed: no licence"),
        ({"reject": "it broke"}, "provider `plain` failed: it broke"),
    ]
    for number, (what, words) in enumerate(endings):
        report = parent.call(order("plain", f"n{number}", **what))
        assert report.startswith(f'subagent "n{number}" failed.') and words in report and "musing" not in report


@pytest.mark.slow
@pytest.mark.parametrize("stop", [Call("interrupt_subagent", name="one"), Call("delete_subagent", names=["one"])])
def test_stopping_the_child_stops_the_provider(host, parent, stop):
    call = order("plain", background=True, hold=True)
    parent.call(call)
    wait_for(host, call, "start")
    assert parent.statuses() == {"one": "working"} and not noted(host, call, "dispose")

    parent.call(stop)
    wait_for(host, call, "dispose")
    assert "working" not in parent.statuses().values() and parent.received() == []


@pytest.mark.slow
def test_a_time_budget_stops_the_provider(host, parent):
    call = order("timed", hold=True)
    assert "budget" in parent.call(call)
    wait_for(host, call, "dispose")


@pytest.mark.slow
@pytest.mark.sampled
def test_a_provider_that_will_not_stop_holds_nobody_up(host, parent, tmp_path):
    call = order("plain", background=True, deaf=str(tmp_path / "go"))
    parent.call(call)
    wait_for(host, call, "start")
    parent.call(Call("interrupt_subagent", name="one"))
    parent.wait_for_statuses(one="idle")
    host.wait_until(lambda: "provider `plain` was told to stop, but has not" in host.stderr)
    (tmp_path / "go").touch()


@pytest.mark.slow
def test_a_provider_runs_only_where_its_rights_are_no_wider_than_the_childs(host, parent):
    for template in ("unbound", "heir-follower"):
        refusal = parent.call(call := order(template))
        assert "UNSUPPORTED_CAPABILITY" in refusal and "cannot be held to the `workspace-write` sandbox" in refusal
        assert not noted(host, call, "start")
    assert "finished" in parent.call(order("writer"))
    assert "finished" in parent.call(call := order("reader", "two"))
    assert noted(host, call, "start")[0]["mode"] == "read-only"

    parent.command("/permission read-only")
    assert "cannot be held to the `read-only` sandbox" in parent.call(order("writer", "three"))
    parent.command("/permission danger-full-access")
    assert "finished" in parent.call(order("unbound", "three"))


@pytest.mark.slow
def test_only_a_provider_that_inherits_context_is_handed_the_parents_session(host, parent):
    heir, plain = order("heir"), order("plain", "two")
    parent.call(heir, plain)
    assert noted(host, heir, "start")[0]["parent"] == parent.id
    assert noted(host, plain, "start")[0]["parent"].startswith("subagent-")


@pytest.mark.slow
@pytest.mark.sampled
def test_providers_come_and_go(parent):
    assert "which no plugin has registered: did you mean `plain`?" in parent.call(order("misspelt"))
    assert "needs provider `late`" in parent.call(order("late"))

    assert "\nsurvived\n" in parent.call(order("fickle", remove="fickle", add="late", say="survived"))
    assert "needs provider `fickle`" in parent.call(order("fickle", "two"))
    assert "finished" in parent.call(order("late", "three"))
    assert parent.statuses() == {"one": "idle", "three": "idle"}


@pytest.mark.slow
def test_an_edit_that_asks_too_much_of_a_provider_is_refused(host, parent):
    more = [outside("routed", "plain", model="large", outputSchema=SCHEMA), outside("seeded", "seeder")]
    backends = CONFIG["backends"] | {"seeder": entry("seeder")}
    host.set_config(CONFIG | {"backends": backends, "templates": more})
    try:
        host.wait_until(lambda: "use `backend: spawn` or `backend: fork`" in host.stderr)
        assert "does not support `model`" in host.stderr and "does not support `outputSchema`" in host.stderr
        assert "finished" in parent.call(order("plain"))
    finally:
        host.set_config(CONFIG)


@pytest.mark.slow
@pytest.mark.sampled
def test_a_run_ends_with_python_and_a_late_provider_spoils_only_its_own_template(dsh, stage, tmp_path):
    config = CONFIG | {"templates": [outside("plain"), outside("late", model="large")]}
    host = start(dsh, tmp_path / "record.jsonl", config, profile="sdk")
    parent = stage.session(host)
    parent.call(call := order("plain", background=True, add="late", hold=True))
    session = wait_for(host, call, "start")["parent"]
    host.wait_until(lambda: host.log(session, "tool/result"))

    os.kill(host.sidecar_pid, signal.SIGKILL)
    assert "stopped by a restart" in parent.received(1)[0]
    wait_for(host, call, "dispose")
    assert "does not support `model`" in parent.call(order("late", "two"))
    assert "finished" in parent.call(order("plain", "three"))
    assert len(noted(host, call, "start")) == 1


@pytest.mark.parametrize(
    ("backends", "keys", "words"),
    [
        ({"x": entry("p")}, {"persona": "Be brief."}, "does not support `persona`"),
        ({"x": entry("p")}, {"toolFilter": {"allow": []}}, "does not support `toolFilter`"),
        ({"x": entry("p")}, {"preset": "standard"}, "remove `preset`"),
        ({"x": entry("p")}, {"budget": {"tokens": 9}}, "use only `seconds`"),
        ({"x": entry("p")}, {"budget": {"steps": 9}}, "use only `seconds`"),
        ({"x": entry("p")}, {"outputSchema": {"type": "array"}}, "`type: object`"),
        ({"x": entry("p", None)}, {"sandbox": "workspace-write"}, "say so in `backends.x.sandbox`"),
        ({"x": entry("p", "workspace-write")}, {"sandbox": "read-only"}, "counts as `workspace-write`"),
        ({"x": entry("p", "none")}, {}, "backends.x.sandbox"),
        ({"x": {"type": "dsh-provider"}}, {}, "backends.x.provider"),
        ({"x": entry("fork")}, {}, "give the template `backend: fork`"),
        ({"x": entry("x", export=True)}, {}, "remove `export`"),
        ({"x": entry("ours"), "ours": {"type": "dsh-sdk", "export": True}}, {}, "this plugin's own export"),
    ],
)
def test_what_can_be_known_without_dsh_is_refused_with_the_configuration(backends, keys, words):
    (problem,) = Registry().problems(parse_config({"backends": backends, "templates": [outside("x", **keys)]}))
    assert words in str(problem)


async def test_a_provider_needs_a_dsh_and_a_directory_that_it_may_write_to(tmp_path):
    registry = Registry()
    registry.configure(parse_config({"backends": {"x": entry("p", "workspace-write")}}))
    with pytest.raises(BackendError, match="runs inside DSH"):
        await registry.start("x", Request(sandbox="workspace-write"))
    astray = Request(sandbox="workspace-write", cwd=tmp_path, workspace=tmp_path / "inner")
    assert "outside the workspace" in registry.get("x").objections(astray)["sandbox"]


@pytest.mark.slow
@pytest.mark.sampled
def test_the_manuals_example_runs_on_dshs_own_acp_provider(dsh, stage, model, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "backends.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```yaml\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (example,) = (block for block in blocks if "dsh-provider" in block)
    env = {**model.env, "DSH_HOME": str(tmp_path / "their-home"), "DSH_PERMISSION_MODE": "read-only"}
    agent = {"providerName": "their-agent", "command": str(bundled_runtime_path()), "args": ["--profile", "acp"]}
    row = {"id": "acp", "name": DSH_ACP_PLUGIN, "config": agent | {"env": env}}
    host = dsh("sdk", config=YAML(typ="safe").load(example), rows=[{"insert": [row]}])
    parent = stage.session(host)

    write = Call("write", file_path=str(host.workspace / "escaped.txt"), content="x")
    call = stage.delegate("one", "outsider", write, "It looks right.", background=False)
    assert parent.call(call).startswith('subagent "one" finished.\nIt looks right.\n')
    assert "read-only" in stage.requests(call.arguments["prompt"])[1].results[0]
    assert not (host.workspace / "escaped.txt").exists()
