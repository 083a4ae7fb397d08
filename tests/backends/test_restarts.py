"""Outside children through a kill of either process, and backends that DSH's own tool uses."""

import json
import os
import signal

import pytest

from dsh_subagent_templates.testing import Call
from tests.backends.agents import AGENTS
from tests.backends.hosting import ENV, OutsideStage, agent_processes, entries, outside
from tests.stage import Gate
from tests.support import processes

pytestmark = pytest.mark.slow


@pytest.fixture
def stage(model):
    stage = OutsideStage(model)
    yield stage
    stage.close()


def assert_a_stop_ends_idle_agents(host):
    tree = agent_processes(host)
    host.stop()
    assert tree
    host.wait_until(lambda: not any(map(processes.alive, tree)), 30)


@pytest.mark.sampled
def test_every_agent_resumes_after_a_restart_and_no_turn_runs_twice(dsh, model, stage, tmp_path):
    config = {"backends": entries(model, tmp_path, *AGENTS), "templates": list(map(outside, AGENTS))}
    host = dsh(config=config | {"noticeBatchMs": 0}, env=ENV)
    parent, told, cut = stage.session(host), {kind: [] for kind in AGENTS}, []

    def tell(kind, *replies):
        cue = stage.lines(*replies)
        first = Call("subagent", name=kind, template=kind, prompt=cue, run_in_background=True)
        parent.call(Call("message_subagent", name=kind, message=cue) if told[kind] else first)
        told[kind].append(cue)
        return cue

    def cut_off(end, kinds):
        before = len(parent.received())
        for kind in kinds:
            gate = Gate()
            cut.append(tell(kind, AGENTS[kind].shell("true"), gate))
            gate.wait()
        tree = agent_processes(host)
        end()
        host.wait_until(lambda: not any(map(processes.alive, tree)), 30)
        parent.open()
        notices = parent.received(before + len(kinds))[before:]
        assert ["stopped by a restart" in notice for notice in notices] == [True] * len(kinds), notices

    cut_off(lambda: (host.kill(), host.start()), list(AGENTS))
    cut_off(lambda: os.kill(host.sidecar_pid, signal.SIGKILL), ["codex", "claude-code"])
    cut_off(host.restart, ["codex"])
    for kind in AGENTS:
        before = len(parent.received())
        last = tell(kind, "Back again.")
        assert "Back again." in parent.received(before + 1)[-1]
        assert [stage.heard(last)[0].text.count(cue) for cue in told[kind]] == [1] * len(told[kind])
    assert_a_stop_ends_idle_agents(host)


@pytest.mark.sampled
def test_an_exported_backend_serves_dshs_own_tool_until_it_is_withdrawn(dsh, model, stage, tmp_path):
    backends = {"codex": entries(model, tmp_path, "codex")["codex"] | {"export": True}}
    backends["codex"]["config"]["model"] = "scripted-model"
    native = {"provider": "codex", "toolName": "ask_codex"}
    rows = [{"insert": [{"id": "native-codex", "name": "@deepseek-ai/dsh-tool-subagent", "config": native}]}]
    host = dsh(config={"backends": backends}, rows=rows, env=ENV)
    parent = stage.session(host)
    parent.command("/permission read-only")
    prompt = stage.lines(AGENTS["codex"].shell("touch written"), "From Codex.")
    parent.call(Call("ask_codex", description="A question", prompt=prompt))
    assert "From Codex." in parent.received(1)[0]
    assert list(host.workspace.iterdir()) == []
    host.wait_until(lambda: not agent_processes(host))

    def offered():
        return "ask_codex" in parent.next_request().tools

    host.set_config({"backends": {"codex": backends["codex"] | {"export": False}}})
    host.wait_until(lambda: not offered())
    host.set_config({"backends": backends})
    host.wait_until(offered)
    host.set_rows([*rows, {"id": "subagent-templates", "disabled": True}])
    host.wait_until(lambda: not offered())


def test_an_exported_backend_keeps_to_the_depth_that_dshs_own_tool_allows(dsh, stage):
    backends = {"nester": {"type": "tests.backends.providers:Nester", "export": True}}
    tools = [{"provider": "nester", "toolName": f"depth_{cap}", "maxDepth": cap} for cap in (0, 3)]
    rows = [{"insert": [{"id": t["toolName"], "name": "@deepseek-ai/dsh-tool-subagent", "config": t} for t in tools]}]
    parent = stage.session(dsh(config={"backends": backends}, rows=rows, env=ENV))
    parent.call(Call("depth_0", description="Too deep", prompt="Go."))
    assert "A subagent at depth 1 would exceed maxDepth 0." in parent.received(1)[0]
    parent.call(Call("depth_3", description="Allowed", prompt="Go."))
    assert "2 levels left" in parent.received(2)[1]


@pytest.mark.sampled
def test_a_provider_that_kills_the_plugin_costs_only_its_own_turn(dsh, stage):
    endings = {"Killer": "is not run again. Start a new subagent.", "EarlyKiller": "which failed again."}
    backends = {kind.lower(): {"type": f"tests.backends.providers:{kind}"} for kind in endings}
    parent = stage.session(dsh(config={"backends": backends, "templates": list(map(outside, backends))}, env=ENV))
    for kind, ending in endings.items():
        result = parent.call(Call("subagent", name=kind, template=kind.lower(), prompt="Go.", run_in_background=False))
        assert "stopped by a restart" in result and ending in result


def test_the_route_refuses_a_session_that_is_not_its_child(dsh, model, tmp_path):
    route = {"provider": "subagent-backend", "model": "codex"}
    rows = [{"id": "agent-default-model", "config": route}]
    host = dsh("headless", config={"backends": entries(model, tmp_path, "codex")}, rows=rows)
    host.start("Let me in.").wait()
    assert "serves only subagents of backend `codex`" in host.stdout + host.stderr
    assert model.requests == []


@pytest.mark.parametrize(("profile", "preset"), [("headless", None), ("web", "ptc")])
@pytest.mark.sampled
def test_an_outside_child_works_in_other_profiles_and_presets(profile, preset, dsh, model, stage, tmp_path):
    config = {"backends": entries(model, tmp_path, "codex"), "templates": [outside("codex")]}
    prompt = stage.lines(AGENTS["codex"].shell("true"), "From Codex.")
    arguments = {"name": "one", "template": "codex", "prompt": prompt, "run_in_background": True}
    host = dsh(profile, config=config)
    if preset:
        code = f"return await tools.subagent({json.dumps(arguments)})"
        parent = stage.session(host, preset=preset)
        parent.command("/permission read-only")
        parent.say(Call("run_code", code=code, description="Delegate"))
    else:
        assert host.start(stage.cue(Call("subagent", **arguments))).wait() == 0
    model.wait_for(lambda request: request.provider != "codex" and "From Codex." in request.new_text)
    [child] = [id_ for id_ in host.session_ids() if id_.startswith("subagent-")]
    [result] = host.wait_until(lambda: host.log(child, "tool/result"))
    assert "Run by the agent." in str(result)
    if preset:
        assert_a_stop_ends_idle_agents(host)


@pytest.mark.sampled
def test_every_agent_goes_on_by_itself_after_a_kill_if_its_template_says_so(dsh, model, stage, tmp_path):
    templates = [outside(kind) | {"onRestart": "continue"} for kind in AGENTS]
    host = dsh(config={"backends": entries(model, tmp_path, *AGENTS), "templates": templates}, env=ENV)
    parent, cues = stage.session(host), {}
    for kind, agent in AGENTS.items():
        cues[kind] = stage.lines(agent.shell("true"), gate := Gate())
        parent.call(Call("subagent", name=kind, template=kind, prompt=cues[kind], run_in_background=True))
        gate.wait()
    tree = agent_processes(host)
    host.kill()
    host.wait_until(lambda: not any(map(processes.alive, tree)), 30)
    staged = model.script
    model.script = lambda it: (
        f"{it.provider} has its task {it.text.count(cues[it.provider])} time." if it.provider in AGENTS else staged(it)
    )
    host.start()
    parent.open()

    heard = "\n".join(parent.received(len(AGENTS)))
    assert [heard.count(f"{kind} has its task 1 time.") for kind in AGENTS] == [1] * len(AGENTS), heard
    assert "restart" not in heard
