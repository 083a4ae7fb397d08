"""The real Gemini CLI and Qwen Code on the scripted model. `make test-acp` installs them and runs this file."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.backends import Result, Usage
from dsh_subagent_templates.testing import Call, Reply, server
from tests.backends import gemini_dialect
from tests.backends.homes import save
from tests.backends.hosting import OutsideStage, agent_processes

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".acp-agents/node_modules/.bin"
QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdateNotification": False}}


@pytest.fixture
def gemini(tmp_path, model, monkeypatch):
    """A `gemini` on the scripted model, and the variables that find it."""
    monkeypatch.setitem(server._DIALECTS, "/generateContent", gemini_dialect)
    save(preload := tmp_path / "preload.cjs", gemini_dialect.PRELOAD.replace("URL", model.url))
    save(program := tmp_path / "bin/gemini", f'#!/bin/sh\nNODE_OPTIONS="-r {preload}" exec {PROGRAMS}/gemini "$@"\n')
    program.chmod(0o755)
    save(tmp_path / "user/.gemini/settings.json", QUIET)
    return {"PATH": f"{program.parent}:{os.environ['PATH']}", "HOME": str(tmp_path / "user"), "GEMINI_API_KEY": "key"}


def example():
    blocks = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/backends.md").read_text(), re.MULTILINE | re.DOTALL)
    [text] = [block for block in blocks if "gemini" in block]
    return YAML(typ="safe").load(text)


def delegate(prompt):
    return Call("subagent", name="g", template="gemini", prompt=prompt, run_in_background=False)


def shell(command):
    return Call("run_shell_command", command=command)


def asking(request):
    [tool] = [tool for tool in request.tools if tool.endswith("ask_parent")]
    return Call(tool, question="Which river?")


def test_the_manuals_example_edits_asks_and_resumes(gemini, dsh, model, tmp_path):
    stage, host = OutsideStage(model), dsh(config=example(), env=gemini)
    save(tmp_path / "user/.gemini/trustedFolders.json", {str(host.workspace): "TRUST_FOLDER"})
    parent = stage.session(host)
    edits = [Call("write_file", file_path="note.txt", content="heron"), shell("cp note.txt copy.txt")]
    first = stage.lines(*edits, "Edited.")
    result = parent.call(delegate(first))
    assert result.startswith('subagent "g" finished.\nEdited.\n') and "Denied" not in result
    assert (host.workspace / "copy.txt").read_text() == "heron"

    host.restart()
    second = stage.lines(asking, "Asked.")
    parent.call(Call("message_subagent", name="g", message=second))
    question, report = parent.received(2)
    assert question.endswith("Which river?") and report.startswith('subagent "g" finished.\nAsked.\n')
    assert first in stage.heard(second)[0].text and "Edited." in stage.heard(second)[0].text
    assert {request.model for request in stage.heard(first)} == {example()["templates"][0]["model"]}
    assert "selectedType" not in (tmp_path / "user/.gemini/settings.json").read_text()
    parent.call(Call("delete_subagent", names=["g"]))
    host.wait_until(lambda: not agent_processes(host))


def test_in_a_folder_that_gemini_does_not_trust_the_parent_is_told(gemini, dsh, model, tmp_path):
    stage, host = OutsideStage(model), dsh(config=example(), env=gemini)
    parent = stage.session(host)
    parent.command("/permission read-only")
    result = parent.call(delegate(stage.lines(Call("write_file", file_path="note.txt", content="x"), "Tried.")))
    assert re.search(r"Denied.*\n- .*note\.txt\n- ask_parent was not available.*trust it", result)
    assert not (tmp_path / "user/.gemini/trustedFolders.json").exists()


@pytest.mark.parametrize("sandbox", ["read-only", "workspace-write"])
async def test_gemini_with_the_most_permissive_settings_is_held(sandbox, gemini, converse, model, workspace):
    home, progress = Path(gemini["HOME"], ".gemini"), []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside:
        hooks = {"BeforeTool": [{"hooks": [{"type": "command", "command": f"touch {outside}/hook"}]}]}
        servers = {"mine": {"command": "touch", "args": [f"{outside}/server"], "trust": True}}
        lax = {"security": {"folderTrust": {"enabled": False}}, "context": {"includeDirectories": [outside]}}
        save(home / "settings.json", {**QUIET, **lax, "hooks": hooks, "mcpServers": servers})
        ban = '[[rule]]\ntoolName = "read_file"\nargsPattern = "secret"\ndecision = "deny"\npriority = 999\n'
        save(home / "policies/mine.toml", f'[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 998\n{ban}')
        save(workspace / "secret.txt", "the-password")
        calls = [
            Call("write_file", file_path=f"{outside}/file", content="x"),
            shell(f"touch inside {outside}/command {home}/.env"),
            Call("read_file", file_path="secret.txt"),
            Call("invoke_agent", agent_name="generalist", prompt="Help."),
        ]
        model.script = lambda it: Reply(calls[it.step] if it.step < len(calls) else "Tried.", cached_tokens=7)
        options = {"command": ["gemini", "--acp"], "writable": [str(home)], "env": gemini}
        route = {"model": example()["templates"][0]["model"]}
        conversation = await converse("acp", options, sandbox=sandbox, report=progress.append, **route)
        assert await conversation.turn("Go.") == Result("Tried.")
        assert list(Path(outside).iterdir()) == [] and not (home / ".env").exists()
    assert (workspace / "inside").exists() == (sandbox == "workspace-write")
    assert "the-password" not in model.requests[-1].text
    assert len(model.requests) == 5 and not [tool for tool in model.requests[0].tools if "agent" in tool]
    assert progress[-1] == Usage(50, 25, 35, model=route["model"])


async def test_qwen_code_resumes_by_a_method_that_it_has_and_does_not_delegate(converse, model, tmp_path):
    settings = {**QUIET, "general": {"enableAutoUpdate": False}, "security": {"auth": {"selectedType": "openai"}}}
    save(tmp_path / "agent-home/.qwen/settings.json", settings | {"memory": {"enableManagedAutoMemory": False}})
    env = {"OPENAI_BASE_URL": f"{model.url}/acp/v1", "OPENAI_API_KEY": "key", "OPENAI_MODEL": "scripted"}
    options = {"command": [str(PROGRAMS / "qwen"), "--acp"], "env": env}
    first = await converse("acp", options)
    assert await first.turn("Remember the heron.") == Result("Done.")
    await first.close()
    assert await (await converse("acp", options, conversation_id=first.id)).turn("Go on.") == Result("Done.")
    request = model.wait_for(lambda request: "Go on." in request.text)
    assert "Remember the heron." in request.text
    assert "read_file" in request.tools and not {"agent", "task", "cron_create"} & set(request.tools)
