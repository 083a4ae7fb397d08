"""The tables of docs/backends.md are read from the page, and each cell is held against the real backend."""

import re
import tomllib
from pathlib import Path

import pytest

from dsh_subagent_templates.backends import Registry, loading
from dsh_subagent_templates.core.config.validation import parse_config, parse_template
from dsh_subagent_templates.testing import Call, Reply
from tests.backends.agents import AGENTS
from tests.backends.homes import save
from tests.backends.hosting import OutsideStage, entries, outside, session_of
from tests.stage import template

ROOT = Path(__file__).parents[2]
BACKENDS = ["spawn", "fork", *AGENTS]
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
PERSONA = "You are the heron."
VALUES = {
    "reasoningEffort": "low",
    "provider": "deepseek-official",
    "model": "deepseek-v4-pro",
    "maxTokens": 4321,
    "persona": PERSONA,
    "toolFilter": {"deny": ["web_fetch"]},
    "outputSchema": SCHEMA,
    "budget": {"tokens": 1000},
    "preset": "ptc",
    "hide": ["./private"],
}
OWN_VALUES = {"claude-code": {"model": "claude-opus-4-6"}, "codex": {"provider": "second", "model": "scripted-model"}}
# The rows that other files test, for every backend that the row names.
TESTED_BY = {
    "Many turns, interrupt": ["test_each_real_agent_conforms", "test_dshs_own_sessions_conform"],
    "Resume after a restart": ["test_every_agent_resumes_after_a_restart", "test_an_acp_agent_that_cannot_reload"],
    "ask_parent": ["test_each_real_agent_conforms", "test_dshs_own_sessions_conform", "test_a_remote_acp_agent"],
    "A message joins a running turn": ["test_each_real_agent_conforms", "test_a_message_reaches_a_working_child"],
    "Tokens are counted": ["test_tokens_and_model_are_the_servers", "test_cached_and_thought_tokens"],
    "Its own delegation tools": ["test_a_child_is_held", "test_only_its_exact_name", "test_qwen_code"],
    "A sandboxed command reaches the network": ["test_a_child_is_held", "test_claude_codes_commands_do_not_reach"],
    "git commit under workspace-write": ["test_a_child_is_held"],
    "env": ["test_a_child_of_a_read_only_parent"],
    "passEnv": ["test_a_child_of_a_read_only_parent"],
    "idleSeconds": ["test_an_idle_process_is_closed"],
    "export": ["test_an_exported_backend_serves"],
    "config": ["test_codex_gets_no_approval", "test_codex_keeps_a_server_that_its_backend_names"],
    "patches": ["test_another_dsh_gets_a_delegating_tool"],
    "command": ["test_an_agent_that_cannot_start"],
    "writable": ["test_gemini_keeps_its_sessions", "test_a_child_is_held"],
    "permission": ["test_permission_is_given_within"],
    "sandboxCommands": ["test_an_acp_agent_that_confines_itself"],
    "remoteCwd": ["test_a_remote_acp_agent"],
    "claude-code": ["test_claude_code_is_refused", "test_claude_code_logs_in", "test_claude_code_keeps_the_bans"],
    "codex": ["test_codex_does_not_come_to_trust", "test_codex_keeps_the_users_bans", "test_codex_runs_trusted_hooks"],
    "acp": ["test_a_child_is_held", "test_gemini_with_the_most_permissive_settings"],
    "dsh-sdk": ["test_a_child_is_held", "test_another_dsh_whose_patches_remove_its_sandbox"],
}


def table(heading):
    """By the first cell of each row, its other cells by their column."""
    page = (ROOT / "docs/backends.md").read_text(encoding="utf-8").replace("`", "")
    [text] = re.findall(rf"^\| {heading} \|.*?\n\n", page, re.MULTILINE | re.DOTALL)
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.strip().splitlines())
    return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


def column(backend):
    name = "spawn, fork" if backend not in AGENTS else backend
    return {key.split(".")[0]: cells[name] for key, cells in table("Template key").items()}


def allowed(backend):
    values = VALUES | OWN_VALUES.get(backend, {})
    return {key: values[key] for key, cell in column(backend).items() if cell != "no"}


def test_every_other_row_names_tests_that_exist():
    assert [row for heading in ("Behaviour", "Key", "Type") for row in table(heading)] == list(TESTED_BY)
    source = "".join(path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("*.py"))
    assert [name for names in TESTED_BY.values() for name in names if f"def {name}" not in source] == []


def test_each_type_is_installed_by_the_extra_that_is_given():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for kind in AGENTS:
        command = table("Backend")[f"type {kind}"]["To install it, in a clone"]
        assert command == (f'pip install ".[{kind}]"' if extras[kind] else "")


@pytest.mark.parametrize("kind", AGENTS)
def test_what_is_marked_no_is_refused_and_the_rest_is_not(kind):
    registry = Registry([loading.build(kind, kind, {"command": ["agent"]} if kind == "acp" else {})])
    for key, cell in column(kind).items():
        problems = registry.template_problems(parse_template(outside(kind, **{key: VALUES[key]})))
        assert bool(problems) == (cell == "no"), key


@pytest.mark.parametrize("kind", AGENTS)
def test_an_option_is_taken_by_the_types_that_are_listed(kind):
    values = {"env": {}, "config": {}, "sandboxCommands": {}, "idleSeconds": 1, "export": True}
    values |= {"permission": "allow", "remoteCwd": "/srv"}
    for key, cells in table("Key").items():
        entry = {"type": kind, **({"command": ["agent"]} if kind == "acp" else {}), key: values.get(key, ["A"])}
        problems = Registry().problems(parse_config({"backends": {"b": entry}}))
        assert (problems == []) == (cells["Types"] in (kind, "all four", "any")), key


@pytest.fixture(scope="module")
def host(shared_dsh, shared_model, tmp_path_factory):
    backends = entries(shared_model, tmp_path_factory.mktemp("agents"), *AGENTS)
    routes = backends["codex"]["config"]["model_providers"]
    routes["second"] = routes["scripted"] | {"http_headers": {"x-route": "second"}}
    templates = [template(it, backend=it, **allowed(it)) for it in BACKENDS if it not in AGENTS]
    templates += [outside(kind, **allowed(kind)) for kind in AGENTS] + [outside("plain", "claude-code")]
    return shared_dsh(config={"backends": backends, "templates": templates, "noticeBatchMs": 0})


def delegate(template_id, prompt):
    return Call("subagent", name="x", template=template_id, prompt=prompt, run_in_background=False)


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.sampled(always=["claude-code", "codex"])
def test_every_key_marked_yes_takes_effect(backend, host, shared_model):
    stage, keys = OutsideStage(shared_model), allowed(backend)
    parent, lines = stage.session(host), stage.lines if backend in AGENTS else stage.cue
    answer = Call("StructuredOutput", count=3) if backend == "claude-code" else '{"count": 3}'
    earlier, first = parent.say("Hello."), lines(answer)
    parent.endings(1)
    assert '{"count": 3}' in parent.call(delegate(backend, first))
    request = shared_model.wait_for(lambda it: first in it.new_text and it.session_id != parent.id)
    body = request.body

    assert request.model == keys["model"]
    assert (body.get("output_config") or body["reasoning"])["effort"] == "low"
    assert (request.headers.get("x-route") == "second") == (backend == "codex")
    assert (body.get("max_tokens") == 4321) == ("maxTokens" in keys)
    in_first_message = "first message" in column(backend)["persona"]
    assert PERSONA in (request.text if in_first_message else request.system)
    if "added to its own" in column(backend)["persona"]:
        assert re.search("Claude|Codex", request.system)
    if backend != "codex":
        assert bool(re.search("web_fetch|WebFetch", str(request.tools) + request.system)) == ("toolFilter" not in keys)
    assert ("run_code" in request.tools) == ("preset" in keys)
    assert (earlier in request.text) == (backend == "fork")

    if backend not in AGENTS:
        host.restart()
    if "budget" in keys:
        call = AGENTS[backend].shell("sleep 0.2") if backend in AGENTS else Call("run_code", code="", description="No")
        second = lines(*[Reply(call, input_tokens=600)] * 20)
        parent.call(Call("message_subagent", name="x", message=second))
        assert "token budget of 1,000" in parent.received(1)[0]
        assert first in shared_model.wait_for(lambda it: second in it.new_text and it.session_id != parent.id).text
    parent.call(Call("delete_subagent", names=["x"]))


@pytest.mark.slow
@pytest.mark.sampled
async def test_another_dsh_takes_a_provider_that_a_patch_adds(converse, model, tmp_path):
    save(patch := tmp_path / "routes.yml", model.patch({"mine": ["x"]}))
    await (await converse("dsh-sdk", {"patches": [str(patch)]}, provider="mine", model="x")).turn("Go.")
    assert [(request.provider, request.model) for request in model.requests] == [("mine", "x")]


@pytest.mark.slow
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.sampled
def test_a_result_says_what_was_denied_and_cache_writes_are_logged(typed, host, shared_model):
    stage = OutsideStage(shared_model)
    parent = stage.session(host)
    writing = Reply(Call("Write", file_path="/var/tmp/beyond.txt", content="x"), cache_write_tokens=9)
    first = stage.lines(writing, Call("StructuredOutput", count=3) if typed else "All done.")
    result = parent.call(delegate("claude-code" if typed else "plain", first))
    child = session_of(parent, first)
    child.endings(1)
    steps = [event["data"] for event in child.log("assistant/message")]
    note = 'Denied to this subagent:\n- Write {"file_path": "/var/tmp/beyond.txt", "content": "x"}'
    said = '{"count": 3}\n' if typed else "All done.\n\n"
    assert result.startswith(f'subagent "x" finished.\n{said}{note}\n')
    assert sum(step.get("usage", {}).get("cacheWriteTokens", 0) for step in steps) == 9
    parent.call(Call("delete_subagent", names=["x"]))
