"""Where ACP agents differ, played by a stub. `real_agents.py` checks the same on the real programs."""

import json
import sys
from pathlib import Path

import pytest

from dsh_subagent_templates.backends import BackendError, Usage
from dsh_subagent_templates.backends.drivers import acp_agents
from tests.backends.homes import save

STUB = [sys.executable, str(Path(__file__).with_name("quirky_acp_agent.py"))]
KEY = {"GEMINI_API_KEY": "scripted"}
COMMAND = {"title": "make all", "kind": "execute"}
ASKING = {
    "title": "ask_parent (parent MCP Server)",
    "kind": "other",
    "_meta": {"gemini-cli": {"mcp": {"server_name": "parent", "tool_name": "ask_parent"}}},
}


def edit(path):
    return {"title": f"Writing to {path}", "kind": "edit", "locations": [{"path": str(path)}]}


async def turn(conversation, **orders):
    result = await conversation.turn(json.dumps(orders))
    assert result.stop_reason == "completed", result.error
    return json.loads(result.text) | {"denied": result.denied}


@pytest.fixture
def stub(converse, tmp_path):
    """Opens the stub under the name of a program."""

    def open_(program="agent", env=None, options=None, **fields):
        save(path := tmp_path / "bin" / program, f'#!/bin/sh\nexec {" ".join(STUB)} "$@"\n')
        path.chmod(0o755)
        return converse("acp", {"command": [str(path)], "env": env or {}, **(options or {})}, **fields)

    return open_


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sandbox", "options", "granted"),
    [
        ("read-only", {}, [True, False, False]),
        ("workspace-write", {}, [True, True, False]),
        ("danger-full-access", {}, [True, True, True]),
        ("workspace-write", {"permission": "allow"}, [True, True, True]),
        ("workspace-write", {"permission": "reject"}, [False, False, False]),
        ("workspace-write", {"sandboxCommands": {"workspace-write": STUB}}, [False, False, False]),
        ("danger-full-access", {"remoteCwd": "/srv"}, [False, False, False]),
    ],
)
async def test_permission_is_given_within_the_childs_rights_and_a_refusal_is_told(sandbox, options, granted, stub):
    calls = [COMMAND, edit("inside.txt"), edit("../outside.txt")]
    said = await turn(await stub(options=options, sandbox=sandbox), ask=[*calls, ASKING])
    assert said["answers"] == ["allow_once" if it else "reject_once" for it in [*granted, True]]
    assert list(said["denied"]) == [call["title"] for call, it in zip(calls, granted, strict=True) if not it]


@pytest.mark.slow
async def test_no_other_call_passes_for_ask_parent(stub):
    other = {"gemini-cli": {"mcp": {"server_name": "shell", "tool_name": "run"}}}
    calls = [{"title": ASKING["title"], "kind": "execute"}, ASKING | {"_meta": other}]
    assert (await turn(await stub(options={"permission": "reject"}), ask=calls))["answers"] == ["reject_once"] * 2


@pytest.mark.slow
async def test_a_model_is_chosen_from_models_also_after_a_reload_that_needs_a_login(stub):
    said = await turn(await stub("gemini", KEY, model="flash", conversation_id="only"))
    assert said["heard"][1:] == [
        *("session/resume", "session/load", "authenticate gemini-api-key", "session/resume", "session/load"),
        *("session/set_model flash-9", "session/prompt"),
    ]
    with pytest.raises(BackendError, match="no `pro`: choose from Auto, Flash"):
        await stub(model="pro")
    with pytest.raises(BackendError, match="no choice of `reasoningEffort`"):
        await stub(reasoning_effort="low")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({}, "Authentication required: log in with the agent in a terminal"),
        (KEY | {"QUIRKS": "no-load"}, "start a new subagent"),
        (KEY | {"QUIRKS": "forgetful"}, "No such session"),
    ],
)
async def test_a_session_that_cannot_be_reopened_is_never_started_afresh(env, cause, stub):
    with pytest.raises(BackendError, match=f"could not resume: .*{cause}"):
        await stub(env=env, conversation_id="only")


@pytest.mark.slow
async def test_the_login_that_a_user_chose_for_gemini_is_not_replaced(stub, tmp_path):
    save(tmp_path / "agent-home/.gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})
    with pytest.raises(BackendError, match="log in with the agent"):
        await stub("gemini", KEY, conversation_id="only")


@pytest.mark.slow
async def test_a_missing_ask_parent_is_told_once_with_the_remedy(stub):
    assert (await turn(await stub("gemini", ask_parent=print)))["denied"] == ()
    conversation = await stub("gemini", {"QUIRKS": "untrusting"}, ask_parent=print)
    [note] = (await turn(conversation))["denied"]
    assert note.startswith("ask_parent was not available") and "trust it" in note
    assert (await turn(conversation))["denied"] == ()


@pytest.mark.slow
async def test_gemini_keeps_its_sessions_and_login_but_cannot_change_its_settings(stub, tmp_path):
    home = tmp_path / "agent-home/.gemini"
    for name in ("settings.json", "policies/mine.toml", "oauth_creds.json"):
        save(home / name, "old")
    names = "settings.json policies/mine.toml .env tmp/bin/rg oauth_creds.json tmp/session"
    said = await turn(await stub("gemini"), run=f"cd {home}; for name in {names}; do echo new > $name; done")
    changed = {str(path.relative_to(home)) for path in home.rglob("*") if path.is_file() and path.read_text() != "old"}
    assert changed == {"oauth_creds.json", "tmp/session"}
    assert said["argv"][0] == "--admin-policy"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "counts"),
    [
        ("gemini", {"inputTokens": 130, "outputTokens": 20, "totalTokens": 150}),
        ("agent", {"inputTokens": 130, "outputTokens": 25, "totalTokens": 155}),
        ("agent", {"inputTokens": 100, "outputTokens": 20, "totalTokens": 155}),
    ],
)
async def test_cached_and_thought_tokens_are_counted_once(program, counts, stub):
    progress = []
    reply = {"usage": {**counts, "cachedReadTokens": 30, "thoughtTokens": 5}}
    reply["_meta"] = {"quota": {"model_usage": [{"model": "pro-9"}]}}
    await turn(await stub(program, report=progress.append), reply=reply)
    assert progress[-1] == Usage(100, 25, 30, model="pro-9")


@pytest.mark.slow
@pytest.mark.parametrize(("earlier", "costs"), [(None, [1, 0.5]), ("only", [0.5])])
async def test_a_running_cost_is_reported_by_its_differences(earlier, costs, stub):
    progress = []
    conversation = await stub(env=KEY, report=progress.append, conversation_id=earlier)
    for cost in (1, 1.5, 1.5):
        await turn(conversation, cost=cost)
    assert [it for it in progress if isinstance(it, Usage)] == [Usage(cost=cost, model="auto") for cost in costs]


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("/usr/bin/gemini --acp", "Gemini"),
        ("npx -y @google/gemini-cli@latest --acp", "Gemini"),
        ("env A=b/c qwen --acp", "Qwen"),
        ("dsh --profile acp", "Dsh"),
        ("other --provider gemini", "AnyAgent"),
        ("ssh box dsh --profile acp", "AnyAgent"),
        ("env", "AnyAgent"),
    ],
)
def test_an_agent_is_known_by_its_program(command, kind):
    assert type(acp_agents.recognise(command.split(), {})).__name__ == kind


@pytest.mark.slow
async def test_a_dsh_that_has_found_its_profile_half_written_is_started_again(converse, tmp_path):
    failure = "echo 'TypeError: config file must be a top-level array of entries' >&2; exit 1"
    script = f"if mkdir {tmp_path}/tried/once; then {failure}; fi; exec {' '.join(STUB)}"
    (tmp_path / "tried").mkdir()
    conversation = await converse("acp", {"command": ["sh", "-c", script], "writable": [str(tmp_path / "tried")]})
    assert (await turn(conversation))["heard"][-1] == "session/prompt" and (tmp_path / "tried/once").exists()
