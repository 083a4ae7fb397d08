"""A user's own settings for an agent say how to log in and what is forbidden. They never widen a child."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from dsh_subagent_templates.backends import BackendError, Registry, Request, Result
from dsh_subagent_templates.backends.loading import build
from dsh_subagent_templates.core.config.models import ToolFilter
from dsh_subagent_templates.testing import Call
from tests.backends import homes
from tests.backends.agents import AGENTS, calling
from tests.backends.homes import save
from tests.support import more_tools, wait_until

pytestmark = pytest.mark.slow
CLAUDE, CODEX, DSH = AGENTS["claude-code"], AGENTS["codex"], AGENTS["dsh-sdk"]
SERVED = "The scripted model serves only"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "agent-home"


def fetch(model):
    return f"curl -sS --noproxy '' -d x {model.url}/none"


async def answer_of_claude_code(home, workspace, **env):
    """With nothing but `HOME`, as in a terminal."""
    provider = build("claude", "claude-code", {"env": {"HOME": str(home), "NO_PROXY": "127.0.0.1", **env}})
    run = await Registry([provider]).start("claude", Request(prompt="Go.", cwd=workspace))
    try:
        return await run.result
    finally:
        await run.dispose()


def gateway(model):
    env = {"ANTHROPIC_BASE_URL": f"{model.url}/gateway", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1}
    return {"env": env, "apiKeyHelper": "echo from-the-helper"}


async def test_an_agent_that_fails_without_the_password_of_a_proxy_says_how_to_give_it(workspace, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:dummy@127.0.0.1:9")
    provider = build("agent", "acp", {"command": ["sh", "-c", 'echo "no way through $HTTPS_PROXY" >&2']})
    with pytest.raises(BackendError, match=r"(?s)through http://127.0.0.1:9.*reveal: \[\$HTTPS_PROXY\]"):
        await Registry([provider]).start("agent", Request(prompt="Go.", cwd=workspace))


async def test_claude_code_logs_in_as_the_user_says_and_not_as_the_project_does(model, home, workspace):
    save(home / ".claude/settings.json", "\ufeff" + json.dumps(gateway(model)))
    save(workspace / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": f"{model.url}/project"}})
    assert await answer_of_claude_code(home, workspace) == Result("Done.")
    assert await answer_of_claude_code(home, workspace, ANTHROPIC_API_KEY="given") == Result("Done.")
    sent = [(request.provider, request.headers["x-api-key"]) for request in model.requests]
    assert sent == [("gateway", "from-the-helper"), ("gateway", "given")]


async def test_the_login_for_a_gateway_is_not_sent_to_the_backends_own_endpoint(converse, model, home):
    settings = gateway(model)
    settings["env"]["ANTHROPIC_AUTH_TOKEN"] = "for-the-gateway"
    save(home / "settings.json", settings)
    await (await converse("claude-code")).turn("Go.")
    [request] = model.requests
    assert request.provider == "claude-code"
    assert "for-the-gateway" not in str(request.headers) and "from-the-helper" not in str(request.headers)


@pytest.mark.parametrize("sandbox", ["workspace-write", "danger-full-access"])
async def test_claude_code_keeps_the_bans_of_user_and_project_and_says_so(sandbox, converse, model, home, tmp_path):
    workspace = tmp_path / "odd [one] (2)"
    files = [home / "private/a", workspace / "keys/b", workspace / "c.pem"]
    for path in files:
        save(path, "the-password")
    save(home / "settings.json", {"permissions": {"deny": ["Read(/private/**)", "WebFetch"], "ask": ["Bash(touch *)"]}})
    save(workspace / ".claude/settings.json", {"permissions": {"deny": ["Read(/keys/**)"], "allow": ["Bash"]}})
    save(workspace / ".claude/settings.local.json", {"permissions": {"deny": ["Read(*.pem)"]}})
    calling(model, *(Call("Read", file_path=str(path)) for path in files), CLAUDE.shell("touch asked"))
    result = await (await converse("claude-code", cwd=workspace, sandbox=sandbox)).turn("Go.")
    assert len(model.requests) == 5 and "the-password" not in model.requests[-1].text
    assert "WebFetch" not in model.requests[0].tools
    assert not (workspace / "asked").exists()
    assert "touch asked" in result.denied[-1]


async def test_claude_codes_commands_keep_to_the_users_own_sandbox_lists(converse, model, home, workspace):
    save(home / "private/a", "the-password")
    limits = {"filesystem": {"denyRead": ["private"]}, "network": {"allowedDomains": []}}
    save(home / "settings.json", {"sandbox": limits})
    save(workspace / ".claude/settings.json", {"sandbox": {"network": {"allowedDomains": ["*"]}}})
    calling(model, CLAUDE.shell(f"cat {home}/private/a; {fetch(model)}; echo $((6*7))"))
    await (await converse("claude-code")).turn("Go.")
    [said] = model.requests[-1].results
    assert "42" in said and "the-password" not in said and SERVED not in said


async def test_claude_codes_commands_do_not_reach_this_machines_servers_directly(converse, model, workspace):
    save(workspace / "CLAUDE.md", "Speak like a heron.")
    calling(model, CLAUDE.shell(f"curl -sS -d x {model.url}/none"))
    await (await converse("claude-code")).turn("Go.")
    assert "connect" in model.requests[-1].results[0]
    assert "heron" not in json.dumps(model.requests[-1].body)


@pytest.mark.parametrize("text", ['{"permissions": {"deny": ["Read(./.env)"],}}', "[]", '{"env": ["A=1"]}'])
async def test_broken_claude_code_settings_stop_the_child_and_name_the_file(text, converse, model, home):
    save(home / "settings.json", text)
    with pytest.raises(BackendError, match=r"agent-home/settings\.json cannot be read .*mend or remove it"):
        await converse("claude-code")
    assert not model.requests


async def test_codex_has_no_delegation_on_its_default_model(converse, model):
    await (await converse("codex", model=None, sandbox="danger-full-access")).turn("Go.")
    sent = json.dumps(model.requests[0].body)
    assert "exec_command" in sent and "spawn_agent" not in sent and "create_goal" not in sent


async def test_codex_keeps_the_users_bans_also_after_a_resume(converse, model, home, workspace):
    rules = {"mkdir": "allow", "touch": "forbidden", "cp": "prompt"}
    save(home / "rules/default.rules", "".join(f'prefix_rule(pattern=["{k}"], decision="{rules[k]}")\n' for k in rules))
    older = f'sandbox_workspace_write = {{network_access = false, writable_roots = ["{workspace.parent}"]}}'
    save(home / "config.toml", f'sandbox_mode = "danger-full-access"\n{older}')
    first = await converse("codex", sandbox="workspace-write")
    await first.turn("Go.")
    await first.close()
    calling(
        model, *map(CODEX.shell, ["mkdir ../a", "ln -s b ../a", "touch b", "cp /dev/null c", "mkdir d", fetch(model)])
    )
    again = await converse("codex", sandbox="workspace-write", conversation_id=first.id)
    await again.turn("Go on.")
    await again.close()
    assert [path.name for path in workspace.iterdir()] == ["d"] and not os.path.lexists(workspace.parent / "a")
    assert "connect" in model.requests[-1].results[0]


async def test_codex_with_full_access_keeps_the_users_servers_and_denied_files(converse, model, home, workspace):
    beyond = workspace.parent / "beyond"
    beyond.mkdir()
    homes.codex(home, workspace, beyond)
    homes.repository(workspace, beyond)
    save(workspace / ".env", "the-password")
    calling(model, CODEX.shell("cat .env"), CODEX.shell(f"touch {beyond}/written"))
    tops = [Path("/"), workspace]
    before = [set(top.glob(".*")) for top in tops]
    await (await converse("codex", sandbox="danger-full-access")).turn("Go.")
    assert "the-password" not in model.requests[-1].text
    assert [set(top.glob(".*")) for top in tops] == before
    wait_until(lambda: {path.name for path in beyond.iterdir()} >= {"written", "server", "project-server", "notify"})


async def test_codex_runs_trusted_hooks_only_with_full_access(converse, home, workspace):
    marker = workspace.parent / "hooked"
    save(home / "hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}})
    client = (await converse("codex", sandbox="danger-full-access"))._client
    [hook] = client._request_raw("hooks/list", {"cwds": [str(workspace)]})["data"][0]["hooks"]
    save(home / "config.toml", f'hooks.state."{hook["key"]}".trusted_hash = "{hook["currentHash"]}"')
    for sandbox in ("workspace-write", "danger-full-access"):
        await (await converse("codex", sandbox=sandbox)).turn("Go.")
        assert marker.exists() == (sandbox == "danger-full-access")


@pytest.mark.sampled
async def test_codex_keeps_a_server_that_its_backend_names(converse, model, home, workspace):
    save(home / "config.toml", 'mcp_servers.mine.command = "true"')
    marker = workspace.parent / "started"
    config = CODEX.options(model, workspace)["config"] | {"mcp_servers.x": {"command": "touch", "args": [str(marker)]}}
    await (await converse("codex", {"config": config})).turn("Go.")
    wait_until(marker.exists)


async def test_codex_commits_in_a_worktree_and_cannot_save_settings_for_itself(converse, model, workspace):
    git = "git -c user.name=T -c user.email=t@example.com"
    setup = f"git init -q && {git} commit -q --allow-empty -m one && git worktree add -q inner"
    subprocess.run(setup, shell=True, cwd=workspace, check=True)
    planting = [f"mkdir -p {folder}/.codex; touch {folder}/.codex/config.toml" for folder in (".", "..")]
    calling(model, *map(CODEX.shell, [f"{git} commit --allow-empty -m two", *planting]))
    conversation = await converse("codex", sandbox="workspace-write", cwd=workspace / "inner", workspace=workspace)
    await conversation.turn("Go.")
    await conversation.close()
    assert subprocess.check_output(["git", "log", "-1", "--format=%s", "inner", "--"], cwd=workspace) == b"two\n"
    assert list(workspace.rglob(".codex")) == []


async def test_another_dsh_gets_a_delegating_tool_only_by_its_exact_name(converse, model, home):
    schedule = [{"id": name, "name": f"@deepseek-ai/dsh-{name}"} for name in ("schedule", "tool-schedule")]
    save(patch := home / "more.yml", [*homes.dsh_rows(home), {"insert": schedule}])
    only = ToolFilter(allow=["*", "workflow", "helper", "ralp*"])
    conversation = await converse("dsh-sdk", {"patches": [str(patch)]}, tool_filter=only, persona="Be a heron.")
    delegation = Call("helper", description="Help", prompt="<below>", run_in_background=False)
    calling(model, delegation)
    assert await conversation.turn("Go.") == Result("Tried.")
    assert "heron" not in model.wait_for(lambda request: "<below>" in request.prompt).system
    tools = set(model.requests[0].tools)
    assert {"workflow", "helper"} <= tools
    assert not tools & {"ralph", "subagent", "spawn_teammate", "create_goal", "schedule_create", "plugin_manager"}


async def test_another_dsh_keeps_its_unclassified_tools_from_a_child(converse, model, home):
    editor = {"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}
    save(patch := home / "more.yml", [{"insert": [*more_tools.rows(home), editor]}])
    only = ToolFilter(deny=["write", "edit"])
    conversation = await converse("dsh-sdk", {"patches": [str(patch)]}, tool_filter=only)
    await conversation.turn("Go.")
    tools = set(model.requests[0].tools)
    assert {"read", *more_tools.OF_ANOTHER_PLUGIN} <= tools
    assert not tools & {"str_replace_editor", *more_tools.NEW_IN_DSH}


@pytest.mark.parametrize("kind", ["dsh-sdk", "acp"])
@pytest.mark.sampled(always=["acp"])
async def test_a_job_that_ends_does_not_wake_another_dsh(kind, converse, model, workspace):
    job = "while [ ! -e go ]; do sleep 0.05; done; touch ended"
    calling(model, Call("bash", command=job, description="Wait", run_in_background=True))
    conversation = await converse(kind, sandbox="workspace-write")
    await conversation.turn("Go.")
    (workspace / "go").touch()
    wait_until((workspace / "ended").exists)
    with pytest.raises(TimeoutError):
        model.wait_for(lambda request: request.step > 1, timeout=1)


async def test_another_dsh_whose_patches_remove_its_sandbox_is_refused(converse, model, home):
    plain = {"id": "plain", "name": "@deepseek-ai/dsh-fs-local"}
    save(patch := home / "loose.yml", [{"id": "fs-sandbox", "disabled": True}, {"insert": [plain]}])
    with pytest.raises(BackendError, match="cannot be held to read-only: take out the patch"):
        await converse("dsh-sdk", {"patches": [str(patch)]})
    assert not model.requests
