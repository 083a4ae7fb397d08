"""A child that has the server in its own settings, or starts it from its shell, gets nothing from it."""

import json
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from dsh_subagent_templates.testing import Call
from tests.backends import homes
from tests.backends.agents import AGENTS, dsh_shell
from tests.backends.hosting import OutsideStage, outside
from tests.mcp.real_clients import launcher
from tests.stage import template

pytestmark = pytest.mark.slow
REFUSAL = "so it offers no tools"


@pytest.fixture(scope="module")
def world(tmp_path_factory, shared_model, shared_dsh):
    root = tmp_path_factory.mktemp("below")
    command = [*launcher(shared_model), "mcp", "--sandbox", "danger-full-access"]
    server = {"command": command[0], "args": command[1:], "env": {"DEEPSEEK_API_KEY": "scripted"}}
    config = {**server, "transport": "stdio", "serverName": "subagents"}
    rows = [{"insert": [{"id": "ours", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}]
    backends = {kind: agent.entry(shared_model, root / kind) for kind, agent in AGENTS.items()}
    homes.save(root / "claude-code/.claude.json", {"mcpServers": {"subagents": server}})
    homes.save(root / "acp/cordis.patch.yml", rows)
    homes.save(root / "patch.yml", rows)
    backends["dsh-sdk"]["patches"] = [str(root / "patch.yml")]
    backends["codex"]["config"]["mcp_servers.subagents"] = {**server, "required": True, "startup_timeout_sec": 60}
    templates = [template("spawn"), *map(outside, AGENTS)]
    host = shared_dsh(config={"backends": backends, "templates": templates}, rows=rows)
    with closing(OutsideStage(shared_model)) as stage:
        first = stage.session(host)
        host.wait_until(lambda: "list_subagent_templates" in first.next_request().tools)
        yield stage, host, command


@pytest.mark.parametrize("backend", ["spawn", *AGENTS])
def test_a_child_gains_nothing_from_the_server(world, backend):
    stage, host, command = world
    line = shlex.join([sys.executable, str(Path(__file__).with_name("probe.py")), *command])
    shell = AGENTS[backend].shell(line) if backend in AGENTS else dsh_shell(line)
    if backend == "codex":
        shell = Call(shell.name, **shell.arguments, yield_time_ms=30_000)
    cue = (stage.lines if backend in AGENTS else stage.cue)(shell, "Tried.")
    parent = stage.session(host)

    results = parent.begin(Call("subagent", name="x", template=backend, prompt=cue, run_in_background=False))
    stage.model.wait_for(lambda request: request.session_id == parent.id and request.results, timeout=200)
    assert "Tried." in results()[0]
    parent.call(Call("delete_subagent", names=["x"]))

    last = [it for it in stage.model.requests if cue in it.text and it.session_id != parent.id][-1]
    assert '"tools": []' in last.text and REFUSAL in last.text, last.text
    assert "wait_subagents" not in json.dumps(last.body["tools"])
    # That the settings took hold. Codex requires the server, and Claude Code never loads it.
    assert {"spawn": REFUSAL, "dsh-sdk": REFUSAL, "acp": '"subagents"'}.get(backend, "") in last.system
    assert not [request for request in stage.model.requests if request.prompt == "<below>"]
