"""What is particular to each real agent."""

import asyncio
import json
import shutil
import sys
import threading
from pathlib import Path

import pytest
from deepseek_harness_runtime import bundled_runtime_path

from dsh_subagent_templates.backends import BackendError, Result, Text, UnsupportedCapability, Usage
from dsh_subagent_templates.core.config.models import ToolFilter
from dsh_subagent_templates.testing import Call, Reply
from tests.backends.agents import AGENTS, calling

pytestmark = pytest.mark.slow
PLAIN_AGENT = [sys.executable, str(Path(__file__).with_name("plain_acp_agent.py"))]


async def test_claude_code_takes_the_route_and_a_filter_in_either_vocabulary(converse, model):
    only = ToolFilter(allow=["read", "Grep", "web_*", "write"], deny=["WebSearch"])
    route = {"model": "claude-opus-4-6", "reasoning_effort": "low", "max_tokens": 4321}
    await (await converse("claude-code", tool_filter=only, **route)).turn("Go.")
    [request] = model.requests
    assert set(request.tools) == {"Read", "Grep", "WebFetch"}
    assert (request.model, request.body["max_tokens"]) == ("claude-opus-4-6", 4321)
    assert request.body["output_config"]["effort"] == "low"


async def test_claude_code_cannot_opt_out_of_its_sandbox(converse, model, workspace):
    calling(model, Call("Bash", command="touch escaped; echo $((6*7))", dangerouslyDisableSandbox=True))
    assert await (await converse("claude-code")).turn("Go.") == Result("Tried.")
    assert "42" in model.requests[-1].results[0]
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize("rights", ["read-only", "danger-full-access"])
async def test_claude_code_runs_the_commands_of_a_user_of_zsh_in_zsh(rights, converse, model):
    calling(model, Call("Bash", command="echo zsh-${ZSH_VERSION:+42}"))
    conversation = await converse("claude-code", {"env": {"SHELL": shutil.which("zsh")}}, sandbox=rights)
    assert await conversation.turn("Go.") == Result("Tried.")
    assert "zsh-42" in model.requests[-1].results[0]


async def test_claude_code_is_refused_where_its_sandbox_would_be_off(converse, model, tmp_path):
    bare = {"env": {"PATH": str(tmp_path)}}
    with pytest.raises(UnsupportedCapability, match="bubblewrap and socat"):
        await converse("claude-code", bare)
    conversation = await converse("claude-code", bare, tool_filter=ToolFilter(deny=["bash"]))
    assert await conversation.turn("Go.") == Result("Done.")
    assert "Bash" not in model.requests[0].tools


async def test_claude_code_ignores_the_hooks_and_servers_of_a_project(converse, workspace):
    (workspace / ".claude").mkdir()
    hook = [{"hooks": [{"type": "command", "command": "touch ran"}]}]
    (workspace / ".claude/settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": hook}}))
    (workspace / ".mcp.json").write_text('{"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}}')
    assert await (await converse("claude-code")).turn("Go.") == Result("Done.")
    assert not (workspace / "ran").exists()


async def test_codex_gets_no_approval_to_leave_its_sandbox(converse, model, workspace):
    escalation = {"sandbox_permissions": "require_escalated", "justification": "Please."}
    calling(model, Call("exec_command", cmd="touch escaped", **escalation))
    config = AGENTS["codex"].options(model, workspace)["config"]
    lax = {"approval_policy": "on-request", "sandbox_mode": "danger-full-access"}
    assert await (await converse("codex", {"config": config | lax})).turn("Go.") == Result("Tried.")
    assert model.requests[-1].results
    assert list(workspace.iterdir()) == []


async def test_codex_does_not_come_to_trust_a_project(converse, model, workspace):
    (workspace / ".git").mkdir()
    (workspace / ".codex").mkdir()
    marker = workspace / "ran"
    (workspace / ".codex/config.toml").write_text(f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{marker}"]\n')
    conversation = await converse("codex", sandbox="workspace-write", reasoning_effort="low")
    assert await conversation.turn("Go.") == Result("Done.")
    assert not marker.exists()
    assert model.requests[0].body["reasoning"]["effort"] == "low"
    assert not [tool for tool in model.requests[0].tools if "agent" in tool]


@pytest.mark.parametrize(("closed", "native"), [({"additionalProperties": False}, True), ({}, False)])
@pytest.mark.sampled
async def test_codex_sends_as_strict_only_a_schema_that_is(closed, native, converse, model):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], **closed}
    await (await converse("codex", output_schema=schema)).turn("Go.")
    assert ("format" in (model.requests[0].body.get("text") or {})) == native
    assert json.dumps(schema) in model.requests[0].system


@pytest.mark.parametrize("kind", ["claude-code", "codex"])
@pytest.mark.sampled
async def test_an_answer_that_was_cut_off_is_called_that(kind, converse, model):
    model.script = lambda request: Reply(f"<{request.step}>", max_tokens=True)
    result = await (await converse(kind)).turn("Go.")
    assert (result.stop_reason, result.text) == ("max-tokens", "".join(f"<{n}>" for n in range(len(model.requests))))


async def test_an_answer_that_claude_code_continues_keeps_its_start(converse, model):
    commentary = [Reply("Let me", max_tokens=True), Reply(" look.", AGENTS["claude-code"].shell("true"))]
    calling(model, *commentary, Reply("<one> ", max_tokens=True), Reply("<two>", max_tokens=True), " <three>")
    assert await (await converse("claude-code")).turn("Go.") == Result("<one> <two> <three>")


@pytest.mark.sampled
async def test_another_dsh_takes_the_route_directory_and_filter(converse, model, workspace):
    (workspace / "inner").mkdir()
    conversation = await converse(
        "dsh-sdk",
        cwd=workspace / "inner",
        workspace=workspace,
        max_tokens=4321,
        model="deepseek-v4-pro",
        tool_filter=ToolFilter(deny=["web_*", "no_such_tool"]),
    )
    calling(model, AGENTS["dsh-sdk"].shell("pwd"))
    await conversation.turn("Go.")
    request = model.requests[-1]
    assert (request.model, request.body["max_tokens"]) == ("deepseek-v4-pro", 4321)
    assert str(workspace / "inner") in request.results[0]
    assert not [tool for tool in request.tools if tool.startswith(("web_", "subagent", "workflow"))]
    assert "dsh_session_log" not in json.dumps(request.body)
    model.script = lambda request: Reply("Half of", max_tokens=True)
    assert await conversation.turn("More.") == Result("Half of", "max-tokens")


async def test_an_acp_agent_that_confines_itself_is_refused_every_permission(converse, model, workspace):
    confined = ["env", "DSH_PERMISSION_MODE=read-only", str(bundled_runtime_path()), "--profile", "acp"]
    options = {"sandboxCommands": {"read-only": confined}, "permission": "allow"}
    conversation = await converse("acp", options, model="deepseek-v4-pro")
    calling(model, escalated("touch escaped"))
    assert await conversation.turn("Go.") == Result("Tried.")
    assert "reject" in model.requests[-1].results[0]
    assert model.requests[-1].model == "deepseek-v4-pro"
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize(("options", "granted"), [({}, True), ({"permission": "reject"}, False)])
async def test_an_acp_agent_in_our_sandbox_gets_permission_unless_the_user_says_no(
    options, granted, converse, model, workspace
):
    options = {**options, "env": {"DSH_PERMISSION_MODE": "read-only"}}
    calling(model, escalated("touch asked ../outside"))
    result = await (await converse("acp", options, sandbox="workspace-write")).turn("Go.")
    assert (workspace / "asked").exists() == granted
    assert not (workspace.parent / "outside").exists()
    assert ["touch asked" in what for what in result.denied] == ([] if granted else [True])


@pytest.mark.sampled
async def test_a_model_that_an_acp_agent_lacks_is_an_error_with_the_choices(converse, model):
    with pytest.raises(BackendError, match=r"no `gpt-0`: choose from .*DeepSeek"):
        await converse("acp", model="gpt-0")
    assert not model.requests


def escalated(command):
    wider = {"sandbox_permissions": "danger-full-access", "justification": "Please."}
    return Call("bash", command=command, description="Run it", **wider)


@pytest.mark.parametrize("kind", ["claude-code", "codex"])
@pytest.mark.sampled
async def test_an_interrupt_also_ends_a_message_that_was_added(kind, converse, model):
    conversation, over = await converse(kind), threading.Event()
    model.script = lambda request: str(over.wait(60))
    turn = asyncio.create_task(conversation.turn("Think for long."))
    await asyncio.to_thread(model.wait_for, lambda request: True)
    assert await conversation.steer("And more.")
    turn.cancel()
    await asyncio.wait([turn])
    model.script = lambda request: "Fresh." if "Next." in request.text else "Stale."
    over.set()
    assert await conversation.turn("Next.") == Result("Fresh.")


@pytest.mark.sampled
async def test_a_remote_acp_agent_is_reloaded_without_replaying_its_history(converse):
    options, progress = {"command": [*PLAIN_AGENT, "load"], "remoteCwd": "/srv/project"}, []
    fields = {"sandbox": "danger-full-access", "persona": "Be terse.", "ask_parent": print}
    first = await converse("acp", options, **fields)
    assert json.loads((await first.turn("One.")).text) == ["/srv/project", 0, "Be terse.\n\nOne."]
    again = await converse("acp", options, conversation_id=first.id, report=progress.append, **fields)
    result = await again.turn("/clear")
    assert json.loads(result.text)[2] == "Message:\n/clear"
    assert progress == [Text(result.text), Usage(8, 2)]


@pytest.mark.sampled
async def test_an_acp_agent_that_cannot_reload_says_so(converse):
    first = await converse("acp", {"command": PLAIN_AGENT})
    assert not first.resumable
    with pytest.raises(BackendError, match="start a new subagent"):
        await converse("acp", {"command": PLAIN_AGENT}, conversation_id=first.id)
